"""A text file of numbers, with or without titles, a header and an index."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.files import read_text
from leanclip.io.arrays import Array
from leanclip.io.labels import TIME
from leanclip.io.options import Reading
from leanclip.io.sheets import separator_of
from leanclip.io.tables import token

Lines = list[tuple[int, str]]  # numbered from 1
BLANK = {"", "n/a", "na", "#n/a", "null"}
CELLS_AT_ONCE = 1_000_000
ONE_COLUMN: dict[str, Any] = {
    "sep": "\x1f", "names": ["cell"], "index_col": False, "dtype": float, "keep_default_na": False,
    "skip_blank_lines": False, "low_memory": False,
}  # fmt: skip
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!
INDEX_TITLE = re.compile(rf"index|unnamed: 0|#? ?({TIME})s?([ _]?[(\[]?(s|sec|ms)[)\]]?)?", re.IGNORECASE)


def _number(cell: str) -> float | None:
    if cell.casefold() in BLANK:
        return float("nan")
    if cell[0] == "#":
        return None
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _cells(line: str, separator: str | None, splits: int = -1) -> list[str]:
    cells = line.split(separator, splits)
    if '"' in line:
        with suppress(csv.Error):
            text = line if separator else " ".join(line.split())
            cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
    return list(map(str.strip, cells))


def _whole(values: np.ndarray) -> bool:
    return bool(np.all((values == np.round(values)) | np.isnan(values)))


def _could_be_labels(values: np.ndarray) -> bool:
    return len(values) > 2 and _whole(values) and len(np.unique(values[np.isfinite(values)])) == len(values)


def steps_evenly(values: np.ndarray) -> bool:
    if len(values) < 5 or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    return bool(steps[0] > 0 and np.abs(steps - steps[0]).max() <= 1e-3 * steps[0])


def _body(lines: Lines, separator: str | None, skip: int, width: int, name: str) -> np.ndarray:
    """The parser of pandas, and cell by cell only for a file with decimal commas, unusual blanks or a fault.

    It is given the cells as one column, which it reads 2.6 times as fast as NumPy reads the table.
    """
    mark = separator or " "
    text = [line if separator else " ".join(line.split()) for _, line in lines]
    if all(line.count(mark) == width - 1 for line in text):
        column = "\n".join(line.split(mark, skip)[-1] for line in text).replace(mark, "\n") + "\n"
        with suppress(ValueError):
            parsed = pd.read_csv(io.StringIO(column), na_values=["", "nan", "NaN", "n/a"], **ONE_COLUMN)
            return parsed.to_numpy().reshape(len(lines), width - skip)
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


def _layout(lines: Lines, name: str) -> tuple[str | None, int, int, int]:
    """From the lower half of the file: the separator, the number of columns, how many of them are labels, and the
    first of those that is text. Labels are the leading columns of text, and up to two of whole numbers among them."""
    if not lines:
        raise LeanclipError(f"{name} is empty.")
    separator = separator_of([line for _, line in lines[-20:]])
    sample = [_cells(line, separator) for _, line in lines[len(lines) // 2 :: -(-len(lines) // 6)]]
    width, texts = Counter(map(len, sample)).most_common(1)[0][0], []
    for place, cells in enumerate(zip(*(cells for cells in sample if len(cells) == width), strict=True)):
        if all(_number(cell) is None and not cell.endswith(("!", "?")) for cell in cells):
            texts.append(place)
        elif place > 1 or not all(map(str.isdigit, cells)):
            break
    if width - 1 in texts:
        raise LeanclipError(f"{name} does not hold a table of numbers; it has lines such as '{lines[-1][1][:40]}'.")
    return separator, width, max(texts, default=-1) + 1, min(texts, default=0)


def _above_numbers(lines: Lines, separator: str | None, width: int, skip: int, name: str) -> tuple[list[str], int]:
    """The header, and the position of the first row of numbers. Any other line above that is a title."""
    header: list[str] = []
    numbered = skip > 0 or _cells(lines[-1][1], separator)[0].isdigit()
    for position, (line_number, line) in enumerate(lines):
        cells = _cells(re.sub(r"^\s*#\s+", "", line), separator)
        numbers = [number for cell in cells[skip:] if (number := _number(cell)) is not None]
        texts = len(cells[skip:]) - len(numbers)
        if len(cells) == width - 1 and numbered and (skip or texts):  # R leaves out the corner
            cells, texts = ["", *cells], texts + 1
        if len(cells) == width - 1 and not _cells(lines[-1][1], separator)[-1]:  # a separator ends the other lines
            cells.append("")
        filled = 2 * sum(map(bool, cells)) > width
        full = filled and len(cells) == width
        clean = not texts and any(cells[skip:]) and (full or (len(cells) > 1 and _number(cells[0]) is not None))
        clean |= bool(header) and not texts and len(cells) == width  # the top of a triangle is nearly blank
        faulty = full and 0 < 2 * texts < width - skip - 2 and not _could_be_labels(np.array(numbers))
        if (clean or faulty) and not COMMENT.match(line):  # the parser will name what is faulty
            return header, position
        if filled and not full and separator and width > 5 and not header and abs(len(cells) - width) < 3:
            raise LeanclipError(f"{name}, line {line_number}: {len(cells)} labels for {width} columns.")
        if full and (not header or len(set(cells)) >= len(set(header))):  # a row of units repeats itself
            header = cells
    return header, len(lines) - 1


def _are_labels(first: np.ndarray, rest: np.ndarray, written: tuple[str, str], name: str, key: str) -> bool:
    """Whether the first row or column labels the `rest`. `written` is one cell of each, as text.

    Only distinct whole numbers can, and only where the rest is not written as whole numbers too. The files of
    a cohort must then agree on them, which values would not.
    """
    if not _could_be_labels(first) or not len(rest):
        return False
    if not _whole(rest) or (written[0].isdigit() and "." in written[1]) or steps_evenly(first):
        return True
    apart = (first < np.fmin.reduce(rest)) | (first > np.fmax.reduce(rest))
    if np.all(np.diff(first) > 0) or (len(rest) > 9 and apart.mean() > 0.75):
        raise LeanclipError(
            f"{name}: the first {'row' if key == 'header' else 'column'} could be labels or values. "
            f"Add `{key}: true` if it is labels, or `{key}: false`."
        )
    return False


def _names_an_index(title: str, values: np.ndarray) -> bool:
    if not title:
        return not np.isnan(values).all()
    return bool(INDEX_TITLE.fullmatch(title) and np.all(np.diff(values) > 0))  # TP is also the temporal pole


def _without_clocks(array: Array) -> Array:
    """A column such as `time` is no region, wherever it stands."""
    clocks = [i for i, label in enumerate(array.header) if label and _names_an_index(label, array.values[:, i])]
    if not clocks:
        return array
    note = f"The column {some(array.header[i] for i in clocks)} counts the rows, and is left out"
    header = tuple(label for i, label in enumerate(array.header) if i not in clocks)
    return replace(array, values=np.delete(array.values, clocks, axis=1), header=header, notes=(*array.notes, note))


def read_numbers(path: Path, how: Reading, known: tuple[str, ...] = ()) -> Array:
    """`known` are the headers of leading columns that hold no values; the first of them labels the rows."""
    name = path.name
    lines = [(n, line) for n, line in enumerate(read_text(path).splitlines(), 1) if line.strip(' \t,;|"\xa0')]
    while lines and COMMENT.match(lines[-1][1]):
        lines.pop()

    # Labels that are text: the header, and `skip` columns, of which the one at `place` names the rows.
    separator, width, skip, place = _layout(lines, name)
    header, start = _above_numbers(lines, separator, width, skip, name)
    if header and how.header is False and width > 1:
        raise LeanclipError(f"{name} starts with the labels {some(header, 3)}, but the study says header: false.")
    notes = ["Titles, comments and units above the numbers are skipped"] if start > bool(header) else []
    keys = list(map(token, known))
    if keys and keys[0] in (titles := list(map(token, header[: skip + len(keys) + 1]))):
        place, skip = titles.index(keys[0]), max(skip, *(i + 1 for i, title in enumerate(titles) if title in keys))
    lines, step = lines[start:], max(1, CELLS_AT_ONCE // width)
    values = np.vstack([_body(lines[i : i + step], separator, skip, width, name) for i in range(0, len(lines), step)])
    first, last = _cells(lines[0][1], separator), _cells(lines[-1][1], separator)
    if first[-1] == "" and not any(header[-1:]) and np.isnan(values[:, -1]).all():
        values = values[:, :-1]
        notes.append("A separator that ends every line starts no column")

    # Labels that are numbers: the first row, and then the first column.
    corner, middle = int(first[skip] == ""), (width + skip) // 2
    has_header, has_index = how.header, how.index
    if has_header is None and not header:
        has_header = _are_labels(values[0, corner:], values[1:, corner:], (first[middle], last[middle]), name, "header")
    if header and _whole(values[0]) and steps_evenly(values[0]) and not _whole(values[1:]):
        values, lines = values[1:], lines[1:]
        notes.append("A row that numbers the columns, under their labels, is skipped")
    elif has_header and not header:
        header, values, lines = first, values[1:], lines[1:]
    if has_index is None and not skip and values.shape[1] > 1:
        has_index = bool(header) and _names_an_index(header[0], values[:, 0])
        has_index = has_index or _are_labels(values[:, 0], values[:, 1:].T, (last[0], last[middle]), name, "index")
    if has_index and not skip:
        skip, values = 1, values[:, 1:]

    if skip > 1:
        notes.append(f"The first {skip} columns are labels, not values")
    index = tuple(_cells(line, separator, place + 1)[place] for _, line in lines) if skip else ()
    title, labels = header[place] if header and skip else "", tuple(header[skip : skip + values.shape[1]])
    array = Array(name, values, labels, index, title, notes=tuple(notes))
    return array if how.index is False else _without_clocks(array)
