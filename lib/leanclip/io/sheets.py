"""A text file or a workbook as sheets, whose rows are lists of text."""

import csv
import io
import re
from pathlib import Path

from leanclip.errors import LeanclipError
from leanclip.files import read_text
from leanclip.io import workbooks

Rows = list[tuple[int, list[str]]]  # line number, cells


def separator_of(lines: list[str]) -> str | None:
    """The first of tab, semicolon, bar and comma that most lines hold. None means runs of spaces."""
    sample = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines[-20:]]
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in sample) > len(sample):
            decimal = separator == "," and re.fullmatch(r"(\s*-?\d+(,\d+)?(e[-+]?\d+)?(\s+|$)){2,}", sample[-1], re.I)
            return None if decimal else separator
    return None


def _text_rows(path: Path) -> tuple[Rows, str | None]:
    text = read_text(path)
    separator = separator_of([line for line in text.splitlines() if line.strip()])
    text = text if separator else text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator or " ", skipinitialspace=True)
    rows: Rows = []
    line = 1
    try:
        for cells in reader:
            for cell in cells if reader.line_num > line else ():
                breaks = cell.strip().count("\n")
                if breaks and cell.count(separator or " ") >= breaks * (len(cells) - 1):
                    raise LeanclipError(
                        f'{path.name}, line {line}: a quotation mark (") opens a value that swallows the next rows. '
                        "Close it, or remove it."
                    )
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise LeanclipError(f"{path.name}, line {reader.line_num}: {error}.") from None
    return rows, separator


def _decimal_points(rows: Rows, separator: str | None) -> Rows:
    """Rewrite 1,5 as 1.5. Whether 1,500 and 1.500 are thousands only the file's other numbers can show; where they
    may be, they are left in a form that `numbers` refuses."""
    decimal, thousands = re.compile(r"[-+−]?\d*[.,]\d+([eE][-+]?\d+)?"), re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
    if not any("," in cell and decimal.fullmatch(cell) for _, cells in rows for cell in cells):
        return rows
    found = set(filter(decimal.fullmatch, (cell for _, cells in rows for cell in cells)))
    marks = {"," if "," in cell else "." for cell in found if not thousands.fullmatch(cell)}
    commas = "." not in marks and ("," in marks or separator == ";")
    written = {cell: cell.replace(",", ".") for cell in found if commas or not thousands.fullmatch(cell)}
    written |= {cell: f"{cell},0" for cell in found if commas and "." in cell}
    return [(line, [written.get(cell, cell) for cell in cells]) for line, cells in rows]


def read_rows(path: Path) -> dict[str, Rows]:
    """The rows that hold anything, by sheet. A text file has one sheet, without a name."""
    if path.suffix.casefold() in workbooks.SUFFIXES:
        book, separator = {name: list(enumerate(rows, 1)) for name, rows in workbooks.read_sheets(path).items()}, None
    else:
        rows, separator = _text_rows(path)
        book = {"": rows}
    for name, rows in book.items():
        filled = [(line, [cell.strip() for cell in cells]) for line, cells in rows if any(map(str.strip, cells))]
        book[name] = _decimal_points(filled, separator)
    if not any(book.values()):
        raise LeanclipError(f"{path.name} is empty.")
    return {name: rows for name, rows in book.items() if rows}
