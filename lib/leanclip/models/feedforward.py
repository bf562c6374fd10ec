"""The first paper's network as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from leanclip import settings
from leanclip.models.networks import fit_feedforward, stop_within
from leanclip.models.predictors import Network, sigmoid
from leanclip.models.training import Stopping, Trained


class FeedForwardClassifier(ClassifierMixin, BaseEstimator):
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

    _settings: type[settings.Ffn] = settings.Ffn

    def __init__(
        self,
        hidden: tuple[int, ...] = (50, 10),
        max_epochs: int = 200,
        patience: int = 10,
        random_state: Any = 0,
        dropout: float = 0.1,
        learning_rate: float = 1e-4,
        batch_size: int = 8,
        validation_fraction: float = 0.15,
        engine: str = "auto",
    ) -> None:
        self.hidden = hidden
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.validation_fraction = validation_fraction
        self.engine = engine

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on X (samples, features). Samples of one group stay on one side of the validation split."""
        chosen = self._settings(**{k: v for k, v in self.get_params().items() if k in self._settings.model_fields})
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        check_consistent_length(X, groups)
        self.classes_, y = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            raise ValueError(f"Only binary classification is supported. Got {count} class{'es' * (count > 1)}.")
        seed = check_random_state(self.random_state).randint(2**31)
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        trained = self._train(X, y, stop_within(X, y, groups, chosen.validation_fraction, seed), chosen, seed)
        self.network_: Network = trained.model
        self.history_, self.best_epoch_ = trained.history, trained.epoch
        self.n_parameters_, self.threshold_ = self.network_.n_parameters, float(y.mean())
        return self

    def _train(self, X: np.ndarray, y: np.ndarray, stopping: Stopping, chosen: Any, seed: int) -> Trained:
        return fit_feedforward(X, y, stopping, chosen, seed, engine=self.engine)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return X

    def predict_proba(self, X: Any) -> np.ndarray:
        """(samples, 2) probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        log_odds = self.network_.decision(self._inputs(validate_data(self, X, dtype=np.float32, reset=False)))
        return sigmoid(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each sample, at `threshold_`."""
        above = self.predict_proba(X)[:, 1] > self.threshold_
        return self.classes_[above.astype(int)]

    def to_keras(self) -> Any:
        """A Keras model from the network's inputs to the two probabilities."""
        from leanclip.models.architectures import from_network, keras

        check_is_fitted(self)
        model, _ = from_network(self.network_, self.dropout, np.random.default_rng(0))
        return keras.Model(model.inputs[0], keras.layers.Softmax()(model.outputs[0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
