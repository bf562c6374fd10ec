"""How new scans differ from those that a saved model was trained on, or are the same ones."""

from collections.abc import Iterator
from dataclasses import is_dataclass

import numpy as np

from leanclip.cohort import quality
from leanclip.cohort.data import SITE, Cohort
from leanclip.connectome import unit_columns
from leanclip.errors import some
from leanclip.features.combat import Harmonised
from leanclip.features.covariates import Covariates
from leanclip.io.tables import token
from leanclip.saved.model_files import Kept

STATISTICS = ("mean {}", "spread of {}s", "likeness to the training mean")


def profile(edges: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(scans, 3) statistics that move with preprocessing, on scales where they are roughly normal."""
    rows = []
    for scan in edges:
        scan = np.where(np.isnan(scan), mean, scan)
        unit, _ = unit_columns(np.column_stack([scan, mean]))
        # Global signal regression takes the mean to about zero, which the logarithm sets far apart.
        likeness = np.clip(unit[:, 0] @ unit[:, 1], -0.999, 0.999)
        rows.append([np.log(max(scan.mean(), 0) + 0.02), np.log(scan.std() + 1e-6), np.arctanh(likeness)])
    return np.array(rows)


def _known_levels(part: object) -> Iterator[tuple[str, list[str]]]:
    """Each category that a fitted transform removes, with the values that it has a correction for."""
    if isinstance(part, Covariates):
        yield from ((name, levels) for name, levels in part.levels.items() if levels)
    elif isinstance(part, Harmonised):
        yield from [(SITE, part.sites), *_known_levels(part.inner)]
    elif is_dataclass(part) or isinstance(part, list | tuple):
        for inner in part if isinstance(part, list | tuple) else vars(part).values():
            yield from _known_levels(inner)


def trained_on(kept: Kept, cohort: Cohort) -> np.ndarray:
    """(scans,) True for a scan of the training set, in any file format."""
    seen = np.zeros(len(cohort), bool)
    for e in kept.sources:
        seen |= list(map(bool, quality.same_scans(quality.sketch(cohort.sources[e.name].values), e.sketches)))
    return seen


def oddities(kept: Kept, cohort: Cohort) -> tuple[list[str], list[str]]:
    """How each scan, and how the cohort as a whole, differs from the training scans; empty if it does not."""
    each: list[list[str]] = [[] for _ in range(len(cohort))]
    made_up = "This model was trained on simulated data." if kept.simulated else "These scans are simulated."
    overall = [made_up] * (kept.simulated or cohort.simulated) + list(cohort.warnings)
    for row in np.flatnonzero(trained_on(kept, cohort)):
        each[row].append("in the training set")
    for name, levels in dict(_known_levels(kept.transform)).items():
        values = cohort.variables[name].astype(str)
        for row in (unknown := np.flatnonzero(~values.map(token).isin([*levels, ""]))):
            each[row].append(f"{name} '{values.iloc[row]}' is unknown to the model")
        if len(unknown):
            overall.append(
                f"The model removes {name}, and has no correction for {some(values.iloc[unknown].unique())} "
                f"({len(unknown)} scans). It knows {some(levels)}."
            )
    for e in (source for source in kept.sources if source.kind != "tables"):
        z = (profile(cohort.sources[e.name].values, e.mean) - e.profile[0]) / np.maximum(e.profile[1], 1e-3)
        for statistic, column in zip(STATISTICS, z.T, strict=True):
            name = statistic.format("value" if e.scale == "as_is" else "correlation")
            for row in np.flatnonzero(np.abs(column) > 4):
                each[row].append(f"{name} in {e.name} is unusually {'high' if column[row] > 0 else 'low'}")
            if abs(typical := float(np.median(column))) > 1.5 + 2.5 / np.sqrt(len(column)):
                overall.append(
                    f"The new {e.name} scans look differently preprocessed: their {name} is "
                    f"{abs(typical):.1f} standard deviations {'above' if typical > 0 else 'below'} the training "
                    "scans'. Do not trust these results."
                )
    return ["; ".join(found) for found in each], overall
