"""What a reviewer asks for besides the scores: Table 1, subgroups, correlates, the learning curve, site decoding."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from leanclip.cohort.data import SITE, Cohort
from leanclip.cohort.demographics import balance, by_subject, flow, table_one
from leanclip.cohort.description import head_counts
from leanclip.cohort.matching import match, tolerances
from leanclip.cohort.splits import Split
from leanclip.errors import LeanclipError, some
from leanclip.evaluation.learning_curve import learning_curve
from leanclip.evaluation.site_decoding import decode_site
from leanclip.evaluation.subgroups import TestedModel
from leanclip.io.tables import as_text, positions
from leanclip.study import pipelines
from leanclip.study.participant_keys import Bounds
from leanclip.study.participants import broken_rule, variable_name
from leanclip.study.schema import Study


@dataclass(frozen=True)
class Members:
    scans: np.ndarray  # (scans,) True for those in the subgroup
    rules: list[str]  # in words
    unmatched: dict[str, int]
    details: dict[str, pd.DataFrame]


def _columns(study: Study, cohort: Cohort, *names: str) -> pd.DataFrame:
    found = [positions(cohort.described, variable_name(study, name))[0] for name in names]
    return cohort.described.iloc[:, list(dict.fromkeys(found))]


def _in_words(column: str, rule: Bounds | tuple[str, ...]) -> str:
    if not isinstance(rule, Bounds):
        return f"{column} of {' or '.join(rule)}"
    limits = [f"{word} {end:g}" for word, end in (("at least", rule.min), ("at most", rule.max)) if np.isfinite(end)]
    return f"{column} {' and '.join(limits) or 'known'}"


def _matched(study: Study, cohort: Cohort, name: str, scans: np.ndarray) -> Members:
    spec = study.subgroups[name]
    # Held-out sites are scored one by one, so a pair that spans two would balance neither.
    columns = _columns(study, cohort, *spec.match, *[SITE] * (study.evaluation.split == "site"))
    people = by_subject(columns[scans], cohort.subjects[scans])
    patients = people.index.isin(cohort.subjects[cohort.target.upper])
    limits = tolerances(people, {_columns(study, cohort, c).columns[0]: v for c, v in spec.tolerance.items()})
    alike = some((f"{c} within {limits[c]:.3g}" if c in limits else f"the same {c}" for c in people.columns), 30)
    if (pairs := match(people, pd.Series(patients, people.index), limits)).empty:
        raise LeanclipError(
            f"subgroups.{name}: no patient has a control with {alike}. Match on fewer columns, or widen the "
            "limit on a number with tolerance: {COLUMN: LIMIT}."
        )
    paired = people.index.isin(pairs.to_numpy().ravel())
    balanced = balance(people, patients, paired)
    return Members(
        scans & cohort.scans["subject"].isin(people.index[paired]).to_numpy(),
        [f"pairs of a patient and a control with {alike}"],
        {"unmatched_patients": (patients & ~paired).sum(), "unmatched_controls": (~patients & ~paired).sum()},
        {"pairs": pairs, "balance": balanced.assign(tolerance=balanced["variable"].map(limits))},
    )


def _members(study: Study, cohort: Cohort, name: str, scans: np.ndarray) -> Members:
    spec, groups = study.subgroups[name], cohort.target.named_groups() or {"subjects": scans}
    for column, rule in spec.include.items():
        written = as_text(_columns(study, cohort, column), "The participants' table")
        scans = scans & (broken_rule(written, written.columns[0], rule) == "")
        if lacking := [group for group, rows in groups.items() if not (scans & rows).any()]:
            values = some(written.iloc[:, 0].unique())
            raise LeanclipError(f"subgroups.{name} has no {lacking[0]} left after {column}, which holds {values}.")
    found = _matched(study, cohort, name, scans) if spec.match else Members(scans, [], {}, {})
    return replace(found, rules=[_in_words(*item) for item in spec.include.items()] + found.rules)


def subgroups_of(study: Study, cohort: Cohort, splits: list[Split]) -> dict[str, Members]:
    """Who is in each subgroup, of those who are ever held out. It refuses one that could not be scored."""
    tested = np.logical_or.reduce([split.test for split in splits])
    return {name: _members(study, cohort, name, tested) for name in study.subgroups}


def demographics(study: Study, cohort: Cohort) -> pd.DataFrame:
    people = by_subject(cohort.described, cohort.subjects)
    names = list(cohort.target.named_groups()) or ["high", "low"]
    return table_one(people, people.index.isin(cohort.subjects[cohort.target.upper]), names)


def tables(
    study: Study, primary: TestedModel, splits: list[Split], subgroups: dict[str, Members]
) -> dict[str, pd.DataFrame]:
    """Those that the study asks for, by their files' names."""
    plan, cohort = study.evaluation, primary.cohort
    made = {"demographics": demographics(study, cohort), "flow": flow(cohort)}

    def add(file: str, column: str, name: str, rows: pd.DataFrame) -> None:
        rows.insert(0, column, name)
        made[file] = pd.concat([made.get(file), rows], ignore_index=True)

    for name, members in subgroups.items():
        scans = cohort.scans[members.scans]
        counts = {"subjects": scans["subject"].nunique()} | head_counts(scans) | members.unmatched
        scores = primary.among(members.scans).intervals()
        add("subgroups", "subgroup", name, scores.assign(**counts, rule=", ".join(members.rules)))
        for file, rows in members.details.items():
            add(f"details/{file}", "subgroup", name, rows.copy())
    for name in (name for name, features in study.features.items() if features.harmonize):
        if len(decoded := decode_site(cohort, pipelines.recipe(study, name), plan.seed)):
            add("harmonization", "features", name, decoded)
    if measures := study.participants.correlates:
        made["correlates"] = primary.correlates(_columns(study, cohort, *measures))
    if plan.learning_curve:
        contender = pipelines.contender(study, study.primary_entry)
        made["learning_curve"] = learning_curve(cohort, contender, splits, plan.split)
    return made
