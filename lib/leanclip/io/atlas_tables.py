"""An atlas's table as its maker ships it, as the columns label, name, alias, x, y, z and network."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.files import read_text
from leanclip.io import tables, workbooks
from leanclip.io.sheets import Rows, read_rows
from leanclip.io.tables import NUMBER

XYZ = ["x", "y", "z"]
# Headers, best first. One of these holds the regions' numbers if all its values are whole numbers, and else names.
IDENTIFYING = (
    "name", "roiname", "regionname", "labelname", "parcelname", "label", "roilabel", "index", "id", "roiid",
    "regionid", "labelid", "roi", "region", "area", "parcel", "structure", "node", "number", "no", "abbreviation",
    "description",
)  # fmt: skip
NETWORKS = ("network", "networklabel", "networkname", "netname", "system", "community")
BACKGROUND = ("unknown", "background", "???", "clear label", "none")


def _header(word: str) -> str:
    """`MNI_X (mm)` is `x`, and `ROI Names` is `roiname`."""
    plain = re.sub(r"[\W_]", "", word.casefold())
    plain = re.sub(r"mni|mm$|cog|coord(inate)?|cent(roid|re|er)", "", plain).removesuffix("s") or plain
    return plain if plain in (*IDENTIFYING, *NETWORKS, *XYZ, "xyz", "r", "a", "s") else ""


def _are_whole(values: pd.Series) -> bool:
    return all(tables.token(value).isdigit() for value in values)


def from_columns(table: pd.DataFrame) -> pd.DataFrame:
    """From a table with a header."""
    name, notes = table.attrs["name"], list(table.attrs["notes"])
    words = [_header(word) for word in table.columns]
    if twice := [word for word in (*XYZ, "xyz") if words.count(word) > 1]:
        raise LeanclipError(f"{name} has several columns for {twice[0]}. Keep one row per region, and one x, y and z.")
    have = {word: table.iloc[:, words.index(word)] for word in words if word}
    identifying = [have[word] for word in IDENTIFYING if word in have and any(have[word])]
    found = dict(zip(["label"], filter(_are_whole, identifying), strict=False))
    found |= zip(["name", "alias"], (values for values in identifying if not _are_whole(values)), strict=False)
    found |= zip(["network"], (tables.categories(have[word]) for word in NETWORKS if word in have), strict=False)
    if axes := next((axes for axes in ("xyz", "ras") if set(axes) <= set(have)), None):
        found |= {axis: tables.numbers(have[word]) for axis, word in zip(XYZ, axes, strict=True)}
    elif "xyz" in have:
        parts = have["xyz"].str.strip("()[] ").str.split(r"\s*[,;]\s*|\s+", n=2, expand=True, regex=True)
        parts = parts.reindex(columns=range(3)).fillna("?")
        found |= {axis: tables.numbers(parts[i].rename(have["xyz"].name)) for i, axis in enumerate(XYZ)}
    elif set(XYZ) & set(have) or "name" not in found:
        raise LeanclipError(
            f"{name} needs a column 'name', or all of the columns x, y and z. It has {some(table.columns, 12)}."
        )
    if unused := [word for word in table.columns if word not in ("", "sheet", *(v.name for v in found.values()))]:
        notes.append(f"{name}: these columns were not used: {some(unused)}.")
    regions = pd.DataFrame({key: values.to_numpy() for key, values in found.items()})
    regions.attrs = {"notes": notes}
    return regions


def _count_numbers(cells: list[str]) -> int:
    return len(list(takewhile(NUMBER.fullmatch, cells)))


def _list_of_names(rows: Rows, cells: list[list[str]], path: Path) -> list[str]:
    """In plain text a name is its whole line, since it may hold commas."""
    if len(rows) != len(cells) or path.suffix.casefold() in (*workbooks.SUFFIXES, ".csv", ".tsv"):
        return [" ".join(row) for row in cells]
    lines = re.split(r"\r\n|\r|\n", read_text(path))
    return [" ".join(lines[line - 1].split()).strip('"') for line, _ in rows]


def _from_positions(rows: Rows, path: Path) -> pd.DataFrame:
    """A file without a header goes by how many numbers stand before the name, and how many after it."""
    cells = [[cell for cell in row if cell] for _, row in rows]
    if len(cells) == 1:
        cells = [[cell] for cell in cells[0]]
    elif not any(map(_count_numbers, cells[::2])) and all(_count_numbers(row) == 5 for row in cells[1::2]):
        cells = [row[:1] + name for name, row in zip(cells[::2], cells[1::2], strict=False)]  # Workbench's label list
    before = min(map(_count_numbers, cells))
    after = min(_count_numbers(row[before:][::-1]) for row in cells)
    after = 0 if after == 1 and len({tuple(row[before:-1]) for row in cells}) < len(cells) else after  # as in Area 4
    numbered = after == 1 and len({row[-1] for row in cells if row[-1].isdigit()}) == len(cells)
    regions = pd.DataFrame({"name": [" ".join(row[before : len(row) - after]) for row in cells]})
    if before == 3 or (path.suffix.casefold() == ".node" and before >= 3):
        regions[XYZ] = [[float(tables.token(cell)) for cell in row[:3]] for row in cells]
        return regions.replace({"name": {"-": ""}})  # BrainNet Viewer's mark for no name
    if before in (1, 7) and all(regions["name"]):  # 7: ITK-SNAP's colours come first
        regions["label"] = [row[0] for row in cells]
    elif before or (after != 3 and not numbered):
        if 2 * sum(map(bool, map(_count_numbers, cells))) < len(cells):
            return pd.DataFrame({"name": _list_of_names(rows, cells, path)})
        raise LeanclipError(
            f"{path.name} has no header that says what its columns are, and is no list of names, of x y z, or of "
            "numbers with names. Add a header with the columns name, or x, y and z, and if you have it label."
        )
    if numbered:  # AAL has a second number, which is the one in its image
        regions["alias" if before else "label"] = [row[-1] for row in cells]
    if after == 3 and not all(cell.isdigit() for row in cells for cell in row[-3:]):  # which could be a colour
        regions[XYZ] = [[float(tables.token(cell)) for cell in row[-3:]] for row in cells]
    return regions


def _is_header(cells: list[str], path: Path) -> bool:
    """In plain text one known word is not enough, as a list of names may start with `Area V1`."""
    known = [word for word in map(_header, cells) if word]
    return len(known) >= (min(2, len(cells)) if path.suffix.casefold() == ".txt" else 1)


def read_atlas_table(path: Path) -> pd.DataFrame:
    if path.suffix.casefold() == ".json":
        raise LeanclipError(f"{path.name} is JSON, which is not read as an atlas. Save one name on each line.")
    book = read_rows(path)
    if len(book) > 1:
        raise LeanclipError(f"{path.name} has the sheets {some(book)}. Save the atlas's sheet alone.")
    rows = next(iter(book.values()))
    body = [(line, cells) for line, cells in rows if not cells[0].startswith("#") or tables.is_missing(cells[0])]
    body = body or rows
    # A header comes before the first number, and is as wide as the rows. NumPy writes a # before it.
    for start, (line, cells) in enumerate(takewhile(lambda row: not any(map(NUMBER.fullmatch, row[1])), rows[:20])):
        cells = cells[1:] if cells[0] == "#" and len(cells) > len(body[-1][1]) else cells
        fits = len(cells) == len(body[-1][1]) and 2 * sum(map(bool, cells)) > sum(map(bool, body[-1][1]))
        if fits and _is_header(cells, path) and (line <= body[0][0] or len(cells) > 1):
            header = next(word for word in cells if _header(word))
            return from_columns(tables.frame([(line, cells), *rows[start + 1 :]], path.name, header))
    # Above rows that start with numbers, a line of another width is a title. One as wide is a header that is not known.
    width = sum(map(bool, body[-1][1]))
    titles = list(takewhile(lambda row: not _count_numbers(row[1]) and sum(map(bool, row[1])) != width, body))
    titles = titles if all(_count_numbers(cells) for _, cells in body[len(titles) :]) and width > 1 else []
    regions = _from_positions(body[len(titles) :], path)
    regions.attrs["notes"] = [f"{path.name}: line {line} was skipped as a title." for line, _ in titles]
    return regions


def tidy(regions: pd.DataFrame) -> pd.DataFrame:
    """Without the background's row, and without columns that say nothing; with any network that a name holds."""
    regions = regions.mask(regions.isin(["", "n/a"])).dropna(axis=1, how="all")
    if "label" in regions:
        regions["label"] = regions["label"].map(tables.token)
    if "name" in regions and len(regions):
        zero = regions["label"] == "0" if "label" in regions else np.arange(len(regions)) == 0
        regions = regions[~(zero & regions["name"].astype(str).str.casefold().isin(BACKGROUND))]
        networks = regions["name"].astype(str).str.extract(r"^\d+Networks_[LR]H_([^_]+)_")[0]  # Schaefer's names
        if "network" not in regions and networks.notna().any():
            regions = regions.assign(network=networks)
    return regions.reset_index(drop=True)
