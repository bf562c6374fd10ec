"""The networks that only Keras trains: the first paper's CNN, and the second paper's three."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from leanclip.connectome import count_regions
from leanclip.features.parameters import Widths, parameters
from leanclip.fields import Fraction
from leanclip.models.estimator import Memory
from leanclip.models.feedforward import Layered, count_weights, glorot
from leanclip.models.predictors import MatrixNetwork, Network, SequenceNetwork, Trainable
from leanclip.models.training import BatchSize, Training


def _matrix_network(
    n_inputs: int, filters: list[int], widths: list[int], slope: float, rng: np.random.Generator
) -> MatrixNetwork:
    """Edge-to-edge layers, edge-to-node with the last of `filters`, then node-to-graph and dense `widths`."""
    regions, lines = count_regions(n_inputs), []
    for number, (below, count) in enumerate(pairwise([1, *filters]), 1):
        directions = 2 if number < len(filters) else 1
        start = glorot([directions * regions * below, count], rng)
        lines.append([*start.weights[0].reshape(directions, regions, below, count), *start.biases])
    return MatrixNetwork(lines[:-1], lines[-1], replace(glorot([regions * filters[-1], *widths], rng), slope=slope))


def _lstm_cell(n_inputs: int, width: int, rng: np.random.Generator) -> list[np.ndarray]:
    """As Keras starts one: with orthonormal recurrent weights, and the forget gate open."""
    q, r = np.linalg.qr(rng.standard_normal((4 * width, width), np.float32))
    bias = np.repeat(np.array([0, 1, 0, 0], np.float32), width)
    return [*glorot([n_inputs, 4 * width], rng).weights, (q * np.sign(np.diag(r))).T, bias]


@parameters
class KerasNetwork(Training):
    def _weights(self, n_inputs: int) -> int:
        raise NotImplementedError

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return Memory(4 * (3 * n_samples + self.batch_size) * n_features + 6 * 4 * self._weights(n_features), 1.5e9)


@parameters
class Cnn(KerasNetwork, Layered):
    """Row filters, twice as many column filters, then the later layers of `hidden`, at that network's size."""

    def _weights(self, n_inputs: int) -> int:
        return count_weights([n_inputs, *self.hidden, 2])

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Trainable:
        regions, later = count_regions(n_inputs), [*self.hidden[1:], 2]

        def mismatch(rows: int) -> int:
            size = count_weights([regions, rows]) + count_weights([regions * rows, 2 * rows, *later])
            return abs(size - self._weights(n_inputs))

        rows = min(range(1, 2000), key=mismatch)
        return _matrix_network(n_inputs, [rows], [2 * rows, *later], 0.0, rng)


@parameters
class Deep(KerasNetwork):
    """The second paper's way to train."""

    dropout: Fraction = 0.13
    learning_rate: PositiveFloat = 1e-3
    batch_size: BatchSize = 128
    max_epochs: PositiveInt = 100
    slope: Fraction = 0.3
    nesterov = True

    def _head(self, widths: list[int], rng: np.random.Generator) -> Network:
        return replace(glorot([*widths, 1], rng), slope=self.slope)


@parameters
class Dense(Deep):
    hidden: Widths = (64, 64)
    l2: NonNegativeFloat = 1.1e-4

    def _weights(self, n_inputs: int) -> int:
        return count_weights([n_inputs, *self.hidden])

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Trainable:
        return self._head([n_inputs, *self.hidden], rng)

    def penalised(self, network: Trainable) -> list[np.ndarray]:
        assert isinstance(network, Network)
        return network.weights


@parameters
class Lstm(Dense):
    """The vector is cut into `steps` consecutive slices, which are read in order."""

    hidden: Widths = (64,)
    steps: Annotated[int, Field(gt=0, le=2000)] = 4

    def _weights(self, n_inputs: int) -> int:
        return 4 * (count_weights([n_inputs // self.steps, *self.hidden]) + sum(width**2 for width in self.hidden))

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Trainable:
        cells = [_lstm_cell(*widths, rng) for widths in pairwise([-(-n_inputs // self.steps), *self.hidden])]
        return SequenceNetwork(self.steps, cells, self._head([self.hidden[-1]] * 2, rng))

    def penalised(self, network: Trainable) -> list[np.ndarray]:
        assert isinstance(network, SequenceNetwork)
        return [*(cell[0] for cell in network.cells), *network.head.weights]


@parameters
class BrainNet(Deep):
    layers: Annotated[int, Field(ge=0, le=20)] = 1  # edge-to-edge
    width: Annotated[int, Field(gt=0, le=2048)] = 16

    def _weights(self, n_inputs: int) -> int:
        return (2 * self.layers + 2) * count_regions(n_inputs) * self.width**2

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Trainable:
        return _matrix_network(n_inputs, [self.width] * (self.layers + 1), [self.width, self.width, 1], self.slope, rng)

    def activations(self, n_inputs: int) -> int:
        return 4 * 4 * self.layers * count_regions(n_inputs) ** 2 * self.width
