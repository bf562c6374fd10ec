"""Tangent-space connectomes: logm(G^-1/2 C G^-1/2), for C a correlation matrix shrunk towards the identity.

The reference G is the log-Euclidean mean, which takes one logarithm per scan where the Riemannian mean takes one
per scan and iteration.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from leanclip.connectome import to_edges, to_matrices
from leanclip.execution import parallel
from leanclip.execution.sharing import shared

CHUNK = 16
WELL_CONDITIONED = 0.5  # the shrinkage from which squaring is the quicker way to a logarithm
# From x = 0.001 to 0.5, log(x) is SERIES @ (1 - x) ** POWERS to within 2e-6.
POWERS, _x = np.r_[0, 2 ** np.arange(14)], np.geomspace(1e-3, 0.5, 200)
SERIES = np.linalg.lstsq((1 - _x[:, None]) ** POWERS, np.log(_x))[0].astype(np.float32)


def of_eigenvalues(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    # SciPy's solver stays in float32; NumPy's would convert, and take twice as long.
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    return (vectors * function(values)) @ vectors.T


def _log(matrix: np.ndarray, shrinkage: float) -> np.ndarray:
    """By about ten squarings, or by the eigenvalues if the smallest is too small for that."""
    scale, identity = 2 * np.abs(matrix).sum(axis=0).max(), np.eye(len(matrix), dtype=matrix.dtype)
    power, total = identity - matrix / scale, (SERIES[0] + np.log(scale)) * identity
    for coefficient in SERIES[1:] if shrinkage >= WELL_CONDITIONED else ():
        total += coefficient * power
        if (rest := np.vdot(power, power)) < 1e-6:
            return total
        if rest > len(matrix):
            break
        power = power @ power.T
    # Filled-in edges, or a matrix thresholded by its maker, can leave an eigenvalue at or below zero.
    return of_eigenvalues(matrix, lambda values: np.log(np.maximum(values, 1e-3)))


def _shrunk(edges: np.ndarray, shrinkage: float) -> np.ndarray:
    return to_matrices(edges * np.float32(1 - shrinkage))


@shared
def fit_whitening(edges: np.ndarray, shrinkage: float) -> np.ndarray:
    """(scans, edges) Pearson correlations -> (regions, regions) G^-1/2."""

    def total(start: int) -> np.ndarray:
        return np.sum([_log(_shrunk(scan, shrinkage), shrinkage) for scan in edges[start : start + CHUNK]], axis=0)

    with parallel.limit():
        mean = np.array(parallel.threaded(total, range(0, len(edges), CHUNK))).sum(axis=0, dtype=float) / len(edges)
        return of_eigenvalues(mean, lambda values: np.exp(-values / 2)).astype(np.float32)


def project(edges: np.ndarray, whitening: np.ndarray, shrinkage: float, rescale: bool = False) -> np.ndarray:
    """(scans, edges) Pearson correlations -> (scans, edges) tangent coordinates, each scan on its own."""
    projected, unit = np.empty(edges.shape, np.float32), np.float32(1 - shrinkage if rescale else 1)

    def fill(row: int) -> None:
        projected[row] = to_edges(_log(whitening @ _shrunk(edges[row], shrinkage) @ whitening, shrinkage)) / unit

    parallel.threaded(fill, range(len(edges)))
    return projected
