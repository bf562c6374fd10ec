"""Find each row's files from a pattern such as scans/{participant_id}_*.1D."""

import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.io.arrays import Listing
from leanclip.io.tables import column, key_function

# A placeholder next to a wildcard must end where a word does, so that sub-1 never takes sub-10's files.
WORD_START, WORD_END = r"(?:(?<![^\W_])|(?<!\d)(?=\d))", r"(?![^\W_])"
WILDCARDS = {"**/": "(?:[^/]+/)*?", "*": "[^/]*?", "?": "[^/]"}


def _any_of(words: list[str]) -> str:
    """A regex for these sorted words, as a tree of their prefixes: a flat list would try every id on every file.

    It prefers the longest, so that the id A_2 is not read as A followed by a wildcard.
    """
    if not words:
        return "(?!)"
    shared = posixpath.commonprefix(words)
    tails = [word[len(shared) :] for word in words]
    branches = [_any_of(list(group)) for first, group in groupby(tails, lambda tail: tail[:1]) if first]
    return re.escape(shared) + (f"(?:{'|'.join(branches)}){'?' * (not tails[0])}" if branches else "")


def _values_regex(values: list[str], key: Callable[[str], str]) -> str:
    """In any letter case and with any leading zeros, unless those tell two of the values apart."""
    known = sorted({key(value) for value in values if value})
    numbers, words = [v for v in known if v.isdigit()], [v for v in known if not v.isdigit()]
    return _any_of(known) if key is str else f"(?i:{_any_of(words)}|0*{_any_of(numbers)})"


class Pattern:
    def __init__(self, folder: Path, text: str) -> None:
        self.text = text
        fixed = re.match(r"[^{*?]*/", text)
        self.folder = folder / (fixed[0] if fixed else "")
        self.pieces = [p for p in re.split(r"(\{[^{}]+\}|\*\*/|\*|\?)", text[fixed.end() if fixed else 0 :]) if p]
        self.columns = list(dict.fromkeys(piece[1:-1] for piece in self.pieces if piece.startswith("{")))
        if not self.columns:
            raise LeanclipError(f"The pattern '{text}' needs a column in braces, such as {{participant_id}}.")

    def _files(self, depth: dict[str, int]) -> list[str]:
        parts = [
            "*" + "/*" * depth.get(piece[1:-1], 0) if piece[1:-1] in self.columns and piece[0] == "{"
            else piece if piece in WILDCARDS
            else glob.escape(piece)
            for piece in self.pieces
        ]  # fmt: skip
        wildcard = re.sub(r"(?<=[^/])\*{2,}|\*{2,}(?!/)", "*", "".join(parts))
        names = sorted(Path(name).as_posix() for name in glob.iglob(wildcard, root_dir=self.folder, recursive=True))
        if not (files := [name for name in names if not (self.folder / name).is_dir()]):
            raise LeanclipError(f"No file matches '{self.text}' (looked in {self.folder}).")
        return files

    def _regex(self, values: dict[str, str]) -> re.Pattern[str]:
        """Its groups c0, c1, ... are the columns, and w0, w1, ... the wildcards."""
        parts: list[str] = []
        for i, piece in enumerate(self.pieces):
            if piece in WILDCARDS or piece[0] != "{":
                parts.append(f"(?P<w{i}>{WILDCARDS[piece]})" if piece in WILDCARDS else re.escape(piece))
                continue
            group = f"c{self.columns.index(piece[1:-1])}"
            value = f"(?P={group})" if piece in self.pieces[:i] else f"(?P<{group}>{values[piece[1:-1]]})"
            before, after = (
                self.pieces[j] in ("*", "?") if 0 <= j < len(self.pieces) else False for j in (i - 1, i + 1)
            )
            parts.append(WORD_START * before + value + WORD_END * after)
        return re.compile("".join(parts))

    def table(self) -> pd.DataFrame:
        """The placeholders' values in the paths, for a cohort that has no participants table."""
        regex = self._regex(dict.fromkeys(self.columns, "[^/]+?"))
        matches = filter(None, map(regex.fullmatch, self._files({})))
        rows = dict.fromkeys(tuple(match[f"c{i}"] for i in range(len(self.columns))) for match in matches)
        table = pd.DataFrame(list(rows), columns=self.columns, dtype=object)
        table.attrs = {"name": f"The pattern '{self.text}'", "notes": []}
        return table

    def match(self, table: pd.DataFrame) -> Listing:
        """Each row's files, named relative to `folder`."""
        values = {
            name: [posixpath.normpath(v) if "/" in v else v for v in column(table, name, f"in '{self.text}'")]
            for name in self.columns
        }
        keys = {name: key_function(found) for name, found in values.items()}
        rows = list(zip(*(map(keys[name], values[name]) for name in self.columns), strict=True))
        regex = self._regex({name: _values_regex(values[name], keys[name]) for name in self.columns})
        owned, wild = defaultdict(list), {}
        for file in self._files({name: max(v.count("/") for v in found) for name, found in values.items()}):
            parts = match.groupdict() if (match := regex.fullmatch(file)) else {}
            owned[tuple(key(parts[f"c{i}"]) for i, key in enumerate(keys.values()) if parts)].append(file)
            wild[file] = " ".join(text for group, text in parts.items() if group[0] == "w")
        strays = sorted(file for row in owned.keys() - set(rows) for file in owned[row])
        if len(strays) == len(wild):
            raise LeanclipError(
                f"No file that matches '{self.text}' belongs to a row of {table.attrs['name']}. Files: "
                f"{some(strays, 2)}. Values of {self.columns[0]}: {some(values[self.columns[0]], 2)}."
            )
        return Listing({file: self.folder / file for file in wild}, [tuple(owned[row]) for row in rows], strays, wild)
