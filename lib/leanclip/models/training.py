"""The one training loop: shuffling, early stopping and history, for any way to run an epoch."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from leanclip.errors import LeanclipError
from leanclip.models.predictors import cross_entropy, sigmoid

History = dict[str, list[float]]


class Engine(Protocol):
    def run_epoch(self, batches: np.ndarray, counts: np.ndarray) -> float:
        """Train on `batches` (steps, size) of rows, of which the first `counts` count; return the loss."""

    def decision(self, X: np.ndarray) -> np.ndarray: ...

    def snapshot(self) -> Any:
        """A predictor with a copy of the current weights."""


@dataclass(frozen=True)
class Stopping:
    """The rows to train on, and the samples that choose the epoch."""

    rows: np.ndarray
    X: np.ndarray
    y: np.ndarray
    by_accuracy: bool = False  # keep the most accurate epoch, as the first paper does, not the lowest loss


@dataclass(frozen=True)
class Trained:
    model: Any
    history: History  # per epoch: loss, val_loss, val_accuracy
    epoch: int  # the one kept, from 1


def shuffled_batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    starts = np.arange(0, len(rows), size)
    return np.resize(rng.permutation(rows), (len(starts), size)), np.minimum(size, len(rows) - starts)


def train(
    engine: Engine,
    y: np.ndarray,
    stopping: Stopping,
    batch_size: int,
    max_epochs: int,
    patience: int,
    rng: np.random.Generator,
) -> Trained:
    """Stop after `patience` epochs without a lower validation loss. With no validation samples, run all."""
    history: History = {"loss": [], "val_loss": [], "val_accuracy": []}
    threshold, best, kept = y[stopping.rows].mean(), None, 0
    for epoch in range(1, max_epochs + 1):
        history["loss"].append(float(engine.run_epoch(*shuffled_batches(stopping.rows, batch_size, rng))))
        if not np.isfinite(history["loss"][-1]):
            raise LeanclipError("The network's loss overflowed. Scale the inputs or lower the learning rate.")
        if not len(stopping.y):
            continue
        log_odds = engine.decision(stopping.X)
        history["val_loss"].append(cross_entropy(stopping.y, log_odds))
        history["val_accuracy"].append(float(np.mean((sigmoid(log_odds) > threshold) == stopping.y)))
        lowest = 1 + int(np.argmin(history["val_loss"]))
        if epoch == (1 + np.argmax(history["val_accuracy"]) if stopping.by_accuracy else lowest):
            best, kept = engine.snapshot(), epoch
        if epoch - lowest >= patience:
            break
    return Trained(best or engine.snapshot(), history, kept or max_epochs)
