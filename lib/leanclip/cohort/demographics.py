"""A paper's Table 1, and the flow from the rows of the participants' table to the subjects analysed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leanclip.cohort.data import SITE, Cohort
from leanclip.cohort.description import exclusions

OVERALL = "(all)"
MOST_LEVELS = 50  # a column of text with more is a list of names, and describes nothing


def by_subject(columns: pd.DataFrame, subjects: np.ndarray) -> pd.DataFrame:
    """One row per subject, in order of appearance: the mean of a number, and the first category. NaN is missing."""
    grouped = columns.mask(columns == "").groupby(subjects, sort=False)
    return grouped.first().assign(**grouped.mean(numeric_only=True))


def _items(people: pd.DataFrame) -> pd.DataFrame:
    """A column for each number, and one of ones and zeros for each level of a category. NaN is missing."""
    items = {("subjects", ""): np.ones(len(people))}
    for name, values in people.items():
        if values.dtype.kind == "f":
            items[str(name), ""] = values.to_numpy()
        elif len(levels := sorted(values.dropna().unique())) <= MOST_LEVELS or name == SITE:
            codes = pd.Categorical(values, levels).codes
            items |= {(str(name), level): np.where(codes < 0, np.nan, codes == k) for k, level in enumerate(levels)}
    return pd.DataFrame(items)


@np.errstate(invalid="ignore", divide="ignore")
def _side_by_side(items: pd.DataFrame, upper: np.ndarray, names: Sequence[str] = ("upper", "lower")) -> pd.DataFrame:
    """A row for each item: in everyone, in those where `upper` is true, and in the others."""
    table = {"variable": items.columns.get_level_values(0), "level": items.columns.get_level_values(1)}
    X, is_share = items.to_numpy(), np.append(True, table["level"][1:] != "")
    means, variances = [], []
    for group, rows in zip(("all", *names), (X, X[upper], X[~upper]), strict=True):
        n, total = np.isfinite(rows).sum(axis=0), np.nansum(rows, axis=0)
        means.append(total / n)
        variances.append(np.nansum((rows - means[-1]) ** 2, axis=0) / np.where(is_share, n, np.maximum(n - 1, 0)))
        table |= {f"{group}_n": n, f"{group}_missing": len(rows) - n}
        table |= {f"{group}_count": np.where(is_share, total, np.nan), f"{group}_mean": means[-1]}
        table[f"{group}_sd"] = np.where(is_share, np.nan, np.sqrt(variances[-1]))
    smd = (means[1] - means[2]) / np.sqrt((variances[1] + variances[2]) / 2)
    smd[1:][np.isclose(means[1], means[2], rtol=1e-12, atol=0)[1:]] = 0
    return pd.DataFrame(table | {"smd": smd})


def table_one(people: pd.DataFrame, upper: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Those where `upper` is true beside the others: overall, and then by site."""
    parts = {OVERALL: _side_by_side(_items(people), upper, names)}
    if SITE in people:
        items = _items(people.drop(columns=SITE))
        for site, here in sorted(people.groupby(SITE).indices.items()):
            parts[site] = _side_by_side(items.iloc[here], upper[here], names)
    return pd.concat(parts, names=["site"]).reset_index("site").reset_index(drop=True)


def balance(people: pd.DataFrame, upper: np.ndarray, paired: np.ndarray) -> pd.DataFrame:
    """Each standardised difference in everyone, and in those who were `paired`."""
    items = _items(people)
    before, after = _side_by_side(items, upper), _side_by_side(items[paired], upper[paired])
    return before[["variable", "level"]].assign(smd_before=before["smd"], smd_after=after["smd"])[1:]


def flow(cohort: Cohort) -> pd.DataFrame:
    """Each `step` with its `count`. The subjects in the table are those excluded and those analysed."""
    analysed = set(cohort.subjects)
    lost = [group for group in exclusions(cohort.excluded, analysed) if group["unit"] == "subject"]
    steps = [
        ("rows in the table", "", cohort.table_rows),
        ("subjects in the table", "", len(analysed) + sum(group["count"] for group in lost)),
        *(("excluded", group["reason"], group["count"]) for group in lost),
        ("subjects analysed", "", len(analysed)),
        ("scans analysed", "", len(cohort)),
    ]
    return pd.DataFrame(steps, columns=["step", "reason", "count"])
