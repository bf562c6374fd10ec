"""A linear model on a budget of edges, taught by ridge in tangent space.

Labels are too few to say which edges matter, but a teacher can label any number of synthetic connectomes.
Each is the correlation of a short random time series drawn from two training scans' matrices, so the
student also learns which edges cancel noise in others, and no real time series is needed.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat
from scipy import linalg

from leanclip.cohort.splits import derive_seed
from leanclip.cohort.target import Target
from leanclip.connectome import Order, count_regions, edge_ends, to_edges, to_matrices
from leanclip.execution import parallel
from leanclip.execution.sharing import shared
from leanclip.features.connectomes import as_edges
from leanclip.features.parameters import PythonOnly, Seed, parameters
from leanclip.features.tangent import CHUNK, fit_whitening, of_eigenvalues, project
from leanclip.models.estimator import Classifier, Memory, Solution
from leanclip.models.predictors import Columns, Linear, unwrap
from leanclip.models.ridge import RidgeClassifier, tuned_ridge
from leanclip.models.samples import Samples
from leanclip.pruning.selection import count_of

SHRINKAGE = 0.7
VOLUMES = 20  # drawn from each of the two scans
REFERENCE = 250  # scans that are enough for the teacher's reference
KEEP = 0.6  # the share of edges that survives a round
PENALTY = 0.3
FIRST = 0.75  # edges in the first round, per synthetic sample


def _root(edges: np.ndarray) -> np.ndarray:
    """R such that R^T R is the scan's matrix, or the nearest valid one."""
    matrix = to_matrices(edges, diagonal=1.001)
    try:
        return linalg.cholesky(matrix, check_finite=False)
    except linalg.LinAlgError:
        return of_eigenvalues(matrix, lambda values: np.sqrt(values.clip(0)))


@shared
def _synthesise(real: Samples, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(count, volumes, regions) series of unit length, each from a pair of scans; and their centred edges."""
    rng, regions = np.random.default_rng(derive_seed(real.seed, "synthetic")), count_regions(real.X.shape[1])
    parents, places = rng.permutation(len(real))[: 2 * count], rng.permutation(2 * count)
    halves, edges = np.empty((2 * count, VOLUMES, regions), np.float32), np.empty((count, real.X.shape[1]), np.float32)
    series, generators = halves.reshape(count, -1, regions), rng.spawn(len(parents))

    def draw(parent: int) -> None:
        own = places[parent :: len(parents)]
        noise = generators[parent].standard_normal((len(own), VOLUMES, regions), np.float32)
        halves[own] = noise @ _root(real.X[parents[parent]])

    def correlate(start: int) -> None:
        block = series[start : start + CHUNK]
        block -= block.mean(axis=1, keepdims=True)
        block /= np.linalg.norm(block, axis=1, keepdims=True)
        edges[start : start + CHUNK] = to_edges(block.mT @ block)

    parallel.threaded(draw, range(len(parents)))
    parallel.threaded(correlate, range(0, count, CHUNK))
    edges -= edges.mean(axis=0)
    return series, edges


def tangent_scores(series: np.ndarray, whitening: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Nearly `weights` times the tangent coordinates of each short series, plus a constant.

    A whitened matrix A is near the identity, where logm(A) is 2 - 4 (A + 1)^-1. On the whitening's axes A + 1 is a
    diagonal plus V^T V, for a V with a row per volume, so Woodbury's identity leaves only a small system to solve.
    """
    scales, axes = linalg.eigh(whitening)
    turned = axes.T @ to_matrices(weights.astype(np.float32), diagonal=0) @ axes

    def chunk(start: int) -> np.ndarray:
        V = series[start : start + CHUNK] @ (axes * scales * (1 - SHRINKAGE) ** 0.5)
        Y = V / (SHRINKAGE * scales**2 + 1)
        return 2 * np.linalg.trace(np.linalg.solve(np.eye(V.shape[1]) + Y @ V.mT, Y @ turned @ Y.mT))

    return np.concatenate(parallel.threaded(chunk, range(0, len(series), CHUNK)))


def _imitate(samples: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Ridge weights, through the smaller of the two Gram matrices."""
    wide = samples.shape[1] > len(samples)
    gram = samples @ samples.T if wide else samples.T @ samples
    gram[np.diag_indices_from(gram)] += PENALTY * gram.trace() / samples.shape[1] + 1e-6
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, scores) @ samples if wide else linalg.cho_solve(factor, scores @ samples)


@shared
def _in_tangent_space(real: Samples) -> tuple[Samples, np.ndarray]:
    """With the whitening."""
    whitening = fit_whitening(real.X[:: max(1, len(real) // REFERENCE)], SHRINKAGE)
    return replace(real, X=project(real.X, whitening, SHRINKAGE), parts={}, within=None), whitening


@shared
def _lessons(real: Samples, y: Target, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The teacher's centred scores for the synthetic samples, and its gradient in the edges at the reference."""
    tangent, whitening = _in_tangent_space(real)
    weights = tuned_ridge(tangent, y).weights
    scores = tangent_scores(_synthesise(real, count)[0], whitening, weights)
    return (scores - scores.mean()).astype(np.float32), to_edges(whitening @ to_matrices(weights, 0) @ whitening)


@shared
def _student(real: Samples, y: Target, count: int, sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The edges left after keeping the strongest of each of `sizes` in turn, and their weights.

    The teacher's gradient makes the first cut. Budgets pass through the same first rounds, and so share them.
    """
    scores, gradient = _lessons(real, y, count)
    edges, weights = _student(real, y, count, sizes[:-1]) if sizes[1:] else (np.arange(len(gradient)), gradient)
    edges = np.sort(edges[np.argsort(-np.abs(weights), kind="stable")[: sizes[-1]]])
    return edges, _imitate(np.take(_synthesise(real, count)[1], edges, axis=1), scores)


@parameters
class DistilledClassifier(Classifier):
    """A linear model of a few Pearson edges, taught by ridge in tangent space.

    The input is a stack of Pearson matrices, or vectors with `order`, as for `TangentConnectome`.

    Parameters
    ----------
    edges : float
        Below 1, the share of the edges to keep; otherwise their number.
    samples : int
        How many synthetic connectomes the teacher scores.
    order : {"upper", "lower"} or None
        The triangle that vectors list.
    random_state : int, RandomState or None
        Seeds the synthetic connectomes and the teacher's inner folds.

    Attributes
    ----------
    edges_ : ndarray (kept, 2)
        The two regions of each kept edge.
    weights_, intercept_ : ndarray (kept,), float
        Of the log-odds of `classes_[1]`.
    threshold_ : float
        As in `FeedForwardClassifier`.
    """

    edges: PositiveFloat = 0.02
    samples: Annotated[int, Field(gt=0, le=100_000)] = 4000
    order: PythonOnly[Order | None] = None
    random_state: Seed = 0
    calibration = "nothing"

    def solve(self, samples: Samples, y: Target) -> Solution:
        width = samples.X.shape[1]
        budget = count_of(self.edges, width) if self.edges < 1 else int(self.edges)
        sizes = [min(width, max(budget, int(FIRST * self.samples)))]
        while sizes[-1] > budget:
            sizes.append(max(budget, int(KEEP * sizes[-1])))
        edges, weights = _student(samples, y, self.samples, tuple(sizes))
        # The synthetic samples are noisier than real ones, so the scale and the intercept come from the real:
        # there the student is fitted to the teacher, whose penalty was chosen to make it calibrated.
        tangent, _ = _in_tangent_space(samples)
        own, taught = samples.X[:, edges] @ weights.astype(np.float64), tuned_ridge(tangent, y).decision(tangent.X)
        slope = max(float(np.cov(own, taught, bias=True)[0, 1] / max(own.var(), 1e-30)), 1e-3)
        return Solution(Columns(edges, Linear(slope * weights.astype(np.float64), taught.mean() - slope * own.mean())))

    def memory(self, n_samples: int, n_features: int) -> Memory:
        fitted = min(n_features, max(self.samples, self.edges if self.edges >= 1 else self.edges * n_features))
        # The synthetic edges and series, the real samples in tangent space, and the student's system.
        own = 4 * ((1.5 * self.samples + n_samples) * n_features + 2 * self.samples * fitted)
        return Memory(RidgeClassifier().memory(n_samples, n_features).least + own)

    def _as_table(self, X: ArrayLike) -> np.ndarray:
        return as_edges(X, self.order)

    def _describe(self, solution: Solution) -> None:
        model, kept, _ = unwrap(solution.model, self.n_features_in_)
        assert isinstance(model, Linear)
        self.edges_ = np.column_stack(edge_ends(count_regions(self.n_features_in_)))[kept]
        self.weights_, self.intercept_ = model.weights, model.intercept
