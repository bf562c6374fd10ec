"""What each kind of layer computes, written for `ops` = NumPy or `keras.ops` alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from leanclip.connectome import count_regions, edge_index

Dropout = Callable[[Any], Any]


def no_dropout(x: Any) -> Any:
    return x


def leaky_relu(ops: Any, x: Any, slope: float) -> Any:
    if ops is np:
        return np.maximum(x, slope * x)
    return ops.leaky_relu(x, slope) if slope else ops.relu(x)


def as_matrix(ops: Any, edges: Any) -> Any:
    """(samples, edges) -> (samples, regions, regions, 1) with a zero diagonal."""
    padded = ops.pad(edges, ((0, 0), (0, 1)))
    index = edge_index(count_regions(edges.shape[1])).astype("int32")
    return ops.expand_dims(ops.take(padded, index, axis=1), -1)


def as_sequence(ops: Any, x: Any, steps: int) -> Any:
    """(samples, features) -> (samples, steps, width): consecutive slices, the first padded with zeros."""
    width = -(-x.shape[1] // steps)
    return ops.reshape(ops.pad(x, ((0, 0), (steps * width - x.shape[1], 0))), (-1, steps, width))


def edge_to_node(ops: Any, x: Any, kernel: Any, bias: Any) -> Any:
    """Row filters: out[i] = sum_j x[i, j] kernel[j]. (samples, R, R, C) -> (samples, R, F)."""
    return ops.tensordot(x, kernel, 2) + bias


def edge_to_edge(ops: Any, x: Any, rows: Any, columns: Any, bias: Any) -> Any:
    """BrainNetCNN's cross: out[i, j] = row filter at i + column filter at j. -> (samples, R, R, F)."""
    across = edge_to_node(ops, x, rows, bias)
    down = ops.tensordot(ops.transpose(x, (0, 2, 1, 3)), columns, 2)
    return ops.expand_dims(across, 2) + ops.expand_dims(down, 1)


def lstm(ops: Any, x: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
    """Keras's LSTM layer. (samples, steps, C) -> (samples, steps, F)."""
    drives = ops.tensordot(x, kernel, 1) + bias
    hidden = cell = ops.zeros_like(drives[:, 0, : recurrent.shape[0]])
    states = []
    for step in range(x.shape[1]):
        gates = ops.split(drives[:, step] + hidden @ recurrent, 4, axis=1)
        admit, forget, _, emit = (0.5 + 0.5 * ops.tanh(gate / 2) for gate in gates)
        cell = forget * cell + admit * ops.tanh(gates[2])
        hidden = emit * ops.tanh(cell)
        states.append(hidden)
    return ops.stack(states, axis=1)
