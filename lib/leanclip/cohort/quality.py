"""Scans that cannot be used, and scans that are the same or nearly so."""

from itertools import chain

import numpy as np

from leanclip.connectome import missing_regions, unit_columns
from leanclip.execution import parallel

MIN_VOLUMES = 10
COMPARED_EDGES = 1024, 435  # up to MANY scans, and past that, as every pair of them is compared
MANY = 20_000
CROWD = 4  # a pair is judged against each scan's neighbour of this rank, so that several copies do not hide each other


def fault(edges: np.ndarray, volumes: int | None) -> str:
    """Why a scan is unusable; empty if it is fine."""
    if volumes is not None and volumes < MIN_VOLUMES:
        return f"only {volumes} time points"
    missing = missing_regions(edges)
    return f"{missing.sum()} of {len(missing)} regions are flat or missing" if missing.mean() > 0.75 else ""


def sketch(values: np.ndarray) -> np.ndarray:
    """(scans, features) -> up to 64 evenly spaced features: enough to recognise a scan, in any file format."""
    return np.nan_to_num(values[:, np.unique(np.linspace(0, values.shape[1] - 1, 64).astype(int))])


def same_scans(sketches: np.ndarray, others: np.ndarray) -> list[list[int]]:
    """For each of `sketches`, the rows of `others` that differ from it by no more than rounding does."""
    spreads = others.std(axis=0)
    tolerance = min(0.02, float(np.median(spreads)) / 8) if others.shape[1] >= 28 else 1e-6
    # Sorted on their widest column, few rows are left to compare whole. A KD-tree takes 0.2 s to import.
    widest = np.argsort(-spreads)[:4]
    order = np.argsort(others[:, widest[0]])
    keys, found = np.ascontiguousarray(others[order][:, widest].T), []
    for one in sketches:
        start = np.searchsorted(keys[0], one[widest[0]] - tolerance, "left")
        stop = np.searchsorted(keys[0], one[widest[0]] + tolerance, "right")
        near = order[start:stop][(np.abs(keys[:, start:stop] - one[widest, None]) <= tolerance).all(axis=0)]
        found.append(sorted(near[(np.abs(others[near] - one) <= tolerance).all(axis=1)].tolist()))
    return found


def copies(values: np.ndarray, rows: list[int]) -> dict[int, list[int]]:
    """For each of `rows`, those that hold the same scan. Thresholded matrices can share a sketch of zeros."""

    def agree(i: int, j: int) -> bool:
        return i == j or not (np.abs(values[i] - values[j]) > np.nanmax(np.abs(values[i])) / 10).any()

    sketches = sketch(values)[rows]
    alike = same_scans(sketches, sketches) if rows else []
    return {i: [rows[k] for k in twins if agree(i, rows[k])] for i, twins in zip(rows, alike, strict=True)}


def _profiles(values: np.ndarray) -> np.ndarray:
    """(edges, scans) how each scan differs from the typical one, with length one."""
    chosen = np.random.default_rng(0).permutation(values.shape[1])[: COMPARED_EDGES[len(values) > MANY]]
    sample = np.take(values, np.sort(chosen), axis=1)
    sample -= np.nansum(sample, axis=0) / np.maximum(np.isfinite(sample).sum(axis=0), 1)
    return unit_columns(np.nan_to_num(sample, copy=False).T)[0]


def near_copies(values: np.ndarray, subjects: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of scans of two subjects that are far more alike than either is to anyone else's.

    With the cohort's mean removed, the distance of two scans is 1 - r over their edges. A pair counts when it is
    a small share of the distance from each to its CROWD-th nearest scan. With fewer edges, chance brings scans
    closer, and the share is smaller.
    """
    owners = np.unique(subjects, return_inverse=True)[1]
    if values.shape[1] < 28 or owners.max(initial=0) < 2 * CROWD:
        return []
    profiles, share = _profiles(values), float(np.interp(values.shape[1], [28, 66, 435], [0.15, 0.35, 0.5]))
    reach = np.empty(len(values))

    def within_reach(start: int) -> list[tuple[np.intp, np.intp, float]]:
        block = slice(start, start + 256)
        distances = 1 - profiles[:, block].T @ profiles
        distances[owners[block, None] == owners] = np.inf
        reach[block] = share * np.partition(distances, CROWD - 1, axis=1)[:, CROWD - 1]
        rows = np.flatnonzero(distances.min(axis=1) < reach[block])
        return [(start + i, j, distances[i, j]) for i in rows for j in np.flatnonzero(distances[i] < reach[start + i])]

    close = chain.from_iterable(parallel.threaded(within_reach, range(0, len(values), 256)))
    return [(int(i), int(j)) for i, j, distance in close if i < j and distance < reach[j]]
