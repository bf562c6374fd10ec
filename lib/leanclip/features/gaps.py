"""Hide the values that a tree could pick out: the one that fills a gap, and any that many subjects share."""

import zlib
from dataclasses import dataclass

import numpy as np

from leanclip.cohort.data import Cohort
from leanclip.execution import parallel
from leanclip.features.transforms import Filled, Joined, Transform, inputs_of

TIED = 0.05  # a value that this share of the subjects have, and three at least, is one that a tree can pick out
LEVELS = np.linspace(0, 1, 33)


def _filling(step: object) -> list[Filled]:
    """The steps that fill the gaps in a step's features, in the features' order."""
    if isinstance(step, Joined):
        return [filled for part in step.parts for filled in _filling(part)]
    return [step] if isinstance(step, Filled) else _filling(vars(step)["inner"])


def gaps_of(step: Transform, cohort: Cohort) -> np.ndarray:
    """(scans, features) True where a step's output stands in for a missing value."""
    found = [filled.gaps(cohort) for filled in _filling(step)]
    return np.hstack(found) if found[1:] else found[0]


def _own_generator(step: Transform, cohort: Cohort, row: np.intp) -> np.random.Generator:
    """Seeded by one scan's values, so that its draws do not depend on the other scans."""
    scan = (cohort.sources[filled.source].values[row] for filled in _filling(step))
    return np.random.default_rng([zlib.crc32(np.nan_to_num(values)) for values in scan])


def _ordered(X: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(features, scans) each feature's known values from the lowest, and then NaN."""
    ordered = np.where(gaps, np.nan, X).T.copy()
    ordered.sort()
    return ordered


def tied_share(step: Transform, cohort: Cohort) -> np.ndarray:
    """(features,) the share of the subjects who hold each one's commonest known value; 0 if it is below TIED."""
    first = np.unique(cohort.subjects, return_index=True)[1]
    sample = first[:: 1 + len(first) // 400]
    ordered = _ordered(inputs_of(step, cohort)[sample], gaps_of(step, cohort)[sample])
    repeats, share = ordered[:, 1:] == ordered[:, :-1], np.zeros(len(ordered))
    tied, place = repeats.sum(axis=1) >= 2, np.arange(1, len(sample))
    longest = 1 + (place - np.maximum.accumulate(place * ~repeats[tied], axis=1)).max(axis=1, initial=0)
    share[tied] = np.where(longest >= max(3, TIED * len(sample)), longest / len(sample), 0)
    return share


def blur(X: np.ndarray, spread: np.ndarray, step: Transform, cohort: Cohort, rows: np.ndarray) -> None:
    """Add noise to some rows of X, with each feature's standard deviation in `spread`."""
    tied = np.flatnonzero(spread)
    for row in rows if len(tied) else ():
        X[row, tied] += _own_generator(step, cohort, row).normal(0, spread[tied])


@dataclass(frozen=True)
class Redrawn:
    """Features with each gap drawn from the feature's known training values. A scan's own values seed its draws."""

    inner: Transform
    columns: np.ndarray  # those that had gaps in training
    quantiles: np.ndarray  # (levels, columns)

    @classmethod
    def fit(cls, inner: Transform, X: np.ndarray, gaps: np.ndarray) -> "Redrawn":
        columns = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))

        def quantiles(band: np.ndarray) -> np.ndarray:
            ordered = _ordered(X.take(band, axis=1), gaps.take(band, axis=1)).T
            places = np.outer(LEVELS, np.isfinite(ordered).sum(axis=0) - 1).round().astype(int)
            return np.take_along_axis(ordered, places, axis=0)

        bands = np.array_split(columns, 1 + len(columns) // 64)
        return cls(inner, columns, np.hstack(parallel.threaded(quantiles, bands)))

    def apply(self, cohort: Cohort) -> np.ndarray:
        X, gaps = inputs_of(self.inner, cohort).copy(), gaps_of(self.inner, cohort)
        for row in np.flatnonzero(gaps.any(axis=1)):
            rng, missing = _own_generator(self.inner, cohort, row), np.flatnonzero(gaps[row, self.columns])
            level, between = rng.integers(len(LEVELS) - 1, size=len(missing)), rng.random(len(missing))
            low, high = self.quantiles[level, missing], self.quantiles[level + 1, missing]
            X[row, self.columns[missing]] = low + between * (high - low)
        return X
