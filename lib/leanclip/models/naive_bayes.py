"""Gaussian naive Bayes, with log-odds that do not saturate."""

from dataclasses import dataclass

import numpy as np

from leanclip.cohort.target import Target
from leanclip.features.parameters import parameters
from leanclip.models.estimator import Classifier, Solution
from leanclip.models.samples import Samples


@dataclass(frozen=True)
class Quadratic:
    """curvature @ (x - centre)^2 + slope @ (x - centre) + intercept."""

    centre: np.ndarray
    curvature: np.ndarray
    slope: np.ndarray
    intercept: float

    def decision(self, X: np.ndarray) -> np.ndarray:
        rows = (row - self.centre for row in X)
        return np.array([(self.curvature * row + self.slope) @ row for row in rows], float) + self.intercept

    @property
    def n_parameters(self) -> int:
        return 4 * len(self.centre) + 1


def _moments(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of some rows, taken about the first so that nothing large cancels."""
    total, squares = np.zeros((2, X.shape[1]))
    for start in range(0, len(rows), 16):
        block = X[rows[start : start + 16]]
        block -= X[rows[0]]
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    return X[rows[0]] + total / len(rows), np.maximum(squares / len(rows) - (total / len(rows)) ** 2, 0)


@parameters
class NaiveBayes(Classifier):
    """The evidence is divided by sqrt(features), which keeps its order.

    Thousands of correlated edges counted as independent would round every probability to 0 or 1.
    """

    cost = "light"

    def solve(self, samples: Samples, y: Target) -> Solution:
        means, variances = np.stack([_moments(samples.X, np.flatnonzero(rows)) for rows in (~y.upper, y.upper)], 1)
        variances += 1e-9 * (variances.max() or 1)
        gap, scale = means[1] - means[0], 2 * np.sqrt(samples.X.shape[1])
        offset = np.sum(np.log(variances[0] / variances[1]) - gap**2 / variances[1]) / scale
        curvature, slope = 1 / variances[0] - 1 / variances[1], 2 * gap / variances[1]
        arrays = np.array([means[0], curvature / scale, slope / scale], np.float32)
        return Solution(Quadratic(arrays[0], arrays[1], arrays[2], float(offset) + y.baseline))
