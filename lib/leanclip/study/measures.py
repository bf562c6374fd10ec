"""A feature set of tables, matched to the people."""

from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort.data import Source
from leanclip.errors import LeanclipError, Problems, some
from leanclip.files import checksum, digest
from leanclip.io import tables
from leanclip.io.tables import column, token
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.pairing import Found
from leanclip.study.participant_keys import GivenTable
from leanclip.study.participants import People
from leanclip.study.schema import Study
from leanclip.study.subject_tables import blank_codes, find_rows, index_ids, open_table


def _in_order(study: Study, given: GivenTable, count: int) -> bool:
    """Whether a DataFrame without ids has the participants' rows: the same index, or numbers as on an array."""
    index, (first, *others) = given.frame.index, study.participants.table or [""]
    theirs = first.frame.index if isinstance(first, GivenTable) and not others else pd.RangeIndex(count)
    if index.equals(theirs):
        return True
    if not index.equals(pd.RangeIndex(len(index))):
        return False
    if len(index) != count or set(index) == set(theirs):
        raise LeanclipError(
            f"{given} has no ids, and its rows are not those of the participants' table in the same order. "
            "Give both a column of ids."
        )
    return True


def _ids(study: Study, source: str, table: pd.DataFrame, key: str, subjects: pd.Series) -> pd.Series | None:
    """The column called `key`, or else the first. None if the rows go by their order."""
    if tables.has_column(table, key):
        return column(table, key, "ids")
    first, known = table.iloc[:, 0], set(map(token, subjects))

    def holds_ids(values: pd.Series) -> bool:
        return 2 * len(known.intersection(map(token, values))) > min(len(known), len(values))

    if isinstance(source, GivenTable) and source.frame.index.names == [None]:
        numbered = known <= {str(number) for number in source.frame.index}
        if numbered or not holds_ids(first):
            return None if _in_order(study, source, len(subjects)) else index_ids(source).rename("its index")
    # pandas and R write their row numbers first, under no name.
    return table.iloc[:, 1] if not first.name and table.shape[1] > 1 and holds_ids(table.iloc[:, 1]) else first


def _read(study: Study, spec: FeatureSet, source: str, people: People, table: pd.DataFrame) -> pd.DataFrame:
    """One table's measures, for those rows of the participants' table that it has; indexed by them."""
    key = spec.id or study.participants.id
    subjects = column(people.table, spec.id, "the id of tables") if spec.id else people.rows["subject"]
    name, notes = table.attrs["name"], table.attrs["notes"]
    if (ids := _ids(study, source, table, key, subjects)) is None:
        rows, used = np.arange(len(table)), []
        notes.append(f"{name} has no ids: its rows are those of the participants' table, in order.")
    else:
        rows, visit = find_rows(study, table, ids, people.table, subjects)
        used = [ids.name, *visit]
        if token(str(ids.name)) != token(key):
            notes.append(f"{name}: the ids are taken from '{ids.name}'.")
    if spare := len(table) - len(set(rows) - {-1}):
        notes.append(f"{name}: {spare} rows belong to no row of the participants' table, or repeat another.")
    if "" in table.columns and "" not in used:
        notes.append(f"{name}: a column without a name was left out.")
    if not isinstance(source, GivenTable) and Path(source).suffix.casefold() in tables.workbooks.SUFFIXES:
        used.append("sheet")
    dropped = [c in ("", *used) or any(fnmatchcase(token(c), token(d)) for d in spec.drop) for c in table.columns]
    wanted = (rows >= 0) & (people.rows["reason"] == "").to_numpy()
    several = pd.Series(rows[wanted]).groupby(people.visits[wanted]).transform("nunique").to_numpy() > 1
    if several.any():
        raise LeanclipError(
            f"{name} has several rows for {some(people.rows['subject'][wanted][several].unique())}, and the scans do "
            "not tell them apart. Keep one visit with participants.include."
        )
    table = table.iloc[rows[wanted], ~np.array(dropped)].copy()
    table.attrs["notes"] = notes
    if tables.has_column(table, label := study.participants.target or study.participants.label):
        raise LeanclipError(f"{name} holds the label '{label}'. Leave it out with drop: [{label}].")
    if held := [correlate for correlate in study.participants.correlates if tables.has_column(table, correlate)]:
        raise LeanclipError(f"{name} holds the correlate '{held[0]}'. Leave it out with drop: [{some(held, 30)}].")
    blank_codes(table, spec.missing, ())
    return _numbers(table).set_axis(np.flatnonzero(wanted))


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    values = np.empty(table.shape)
    for position, cells in enumerate(table.to_numpy().T):
        values[:, position] = tables.parse(cells)
    unread = np.flatnonzero(np.isinf(values).any(axis=0))
    if words := [table.columns[i] for i in unread if not any(map(tables.ALMOST_A_NUMBER.fullmatch, table.iloc[:, i]))]:
        raise LeanclipError(
            f"{table.attrs['name']}: the column '{words[0]}' holds text. Leave it out with drop: [{some(words, 30)}]."
        )
    for where in unread:
        tables.numbers(table.iloc[:, where])  # names the cell
    return pd.DataFrame(values, columns=table.columns)


def find_measures(study: Study, name: str, spec: FeatureSet, people: People) -> Found:
    """The tables side by side, with a row for each row of people."""
    parts, notes, repeated, problems = [], [], [], Problems()
    for source in spec.tables:
        with problems.collect():
            table = open_table(study, source, spec.id or study.participants.id)
            parts.append(_read(study, spec, source, people, table))
            notes += table.attrs["notes"]
    problems.raise_any()
    named = spec.missing if isinstance(spec.missing, dict) else ()
    if unknown := [word for word in named if not any(tables.has_column(part, word) for part in parts)]:
        raise LeanclipError(f"features.{name}.missing names {some(unknown)}, which is no measure of its tables.")
    present = np.all([people.rows.index.isin(part.index) for part in parts], axis=0)
    measures: dict[str, np.ndarray] = {}
    for source, part in zip(spec.tables, parts, strict=True):
        for word, values in zip(part.columns, part.reindex(people.rows.index).to_numpy().T, strict=True):
            # FreeSurfer repeats its whole-brain columns in each table.
            if word in measures and np.array_equal(measures[word][present], values[present], equal_nan=True):
                repeated.append(word)
                continue
            while word in measures:
                word = f"{Path(source).stem}.{word}"
            measures[word] = values
    if not measures:
        raise LeanclipError(f"{some(spec.tables)}: no column of numbers is left.")
    if repeated:
        notes.append(f"Columns that repeat another count once: {some(dict.fromkeys(repeated))}.")
    values = np.column_stack(list(measures.values())).astype(np.float32)
    sums = [digest(t.frame.to_csv()) if isinstance(t, GivenTable) else checksum(study.file(t)) for t in spec.tables]
    files = pd.DataFrame({"subject": "", "path": list(map(str, spec.tables)), "sha256": sums})
    usable = {row: row for row in np.flatnonzero(present).tolist()}
    excluded = people.lacking(present, f"no row in the tables of {name}")
    return Found(Source(values, tuple(measures), notes=tuple(notes)), usable, files, excluded)
