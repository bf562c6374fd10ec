"""The first paper's network."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveFloat
from sklearn.utils.validation import check_is_fitted

from leanclip.cohort.target import Target
from leanclip.errors import LeanclipError
from leanclip.execution import devices
from leanclip.execution.sharing import shared
from leanclip.features.parameters import PythonOnly, Widths, parameters
from leanclip.models.estimator import Memory, Solution
from leanclip.models.predictors import Network, Trainable, unwrap
from leanclip.models.samples import Samples
from leanclip.models.training import Run, Trained, Training

if TYPE_CHECKING:
    import keras


def glorot(widths: list[int], rng: np.random.Generator, first_gain: float = 1.0) -> Network:
    weights = [(2 * rng.random((b, a), np.float32) - 1).T * (6 / (a + b)) ** 0.5 for a, b in pairwise(widths)]
    weights[0] *= first_gain
    return Network(weights, [np.zeros(width, np.float32) for width in widths[1:]])


def count_weights(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


@parameters
class Layered:
    hidden: Widths = (50, 10)


@parameters
class FeedForwardClassifier(Training, Layered):
    """ReLU layers and two softmax outputs, trained with Adam, dropout and early stopping.

    Parameters
    ----------
    hidden : tuple of int
        The width of each hidden layer.
    max_epochs, patience : int
        Training ends after `patience` epochs without a lower validation loss, and keeps the best one.
    random_state : int, RandomState or None
        Seeds the weights, batches, dropout and validation split.
    dropout, learning_rate, batch_size : float, float, int
        As in Keras.
    validation_fraction : float
        The share of the groups set aside to choose the epoch. With 0, all `max_epochs` run.
    engine : {"auto", "numba", "keras"}
        "auto" is the fused CPU kernel, or Keras when there is a GPU or `batch_size` exceeds 8.
    initial_gain : float
        Multiplies the first layer's starting weights.

    Attributes
    ----------
    network_ : Network
        Its `weights` and `biases` are lists of arrays.
    history_ : dict
        `loss`, `val_loss` and `val_accuracy` for each epoch.
    best_epoch_ : int
        The epoch that was kept.
    n_parameters_ : int
        The number of weights and biases.
    threshold_ : float
        `predict` answers `classes_[1]` above this probability: that class's share of the training samples.
    """

    engine: PythonOnly[str] = "auto"
    initial_gain: PositiveFloat = 1.0

    def initial(self, n_inputs: int, rng: np.random.Generator) -> Network:
        return glorot([n_inputs, *self.hidden, 2], rng, self.initial_gain)

    @shared
    def solve(self, samples: Samples, y: Target) -> Trained:
        return super().solve(samples, y)

    @property
    def _on_keras(self) -> bool:
        return self.engine == "keras" or (self.engine == "auto" and (devices.device() != "cpu" or self.batch_size > 8))

    @property
    def frees_gil(self) -> bool:
        return not self._on_keras and not getattr(self, "clip", False)

    def _complete(self, run: Run) -> Trainable:
        if self._on_keras:
            return super()._complete(run)
        if self.engine not in ("auto", "numba") or self.batch_size > 8:
            raise LeanclipError(
                f"Expected engine 'auto', 'keras', or 'numba' with batches up to 8; got '{self.engine}'."
            )
        from leanclip.models.cpu_engine import CpuEngine

        best = run.start
        assert isinstance(best, Network)
        engine = CpuEngine(best, run.X, run.y, self.learning_rate, self.dropout, run.dropping)
        held = run.stopping.X[run.stopping.held]
        while not run.finished:
            if run.record(engine.run_epoch(*run.batches()), engine.decision(held)):
                best = engine.snapshot()
        return best

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return Memory(3 * 4 * n_samples * n_features + 6 * 4 * count_weights([n_features, *self.hidden]))

    def _describe(self, solution: Solution) -> None:
        network = unwrap(solution.model, self.n_features_in_)[0]
        assert isinstance(solution, Trained) and isinstance(network, Network)
        self.network_, self.history_, self.best_epoch_ = network, solution.history, solution.epoch

    def to_keras(self) -> "keras.Model":
        """A Keras model from the network's inputs to the two probabilities."""
        check_is_fitted(self)
        keras, network = devices.load_keras(), self.network_
        model = keras.Sequential([keras.Input((len(network.weights[0]),))])
        for width in network.hidden:
            model.add(keras.layers.Dense(width, "relu"))
            model.add(keras.layers.Dropout(self.dropout))
        model.add(keras.layers.Dense(2, "softmax"))
        model.set_weights([array for pair in zip(network.weights, network.biases, strict=True) for array in pair])
        return model
