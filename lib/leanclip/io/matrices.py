"""A ready connectome, as a matrix or as a vector of edges, as one scan."""

from dataclasses import replace
from functools import cache

import numpy as np

from leanclip.connectome import count_regions, sum_by_region, to_edges
from leanclip.errors import LeanclipError, some
from leanclip.io import file_names
from leanclip.io.arrays import Array
from leanclip.io.edge_labels import named_edges
from leanclip.io.labels import axis_of, label_key
from leanclip.io.options import Reading
from leanclip.io.scans import Scan, is_symmetric, some_regions

MEANINGS = {
    "r": "correlations",
    "z": "Fisher z, turned back into correlations",
    "covariance": "covariances, turned into correlations",
    "as_is": "used as they are",
}
CHOICES = {  # each allows values that the ones before it do not
    "r": "`values: r` for correlations",
    "z": "`values: z` for Fisher z",
    "covariance": "`values: covariance`",
    "as_is": "`values: as_is` for z statistics and anything else",
}
LARGEST_Z = 5  # the Fisher z of r = 0.9999


def _scale_shown(array: Array, diagonal: np.ndarray) -> tuple[str, str] | None:
    """What the file says of its values, and where. A missing region may have 0 or nothing on the diagonal."""
    if array.scale:
        return array.scale, array.format
    filled = diagonal[np.nan_to_num(diagonal) != 0]
    if np.isinf(filled).any() and filled.min() > 2:
        return "z", "the infinite diagonal"
    if 4 * len(filled) > len(diagonal) and np.abs(filled - 1).max() < 1e-3:
        return "r", "the diagonal of ones"
    return file_names.convention(file_names.SCALES, array.name, array.variable)


def _doubt(edges: np.ndarray, diagonal: np.ndarray, scale: str, shown: tuple[str, str] | None) -> str:
    """What speaks against reading the values as r or z."""
    if scale not in ("r", "z") or (shown and shown[0] == scale):
        return ""
    if shown:
        return f"the values are read as {scale}, but {shown[1]} suggests `values: {shown[0]}`."
    varies = (diagonal > 0).all() and np.ptp(diagonal) > diagonal.max() / 100
    if varies and not (edges**2 > 1.001 * to_edges(np.outer(diagonal, diagonal))).any():
        return f"the values are read as {scale}, but the diagonal may hold variances. If so, set `values: covariance`."
    return ""


def _rescaled(edges: np.ndarray, diagonal: np.ndarray, scale: str, shown: bool, name: str) -> np.ndarray:
    if scale == "covariance":
        if not (diagonal > 0).any() or (diagonal < 0).any():
            raise LeanclipError(f"{name} has no variances on its diagonal. To use it unscaled, set `values: as_is`.")
        spread = np.sqrt(np.where(diagonal > 0, diagonal, np.nan))
        edges = edges / to_edges(np.outer(spread, spread))
    edges = edges.astype(np.float32)
    peak = np.abs(edges).max(initial=0, where=np.isfinite(edges))
    if peak > {"r": 1.001, "covariance": 1.001, "z": 20 if shown else LARGEST_Z, "as_is": np.inf}[scale]:
        others = ", or ".join(list(CHOICES.values())[list(CHOICES).index(scale) + 1 :])
        raise LeanclipError(f"{name} gives {peak:.3g}, which is impossible if its values are {scale}. Set {others}.")
    return np.tanh(edges) if scale == "z" else np.where(np.isinf(edges), np.nan, edges)


def _triangle(matrix: np.ndarray, array: Array) -> np.ndarray:
    if is_symmetric(matrix):
        return to_edges(matrix)
    halves = [half for half in (to_edges(matrix), to_edges(matrix.T)) if np.nan_to_num(half).any()]
    if len(halves) > 1:
        raise LeanclipError(
            f"{array.name} is square but not symmetric. Average a directed measure, such as a regression or gPPI, "
            "with its transpose first." + ("" if array.format else " If it is a time series, use timeseries:.")
        )
    return halves[0] if halves else to_edges(matrix)


def from_matrix(array: Array, how: Reading, assumed: tuple[str, str] | None) -> Scan:
    """If nothing shows the scale, the scan is a draft of the values as they are."""
    name, shape = array.name, array.values.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise LeanclipError(
            f"{name} has the shape {shape}, but a connectome is square. If it is a time series, use timeseries:; "
            "if it is a vector, use edges:; otherwise the file may be cut short."
        )
    chosen, matrix = some_regions(shape[0], how, name), array.values
    rows, columns = list(map(label_key, array.index)), list(map(label_key, array.header))
    if rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == len(rows):
        matrix = matrix[[rows.index(label) for label in columns]]
    elif rows != columns and set(rows) & set(columns) and axis_of(array.index) == axis_of(array.header) == "regions":
        raise LeanclipError(f"{name}: its rows and columns differ in {some(sorted(set(rows) ^ set(columns)))}.")
    labels = array.header if axis_of(array.header) or not axis_of(array.index) else array.index
    labels = labels or array.index
    matrix = matrix[chosen, chosen]
    edges, diagonal = _triangle(matrix, array), np.diag(matrix).astype(float)
    shown = _scale_shown(array, diagonal)
    known = (how.values, "the study") if how.values else shown or assumed
    scale, witness = known or ("as_is", "")
    doubt = _doubt(edges, diagonal, scale, shown)
    edges = _rescaled(edges, diagonal, scale, bool(shown and shown[0] == "z"), name)
    if scale != "as_is" and (zero := edges == 0).any():  # some tools write a flat region's edges as zeros
        silent = sum_by_region(~zero & ~np.isnan(edges)) == 0
        edges[to_edges(silent | silent[:, None])] = np.nan
    notes = (*array.notes, f"The values are {MEANINGS[scale]}, according to {witness}")
    xyz = None if array.xyz is None else array.xyz[chosen].tolist()
    return Scan(edges, labels[chosen], notes, xyz, scale, draft=not known, doubt=doubt)


@cache
def _with_diagonal(size: int, upper: bool) -> tuple[np.ndarray, ...]:
    return np.triu_indices(size) if upper else np.tril_indices(size)


def _ends(vector: np.ndarray, how: Reading) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each value, for the triangle that the study names."""
    try:
        count = count_regions(len(vector))
    except ValueError:
        raise LeanclipError(
            f"{len(vector):,} values for each scan cannot be the triangle of a matrix. Is a column not an edge?"
        ) from None
    if how.order is None:
        raise LeanclipError(
            "Nothing shows the order of the edges. Add `order: upper` for NumPy's triu_indices or MATLAB's lower "
            "triangle, or `order: lower` for nilearn's vectors or MATLAB's upper triangle."
        )
    upper = how.order == "upper"
    rows, columns = _with_diagonal(count - 1, upper)
    if how.diagonal is True and not upper and how.values == "covariance":
        raise LeanclipError(
            "nilearn divides the variances in its vectors by the root of 2, and nothing shows whether these are. "
            "Set `diagonal: nilearn` if it wrote them, or else `diagonal: unscaled`."
        )
    if how.diagonal:
        return rows, columns
    like_first = np.isclose(vector, vector[0], atol=1e-4, equal_nan=True)
    if how.diagonal is None and count > 4 and like_first[rows == columns].all() and like_first.mean() < 0.5:
        raise LeanclipError(
            f"The vector of edges has {vector[0]:.3g} wherever a diagonal would be. "
            "Add `diagonal: true` if it holds the diagonal, or `diagonal: false`."
        )
    return (rows, columns + 1) if upper else (rows + 1, columns)


def from_vector(array: Array, how: Reading, assumed: tuple[str, str] | None) -> Scan:
    if sum(length > 1 for length in array.values.shape) != 1:
        raise LeanclipError(f"{array.name} has the shape {array.values.shape}; expected one vector of edges.")
    vector = array.values.ravel()
    if named := named_edges(array.header if len(array.header) == len(vector) else array.index):
        if named.fault:
            raise LeanclipError(
                f"The edges' labels name their regions, but {named.fault}. Label each pair of regions once, as in "
                "Insula--Putamen, or remove the labels and add `order:`."
            )
        labels, (rows, columns), note = named.regions, named.ends, "Each edge's regions come from its label"
    else:
        labels, (rows, columns) = (), _ends(vector, how)
        note = f"The edges list the {how.order} triangle row by row, according to the study"
    size = max(rows.max(), columns.max()) + 1
    matrix = np.full((size, size), np.nan)
    matrix.ravel()[rows * size + columns] = matrix.ravel()[columns * size + rows] = vector.astype(float)
    if how.diagonal == "nilearn":
        np.fill_diagonal(matrix, np.diag(matrix) * np.sqrt(2))
    return from_matrix(replace(array, values=matrix, header=labels, index=(), notes=(*array.notes, note)), how, assumed)
