"""A feature set of scans, matched to the people and read."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort import quality
from leanclip.errors import LeanclipError
from leanclip.io import atlases, file_names
from leanclip.io.arrays import Listing
from leanclip.io.formats import read_array
from leanclip.io.patterns import Pattern
from leanclip.io.reader import Reader
from leanclip.io.sources import Connectomes, Regions, Trained, read_connectomes
from leanclip.io.stacks import InMemory, match_stack
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.pairing import Found
from leanclip.study.participants import People
from leanclip.study.regions import atlas_of, scans_regions
from leanclip.study.schema import Study


def _list(study: Study, name: str, spec: FeatureSet, people: People) -> Listing:
    given, id_column = spec.pattern, study.participants.id
    if isinstance(given, InMemory):
        stack = given.stack(name, id_column)
    elif spec.images or re.search(r"[{*?]", study.locate(str(given))[1]):
        return Pattern(*study.locate(str(given))).match(people.table)
    else:
        stack = read_array(study.file(str(given)), spec, (id_column, *filter(None, people.table.columns)))
    return match_stack(stack, spec.kind, people.rows["subject"].tolist())


def _owners(people: People, spec: FeatureSet, files: list[tuple[str, ...]]) -> dict[str, int]:
    """Each file's row: the first of the subject's rows that are in the study. The files are in the cohort's order."""
    subjects, reasons, text = people.rows["subject"].tolist(), people.rows["reason"].tolist(), spec.pattern
    values = pd.util.hash_pandas_object(people.variables.assign(label=people.rows["label"]), index=False).tolist()
    owners: dict[str, int] = {}
    for row, names in enumerate(files):
        for name in names if not reasons[row] else ():
            if subjects[owner := owners.setdefault(name, row)] != subjects[row]:
                raise LeanclipError(
                    f"'{text}' gives {name} to both {subjects[owner]} and {subjects[row]}. "
                    "Put a column in it that tells them apart."
                )
            if values[owner] != values[row] and not spec.placeholders:
                raise LeanclipError(
                    f"The rows of {subjects[row]} in the participants table differ, and nothing shows which is that of "
                    f"{name}. Give the table one row for each subject, or one for each scan in the scans' order."
                )
    for row, names in enumerate(files):
        sharing = {subjects[owners[name]] for name in names if name in owners}
        if reasons[row].startswith("include") and subjects[row] in sharing:
            raise LeanclipError(
                f"include keeps some rows of {subjects[row]} and drops others, but '{text}' gives them "
                "the same files. Put the column that tells a subject's scans apart in the pattern."
            )
    return dict(sorted(owners.items(), key=lambda item: (subjects[item[1]], item[0])))


def _faults(read: Connectomes, names: list[str], labels: np.ndarray) -> list[str]:
    """Why each scan is left out; empty if it stays."""
    reasons = list(read.faults)
    sound = [i for i, reason in enumerate(reasons) if not reason]
    for i, same in quality.copies(read.source.values, sound).items():
        if len(set(labels[same]) - {-1}) > 1:
            other = next(j for j in same if labels[j] != labels[i])
            reasons[i] = f"duplicate of {names[other]}, which has the other label"
        elif (first := min(same, key=lambda j: names[j])) != i:
            reasons[i] = f"duplicate of {names[first]}"
    return reasons


def find_connectomes(study: Study, name: str, spec: FeatureSet, people: People, trained: Trained | None) -> Found:
    listed, text = _list(study, name, spec, people), str(spec.pattern)
    if not (owners := _owners(people, spec, listed.by_row)):
        raise LeanclipError(f"No subject who is left in the study has a file that matches '{text}'.")
    names = list(owners)
    file_names.check_unmixed(text, names)
    table, atlas = atlas_of(study, spec)
    regions = None if table is None else Regions(len(table), Path(str(spec.regions)).name)
    assumed = trained.assumed if trained else None
    if spec.timeseries and isinstance(spec.pattern, InMemory):
        assumed = ("time_by_regions", "the rule for arrays in memory")
    reader = Reader(spec.kind, spec, atlas, assumed)
    read = read_connectomes(reader, [listed.items[scan] for scan in names], trained.regions if trained else regions)
    described = scans_regions(study, spec, table, read.source) if trained is None else pd.DataFrame()
    notes = listed.notes + read.source.notes + atlases.region_notes(described, read.source.names)
    source = replace(read.source, regions=described, notes=notes)
    subjects, labels = (people.rows[key].to_numpy()[list(owners.values())] for key in ("subject", "label"))
    reasons = _faults(read, names, labels)
    usable = {place: owners[scan] for place, scan in enumerate(names) if not reasons[place]}
    excluded = [(subjects[place], names[place], reason) for place, reason in enumerate(reasons) if reason]
    excluded += [("", file, "no row in the participants table") for file in listed.strays]
    excluded += people.lacking(list(map(bool, listed.by_row)), f"no scan for {name}")
    files = pd.DataFrame({"subject": subjects, "path": names, "sha256": read.checksums})
    runs = [file_names.run_marks(scan, listed.wild.get(scan, "")) for scan in names]
    return Found(source, usable, files, excluded, runs, read.warnings)
