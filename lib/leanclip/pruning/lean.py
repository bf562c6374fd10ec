"""LEAN and LEAN + CLIP as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from leanclip import settings
from leanclip.models.feedforward import FeedForwardClassifier
from leanclip.models.training import Stopping, Trained
from leanclip.pruning.clip import ClipSelector
from leanclip.pruning.elimination import Pruner


class LeanClassifier(FeedForwardClassifier):
    """Train a network, keep the nodes in the upper tail of each layer's salience, and train those.

    Takes the parameters of `FeedForwardClassifier`, and:

    Parameters
    ----------
    clip : bool
        Also keep the inputs that `ClipSelector` chooses.
    prune_hidden : bool
        Prune the hidden layers as well as the inputs.
    control : class label or None
        DeepLIFT's reference class. None is the first class.
    quantile : float
        A node stays if the fitted distribution function at its salience exceeds this.
    min_width : int
        No layer is cut below this many nodes.
    rule : {"reveal_cancel", "rescale"}
        DeepLIFT's rule for the ReLUs.
    warm_start : bool
        Start the pruned network from the trained weights. False starts afresh, as the paper does.

    Attributes
    ----------
    support_ : ndarray of bool (features,)
        The inputs that were kept. `network_` and `to_keras()` take only these.
    salience_ : ndarray (features,)
        Each input's salience in the full network.
    n_parameters_ : int
        The pruned network's weights and biases.
    full_network_ : Network
        The network before pruning.
    layer_fits_ : list of LayerFit
        For the inputs and each hidden layer: `scores`, the likeliest `family`, `log_likelihoods`, `cdfs`.
    """

    _settings = settings.Lean

    def __init__(
        self,
        hidden: tuple[int, ...] = (50, 10),
        clip: bool = True,
        prune_hidden: bool = True,
        control: Any = None,
        quantile: float = 0.95,
        min_width: int = 8,
        rule: str = "reveal_cancel",
        warm_start: bool = True,
        max_epochs: int = 200,
        patience: int = 10,
        random_state: Any = 0,
        dropout: float = 0.1,
        learning_rate: float = 1e-4,
        batch_size: int = 8,
        validation_fraction: float = 0.15,
        engine: str = "auto",
    ) -> None:
        super().__init__(
            hidden, max_epochs, patience, random_state, dropout, learning_rate, batch_size, validation_fraction, engine
        )
        self.clip = clip
        self.prune_hidden = prune_hidden
        self.control = control
        self.quantile = quantile
        self.min_width = min_width
        self.rule = rule
        self.warm_start = warm_start

    def _train(self, X: np.ndarray, y: np.ndarray, stopping: Stopping, chosen: Any, seed: int) -> Trained:
        classes = self.classes_.tolist()
        if self.control is not None and self.control not in classes:
            raise ValueError(f"Expected control to be one of the classes {classes}; got {self.control!r}.")
        control = 0 if self.control is None else classes.index(self.control)
        pruner = Pruner(X, y, stopping, chosen, seed, self.engine, control)
        self.full_network_ = super()._train(X, y, stopping, chosen, seed).model
        self.layer_fits_ = pruner.fit_layers(self.full_network_)
        self.salience_ = self.layer_fits_[0].scores
        extra = ClipSelector(random_state=seed).fit(X).get_support() if self.clip else None
        trained = pruner.lean(self.full_network_, self.layer_fits_, extra, self.prune_hidden)
        self.support_ = np.isin(np.arange(X.shape[1]), trained.model.columns)
        return replace(trained, model=trained.model.model)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.support_]
