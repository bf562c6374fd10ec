"""A cohort in numbers: who is in it, and what besides imaging predicts the label."""

from typing import Any

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.connectome import count_regions, missing_regions


def counts(cohort: Cohort) -> dict[str, Any]:
    people = cohort.scans.drop_duplicates("subject")
    features = {}
    for name, source in cohort.sources.items():
        features[name] = {
            "features": source.values.shape[1],
            "incomplete_scans": int(np.isnan(source.values).any(axis=1).sum()),
        }
        if source.regions is not None:
            features[name] |= {"regions": count_regions(source.values.shape[1])}
    return {
        "subjects": len(people),
        "patients": int((people["label"] == 1).sum()),
        "controls": int((people["label"] == 0).sum()),
        "scans": len(cohort),
        "families": int(people["family"].nunique()),
        "sites": len(set(people["site"]) - {""}),
        "exclusions": len(cohort.excluded),
        "features": features,
    }


def confounds(cohort: Cohort) -> pd.DataFrame:
    """Each variable against the label, one scan per subject: Mann-Whitney for a number, chi-square for a category."""
    first, rows = ~cohort.scans["subject"].duplicated().to_numpy(), []
    for name, values in cohort.variables[first].items():
        known = (values.notna() & (values != "")).to_numpy()
        x, y = values[known], cohort.y[first][known]
        if x.nunique() < 2 or len(set(y)) < 2:
            continue
        from scipy import stats  # slow to import, and many studies name no variable

        if x.dtype.kind == "f":
            p = stats.mannwhitneyu(x[y == 1], x[y == 0]).pvalue
            detail = f"mean {x[y == 1].mean():.3g} in patients, {x[y == 0].mean():.3g} in controls"
        else:
            p = stats.chi2_contingency(pd.crosstab(x.to_numpy(), y)).pvalue
            shares = pd.Series(y).groupby(x.to_numpy()).mean().sort_values(kind="stable")
            detail = (
                f"patients are {shares.iloc[0]:.0%} of {shares.index[0]}, {shares.iloc[-1]:.0%} of {shares.index[-1]}"
            )
        rows.append((name, detail, int((~known).sum()), p))
    return pd.DataFrame(rows, columns=["variable", "detail", "missing", "p"])


def missing_share(edges: np.ndarray) -> np.ndarray:
    """(scans, edges) -> (regions,) the share of scans in which each region is missing."""
    return np.mean([missing_regions(scan) for scan in edges], axis=0)
