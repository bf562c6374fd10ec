"""A cohort in numbers: who is in it, and what besides imaging predicts the label."""

from collections import defaultdict
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.target import Groups, target_of
from leanclip.connectome import count_regions
from leanclip.errors import some

# Reasons that differ only in a number or a file's name are counted together.
KINDS = {
    r"^(include: .+ is) [-+−.\d][\d.,eE+-]*$": r"\1 outside the rule",
    r"^duplicate of [^,]+": "duplicate of another scan",
    r"^only \d+ time points": "too few time points",
    r"^line .+ has no id": "no id",
}


class Reason(TypedDict):
    reason: str
    count: int
    unit: str  # subject, scan or row
    patients: int
    controls: int
    examples: str


def exclusions(excluded: pd.DataFrame, stayed: set[str]) -> list[Reason]:
    """The commonest reason is first. A subject who is out counts once, under their first reason; those who `stayed`
    have lost only a scan or a row."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)  # each member's name and group
    counted = set()
    for row in excluded.assign(kind=excluded["reason"].replace(KINDS, regex=True)).itertuples():
        if not row.subject or row.subject in stayed:
            groups[row.kind, "scan" if row.scan else "row"].append((row.scan or row.subject or row.reason, row.group))
        elif row.subject not in counted:
            groups[row.kind, "subject"].append((row.subject, row.group))
            counted.add(row.subject)
    return [
        Reason(
            reason=reason,
            count=len(members),
            unit=unit,
            patients=sum(group == "patient" for _, group in members),
            controls=sum(group == "control" for _, group in members),
            examples=some((name for name, _ in members), 3),
        )
        for (reason, unit), members in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    ]


def head_counts(scans: pd.DataFrame) -> dict[str, int]:
    """The patients and the controls; for a number, the subjects."""
    y = target_of(scans.drop_duplicates("subject")["label"].to_numpy())
    return {name: int(rows.sum()) for name, rows in y.named_groups().items()} or {"subjects": len(y)}


def counts(cohort: Cohort) -> dict[str, Any]:
    people = cohort.scans.drop_duplicates("subject")
    features = {}
    for name, source in cohort.sources.items():
        features[name] = {
            "features": source.values.shape[1],
            "incomplete_scans": int(np.isnan(source.values).any(axis=1).sum()),
            "orientation": source.orientation,
            "values": source.scale,
            "notes": list(source.notes),
        }
        if source.regions is not None:
            features[name] |= {"regions": count_regions(source.values.shape[1])}
    reasons = exclusions(cohort.excluded, set(people["subject"]))
    return {
        "subjects": len(people),
        **head_counts(people),
        "scans": len(cohort),
        "families": int(people["family"].nunique()),
        "sites": len(set(people["site"]) - {""}),
        "exclusions": len(cohort.excluded),
        "excluded_subjects": sum(group["count"] for group in reasons if group["unit"] == "subject"),
        "excluded": reasons,
        "features": features,
        "notes": list(cohort.notes),
        "warnings": list(cohort.warnings),
        "cautions": list(cohort.cautions),
    }


def _against_a_number(x: pd.Series, y: np.ndarray) -> tuple[float, str]:
    """Spearman's test for a number, and Kruskal and Wallis's for a category."""
    from scipy import stats

    if x.dtype.kind == "f":
        found = stats.spearmanr(x, y)
        return found.pvalue, f"rank correlation {found.statistic:.2f}"
    levels = pd.Series(y).groupby(x.to_numpy())
    means = levels.mean().sort_values(kind="stable")
    detail = f"mean {means.iloc[0]:.3g} in {means.index[0]}, {means.iloc[-1]:.3g} in {means.index[-1]}"
    return stats.kruskal(*(values for _, values in levels)).pvalue, detail


def _against_groups(x: pd.Series, y: np.ndarray) -> tuple[float, str]:
    """Mann and Whitney's test for a number, and chi-square for a category."""
    from scipy import stats

    if x.dtype.kind == "f":
        patients, controls = x[y == 1], x[y == 0]
        detail = f"mean {patients.mean():.3g} in patients, {controls.mean():.3g} in controls"
        return stats.mannwhitneyu(patients, controls).pvalue, detail
    shares = pd.Series(y).groupby(x.to_numpy()).mean().sort_values(kind="stable")
    detail = f"patients are {shares.iloc[0]:.0%} of {shares.index[0]}, {shares.iloc[-1]:.0%} of {shares.index[-1]}"
    return stats.chi2_contingency(pd.crosstab(x.to_numpy(), y)).pvalue, detail


def confounds(cohort: Cohort) -> pd.DataFrame:
    """Each variable against the label, one scan per subject."""
    test = _against_groups if isinstance(cohort.target, Groups) else _against_a_number
    first, rows = ~cohort.scans["subject"].duplicated().to_numpy(), []
    for name, values in cohort.variables[first].items():
        known = (values.notna() & (values != "")).to_numpy()
        x, y = values[known], cohort.y[first][known]
        if x.nunique() > 1 and len(set(y)) > 1:
            p, detail = test(x, y)
            rows.append((name, detail, int((~known).sum()), p))
    return pd.DataFrame(rows, columns=["variable", "detail", "missing", "p"])
