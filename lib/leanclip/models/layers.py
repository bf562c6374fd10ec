"""What each kind of layer computes, written for `ops` = NumPy or `keras.ops` alike."""

from typing import Any

import numpy as np

from leanclip.connectome import count_regions, edge_index


def leaky_relu(ops: Any, x: Any, slope: float) -> Any:
    return ops.maximum(x, slope * x)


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


def lstm(x: np.ndarray, kernel: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Keras's LSTM layer for a trained network, in NumPy. (samples, steps, C) -> (samples, steps, F)."""
    hidden = cell = np.zeros((len(x), len(recurrent)))
    states = []
    for drive in np.moveaxis(np.tensordot(x, kernel, 1) + bias, 1, 0):
        gates = np.split(drive + hidden @ recurrent, 4, axis=1)
        admit, forget, _, emit = (0.5 + 0.5 * np.tanh(gate / 2) for gate in gates)
        cell = forget * cell + admit * np.tanh(gates[2])
        hidden = emit * np.tanh(cell)
        states.append(hidden)
    return np.stack(states, axis=1)
