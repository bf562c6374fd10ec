"""scikit-learn's AdaBoost of stumps, but with each feature sorted once, and not again for every stump."""

from dataclasses import dataclass

import numba
import numpy as np

from leanclip.execution.sharing import shared


@dataclass(frozen=True)
class Stumps:
    features: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray  # (stumps, 2) at or below the threshold, and above it

    def decision(self, X: np.ndarray) -> np.ndarray:
        return np.where(X[:, self.features] > self.thresholds, self.votes[:, 1], self.votes[:, 0]).sum(axis=1)

    @property
    def n_parameters(self) -> int:
        return 3 * len(self.features)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _purest_split(X: np.ndarray, order: np.ndarray, weights: np.ndarray, excess: np.ndarray) -> tuple[int, float]:
    """The feature and threshold. `weights` sum to 1, and `excess`, the weighted labels less their mean, to 0.

    Gini impurity is lowest where (one side's excess)^2 / (the product of the sides' weights) is highest.
    """
    best, found = -1.0, (0, np.inf)
    for feature, rows in enumerate(order):
        weight = left = 0.0
        for position in range(len(rows) - 1):
            weight += weights[rows[position]]
            left += excess[rows[position]]
            sides = weight * (1 - weight)
            if left * left > best * sides and sides > 1e-12:
                low, high = np.float64(X[rows[position], feature]), np.float64(X[rows[position + 1], feature])
                if low < high:
                    best, found = left * left / sides, (feature, (low + high) / 2)
    return found


@shared
def _order(X: np.ndarray) -> np.ndarray:
    return np.argsort(np.ascontiguousarray(X.T), axis=1).astype(np.min_scalar_type(len(X)))


def boost(X: np.ndarray, upper: np.ndarray, count: int, learning_rate: float) -> Stumps:
    weights, signs, found = np.full(len(X), 1 / len(X)), np.where(upper, 1.0, -1.0), []
    for _ in range(count):
        feature, threshold = _purest_split(X, _order(X), weights, weights * (signs - weights @ signs))
        side = (X[:, feature] > np.float64(threshold)).astype(int)
        calls = np.where(np.bincount(side, weights * signs, 2) > 0, 1.0, -1.0)
        wrong = calls[side] != signs
        error = weights @ wrong
        say = learning_rate * np.log((1 - error) / error) if 0 < error < 0.5 else float(error == 0)
        found.append((feature, threshold, say * calls))
        if not 0 < error < 0.5:
            break
        weights[~wrong] *= np.exp(-say)
        weights = np.maximum(weights / weights.sum(), np.finfo(float).eps)
    features, thresholds, votes = map(np.array, zip(*found, strict=True))
    return Stumps(features, thresholds, 2 * votes / (np.abs(votes[:, 0]).sum() or 1))
