"""Tables as people save them. Every cell stays text until its column is known to hold numbers.

A table's `attrs` hold its `name`, for messages, and `notes` on whatever in the file is not in the table.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some, suggest
from leanclip.io import workbooks
from leanclip.io.sheets import Rows, read_rows

ERROR_CELLS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING = frozenset({"", "n/a", "na", "nan", "null", "<na>", ".", "[]", "-999", "-9999", *ERROR_CELLS})
NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
ALMOST_A_NUMBER = re.compile(r"[-+−]?\d[\d.,'’\s]*[%a-zA-Z]*")  # with thousands separators, or a unit


def token(text: str) -> str:
    """What is compared of a value: no letter case, no stray spaces, and 1.0 is 1."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\u200b", "").casefold()
    return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(plain.split()))


def is_missing(text: str) -> bool:
    return token(text) in MISSING


def without_zeros(text: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", token(text))


def key_function(ids: Iterable[str]) -> Callable[[str], str]:
    """Compare ids without the leading zeros that spreadsheets drop, unless that would merge two of them."""
    distinct = set(ids)
    return without_zeros if len(set(map(without_zeros, distinct))) == len(distinct) else str


def _describes_columns(table: pd.DataFrame, ids: pd.Series) -> bool:
    """Whether the first row is a second header, as in NDA's tables: only words of its own, some of them on numbers."""
    first, rest = table.iloc[0], table.iloc[1:]
    if len(rest) < 2 or re.search(r"\d", ids.iloc[0]) or any(map(NUMBER.fullmatch, first)):
        return False
    columns = [[cell for cell in cells if not is_missing(cell)] for cells in rest.to_numpy().T]
    if any(word in cells for word, cells in zip(first, columns, strict=True)):
        return False
    numeric = [word for word, cells in zip(first, columns, strict=True) if cells and all(map(NUMBER.fullmatch, cells))]
    return not all(map(is_missing, numeric))


def frame(rows: Rows, name: str, needs: str | None) -> pd.DataFrame:
    """The header is the first row that names the column `needs`, or else the first full one."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:50]]
    full = [i for i, count in enumerate(filled) if 2 * count > max(filled)]
    named = [i for i, (_, cells) in enumerate(rows[:50]) if needs and token(needs) in map(token, cells)]
    start = ([i for i in named if i in full] or named or full)[0]
    header, body, skipped = rows[start][1], {}, [line for line, _ in rows[:start]]
    if all(len(cells) == len(header) + 1 and cells[0] == str(i) for i, (_, cells) in enumerate(rows[start + 1 :], 1)):
        header = ["", *header]  # R numbers the rows, and leaves out the corner
    width = max(i for i, cell in enumerate(header) if cell) + 1
    for line, cells in rows[start + 1 :]:
        if cells == header or (cells[0].startswith("#") and (len(cells) != len(header) or not any(cells[1:]))):
            skipped.append(line)
        elif any(cells[width:]) or len(cells) < width:
            raise LeanclipError(
                f"{name}, line {line}: expected {width} values, as in the header on line {rows[start][0]}, "
                f"but found {len(cells)}. The file may be cut short, or a value may hold the separator."
            )
        else:
            body[line] = cells[:width]
    if not body:
        raise LeanclipError(f"{name} has a header and no rows.")
    table = pd.DataFrame(list(body.values()), list(body), header[:width], dtype=object)
    table = table.loc[:, [bool(word) or any(table.iloc[:, i]) for i, word in enumerate(table.columns)]]
    notes = [f"{name}: skipped as a title, a comment or the header again: line {some(skipped)}."] if skipped else []
    if _describes_columns(table, table.iloc[:, (positions(table, needs or "") or [0])[0]]):
        notes.append(f"{name}: line {table.index[0]} describes the columns, and was skipped.")
        table = table.iloc[1:]
    table.attrs = {"name": name, "notes": notes}
    return table


def stack(parts: Sequence[pd.DataFrame], name: str) -> pd.DataFrame:
    """One table under another. A column is the same however its name is cased, and empty where a part lacks it."""
    if len(parts) == 1:
        return parts[0]
    spelling: dict[tuple[str, int], str] = {}
    keyed = []
    for part in parts:
        words = pd.Series([token(word) for word in part.columns])
        keys = list(zip(words, words.groupby(words).cumcount(), strict=True))
        spelling |= {key: word for key, word in zip(keys, part.columns, strict=True) if key not in spelling}
        lines = [f"{line} of {part.attrs['name']}" for line in part.index]
        keyed.append(pd.DataFrame(part.to_numpy(), lines, [list(spelling).index(key) for key in keys], dtype=object))
    table = pd.concat(keyed, sort=True).set_axis(list(spelling.values()), axis=1)
    notes = [note for part in parts for note in part.attrs["notes"]]
    notes.append(f"Stacked {some(part.attrs['name'] for part in parts)}.")
    if len(partial := table.columns[table.isna().any().to_numpy() & (table.columns != "")]):
        notes.append(f"Not all of them have the columns {some(partial)}, which are missing there.")
    table = table.where(table.notna(), "")
    table.attrs = {"name": name, "notes": notes}
    return table


def read_table(path: Path, needs: str | None = None, sheets: tuple[str, ...] = ()) -> pd.DataFrame:
    """A table of text, indexed by line number. `sheets` are stacked, with their name in a column `sheet`."""
    book = read_rows(path)
    if "" in book:
        return frame(book[""], path.name, needs)
    if not sheets:
        holding = [s for s, rows in book.items() if any(token(needs or "") in map(token, c) for _, c in rows[:50])]
        if len(sheets := tuple(holding or book)) != 1:
            raise LeanclipError(
                f"{path.name} has the sheets {some(sheets)}. Say which with participants.sheet, or save one alone."
            )
    parts, spelling = [], {token(sheet): sheet for sheet in book} | {sheet: sheet for sheet in book}
    for asked in sheets:
        if (sheet := spelling.get(asked, spelling.get(token(asked)))) is None:
            raise LeanclipError(f"{path.name} has no sheet '{asked}'. {suggest(asked, book)}")
        part = frame(book[sheet], f"{path.name} ({sheet})" if len(book) > 1 else path.name, needs)
        parts.append(part if has_column(part, "sheet") else part.assign(sheet=sheet))
    table = stack(parts, path.name)
    if len(book) > len(sheets):
        table.attrs["notes"].append(f"{path.name}: of the sheets {some(book)}, only {some(sheets)} was read.")
    return table


def as_text(given: pd.DataFrame, name: str) -> pd.DataFrame:
    """A DataFrame as if it had been saved and read, with its index as columns if that has a name."""
    named = [level for level in given.index.names if level is not None and level not in given.columns]
    given = given.reset_index(named) if named else given
    cells = [
        ["" if pd.isna(v) is True else workbooks.text(v).strip() for v in row] for row in given.astype(object).values
    ]
    table = pd.DataFrame(cells, range(1, len(cells) + 1), [str(word).strip() for word in given.columns], dtype=object)
    if not len(table):
        raise LeanclipError(f"{name} has no rows.")
    table.attrs = {"name": name, "notes": []}
    return table


def positions(table: pd.DataFrame, name: str) -> list[int]:
    """Of the columns called `name`: exactly so, or else in any letter case."""
    exact = [i for i, word in enumerate(table.columns) if word == name]
    return exact or [i for i, word in enumerate(table.columns) if token(word) == token(name)]


def has_column(table: pd.DataFrame, name: str) -> bool:
    return bool(positions(table, name))


def column(table: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    """The column called `name`, in any letter case."""
    if len(where := positions(table, name)) != 1:
        count = f"{len(where)} columns" if where else "no column"
        hint = "Rename one." if where else suggest(name, table.columns)
        raise LeanclipError(f"{table.attrs['name']} has {count} '{name}' ({purpose}). {hint}")
    return table.iloc[:, where[0]]


def _number(text: str) -> float:
    """BIDS writes any age above 88 as 89+."""
    plain = text if NUMBER.fullmatch(text) else token(text).removesuffix("+")
    if NUMBER.fullmatch(plain):
        return float(plain.replace("−", "-"))
    return np.nan if is_missing(text) else np.inf


def parse(values: pd.Series | np.ndarray) -> np.ndarray:
    """Each value as a number: NaN if it is missing, and infinity if it is text."""
    cells = np.asarray(values, object)
    try:
        parsed = cells.astype(float)
        parsed[["_" in cell for cell in cells]] = np.inf  # Python reads 1_2 as twelve
    except ValueError:
        parsed = np.array([_number(cell) for cell in cells], float)
    return np.where(np.isin(parsed, [-999, -9999]), np.nan, parsed)


def is_code(cells: np.ndarray, codes: Iterable[str]) -> np.ndarray:
    """True where a cell is one of `codes`, as text or as a number."""
    parsed, plain = parse(cells), {token(code) for code in codes}
    hits = np.isin(parsed, [_number(code) for code in plain])
    hits[np.isinf(parsed)] = [token(cell) in plain for cell in cells[np.isinf(parsed)]]
    return hits


def numbers(values: pd.Series) -> pd.Series:
    parsed = parse(values)
    if (bad := np.isinf(parsed)).any():
        raise LeanclipError(
            f"{values.attrs.get('name', 'The table')}, line {values.index[bad][0]}: '{values[bad].iloc[0]}' in the "
            f"column '{values.name}' is not a number. Write it without units or thousands separators; if it stands "
            "for no value, write n/a or list it under missing:."
        )
    return pd.Series(parsed, values.index, name=values.name)


def categories(values: pd.Series) -> pd.Series:
    """Values that differ only in case or spacing take their commonest spelling. A missing one is empty."""
    spelling: dict[str, str] = {}
    for value, _ in Counter(sorted(values, reverse=True)).most_common():
        plain = re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(value.split()))
        spelling.setdefault(token(value), "" if is_missing(value) else plain)
    return values.map(lambda value: spelling[token(value)]).astype(object)
