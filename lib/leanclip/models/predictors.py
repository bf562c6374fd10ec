"""Fitted models as plain arrays. They need only NumPy, and are what a saved model holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from leanclip.execution import parallel
from leanclip.models import layers
from leanclip.models.layers import Dropout, no_dropout


class Predictor(Protocol):
    def decision(self, X: np.ndarray) -> np.ndarray:
        """(samples, features) -> (samples,) decisions, as `Target` defines them."""

    @property
    def n_parameters(self) -> float: ...


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    intercept: float

    def decision(self, X: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", X, self.weights, dtype=np.float64) + self.intercept

    @property
    def n_parameters(self) -> int:
        return len(self.weights) + 1


def decisions_of(models: Sequence[Predictor], X: np.ndarray) -> np.ndarray:
    """(models, samples). For linear models that is one matrix product."""
    if len(linear := [model for model in models if isinstance(model, Linear)]) < len(models):
        return np.array([model.decision(X) for model in models])
    return np.array([model.weights for model in linear], X.dtype) @ X.T + [[model.intercept] for model in linear]


@dataclass(frozen=True)
class Network:
    """Dense layers with (leaky) ReLUs between them, ending in two softmax logits or one sigmoid logit."""

    weights: list[np.ndarray]  # each (inputs, outputs)
    biases: list[np.ndarray]
    slope: float = 0.0

    def preactivations(self, X: Any, ops: Any = np, drop: Dropout = no_dropout) -> list[Any]:
        found: list[Any] = []
        for weights, bias in zip(self.weights, self.biases, strict=True):
            found.append((drop(layers.leaky_relu(ops, found[-1], self.slope)) if found else X) @ weights + bias)
        return found

    def forward(self, X: Any, ops: Any = np, drop: Dropout = no_dropout) -> Any:
        """The decisions, in NumPy or, to be trained, in `keras.ops`."""
        return ops.sum(self.preactivations(X, ops, drop)[-1] * self.contrast, axis=1)

    @property
    def contrast(self) -> np.ndarray:
        """The mix of the outputs that is the decision."""
        return np.array([-1, 1] if self.biases[-1].shape[0] == 2 else [1], np.float32)

    def decision(self, X: np.ndarray) -> np.ndarray:
        # In float64, so that a sample's answer does not depend on its batch; in pieces, to spare memory.
        precise = Network([weights.astype(np.float64) for weights in self.weights], self.biases, self.slope)

        def piece(start: int) -> np.ndarray:
            return precise.forward(X[start : start + 128].astype(np.float64))

        return np.concatenate(parallel.threaded(piece, range(0, len(X), 128)))

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases[:-1])

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in (*self.weights, *self.biases))


@dataclass(frozen=True)
class MatrixNetwork:
    """Edge-to-edge layers, an edge-to-node layer, then dense layers over all nodes."""

    crosses: list[list[np.ndarray]]
    rows: list[np.ndarray]
    head: Network

    def _nodes(self, X: Any, ops: Any = np) -> Any:
        x = layers.as_matrix(ops, X)
        for cross in self.crosses:
            x = layers.leaky_relu(ops, layers.edge_to_edge(ops, x, *cross), self.head.slope)
        nodes = layers.leaky_relu(ops, layers.edge_to_node(ops, x, *self.rows), self.head.slope)
        return ops.reshape(nodes, (X.shape[0], -1))

    def forward(self, X: Any, ops: Any = np, drop: Dropout = no_dropout) -> Any:
        return self.head.forward(drop(self._nodes(X, ops)), ops, drop)

    def decision(self, X: np.ndarray) -> np.ndarray:
        # A few scans at a time: each cross makes a stack of whole matrices per scan.
        nodes = [self._nodes(X[start : start + 4].astype(np.float64)) for start in range(0, len(X), 4)]
        return self.head.decision(np.concatenate(nodes))

    @property
    def n_parameters(self) -> int:
        return self.head.n_parameters + sum(a.size for layer in (*self.crosses, self.rows) for a in layer)


@dataclass(frozen=True)
class SequenceNetwork:
    """LSTM layers over slices of the input, then dense layers on the last state."""

    steps: int
    cells: list[list[np.ndarray]]
    head: Network

    def forward(self, X: Any, ops: Any = np, drop: Dropout = no_dropout) -> Any:
        x = layers.as_sequence(ops, X, self.steps)
        for cell in self.cells:
            x = drop(layers.lstm(ops, x, *cell))
        return self.head.forward(x[:, -1], ops, drop)

    def decision(self, X: np.ndarray) -> np.ndarray:
        return self.forward(X.astype(np.float64))

    @property
    def n_parameters(self) -> int:
        return self.head.n_parameters + sum(array.size for cell in self.cells for array in cell)


Trainable = Network | MatrixNetwork | SequenceNetwork


@dataclass(frozen=True)
class Columns:
    """A model of some of the inputs."""

    columns: np.ndarray  # indices
    model: Predictor

    def decision(self, X: np.ndarray) -> np.ndarray:
        return self.model.decision(X[:, self.columns])

    @property
    def n_parameters(self) -> float:
        return self.model.n_parameters


@dataclass(frozen=True)
class Calibrated:
    """A model whose decisions were rescaled to fit held-out labels."""

    model: Predictor
    slope: float
    shift: float

    def decision(self, X: np.ndarray) -> np.ndarray:
        return self.slope * self.model.decision(X) + self.shift

    @property
    def n_parameters(self) -> float:
        return self.model.n_parameters


def rescaled(model: Predictor, slope: float, shift: float) -> Predictor:
    """The model whose decision is slope * the old one + shift, of the same kind where that can be."""
    if isinstance(model, Columns):
        return replace(model, model=rescaled(model.model, slope, shift))
    if isinstance(model, Linear):
        return Linear(slope * model.weights, slope * model.intercept + shift)
    if isinstance(model, Network):
        weights, biases = (slope * last.astype(np.float64) for last in (model.weights[-1], model.biases[-1]))
        biases[-1] += shift
        return Network([*model.weights[:-1], weights], [*model.biases[:-1], biases], model.slope)
    return Calibrated(model, slope, shift)


def unwrap(model: Predictor, n_inputs: int) -> tuple[Predictor, np.ndarray, float]:
    """The innermost model, the indices of the inputs that it reads, and the factor on its decisions."""
    columns, factor = np.arange(n_inputs), 1.0
    while isinstance(model, Columns | Calibrated):
        if isinstance(model, Columns):
            columns = columns[model.columns]
        else:
            factor *= model.slope
        model = model.model
    return model, columns, factor
