"""The participants table: who is in the study, with which label, and why the others are not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort.data import SITE
from leanclip.errors import LeanclipError, Problems, some
from leanclip.io import tables
from leanclip.io.patterns import Pattern
from leanclip.io.tables import column, is_missing, token
from leanclip.study.covariates import Variables
from leanclip.study.pairing import Exclusion
from leanclip.study.participant_keys import Bounds
from leanclip.study.schema import Study
from leanclip.study.subject_tables import blank_codes, find_rows, open_table, with_ids


@dataclass(frozen=True)
class People:
    """One row for each row of the table."""

    table: pd.DataFrame  # as text, with one spelling of each id, and without the codes for missing
    rows: pd.DataFrame  # subject, label, family, site, and the reason for leaving it out, if any
    variables: pd.DataFrame
    matched: pd.DataFrame
    described: pd.DataFrame
    visits: np.ndarray
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    def lacking(self, present: Sequence[bool] | np.ndarray, reason: str) -> list[Exclusion]:
        """The rows that are in the study, but not `present` in a feature set."""
        lack = (self.rows["reason"] == "") & ~np.asarray(present)
        return [(subject, "", reason) for subject in self.rows["subject"][lack]]


def _visits(study: Study, table: pd.DataFrame, subjects: np.ndarray, in_paths: list[str]) -> np.ndarray:
    """Equal for the rows that point at the same files. A stack has a scan for each row, whatever the row holds."""
    if any(spec.pattern and not spec.placeholders for spec in study.features.values()):
        return np.arange(len(table))
    paths = [map(token, column(table, name, "in a pattern")) for name in in_paths]
    return np.array(["\n".join(key) for key in zip(subjects, *paths, strict=True)], object)


def _read(study: Study) -> pd.DataFrame:
    spec = study.participants
    if not spec.table:
        if not (patterns := [str(features.pattern) for features in study.features.values() if features.placeholders]):
            raise LeanclipError("Without participants.table, a feature set needs a pattern with {id} and {label}.")
        return Pattern(*study.locate(patterns[0])).table()
    table = tables.stack([with_ids(study, source) for source in spec.table], "The participants' tables")
    for source in spec.join:
        other = open_table(study, source, spec.id)
        ids, subjects = (column(each, spec.id, "participants.id") for each in (other, table))
        rows, _ = find_rows(study, other, ids, table, subjects)
        joined = pd.DataFrame(np.where(rows[:, None] < 0, "", other.to_numpy()[rows]), table.index, dtype=object)
        attrs = table.attrs | {"notes": table.attrs["notes"] + other.attrs["notes"]}
        table = pd.concat([table, joined.set_axis(f"{Path(source).stem}." + other.columns, axis=1)], axis=1)
        table.attrs = attrs
    return table


def _subjects(table: pd.DataFrame, key: str, problems: Problems) -> np.ndarray:
    """Give each id one spelling, in the table too."""
    ids = column(table, key, "participants.id")
    subjects = tables.categories(ids)
    if (rounded := subjects.str.fullmatch(r"\d(\.\d+)?[eE]\+\d+")).any():
        problems.append(
            f"{table.attrs['name']}: a spreadsheet rounded the id {subjects[rounded].iloc[0]}. Store ids as text."
        )
    spellings = ids.groupby(subjects.to_numpy()).nunique().drop("", errors="ignore")
    if len(merged := spellings.index[spellings > 1]):
        table.attrs["notes"].append(f"Ids that differ only in letter case or spacing are one subject: {some(merged)}.")
    table.iloc[:, tables.positions(table, key)[0]] = subjects.to_numpy()
    return subjects.to_numpy()


def _sites(study: Study, written: pd.Series, reader: Variables) -> np.ndarray:
    merged = {token(part): whole for whole, parts in study.participants.merge_sites.items() for part in parts}
    if unknown := set(merged) - set(map(token, written)):
        raise LeanclipError(
            f"merge_sites names {some(sorted(unknown))}, but the sites are {some(written.unique(), 30)}."
        )
    sites = reader.categories(written.map(lambda site: merged.get(token(site), site)))
    return np.where(sites == "", "(no site)", sites)


def broken_rule(table: pd.DataFrame, name: str, rule: Bounds | tuple[str, ...]) -> np.ndarray:
    values = column(table, name, "participants.include")
    if isinstance(rule, Bounds):
        kept = tables.numbers(values).between(rule.min, rule.max)
    else:
        kept = values.map(token).isin([token(value) for value in rule])
    return np.where(kept, "", [f"include: {name} is {'missing' if is_missing(v) else v}" for v in values])


def _families(written: pd.Series, reader: Variables, to_split: bool) -> list[str]:
    """Subjects joined through any chain of family ids. Each family is named after its first id in the alphabet."""
    from scipy.cluster.hierarchy import DisjointSet

    subjects, kept = pd.Series(reader.subjects), set(reader.subjects[reader.kept])
    joined = DisjointSet(subjects)
    for family, members in subjects.groupby(np.where(subjects == "", "", tables.categories(written))):
        for member in members if family else ():
            joined.merge(members.iloc[0], member)
        size = len(kept.intersection(members)) if family and to_split else 0
        if size > max(len(kept) / 2, 2) or size > max(len(kept) / 5, 10):
            text = (
                f"{size} of the {len(kept)} subjects have the family '{family}', and would all share one fold. If it "
                f"stands for no relative, add to participants the line missing: {{{written.name}: {family}}}"
            )
            if size > len(kept) / 2:
                raise LeanclipError(text)
            reader.warnings.append(text)
    names = {joined[first]: first for first in map(min, joined.subsets())}
    return [names[joined[subject]] for subject in subjects]


def _labels(study: Study, table: pd.DataFrame, rows: pd.DataFrame, visits: np.ndarray, needed: bool) -> None:
    """Set `label`, and a `reason` for the subjects that have none, another one, or two."""
    spec = study.participants
    if not needed and not (spec.patient and tables.has_column(table, spec.label)):
        return
    written = column(table, spec.label, "participants.label")
    stated = written.mask(written.map(is_missing).to_numpy(bool) | (rows["reason"] != "").to_numpy())
    of_visit = stated.groupby(visits).transform("first").to_numpy()
    written = written.mask(stated.isna().to_numpy() & pd.notna(of_visit), of_visit)
    patient, control = ({token(value) for value in values} for values in (spec.patient, spec.control))
    if not patient or not control or patient & control:
        raise LeanclipError(
            "participants.patient and participants.control must each name different values of the column "
            f"'{spec.label}', which holds {some(written.unique())}."
        )
    classes = [1 if t in patient else 0 if t in control else "" if is_missing(t) else t for t in map(token, written)]
    rows["label"] = [value if isinstance(value, int) else -1 for value in classes]
    if not needed:
        return
    seen: dict[str, dict[object, str]] = {}
    for subject, value, text, reason in zip(rows["subject"], classes, written, rows["reason"], strict=True):
        if not reason and value != "":
            seen.setdefault(subject, {}).setdefault(value, text)
    for i in np.flatnonzero(rows["reason"] == ""):
        if len(labels := seen.get(rows.at[i, "subject"], {})) > 1:
            rows.at[i, "reason"] = f"more than one label: {some(labels.values())}"
        elif not isinstance(classes[i], int):
            third = f"label '{written.iloc[i]}' is neither patient nor control"
            rows.at[i, "reason"] = third if classes[i] else "no label"
    for name, value, wanted in (("patient", 1, spec.patient), ("control", 0, spec.control)):
        if value not in classes:
            raise LeanclipError(
                f"{table.attrs['name']} has one class at most: no row has the {name} label {some(wanted)}. "
                f"The column '{spec.label}' holds {some(written.unique())}."
            )


def _targets(written: pd.Series, rows: pd.DataFrame, reader: Variables) -> None:
    """Set `label` to the number, and a `reason` for the rows that have none."""
    rows["label"] = values = reader.numbers(written)
    rows.loc[reader.kept & np.isnan(values), "reason"] = f"no {written.name}"
    if len(found := np.unique(values[reader.kept & ~np.isnan(values)])) < 3:
        raise LeanclipError(
            f"The target '{written.name}' holds {some(f'{value:g}' for value in found) or 'no number'}; expected three "
            "values or more. For two groups, give label, patient and control."
        )


def variable_name(study: Study, name: str) -> str:
    site = study.participants.site
    return SITE if site and token(name) in (SITE, token(site)) else name


def _described(study: Study, table: pd.DataFrame, variables: pd.DataFrame, reader: Variables) -> pd.DataFrame:
    """The variables, the columns that subgroups and correlates name, and age and sex if the table has them."""
    found, groups = {token(str(name)): values for name, values in variables.items()}, study.subgroups.values()
    numbers = [*study.participants.correlates, *(name for group in groups for name in group.tolerance)]
    numbers += [name for group in groups for name, rule in group.include.items() if isinstance(rule, Bounds)]
    for name in (*numbers, *(name for group in groups for name in (*group.include, *group.match))):
        if name in numbers or token(variable_name(study, name)) not in found:
            written = column(table, name, "in subgroups or correlates")
            values = reader.numbers(written) if name in numbers else reader.read(written, to_fit=False)
            found[token(name)] = pd.Series(values, name=name)
    quiet = replace(reader, notes=[], warnings=[])
    for name in (name for name in table.columns if token(name) in ("age", "sex", "gender")):
        with suppress(LeanclipError):  # nobody asked for these, so they cannot stop a run
            read = quiet.numbers if token(name) == "age" else quiet.categories
            found[token(name)] = pd.Series(read(column(table, name, "")), name=name)
    return pd.DataFrame({values.name: values for values in found.values()}, variables.index)


def _select(study: Study, table: pd.DataFrame, labelled: bool, problems: Problems) -> tuple[pd.DataFrame, Variables]:
    """Each row's subject, label and any reason to leave it out; and a reader of the columns for those who stay."""
    spec = study.participants
    in_paths = [name for f in study.features.values() for name in f.placeholders if tables.has_column(table, name)]
    blank_codes(table, spec.missing, [spec.id, spec.label, *in_paths])
    subjects = _subjects(table, spec.id, problems)
    rows = pd.DataFrame({"subject": subjects, "label": -1, "family": subjects, "site": "", "reason": ""}, dtype=object)
    rows.loc[subjects == "", "reason"] = [f"line {line} has no id" for line in table.index[subjects == ""]]
    for name, rule in spec.include.items():
        with problems.collect():
            rows["reason"] = rows["reason"].where(rows["reason"] != "", broken_rule(table, name, rule))
    visits = _visits(study, table, subjects, in_paths)
    reader = Variables(subjects, visits, (rows["reason"] == "").to_numpy(), list(table.attrs["notes"]))
    with problems.collect():
        if not spec.target:
            _labels(study, table, rows, visits, labelled)
        elif labelled:
            _targets(column(table, spec.target, "participants.target"), rows, reader)
    rows["label"] = rows["label"].astype(float if spec.target and labelled else int)
    return rows, replace(reader, kept=(rows["reason"] == "").to_numpy())


def read_people(study: Study, labelled: bool, problems: Problems) -> People:
    """Faults that leave the scans still readable go to `problems`."""
    spec, table = study.participants, _read(study)
    for name in spec.missing if isinstance(spec.missing, dict) else ():
        column(table, name, "participants.missing")
    rows, reader = _select(study, table, labelled, problems)
    variables, matched = pd.DataFrame(index=rows.index), pd.DataFrame(index=rows.index)
    with problems.collect():
        if spec.site:
            variables[SITE] = rows["site"] = _sites(study, column(table, spec.site, "participants.site"), reader)
    with problems.collect():
        if spec.family:
            rows["family"] = _families(column(table, spec.family, "participants.family"), reader, labelled)
    for name in (*spec.covariates, *(name for features in study.features.values() for name in features.remove)):
        with problems.collect():
            if variable_name(study, name) not in variables:
                variables[name] = reader.read(column(table, name, "a covariate or confound"), labelled)
    sexes = [name for name in spec.covariates or table.columns if token(name) in ("sex", "gender")]
    by_default = sexes if study.evaluation.split == "holdout" else []
    for name in by_default if study.evaluation.match is None else study.evaluation.match:
        with problems.collect():
            matched[name] = reader.categories(column(table, name, "evaluation.match"))
    described = variables
    with problems.collect():
        described = _described(study, table, variables, reader) if labelled else variables
    if spec.target and labelled:  # first in Table 1
        others = [name for name in described if token(name) != token(spec.target)]
        described = pd.concat([rows["label"].rename(spec.target), described[others]], axis=1)
    notes, warnings = (tuple(dict.fromkeys(said)) for said in (reader.notes, reader.warnings))
    return People(table, rows, variables, matched, described, reader.visits, notes, warnings)
