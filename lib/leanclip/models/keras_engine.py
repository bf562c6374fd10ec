"""Networks trained side by side on Keras's device: an epoch of all of them is one compiled call.

Every array has an axis for the members of the stack, and is padded with zeros to the largest of them. A padded
weight has no gradient, a padded row no weight, and a padded step no effect, so each member trains as it would alone.
All random numbers are drawn on the host, as the CPU kernel draws them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from leanclip.cohort.target import Groups
from leanclip.execution import devices
from leanclip.execution.batching import batched
from leanclip.execution.sharing import outline
from leanclip.models.predictors import Network, Trainable

if TYPE_CHECKING:
    from leanclip.models.training import Run, Training

Tensor = Any


def _mapped(function: Callable[[np.ndarray], Tensor], part: Any) -> Any:
    """A network, or a part of one, with the function applied to each array."""
    if isinstance(part, list):
        return [_mapped(function, item) for item in part]
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{field.name: _mapped(function, getattr(part, field.name)) for field in fields(part)})
    return function(part) if isinstance(part, np.ndarray) else part


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    stack = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for member, array in zip(stack, arrays, strict=True):
        member[tuple(map(slice, array.shape))] = array
    return stack


def _in_pieces(array: np.ndarray, axis: int, most: int) -> np.ndarray:
    """The axis becomes two: the pieces, and at most `most` places in each."""
    size = min(most, array.shape[axis]) or 1
    padded = np.pad(array, [(0, -length % size if at == axis else 0) for at, length in enumerate(array.shape)])
    return padded.reshape(*array.shape[:axis], padded.shape[axis] // size, size, *array.shape[axis + 1 :])


def _step_sizes(steps: np.ndarray, rate: float, nesterov: bool) -> np.ndarray:
    """Keras's Adam and Nadam both subtract (a m + b gradient) / (sqrt(v) + c). Each step's a, b and c."""
    root = np.sqrt(1 - 0.999**steps)
    if not nesterov:
        return np.column_stack([rate * root / (1 - 0.9**steps), np.zeros(len(steps)), np.full(len(steps), 1e-7)])
    now, then, first = (0.9 * (1 - 0.96**t / 2) for t in (steps, steps + 1, np.arange(1, 200)))
    product = np.cumprod(first).take(steps - 1, mode="clip")  # which has vanished by then
    a, b = then / (1 - product * then), (1 - now) / (1 - product)
    return np.column_stack([rate * root * a, rate * root * b, 1e-7 * root])


class _Member:
    """One run's part of the stack's arrays."""

    def __init__(self, run: "Run", offsets: dict[int, int]) -> None:
        self.run, self.offset, self.steps = run, offsets[id(run.X)], 0
        self.held = np.asarray(offsets[id(run.stopping.X)] + run.stopping.held, np.int32)
        self.weights: list[np.ndarray] = []
        _mapped(self.weights.append, run.start)
        self.dropped: list[int] = []  # how many units each dropout acts on
        run.start.forward(run.X[:1], np, self._note)

    def _note(self, units: np.ndarray) -> np.ndarray:
        self.dropped.append(units.size)
        return units

    def plan(self) -> list[np.ndarray]:
        """For each step of the next epoch: its sizes; its rows, their labels and weights; each dropout's mask."""
        run, settings = self.run, self.run.settings
        rows, counts = run.batches()
        sizes = _step_sizes(self.steps + 1 + np.arange(len(rows)), settings.learning_rate, settings.nesterov)
        self.steps += len(rows)
        labels, shares = run.y.values[rows], (np.arange(rows.shape[1]) < counts[:, None]) / counts[:, None]
        draws = run.dropping.random((len(rows), sum(self.dropped), max(8, counts[0])), np.float32)
        masks = np.split(draws.swapaxes(1, 2) >= settings.dropout, np.cumsum(self.dropped)[:-1], axis=2)
        batches = (self.offset + rows).astype(np.int32), labels.astype(np.float32), shares.astype(np.float32), *masks
        return [sizes.astype(np.float32), *(part[:, : counts[0]] for part in batches)]

    def network(self, padded: list[np.ndarray]) -> Trainable:
        remaining = iter(padded)
        return _mapped(lambda start: next(remaining)[tuple(map(slice, start.shape))].copy(), self.run.start)


class _Program:
    """What the device computes for `count` networks that are built like `start`."""

    def __init__(self, settings: "Training", start: Trainable, logistic: bool, count: int) -> None:
        self.settings, self.start, self.logistic, self.count = settings, start, logistic, count
        self.ops, self.each = devices.load_keras().ops, devices.load_keras().tree.map_structure

    def _across(self, function: Callable[[Tensor], Tensor], stacked: Tensor) -> Tensor:
        """A function of one member's tensors, for all of them. TensorFlow forgets how many there are."""
        if self.count == 1:
            alone = function(self.each(lambda tensor: self.ops.squeeze(tensor, 0), stacked))
            return self.each(lambda result: self.ops.expand_dims(result, 0), alone)
        results = self.ops.vectorized_map(function, stacked)
        return self.each(lambda result: self.ops.reshape(result, (self.count, *result.shape[1:])), results)

    def _network(self, weights: list[Tensor]) -> Trainable:
        remaining = iter(weights)
        return _mapped(lambda _: next(remaining), self.start)

    def _loss(self, member: Tensor) -> tuple[Tensor, Tensor]:
        """What a member minimises in a piece of a batch, and the summed loss of those rows."""
        ops, (weights, penalties, x, labels, shares, *masks) = self.ops, member
        network, remaining = self._network(weights), iter(masks)

        def drop(units: Tensor) -> Tensor:
            return units * ops.reshape(ops.cast(next(remaining), "float32"), units.shape) / (1 - penalties[0])

        decisions = network.forward(x, ops, drop)
        losses = ops.softplus((1 - 2 * labels) * decisions) if self.logistic else (decisions - labels) ** 2 / 2
        squares = sum(ops.sum(ops.square(kernel)) for kernel in self.settings.penalised(network))
        return ops.sum((losses + penalties[1] * squares) * shares), ops.sum(losses * ops.sign(shares))

    def _update(self, member: Tensor) -> Tensor:
        ops, ((weights, m, v), gradients, sizes) = self.ops, member
        real = ops.sign(sizes[2])  # 0 in a padded step
        m = self.each(lambda m, g: m + (g - m) * (0.1 * real), m, gradients)
        v = self.each(lambda v, g: v + (g * g - v) * (0.001 * real), v, gradients)
        a, b, c = sizes[0], sizes[1], sizes[2] + (1 - real)
        return self.each(lambda w, m, v, g: w - (a * m + b * g) / (ops.sqrt(v) + c), weights, m, v, gradients), m, v

    def epoch(self, state: Tensor, X: Tensor, penalties: Tensor, sizes: Tensor, pieces: list[Tensor]) -> Tensor:
        """The new weights and moments, and each member's summed loss.

        `sizes` is (steps, members, 3), and each of `pieces` (steps, pieces, members, rows, ...).
        """
        ops = self.ops

        def objective(piece: list[Tensor], weights: list[Tensor]) -> tuple[Tensor, Tensor]:
            rows, *rest = piece
            penalised, losses = self._across(self._loss, (weights, penalties, ops.take(X, rows, axis=0), *rest))
            return ops.sum(penalised), losses

        def step(i: Tensor, carried: Tensor) -> Tensor:
            state, so_far = carried

            def slope(j: Tensor) -> Tensor:
                return devices.gradient(partial(objective, [part[i, j] for part in pieces]), state[0])

            total = slope(0)
            if pieces[0].shape[1] > 1:
                total = ops.fori_loop(1, pieces[0].shape[1], lambda j, sums: self.each(ops.add, sums, slope(j)), total)
            return self._across(self._update, (state, total[0], sizes[i])), so_far + total[1]

        return ops.fori_loop(0, sizes.shape[0], step, (state, ops.zeros(self.count)))

    def decide(self, weights: list[Tensor], X: Tensor, rows: Tensor) -> Tensor:
        members = weights, self.ops.take(X, rows, axis=0)
        return self._across(lambda member: self._network(member[0]).forward(member[1], self.ops), members)

    def keep(self, better: Tensor, weights: list[Tensor], best: list[Tensor]) -> list[Tensor]:
        return self._across(lambda m: self.each(partial(self.ops.where, m[0]), *m[1:]), (better, weights, best))


def _tables(runs: list["Run"]) -> list[np.ndarray]:
    """Without repeats: permutations share theirs."""
    return list({id(X): X for run in runs for X in (run.X, run.stopping.X)}.values())


def _train_stack(runs: list["Run"]) -> list[Trainable]:
    """Each run's best network. One that has finished goes on unheeded until they all have."""
    ops, first, tables = devices.load_keras().ops, runs[0], _tables(runs)
    program = _Program(first.settings, first.start, isinstance(first.y, Groups), len(runs))
    epoch, decide, keep = (devices.compiled(getattr(program, name)) for name in ("epoch", "decide", "keep"))
    width, offsets = max(X.shape[1] for X in tables), accumulate(map(len, tables), initial=0)
    X = ops.concatenate([ops.pad(ops.array(X, "float32"), ((0, 0), (0, width - X.shape[1]))) for X in tables])
    starts = dict(zip(map(id, tables), offsets, strict=False))
    members = [_Member(run, starts) for run in runs]
    best = [ops.array(_stacked(arrays), "float32") for arrays in zip(*(m.weights for m in members), strict=True)]
    state = best, list(map(ops.zeros_like, best)), list(map(ops.zeros_like, best))
    penalties = np.array([(run.settings.dropout, getattr(run.settings, "l2", 0)) for run in runs], np.float32)
    piece = max(128, first.settings.batch_size)  # rows that go through a network at once
    if activations := first.settings.activations(width):
        piece = max(1, int(devices.room() / 2 / activations / len(runs))) if devices.has_gpu() else 4
    held = _in_pieces(_stacked([member.held for member in members]), 1, piece).swapaxes(0, 1)
    while not all(run.finished for run in runs):
        sizes, *batches = map(_stacked, zip(*(member.plan() for member in members), strict=True))
        pieces = [np.moveaxis(_in_pieces(part, 2, piece), 0, 2) for part in batches]
        state, losses = epoch(state, X, penalties, sizes.swapaxes(0, 1), pieces)
        decisions = np.hstack([np.empty((len(runs), 0)), *(decide(state[0], X, rows) for rows in held)])
        better = [
            not run.finished and run.record(loss / len(run.stopping.rows), decided[: len(run.stopping.held)])
            for run, loss, decided in zip(runs, np.asarray(losses), decisions, strict=True)
        ]
        best = keep(np.array(better), state[0], best) if any(better) else best
    return [member.network(own) for member, *own in zip(members, *map(np.asarray, best), strict=True)]


def _kind(run: "Run") -> tuple[object, ...]:
    """What the members of a stack have in common. Only dense layers can be padded."""
    dense = isinstance(run.start, Network)
    layers = outline(run.start, lambda part: getattr(part, "ndim" if dense else "shape", part))
    return type(run.settings), run.settings.batch_size, type(run.y), layers, dense or run.X.shape[1]


def _within_memory(runs: list["Run"]) -> Iterator[list["Run"]]:
    """Joining the tables and returning the new state each take a second copy, and activations the other half."""
    stack, room, largest = [runs[0]], devices.room() / 2, 0.0
    for run in runs[1:]:
        tables = _tables([*stack, run])
        largest = max(largest, *(one.settings.memory(0, one.X.shape[1]).least for one in (stack[-1], run)))
        if 2 * (4 * sum(map(len, tables)) * max(X.shape[1] for X in tables) + (len(stack) + 1) * largest) > room:
            yield stack
            stack, largest = [], 0.0
        stack.append(run)
    yield stack


@batched
def train_in_stack(runs: list["Run"]) -> list[Trainable]:
    kinds: dict[tuple[object, ...], list[Run]] = {}
    for run in runs:
        kinds.setdefault(_kind(run), []).append(run)
    trained: dict[Run, Trainable] = {}
    for stack in (stack for alike in kinds.values() for stack in _within_memory(alike)):
        with devices.placed():
            trained.update(zip(stack, _train_stack(stack), strict=True))
    return [trained[run] for run in runs]
