"""Many L2-penalised regressions of the same samples at once, which differ in their labels, rows or penalty.

Problem i minimises  sum_j used[i, j] loss(y[i, j], Z[j] @ w[i]) + penalty[i] |w[i]|^2 / 2  by conjugate gradients,
so one step of all of them is two products with Z. The spectrum of Z, which no label changes, preconditions them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leanclip.cohort.target import Target
from leanclip.execution import parallel
from leanclip.execution.sharing import shared
from leanclip.models.predictors import Linear
from leanclip.models.samples import Samples

MOST_ROTATED = 2500  # past this many samples and features, an eigendecomposition costs more than the steps it saves
AXES = 128  # that are then found instead
BLOCK = 1024  # rows of Z for one thread
TINY = 1e-30
Point = tuple[np.ndarray, np.ndarray]  # (problems, 1 + coordinates) weights, and their (problems, samples) decisions


@dataclass(frozen=True)
class Design:
    """The centred samples, with Z^T Z close to `diagonal`, except along `axes`, where it is `spectrum`."""

    Z: np.ndarray  # (samples, 1 + coordinates) float32; the first column is the intercept's
    diagonal: np.ndarray  # (1 + coordinates,)
    axes: np.ndarray  # (1 + coordinates, axes) orthonormal
    spectrum: np.ndarray  # (axes,)
    rotation: np.ndarray | None = None  # from coordinates to weights: of the samples if they are wide, else of features

    def _by_block(self, product: Callable[[slice], np.ndarray]) -> list[np.ndarray]:
        if self.Z.size < 4e6:
            return [product(slice(None))]
        return parallel.threaded(product, [slice(start, start + BLOCK) for start in range(0, len(self.Z), BLOCK)])

    def decisions(self, weights: np.ndarray) -> np.ndarray:
        return np.hstack(self._by_block(lambda rows: weights @ self.Z[rows].T))

    def gradients(self, errors: np.ndarray) -> np.ndarray:
        first, *others = self._by_block(lambda rows: errors[:, rows] @ self.Z[rows])
        return sum(others, first)

    def precondition(self, gradients: np.ndarray, curvature: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        """Newton's steps, if every row had the same `curvature`."""
        inverse = 1 / (curvature * self.diagonal + penalty)
        if not len(self.spectrum):
            return gradients * inverse
        excess = 1 / (curvature * self.spectrum + penalty[:, -1:]) - inverse[:, -1:]
        return gradients * inverse + ((gradients @ self.axes) * excess) @ self.axes.T


def _with_intercept(coordinates: np.ndarray, centre: np.ndarray | float = 0) -> np.ndarray:
    Z = np.ones((len(coordinates), 1 + coordinates.shape[1]), np.float32)
    np.subtract(coordinates, centre, out=Z[:, 1:])
    return Z


@shared
def _rotated(samples: Samples) -> Design:
    """Along the principal axes, which come from the smaller of X X^T and X^T X."""
    if samples.wide:
        means = samples.gram().mean(axis=0)
        spectrum, vectors = np.linalg.eigh(samples.gram() - means - means[:, None] + means.mean())
        spectrum, vectors = spectrum[kept := spectrum > 1e-10 * max(spectrum[-1], means.mean())], vectors[:, kept]
        Z, rotation = _with_intercept(vectors * np.sqrt(spectrum)), vectors / np.sqrt(spectrum)
    else:
        centred = samples.X - samples.mean()
        spectrum, rotation = np.linalg.eigh(centred.T @ centred)
        Z = _with_intercept(centred @ rotation)
    diagonal = np.r_[len(Z), spectrum.clip(0)].astype(np.float32)
    return Design(Z, diagonal, np.empty((len(diagonal), 0)), np.empty(0), rotation)


@shared
def _sketched(samples: Samples) -> Design:
    """In the features. The few strongest axes, which slow the steps most, come from a randomised SVD."""
    Z = _with_intercept(samples.X, samples.mean().astype(np.float32))
    plain = Design(Z, np.empty(0), np.empty(0), np.empty(0))
    probes = np.random.default_rng(0).standard_normal((AXES, len(Z)), np.float32)
    basis = np.linalg.qr(plain.decisions(plain.gradients(probes - probes.mean(axis=1, keepdims=True))).T)
    axes, lengths, _ = np.linalg.svd(plain.gradients(basis[0].T)[:, 1:].T, full_matrices=False)
    diagonal = np.r_[len(Z), np.full(len(axes), max(lengths[-1], 1e-3 * lengths[0]) ** 2)].astype(np.float32)
    return Design(Z, diagonal, np.pad(axes, ((1, 0), (0, 0))), lengths**2)


def is_rotated(n_samples: int, n_features: int) -> bool:
    return min(n_samples, n_features) <= MOST_ROTATED


def design_of(samples: Samples) -> Design:
    bare = replace(samples, peek=None, ranks_only=False)
    return _rotated(bare) if is_rotated(*samples.X.shape) else _sketched(bare)


def models_of(samples: Samples, weights: np.ndarray) -> list[Linear]:
    """(problems, 1 + coordinates) -> models of the features as they are."""
    rotation, slopes = design_of(samples).rotation, weights[:, 1:]
    if rotation is not None:
        slopes = slopes @ rotation.T
        slopes = samples.combine(slopes - slopes.mean(axis=1, keepdims=True)) if samples.wide else slopes
    slopes = slopes.astype(np.float64, copy=False)
    return list(map(Linear, slopes, (weights[:, 0] - slopes @ samples.mean()).tolist()))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[:, None]


def start(design: Design, baselines: np.ndarray) -> Point:
    """Models that read nothing."""
    weights = np.zeros((len(baselines), design.Z.shape[1]), np.float32)
    weights[:, 0] = baselines
    return weights, weights[:, :1].repeat(len(design.Z), axis=1)


def solve(
    design: Design, y: Target, used: np.ndarray, C: np.ndarray, first: Point, tolerance: float, most_steps: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The weights, the decisions and the number of steps. `y` and `used` are (problems, samples).

    Each problem stops on its own, once a step moves no decision by more than `tolerance`.
    """
    (w, z), (weights, decisions), live = first, map(np.empty_like, first), np.arange(len(C))
    penalty = (np.arange(w.shape[1]) > 0) / C[:, None].astype(np.float32)
    direction, old_step, old_size = np.zeros_like(w), np.zeros_like(w), np.full((len(w), 1), np.inf, np.float32)
    for count in range(1, most_steps + 1):
        errors, curvature = (used * part for part in y.derivatives(z))
        gradient = design.gradients(errors) + penalty * w
        step = design.precondition(gradient, curvature.mean(axis=1, keepdims=True) + TINY, penalty)
        size = _dot(gradient, step) + TINY
        direction = np.maximum(size - _dot(gradient, old_step), 0) / old_size * direction - step  # Polak-Ribière
        change = design.decisions(direction)
        bend = _dot(curvature * change, change) + _dot(penalty * direction, direction) + TINY
        length = -_dot(gradient, direction) / bend
        reach = np.abs(length) * np.abs(change).max(axis=1, keepdims=True)
        # The logistic loss's curvature grows at most e-fold per unit of decision, so a step this long lowers it.
        length *= np.minimum(1, np.log1p(1.7 * reach) / (reach + TINY))
        w, z, old_step, old_size = w + length * direction, z + length * change, step, size
        if not (going := (reach[:, 0] > tolerance) & (count < most_steps)).all():
            weights[live], decisions[live], y = w, z, y.take(going)
            state = live, w, z, used, penalty, direction, old_step, old_size
            live, w, z, used, penalty, direction, old_step, old_size = (part[going] for part in state)
        if not len(live):
            break
    return weights, decisions, count
