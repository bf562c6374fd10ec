"""Connectomes as vectors of edges: the upper triangle of a matrix, row by row."""

from functools import cache
from math import isqrt
from typing import Literal

import numpy as np

Order = Literal["upper", "lower"]  # the triangle that a vector lists: NumPy's `triu_indices`, or nilearn's


@cache
def edge_ends(n_regions: int) -> tuple[np.ndarray, np.ndarray]:
    """The two regions of each edge."""
    first, second = np.triu_indices(n_regions, 1)
    return first, second


def count_regions(n_edges: int) -> int:
    n_regions = (1 + isqrt(1 + 8 * n_edges)) // 2
    if n_regions * (n_regions - 1) // 2 != n_edges:
        raise ValueError(f"Expected the upper triangle of a square matrix; {n_edges} values cannot be one.")
    return n_regions


@cache
def _upper(n_regions: int) -> np.ndarray:
    return np.ravel_multi_index(edge_ends(n_regions), (n_regions, n_regions))


@cache
def edge_index(n_regions: int) -> np.ndarray:
    """(regions, regions) positions in the vector of edges; the diagonal points one past its end."""
    first, second = edge_ends(n_regions)
    index = np.full((n_regions, n_regions), len(first))
    index[first, second] = index[second, first] = np.arange(len(first))
    return index


def to_edges(matrices: np.ndarray) -> np.ndarray:
    """(..., regions, regions) -> (..., edges)."""
    return np.take(matrices.reshape(*matrices.shape[:-2], -1), _upper(matrices.shape[-1]), axis=-1)


def to_matrices(edges: np.ndarray, diagonal: float = 1.0) -> np.ndarray:
    """(..., edges) -> (..., regions, regions)."""
    padded = np.concatenate([edges, np.full((*edges.shape[:-1], 1), diagonal, edges.dtype)], axis=-1)
    return np.take(padded, edge_index(count_regions(edges.shape[-1])), axis=-1)


def vector_positions(length: int, order: Order) -> np.ndarray:
    """(edges,) where each edge stands in a vector that lists a triangle row by row."""
    first, second = edge_ends(count_regions(length))
    return np.arange(length) if order == "upper" else second * (second - 1) // 2 + first


def unit_columns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre each column and scale it to length one, so that products of columns are correlations.

    Also returns which columns are flat. Those become zero.
    """
    flat = np.ptp(values, axis=0) == 0
    centred = values - values.mean(axis=0, dtype=np.float64).astype(values.dtype)
    centred[:, flat] = 0
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=np.float64))
    centred /= np.where(flat, 1, lengths).astype(values.dtype)
    return centred, flat


def pearson(series: np.ndarray) -> np.ndarray:
    """(time, regions) -> (edges,) Pearson correlations.

    Volumes that are blank in every region are censored ones, and are skipped. The edges of a region
    that is flat, or blank in any other volume, are NaN.
    """
    if (blank := ~np.isfinite(series)).any():
        kept = ~blank.all(axis=1)
        kept[0] |= not kept.any()
        series = np.where(blank[kept].any(axis=0), 0.0, series[kept])
    unit, flat = unit_columns(np.ascontiguousarray(series, np.result_type(series, 0.0)))
    matrix = unit.T @ unit
    matrix[flat] = matrix[:, flat] = np.nan
    return to_edges(matrix).astype(np.float32).clip(-1, 1)


def missing_regions(edges: np.ndarray) -> np.ndarray:
    """(edges,) -> (regions,) True where every edge of the region is NaN."""
    if not np.isnan(edges).any():
        return np.zeros(count_regions(len(edges)), bool)
    return np.isnan(to_matrices(edges, np.nan)).all(axis=0)


def sum_by_region(values: np.ndarray) -> np.ndarray:
    """(edges,) -> (regions,) the sum over each region's edges."""
    return to_matrices(values, 0.0).sum(axis=0)
