"""CLIP's similarity matrix, held as tiles that are only ever multiplied by blocks of vectors."""

from typing import Any

import numpy as np

from leanclip.execution import devices, parallel
from leanclip.execution.memory import memory
from leanclip.pruning.sparse_tiles import LEVELS, WIDTH, add_product, find_links

LANES = 8  # tiles are summed in this many fixed groups, whatever the number of threads
Corner = tuple[int, int]


class Similarity:
    """S = |correlation| between features, zero below `threshold` and on the diagonal.

    `unit` is (features, samples), each row centred and of length one. Only the upper triangle is held, and of a
    tile only its links, so time and memory follow the density. Tiles are stored until `budget` bytes are used, and
    the rest are recomputed for every product, with the same result.
    """

    side = 1024

    def __init__(self, unit: np.ndarray, threshold: float, budget: float) -> None:
        self.size, self.threshold = len(unit), np.float32(threshold)
        self._bands = {start: self._hold(unit[start : start + self.side]) for start in range(0, self.size, self.side)}
        corners = [(top, left) for top in self._bands for left in self._bands if top <= left]
        self._tiles: dict[Corner, Any] = {}
        self.n_links = self.n_bytes = 0
        for first in range(0, len(corners), at_once := 4 * parallel.cores()):
            batch = corners[first : first + at_once]
            for corner, (tile, count, size) in zip(batch, parallel.threaded(self._build, batch), strict=True):
                if count:
                    fits = self.n_bytes + size <= budget
                    self._tiles[corner] = tile if fits else None
                    self.n_links, self.n_bytes = self.n_links + count, self.n_bytes + size * fits
        self.density = 2 * self.n_links / max(1, self.size * (self.size - 1))

    def _hold(self, array: np.ndarray) -> Any:
        return array

    def _tile(self, corner: Corner) -> Any:
        stored = self._tiles[corner]
        return self._build(corner)[0] if stored is None else stored

    def _build(self, corner: Corner) -> tuple[Any, int, int]:
        """A tile, its number of links and its size in bytes."""
        top, left = corner
        links = find_links(self._bands[top] @ self._bands[left].T, self.threshold, top == left)
        return links, len(links[-1]), sum(array.nbytes for array in links)

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        """(features, k) -> S @ vectors."""
        starts, corners = range(0, vectors.shape[1], WIDTH), list(self._tiles)
        blocks = parallel.aligned_zeros((len(starts), self.size, WIDTH))
        for block, start in zip(blocks, starts, strict=True):
            block[:, : vectors.shape[1] - start] = vectors[:, start : start + WIDTH]

        def lane(first: int) -> np.ndarray:
            totals = parallel.aligned_zeros(blocks.shape)
            for corner in corners[first::LANES]:
                links = self._tile(corner)
                for block, total in zip(blocks, totals, strict=True):
                    add_product(links, *corner, block, total)
            return totals

        product, *others = parallel.threaded(lane, range(max(1, min(LANES, len(corners)))))
        for other in others:
            product += other
        return np.hstack(list(product))[:, : vectors.shape[1]] / np.float32(LEVELS)


class DeviceSimilarity(Similarity):
    """Whole tiles, built, kept and multiplied on Keras's device."""

    side = 4096  # enough work to outlast the call

    def _hold(self, array: np.ndarray) -> Any:
        return devices.load_keras().ops.convert_to_tensor(np.asarray(array, np.float32))

    def _build(self, corner: Corner) -> tuple[Any, int, int]:
        ops, (top, left) = devices.load_keras().ops, corner
        tile = ops.minimum(ops.abs(self._bands[top] @ ops.transpose(self._bands[left])), 1)
        linked = (ops.triu(tile, 1) if top == left else tile) >= self.threshold
        levels = ops.cast(ops.where(linked, ops.round(tile * LEVELS), 0), "uint16")
        return levels, int(ops.count_nonzero(linked)), 2 * tile.shape[0] * tile.shape[1]

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        ops = devices.load_keras().ops
        blocks = {start: self._hold(vectors[start : start + self.side]) for start in self._bands}
        totals = {start: ops.zeros_like(block) for start, block in blocks.items()}
        for top, left in self._tiles:
            tile = ops.cast(self._tile((top, left)), "float32")
            totals[top] += tile @ blocks[left]
            totals[left] += ops.transpose(tile) @ blocks[top]
        return np.concatenate(list(totals.values())) / np.float32(LEVELS)


def similarity_of(unit: np.ndarray, threshold: float, memory_gb: float | None) -> Similarity:
    if devices.device() == "cpu":
        return Similarity(unit, threshold, memory_gb * 1e9 if memory_gb else min(8e9, memory() / 3))
    budget = min((memory_gb or np.inf) * 1e9, devices.room())
    with parallel.limit(1):  # one tile at a time
        return DeviceSimilarity(unit, threshold, budget)
