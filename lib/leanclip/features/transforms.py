"""From a cohort's raw values to a model's inputs. Each step is fitted on training scans and is plain data."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from leanclip.cohort.data import Cohort
from leanclip.execution import parallel
from leanclip.execution.sharing import shared


class Transform(Protocol):
    def apply(self, cohort: Cohort) -> np.ndarray:
        """(scans, features) float32."""


@shared
def inputs_of(transform: Transform, cohort: Cohort) -> np.ndarray:
    with parallel.limit():
        return transform.apply(cohort)


@dataclass(frozen=True)
class Filled:
    """A source with each missing value replaced by its feature's training mean."""

    source: str
    mean: np.ndarray
    ignored: np.ndarray | None = None  # features that are zero for everyone, as their gaps tell the label

    @classmethod
    def fit(cls, source: str, values: np.ndarray) -> "Filled":
        total, count = np.zeros(values.shape[1]), np.full(values.shape[1], len(values))
        for row in values:  # one at a time, so that no mask as large as the cohort is made
            missing = np.flatnonzero(np.isnan(row))
            total += np.where(np.isnan(row), 0, row) if len(missing) else row
            count[missing] -= 1
        return cls(source, (total / np.maximum(count, 1)).astype(np.float32))

    def gaps(self, cohort: Cohort) -> np.ndarray:
        gaps = np.isnan(cohort.sources[self.source].values)
        if self.ignored is not None:
            gaps[:, self.ignored] = False
        return gaps

    def apply(self, cohort: Cohort) -> np.ndarray:
        values, gaps = cohort.sources[self.source].values, self.gaps(cohort)
        if self.ignored is None and not gaps.any():
            return values
        filled = values.copy()
        np.copyto(filled, self.mean, where=gaps)
        if self.ignored is not None:
            filled[:, self.ignored] = 0  # a region that is cut off leaves a valid correlation matrix
        return filled


@dataclass(frozen=True)
class Standardised:
    """z-scores, cut off at 5: a failed segmentation should not outweigh everything else."""

    inner: Filled
    gain: np.ndarray

    @classmethod
    def fit(cls, inner: Filled, X: np.ndarray) -> "Standardised":
        varies = np.ptp(X, axis=0) > 0
        return cls(inner, (varies / np.where(varies, X.std(axis=0, dtype=np.float64), 1)).astype(np.float32))

    def apply(self, cohort: Cohort) -> np.ndarray:
        return ((inputs_of(self.inner, cohort) - self.inner.mean) * self.gain).clip(-5, 5)


@dataclass(frozen=True)
class Tangent:
    """Tangent coordinates, divided by (1 - shrinkage) to keep them on the scale of correlations."""

    inner: Transform
    whitening: np.ndarray
    shrinkage: float

    def apply(self, cohort: Cohort) -> np.ndarray:
        from leanclip.features.tangent import project

        return project(inputs_of(self.inner, cohort), self.whitening, self.shrinkage, rescale=True)


@dataclass(frozen=True)
class Joined:
    """Feature sets side by side."""

    parts: list[Transform]
    gains: list[float]

    @classmethod
    def fit(cls, parts: list[Transform], arrays: list[np.ndarray]) -> "Joined":
        """Scale each part so that its features vary, on average, as those of the widest part do."""
        spreads = [float(np.sqrt(X.var(axis=0).mean())) or 1.0 for X in arrays]
        target = spreads[int(np.argmax([X.shape[1] for X in arrays]))]
        return cls(parts, [target / spread for spread in spreads])

    def apply(self, cohort: Cohort) -> np.ndarray:
        joined = np.hstack(parts := [inputs_of(part, cohort) for part in self.parts])
        joined *= np.repeat(np.array(self.gains, np.float32), [part.shape[1] for part in parts])
        return joined
