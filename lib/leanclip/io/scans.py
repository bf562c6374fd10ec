"""One scan as a vector of edges, and the steps that time series and matrices share."""

from dataclasses import dataclass

import numpy as np

from leanclip.connectome import to_edges
from leanclip.errors import LeanclipError
from leanclip.io.limits import MAX_REGIONS
from leanclip.io.options import Reading


@dataclass(frozen=True)
class Scan:
    edges: np.ndarray  # (edges,) float32
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # how it was read
    xyz: list[list[float]] | None = None
    scale: str | None = None  # of a matrix, as stored
    shape: tuple[int, ...] = ()  # of a time series, as stored
    volumes: int | None = None  # those that count: neither censored nor spent on confounds
    draft: bool = False  # the file alone does not show its orientation or its scale
    doubt: str = ""  # a warning about how its numbers look
    sha256: str = ""


def some_regions(count: int, how: Reading, name: str) -> slice:
    first, last = how.columns or (1, count)
    if last > count:
        raise LeanclipError(f"{name} has {count} regions, but columns asks for {first} to {last}.")
    if not 3 <= last - first + 1 <= MAX_REGIONS:
        raise LeanclipError(
            f"{name} has {last - first + 1:,} regions; the limits are 3 and {MAX_REGIONS:,}. "
            "If it holds several atlases, pick one with columns: [first, last]."
        )
    return slice(first - 1, last)


def is_symmetric(matrix: np.ndarray) -> bool:
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if np.array_equal(matrix, matrix.T):
        return True
    upper, lower = to_edges(matrix), to_edges(matrix.T)
    typical = np.abs(upper).max(initial=0, where=np.isfinite(upper))
    return np.allclose(upper, lower, atol=min(1e-4, 1e-3 * typical), equal_nan=True)
