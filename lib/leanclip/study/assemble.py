"""From a study to a cohort: read each feature set, pair up the runs, and list everyone who is left out."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from leanclip.cohort import quality
from leanclip.cohort.data import Cohort, Source
from leanclip.cohort.description import exclusions
from leanclip.errors import LeanclipError, Problems, some
from leanclip.io.sources import Trained
from leanclip.io.tables import column, has_column, token, without_zeros
from leanclip.study.cautions import cautions
from leanclip.study.connectomes import find_connectomes
from leanclip.study.measures import find_measures
from leanclip.study.pairing import Exclusion, Found, pair_up
from leanclip.study.participants import People, read_people
from leanclip.study.schema import Study


def _join_near_copies(scans: pd.DataFrame, sources: dict[str, Source]) -> tuple[str, ...]:
    """One person may be there under two ids. Make them one family, which is harmless if they are two people."""
    subjects = scans["subject"].to_numpy()
    connectomes = (source.values for source in sources.values() if source.regions is not None)
    alike = [pair for values in connectomes for pair in quality.near_copies(values, subjects)]
    firsts = scans.drop_duplicates("subject")
    by_number = firsts.groupby([firsts["subject"].map(without_zeros), "label"]).groups.values()
    padded = [pair for rows in by_number if len(rows) > 1 for pair in pairwise(rows)]
    for first, second in alike + padded:
        joined, other = sorted(scans["family"].iloc[[first, second]])
        scans.loc[scans["family"] == other, "family"] = joined
    said = [f"The scans of {subjects[i]} and {subjects[j]} are far more alike than any others" for i, j in alike]
    if padded:
        said.append(f"The ids {some(f'{subjects[i]} and {subjects[j]}' for i, j in padded)} differ only in zeros")
    return tuple(f"{sign}: they may be one person. They stay in one fold." for sign in dict.fromkeys(said))


def _excluded(study: Study, people: People, others: list[Exclusion]) -> pd.DataFrame:
    """Everyone who is left out, with the group of each subject who has just one."""
    own = [(person.subject, "", person.reason) for person in people.rows.itertuples() if person.reason]
    excluded = pd.DataFrame(sorted({*own, *others}), columns=["subject", "scan", "reason"], dtype=object)
    names = {1: "patient", 0: "control"} if study.participants.patient else {}
    known = people.rows[people.rows["label"].isin(names) & (people.rows["subject"] != "")]
    known = known.drop_duplicates(["subject", "label"]).drop_duplicates("subject", keep=False)
    groups = dict(zip(known["subject"], known["label"].map(names), strict=True))
    return excluded.assign(group=excluded["subject"].map(groups).astype(object).fillna(""))


def _is_simulated(study: Study, people: People) -> bool:
    """The study says so, or the table does, as the one that `leanclip simulate` writes."""
    marks = column(people.table, "simulated", "") if has_column(people.table, "simulated") else ()
    return study.simulated or "true" in map(token, marks)


def _take_rows(values: np.ndarray, order: list[int]) -> np.ndarray:
    """values[order], which spoils `values`: rows that only move up do so in place, to spare a copy of the cohort."""
    if any(row < place for place, row in enumerate(order)):
        return values[order]
    for place, row in enumerate(order):
        if row != place:
            values[place] = values[row]
    return values[: len(order)]


def load_cohort(study: Study, labelled: bool = True, trained: Mapping[str, Trained | None] | None = None) -> Cohort:
    """Read everything that a study names. The scans are sorted by subject and name.

    With `labelled` false, subjects stay whatever their label. For a saved model, `trained` names the
    feature sets to read, with what the model knows of each connectome.
    """
    problems = Problems()
    people = read_people(study, labelled, problems)
    found: dict[str, Found] = {}
    for name, spec in study.features.items():
        if not spec.union and (trained is None or name in trained):
            with problems.collect():
                if spec.pattern:
                    found[name] = find_connectomes(study, name, spec, people, trained[name] if trained else None)
                else:
                    found[name] = find_measures(study, name, spec, people)
    problems.raise_any()
    runs, unpaired = pair_up(people.rows["subject"].tolist(), found)
    excluded = _excluded(study, people, unpaired + [row for item in found.values() for row in item.excluded])
    rows = [run.row for run in runs]
    scans, variables, matched, described = (
        table.iloc[rows].reset_index(drop=True)
        for table in (people.rows, people.variables, people.matched, people.described)
    )
    scans = scans.assign(scan=[run.scan for run in runs])[["subject", "scan", "label", "family", "site"]]
    if not len(scans) or (labelled and scans["label"].nunique() < 2):
        reasons = (f"{group['reason']} ({group['count']})" for group in exclusions(excluded, set(scans["subject"])))
        raise LeanclipError(
            f"{'Only one class' if len(scans) else 'No scan'} is left after the exclusions: {some(reasons, 4)}."
        )
    sources, files, warnings = {}, [], people.warnings
    for name, item in found.items():
        order = [run.places.get(name, run.row) for run in runs]
        sources[name] = replace(item.source, values=_take_rows(item.source.values, order))
        files.append((item.files.iloc[order] if item.runs else item.files).assign(features=name))
        warnings += item.warnings
    if labelled:
        warnings += _join_near_copies(scans, sources)
    read, simulated = pd.concat(files, ignore_index=True), _is_simulated(study, people)
    cohort = Cohort(scans, variables, matched, sources, excluded, read, people.notes, warnings, simulated, described)
    doubts = cautions(study, cohort, people, rows) if labelled and trained is None else ()
    return replace(cohort, cautions=doubts, table_rows=len(people.rows))
