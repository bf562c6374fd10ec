"""Eigenvalues and eigenvectors of a large symmetric matrix, from a few products with blocks of vectors.

ARPACK multiplies by one vector at a time, thousands of times, and each pass over the matrix is bound
by memory. Block Lanczos passes over it a few dozen times, at the speed of a matrix product.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from leanclip.execution import parallel

Product = Callable[[np.ndarray], np.ndarray]
BLOCK = 32
EXACT_UP_TO = 1500  # features; below this LAPACK on the whole matrix is as quick
BAND = 4096


def _project_out(basis: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Remove from `block` (n, b), in place, its part in the rows of `basis`; return that part."""
    bands = [slice(start, start + BAND) for start in range(0, len(block), BAND)]
    overlap = np.sum(parallel.threaded(lambda band: basis[:, band] @ block[band], bands), axis=0)
    parallel.threaded(lambda band: np.subtract(block[band], basis[:, band].T @ overlap, out=block[band]), bands)
    return overlap


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """Cholesky QR. In float64 it is safe for float32 input, and several times faster than Householder's."""
    wide = block.astype(np.float64)
    gram = wide.T @ wide
    gram[np.diag_indices_from(gram)] += 1e-14 * np.trace(gram)
    return (wide @ linalg.inv(linalg.cholesky(gram))).astype(np.float32)


def lanczos(product: Product, n: int, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Block Lanczos from a random start, with full reorthogonalisation.

    Returns a basis (m, n), and the matrix's eigenpairs as seen from its span: their values (m,), ascending,
    their vectors' coordinates (m, m), and their residuals |A v - value v|.
    """
    size = steps * BLOCK
    basis, projected = np.empty((size, n), np.float32), np.zeros((size, size))
    block = _orthonormal(rng.standard_normal((n, BLOCK), np.float32))
    for end in range(BLOCK, size + 1, BLOCK):
        basis[end - BLOCK : end] = block.T
        image = product(block)
        # Noise at rounding level supplies new directions if the matrix has no more to give.
        image += (1e-7 * np.abs(image).max() + 1e-12) * rng.random(image.shape, np.float32)
        projected[:end, end - BLOCK : end] = _project_out(basis[:end], image)
        block = _orthonormal(image)
        _project_out(basis[:end], block)
        block = _orthonormal(block)
    values, coordinates = linalg.eigh(projected, lower=False, driver="evd")
    return basis, values, coordinates, np.linalg.norm((block.T @ image) @ coordinates[-BLOCK:], axis=0)


def scree(product: Product, n: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The `count` largest absolute eigenvalues, descending.

    Converged Ritz values are eigenvalues. Each of the others stands for as many eigenvalues as its
    Gauss quadrature weight says, and the curve is interpolated between them.
    """
    if n <= EXACT_UP_TO:
        return np.sort(np.abs(linalg.eigvalsh(product(np.eye(n, dtype=np.float32)))))[::-1][:count]
    _, values, coordinates, residuals = lanczos(product, n, 16, rng)
    order = np.argsort(-np.abs(values))
    heights = np.abs(values[order])
    weights = n * np.mean(coordinates[:BLOCK, order] ** 2, axis=0)
    single = (residuals[order] < 0.01 * heights) & (weights < 3)
    weights[single] = 1
    return np.interp(np.arange(min(count, n)) + 0.5, np.cumsum(weights) - weights / 2, heights)


def leading_vectors(product: Product, n: int, count: int, steps: int, rng: np.random.Generator) -> np.ndarray:
    """(n, count) eigenvectors of the largest eigenvalues."""
    steps = max(steps, 4 * count // BLOCK)
    if n <= max(EXACT_UP_TO, 2 * steps * BLOCK):
        return linalg.eigh(product(np.eye(n, dtype=np.float32)), driver="evd")[1][:, ::-1][:, :count]
    basis, _, coordinates, _ = lanczos(product, n, steps, rng)
    return basis.T @ coordinates[:, ::-1][:, :count].astype(np.float32)
