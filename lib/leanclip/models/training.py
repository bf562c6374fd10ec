"""What all networks share: their training parameters, shuffling, early stopping and history."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from leanclip.cohort.splits import derive_seed, hold_out
from leanclip.cohort.target import Groups, Target
from leanclip.errors import LeanclipError
from leanclip.features.parameters import Seed, parameters
from leanclip.fields import Fraction
from leanclip.models.estimator import Classifier, Solution
from leanclip.models.keras_engine import train_in_stack
from leanclip.models.predictors import Trainable
from leanclip.models.samples import Samples

History = dict[str, list[float]]  # per epoch: loss, val_loss, val_accuracy
BatchSize = Annotated[int, Field(gt=0, le=65_536)]
STARTS = 5


@dataclass(frozen=True)
class Stopping:
    """The rows to train on, and the samples that choose the epoch: the rows `held` of X."""

    rows: np.ndarray
    X: np.ndarray
    held: np.ndarray
    y: Target
    by_accuracy: bool = False  # keep the most accurate epoch, as the first paper does, not the lowest loss


@dataclass(frozen=True)
class Trained(Solution):
    history: History = field(default_factory=dict)
    epoch: int = 0  # the one kept, from 1


def shuffled_batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(steps, size) rows, and how many of each step's count."""
    starts = np.arange(0, len(rows), size)
    return np.resize(rng.permutation(rows), (len(starts), size)), np.minimum(size, len(rows) - starts)


class Run:
    """One network's training. An engine trains on its `batches` and has it `record` each epoch, until `finished`."""

    def __init__(
        self, settings: "Training", start: Trainable, X: np.ndarray, y: Target, rule: Stopping, rng: np.random.Generator
    ) -> None:
        self.settings, self.start, self.X, self.y, self.stopping = settings, start, X, y, rule
        self.shuffling, self.dropping = rng, rng.spawn(1)[0]
        self.history: History = {"loss": [], "val_loss": [], "val_accuracy": []}
        self.held_out: tuple[np.ndarray, Target] | None = None
        self.threshold, self.kept, self.finished = y.take(rule.rows).mean, 0, False

    def batches(self) -> tuple[np.ndarray, np.ndarray]:
        return shuffled_batches(self.stopping.rows, self.settings.batch_size, self.shuffling)

    def record(self, loss: float, decisions: np.ndarray) -> bool:
        """Whether to keep this epoch, given its training loss and its decisions for the samples that choose."""
        if not np.isfinite(loss):
            raise LeanclipError("The network's loss overflowed. Scale the inputs or lower the learning rate.")
        history, held = self.history, self.stopping.y
        history["loss"].append(float(loss))
        epoch = lowest = best = len(history["loss"])
        if len(held):
            history["val_loss"].append(held.loss(decisions))
            if isinstance(held, Groups):
                history["val_accuracy"].append(held.accuracy(decisions, self.threshold))
            lowest = 1 + int(np.argmin(history["val_loss"]))
            best = 1 + int(np.argmax(history["val_accuracy"])) if self.stopping.by_accuracy else lowest
        self.finished = epoch == self.settings.max_epochs or epoch - lowest >= self.settings.patience
        if epoch == best:
            self.kept, self.held_out = epoch, (decisions, held) if len(held) else None
        return epoch == best

    def result(self, model: Trainable) -> Trained:
        losses: list[dict[str, object]] = [
            {"epoch": epoch, "kept": epoch == self.kept} | {k: v[epoch - 1] for k, v in self.history.items() if v}
            for epoch in range(1, len(self.history["loss"]) + 1)
        ]
        return Trained(model, {"losses": losses}, self.history, self.kept, held_out=self.held_out)


@parameters
class Training(Classifier):
    max_epochs: PositiveInt = 200
    patience: PositiveInt = 10
    random_state: Seed = 0
    dropout: Fraction = 0.1
    learning_rate: PositiveFloat = 1e-4
    batch_size: BatchSize = 8
    validation_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    stops_early = True
    nesterov: ClassVar[bool] = False  # Nadam in place of Adam

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Trainable:
        """The network with fresh weights."""
        raise NotImplementedError

    def penalised(self, network: Trainable) -> list[np.ndarray]:
        """The weights whose squares, times `l2`, are added to the loss."""
        return []

    def activations(self, n_inputs: int) -> int:
        """Bytes for each sample, if they are so many that a batch's gradient must be added up in pieces."""
        return 0

    def stopping(self, samples: Samples, y: Target) -> Stopping:
        """Set aside some of the groups to choose the epoch, unless the test fold is to."""
        if samples.peek:
            X, labels = samples.peek
            return Stopping(np.arange(len(y)), X, np.arange(len(X)), labels, by_accuracy=True)
        seed = derive_seed(samples.seed, "stopping")
        held = hold_out(y.upper, samples.groups, self.validation_fraction, seed, samples.sites)
        return Stopping(np.flatnonzero(~held), samples.X, np.flatnonzero(held), y.take(held))

    def solve(self, samples: Samples, y: Target) -> Trained:
        return self.train_from(None, samples, y)

    def train_from(self, start: Trainable | None, samples: Samples, y: Target) -> Trained:
        """From the weights of `start`, or from fresh ones; and afresh for as long as the output ignores the input."""
        stopping, few = self.stopping(samples, y), samples.X[:: max(1, len(samples) // 16)]
        for number in range(STARTS):
            rng = np.random.default_rng([samples.seed, number])
            initial = start if start and number == 0 else self.initial(samples.X.shape[1], rng)
            model = self._complete(run := Run(self, initial, samples.X, y, stopping, rng))
            if any(np.ptp(model.decision(rows)) > 1e-9 for rows in (few, samples.X)):
                return run.result(model)
        raise LeanclipError(
            f"The network gave every sample the same output, from {STARTS} different starts. "
            "Either the inputs are constant or its layers are too narrow."
        )

    def _complete(self, run: Run) -> Trainable:
        return train_in_stack(run)
