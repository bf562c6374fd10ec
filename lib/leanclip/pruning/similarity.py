"""CLIP's similarity matrix, held as tiles that are only ever multiplied by blocks of vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from leanclip import compute

TILE = 512  # a float32 tile of this side stays in a core's cache between its two products
LEVELS = 65535  # dense tiles hold 16-bit fractions: half the memory, an error under 1e-5
SPARSE_BELOW = 0.03  # the density at which a sparse product stops being the faster one
LANES = 8  # tiles are summed in this many fixed groups, whatever the number of threads


def _span(start: int) -> slice:
    return slice(start, start + TILE)


class Similarity:
    """S = |correlation| between features, zero below `threshold` and on the diagonal.

    `unit` is (features, samples), each row centred and of length one. Only the upper triangle of tiles
    is held, and each diagonal tile's upper triangle. Thin tiles join one sparse matrix. Dense tiles are
    stored until `budget` bytes are used, and the rest are recomputed for every product, with the same result.
    """

    def __init__(self, unit: np.ndarray, threshold: float, budget: float) -> None:
        self.size, self.threshold = len(unit), np.float32(threshold)
        self._unit = self._put(unit)
        self._dense: dict[tuple[int, int], Any] = {}
        self.n_links = 0
        pieces = []
        for row in range(0, self.size, TILE):
            corners = [(row, column) for column in range(row, self.size, TILE)]
            for corner, (count, tile) in zip(corners, self._map(self._build, corners), strict=True):
                self.n_links += count
                if isinstance(tile, tuple):
                    pieces.append(tile)
                    budget -= 16 * count
                else:
                    budget -= 2 * TILE * TILE
                    self._dense[corner] = tile if budget >= 0 else None
        self._sparse = sparse.csr_array((self.size, self.size), dtype=np.float32)
        if pieces:
            values, rows, columns = (np.concatenate(part) for part in zip(*pieces, strict=True))
            upper = sparse.csr_array((values, (rows, columns)), shape=self._sparse.shape)
            self._sparse = upper + upper.T
        self._bands = [self._sparse[band] for band in np.array_split(np.arange(self.size), LANES)]
        del self._sparse

    @property
    def density(self) -> float:
        return 2 * self.n_links / max(1, self.size * (self.size - 1))

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        """(features, k) -> S @ vectors."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        product = np.vstack(compute.threaded(lambda band: band @ vectors, self._bands))
        if self._dense:
            scaled, corners = self._put(vectors / np.float32(LEVELS)), list(self._dense)
            for part in self._map(lambda lane: self._lane(corners[lane::LANES], scaled), range(LANES)):
                product += part
        return product

    _map: Callable[..., list[Any]] = staticmethod(compute.threaded)

    def _put(self, array: np.ndarray) -> Any:
        return array

    def _strengths(self, row: int, column: int) -> np.ndarray:
        tile = self._unit[_span(row)] @ self._unit[_span(column)].T
        np.abs(tile, out=tile)
        return np.triu(tile, 1) if row == column else tile

    def _pack(self, tile: np.ndarray, linked: np.ndarray) -> Any:
        tile *= linked
        tile *= LEVELS
        return self._put(np.minimum(tile, LEVELS, out=tile).astype(np.uint16))

    def _build(self, corner: tuple[int, int]) -> tuple[int, Any]:
        tile = self._strengths(*corner)
        linked = tile >= self.threshold
        count = int(np.count_nonzero(linked))
        if count >= SPARSE_BELOW * tile.size:
            return count, self._pack(tile, linked)
        where = np.flatnonzero(linked).astype(np.int32)
        rows, columns = np.divmod(where, tile.shape[1])
        return count, (tile.ravel()[where], rows + corner[0], columns + corner[1])

    def _tile(self, corner: tuple[int, int]) -> Any:
        stored = self._dense[corner]
        return self._build(corner)[1] if stored is None else stored

    def _lane(self, corners: list[tuple[int, int]], vectors: Any) -> np.ndarray:
        total = np.zeros_like(vectors)
        for row, column in corners:
            tile = self._tile((row, column)).astype(np.float32)
            total[_span(row)] += tile @ vectors[_span(column)]
            total[_span(column)] += tile.T @ vectors[_span(row)]
        return total


class DeviceSimilarity(Similarity):
    """The same matrix with its dense tiles kept, and its matrix products run, on Keras's device."""

    @staticmethod
    def _map(function: Callable[[Any], Any], items: Any) -> list[Any]:
        return [function(item) for item in items]

    def _put(self, array: np.ndarray) -> Any:
        return compute.load_keras().ops.convert_to_tensor(array)

    def _strengths(self, row: int, column: int) -> np.ndarray:
        ops = compute.load_keras().ops
        tile = ops.abs(ops.matmul(self._unit[_span(row)], ops.transpose(self._unit[_span(column)])))
        return np.array(ops.convert_to_numpy(ops.triu(tile, 1) if row == column else tile))

    def _lane(self, corners: list[tuple[int, int]], vectors: Any) -> np.ndarray:
        ops = compute.load_keras().ops
        parts = {start: ops.zeros_like(vectors[_span(start)]) for start in range(0, self.size, TILE)}
        for row, column in corners:
            tile = ops.cast(self._tile((row, column)), "float32")
            parts[row] += ops.matmul(tile, vectors[_span(column)])
            parts[column] += ops.matmul(ops.transpose(tile), vectors[_span(row)])
        return np.asarray(ops.convert_to_numpy(ops.concatenate(list(parts.values()))))
