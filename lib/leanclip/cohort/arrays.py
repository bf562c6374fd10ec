"""One file of numbers, with whatever labels its rows and columns carry."""

import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leanclip.cohort.tables import separator_of
from leanclip.errors import LeanclipError, some, suggest
from leanclip.files import read_bytes, read_text
from leanclip.study import Reading

BLANK = {"", "n/a", "na", "#n/a", "null"}
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!


@dataclass(frozen=True)
class Array:
    values: np.ndarray  # (rows, columns) float64
    header: tuple[str, ...] = ()
    index: tuple[str, ...] = ()
    fisher: bool = False  # the format itself says that the values are Fisher z
    xyz: np.ndarray | None = None


def _number(cell: str) -> float | None:
    try:
        return float("nan") if cell.casefold() in BLANK else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _cells(line: str, separator: str | None) -> list[str]:
    return [cell.strip().strip('"').strip() for cell in line.split(separator)]


def _is_counter(values: np.ndarray) -> bool:
    """Whole numbers that only rise are labels, not measurements."""
    return len(values) > 2 and bool(np.all(values == np.round(values)) and np.all(np.diff(values) > 0))


def _is_clock(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return len(values) > 4 and bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3))


def _body(lines: list[tuple[int, str]], separator: str | None, skip: int, width: int, name: str) -> np.ndarray:
    """NumPy's parser, and cell by cell only for a file with blanks, quotes, decimal commas or a fault."""
    try:
        text = [line.split(separator, skip)[-1] for _, line in lines] if skip else [line for _, line in lines]
        values = np.loadtxt(text, delimiter=separator, comments=None, ndmin=2)
        if values.shape[1] == width - skip:
            return values
    except ValueError:
        pass
    rows = []
    for number, line in lines:
        cells = _cells(line, separator)
        if len(cells) != width:
            raise LeanclipError(
                f"{name}, line {number}: {len(cells)} values where other lines have {width}. Is the file cut short?"
            )
        rows.append([_number(cell) for cell in cells[skip:]])
        if None in rows[-1]:
            raise LeanclipError(f"{name}, line {number}: '{cells[skip + rows[-1].index(None)][:30]}' is not a number.")
    return np.array(rows, float)


def _read_text(path: Path, how: Reading) -> Array:
    lines = [(n, line) for n, line in enumerate(read_text(path).splitlines(), 1) if line.strip(' \t,;|"\xa0')]
    while lines and COMMENT.match(lines[-1][1]):
        lines.pop()
    if len(lines) < 2:
        raise LeanclipError(f"{path.name} is empty." if not lines else f"{path.name} has only one line.")
    separator = separator_of([line for _, line in lines[-20:]])
    sample = [_cells(line, separator) for _, line in lines[len(lines) // 2 :: -(-len(lines) // 6)]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    sample = [cells for cells in sample if len(cells) == width]
    skip = next((i for i in range(width) if any(_number(cells[i]) is not None for cells in sample)), width)
    if width - skip < 2:
        raise LeanclipError(
            f"{path.name} does not hold a table of numbers; it has lines such as '{lines[-1][1][:40]}'."
        )

    # Above the numbers: a line as wide as they are is the header, and any other is a title.
    header: list[str] = []
    while True:
        comment = COMMENT.match(lines[0][1])
        cells = _cells(re.sub(r"^\s*#\s+", "", lines[0][1]), separator)
        cells = [""] * (len(cells) == width - 1 and skip > 0) + cells  # R leaves out the corner
        full = len(cells) == width and 2 * sum(map(bool, cells)) > width
        texts = sum(_number(cell) is None for cell in cells[skip:])
        if (
            not comment
            and len(cells) > max(1, skip)
            and not texts
            and any(cells[skip:])
            and (full or _number(cells[0]) is not None)
        ):
            break
        if (
            full
            and not comment
            and 0 < 2 * texts < width - skip - 2
            and not _is_counter(np.array([v for c in cells[skip:] if (v := _number(c)) is not None]))
        ):
            break  # numbers with a fault among them, which the parser will name
        header = cells if full else header
        lines.pop(0)
        if not lines:
            raise LeanclipError(f"{path.name} has no rows of numbers.")
    values = _body(lines, separator, skip, width, path.name)
    if header and how.header is False:
        raise LeanclipError(f"{path.name} starts with the labels {some(header, 3)}, but the study says header: false.")
    first = _cells(lines[0][1], separator)
    if first[-1] == "" and header[-1:] in ([], [""]):  # a separator at the end of every line
        values = values[:, :-1] if np.isnan(values[:, -1]).all() and separator else values
    corner = int(first[skip] == "")
    if not header and how.header is not False and (how.header or _is_counter(values[0, corner:])):
        counts_up = np.all(np.diff(values[0, corner:]) == 1)
        if not how.header and not counts_up and np.all(values[1:3] == np.round(values[1:3])):
            raise LeanclipError(f"{path.name}: the first row could be labels or values. Set header: true or false.")
        header, values, lines = first, values[1:], lines[1:]
    if how.index is not False and not skip:
        unnamed = bool(header) and header[0] == "" and not np.isnan(values[:, 0]).all()
        whole = np.all(values[:, 1:3] == np.round(values[:, 1:3]))
        if (
            how.index
            or unnamed
            or _is_clock(values[:, 0])
            or (len(values) > 8 and _is_counter(values[:, 0]) and not whole)
        ):
            skip, values = 1, values[:, 1:]
    index = tuple(line.split(separator, 1)[0].strip().strip('"') for _, line in lines) if skip else ()
    return Array(values, tuple(header[skip : skip + values.shape[1]]), index)


def _pick(variables: dict[str, Any], name: str, how: Reading) -> str:
    if how.variable:
        if how.variable not in variables:
            raise LeanclipError(f"{name} has no variable '{how.variable}'. {suggest(how.variable, variables)}")
        return how.variable
    tables = [
        key for key, v in variables.items() if isinstance(v, np.ndarray) and v.ndim == 2 and v.dtype.kind in "fiu"
    ]
    tables = [key for key in tables if key in ("ROISignals", "Z")] or tables
    if len(tables) != 1:
        raise LeanclipError(
            f"{name} holds {len(tables)} tables of numbers ({some(variables)}). Name one with variable:."
        )
    return tables[0]


def _read_binary(path: Path, how: Reading) -> Array:
    content = io.BytesIO(read_bytes(path))
    loaded: Any
    try:
        if path.suffix.casefold() == ".mat":
            from scipy.io import loadmat

            loaded = {k: v for k, v in loadmat(content, simplify_cells=True).items() if not k.startswith("__")}
        else:
            loaded = np.load(content, allow_pickle=False)
            loaded = loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except NotImplementedError:
        raise LeanclipError(f"{path.name} is a MATLAB 7.3 file. Save it again with save(..., '-v7').") from None
    except Exception:  # each reader has its own errors for a damaged file
        raise LeanclipError(
            f"{path.name} is empty, cut short or not a {path.suffix} file of numbers. Pickled objects are never read."
        ) from None
    key = _pick(loaded, path.name, how) if isinstance(loaded, dict) else None
    values = np.squeeze(np.asarray(loaded[key] if key else loaded))
    if values.ndim != 2 or values.dtype.kind not in "fiu":
        raise LeanclipError(f"{path.name}: expected a table of numbers; got shape {values.shape} of {values.dtype}.")
    if key == "Z" and "names" in loaded:  # CONN: sources by targets, the sources first
        n = len(values)
        xyz = np.array(list(loaded["xyz"][:n]), float) if len(loaded.get("xyz", ())) >= n else None
        return Array(
            values[:, :n].astype(float), tuple(str(name).strip() for name in loaded["names"][:n]), (), True, xyz
        )
    return Array(values.astype(float, copy=False))


def read_array(path: Path, how: Reading) -> Array:
    return (_read_binary if path.suffix.casefold() in (".npy", ".npz", ".mat") else _read_text)(path, how)
