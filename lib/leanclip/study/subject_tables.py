"""Tables with rows of subjects: opening them, and finding each person's row."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.io import tables
from leanclip.io.tables import column, has_column, token
from leanclip.study.participant_keys import Bounds, Codes, GivenTable
from leanclip.study.schema import Study

ID_COLUMNS = ("participant_id", "participant", "subject_id", "subject", "sub_id", "subjectkey", "src_subject_id")


def open_table(study: Study, source: str, key: str, sheets: tuple[str, ...] = ()) -> pd.DataFrame:
    if isinstance(source, GivenTable):
        return tables.as_text(source.frame, str(source))
    return tables.read_table(study.file(source), key, sheets)


def index_ids(given: GivenTable) -> pd.Series:
    """The index of a DataFrame as ids, which by default numbers its rows."""
    index = given.frame.index
    if index.nlevels > 1 or (index.name is None and index.dtype.kind in "iu" and index.has_duplicates):
        raise LeanclipError(
            f"{given} has no column of ids, and its index does not show who is who. Name the column with id:, "
            "or call reset_index(drop=True) if each row is another subject."
        )
    return tables.as_text(pd.DataFrame({"ids": index}), given)["ids"]


def with_ids(study: Study, source: str) -> pd.DataFrame:
    """One of the participants' tables. A DataFrame without the column of ids takes them from its index."""
    spec = study.participants
    table = open_table(study, source, spec.id, spec.sheet)
    # A column that the study names may be misspelt, and then row numbers must not stand in for it.
    unnamed = not has_column(table, spec.id)
    if unnamed and isinstance(source, GivenTable) and (spec.id == "id" or source.frame.index.dtype.kind not in "iu"):
        if others := [name for name in table.columns if token(name) in ID_COLUMNS and table[name].duplicated().any()]:
            raise LeanclipError(f"{source} has no column '{spec.id}'. If it is '{others[0]}', set id: {others[0]}.")
        table[spec.id] = index_ids(source)
        table.attrs["notes"].append(f"{source} has no column '{spec.id}', so its index names the subjects.")
    column(table, spec.id, "participants.id")
    return table


def blank_codes(table: pd.DataFrame, codes: Codes, spared: Iterable[str]) -> None:
    """Empty the cells that `missing:` names. A plain list leaves the columns `spared` alone."""
    if isinstance(codes, dict):
        by_position = {i: own for name, own in codes.items() for i in tables.positions(table, name)}
    else:
        kept = {i for name in spared for i in tables.positions(table, name)}
        by_position = {i: codes for i in range(table.shape[1]) if codes and i not in kept}
    cells, counts = table.to_numpy(copy=True), {}
    for i, own in by_position.items():
        if (hits := tables.is_code(cells[:, i], own)).any():
            cells[hits, i], counts[table.columns[i]] = "", hits.sum()
    if counts:
        table.iloc[:] = cells
        table.attrs["notes"].append(
            f"{table.attrs['name']}: missing: emptied {sum(counts.values()):,} cells, in {some(counts)}."
        )


def _keys(table: pd.DataFrame, ids: list[str], visit: list[str]) -> pd.Index:
    values = (map(token, column(table, name, "to tell a subject's rows apart")) for name in visit)
    return pd.Index(["\n".join(key) for key in zip(ids, *values, strict=True)])


def find_rows(
    study: Study, table: pd.DataFrame, ids: pd.Series, people: pd.DataFrame, subjects: pd.Series
) -> tuple[np.ndarray, list[str]]:
    """For each row of `people`, the position of its row in `table`, or -1; and the columns matched besides the id.

    Where an id has several rows, a column that both tables have picks one: first those that `include` lists values of.
    """
    same = tables.key_function(map(token, subjects))
    own, wanted = ([same(token(value)) for value in values] for values in (ids, subjects))
    rest = table.loc[:, (table.columns != ids.name) & (table.columns != "")]
    distinct = ~pd.DataFrame(rest.to_numpy()).assign(id=own).duplicated().to_numpy()
    distinct &= pd.Index(own).isin([key for key in wanted if key])
    theirs = set(map(token, people.columns))
    shared = [name for name in rest.columns if token(name) in theirs]
    listed = [token(name) for name, rule in study.participants.include.items() if not isinstance(rule, Bounds)]
    chosen = [name for name in shared if token(name) in listed]
    repeated = ids[distinct][_keys(table, own, [])[distinct].duplicated()]
    options = [chosen, *([*chosen, name] for name in shared)] if len(repeated) else [[]]
    visit = next((names for names in options if _keys(table, own, names)[distinct].is_unique), None)
    if visit is None:
        raise LeanclipError(
            f"{table.attrs['name']} has different rows for the same id: {some(repeated.unique())}. Keep one row each, "
            "or give the participants' table the column that tells them apart, such as the visit."
        )
    found = _keys(table, own, visit)[distinct].get_indexer(_keys(people, wanted, visit))
    if (found < 0).all():
        raise LeanclipError(
            f"{table.attrs['name']} holds none of the subjects: its ids are {some(ids, 2)}, theirs "
            f"{some(subjects, 2)}. In a feature set, id: names the participants' column that holds such ids."
        )
    if visit:
        table.attrs["notes"].append(f"{table.attrs['name']}: rows are matched on {some(['id', *visit])}.")
    return np.append(np.flatnonzero(distinct), -1)[found], visit
