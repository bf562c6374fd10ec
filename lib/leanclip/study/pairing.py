"""The cohort's scans: the runs that every feature set has, paired by their names."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from leanclip.cohort.data import Source
from leanclip.errors import LeanclipError, some
from leanclip.io.file_names import Marks

Exclusion = tuple[str, str, str]  # subject, scan, reason


@dataclass(frozen=True)
class Found:
    """What one feature set has for the people."""

    source: Source
    owners: dict[int, int]  # each usable row of the source -> its row of the participants table
    files: pd.DataFrame  # subject, path, sha256; for a connectome, one per row of the source
    excluded: list[Exclusion]
    runs: list[Marks] = field(default_factory=list)  # for a connectome: what each file's name says of its run
    warnings: tuple[str, ...] = ()


class Run(NamedTuple):
    subject: str
    scan: str
    row: int  # of the participants table, and so of each table of measures
    places: dict[str, int]  # its row in each connectome


def _run_keys(connectomes: dict[str, Found]) -> dict[str, list[frozenset[str]]]:
    """For each scan, the words of its name that tell runs apart and that every feature set uses."""
    telling: set[str] = set()
    for item in connectomes.values():
        telling.update(*(named for named, _ in item.runs))
        for rows in item.files.groupby("subject").indices.values():
            words = [item.runs[row][1] for row in rows]
            telling |= set.union(*words) - set.intersection(*words)
    marks = {name: [named | words for named, words in item.runs] for name, item in connectomes.items()}
    shared = telling.intersection(*(set().union(*each) for each in marks.values()))
    return {name: [frozenset(words & shared) for words in each] for name, each in marks.items()}


def pair_up(subjects: list[str], found: dict[str, Found]) -> tuple[list[Run], list[Exclusion]]:
    """Sorted, so that the order of the table does not matter. `subjects` are those of its rows."""
    complete = set.intersection(*(set(item.owners.values()) for item in found.values()))
    connectomes = {name: item for name, item in found.items() if item.runs}
    if not connectomes:
        first = {subjects[row]: row for row in sorted(complete, reverse=True)}
        return [Run(subject, subject, first[subject], {}) for subject in sorted(first)], []
    keys = _run_keys(connectomes) if len(connectomes) > 1 else None
    runs: dict[tuple[int, object], list[tuple[str, int]]] = {}
    for name, item in connectomes.items():
        for place, row in item.owners.items():
            runs.setdefault((row, keys[name][place] if keys else place), []).append((name, place))
    # A subject whom one feature set lacks altogether is already listed by that one.
    everywhere = set.intersection(*({subjects[row] for row in item.owners.values()} for item in found.values()))
    paths = {name: item.files["path"].tolist() for name, item in connectomes.items()}
    paired, excluded = [], []
    for (row, _), members in runs.items():
        scans, places = [paths[name][place] for name, place in members], dict(members)
        if row in complete and len(places) == len(connectomes):
            if len(scans) > len(places):
                raise LeanclipError(
                    f"The names of {some(scans)} do not show which are the same run. "
                    "Name them alike, as with run-1, or write one run into each pattern."
                )
            paired.append(Run(subjects[row], scans[0], row, places))
        elif subjects[row] in everywhere:
            excluded += [(subjects[row], scan, "no matching run in another feature set") for scan in scans]
    return sorted(paired), excluded
