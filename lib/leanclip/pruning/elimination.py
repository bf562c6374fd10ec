"""Remove nodes from a trained network: in one shot (LEAN), or a share at a time (recursive)."""

from dataclasses import dataclass, replace

import numpy as np

from leanclip import settings
from leanclip.models.layers import leaky_relu
from leanclip.models.networks import fit_feedforward
from leanclip.models.predictors import Columns, Network
from leanclip.models.training import Stopping, Trained
from leanclip.pruning.deeplift import Rule, salience
from leanclip.pruning.distributions import LayerFit, fit_layer


def shrink(network: Network, keep: list[np.ndarray], mean: np.ndarray) -> Network:
    """The network on the nodes in `keep`, one mask per layer from the inputs up.

    A removed node's activation at the input `mean` moves into the next layer's biases.
    """
    resting = [mean, *(leaky_relu(np, z[0], network.slope) for z in network.preactivations(mean[None]))]
    masks = [*keep, np.ones(len(network.biases[-1]), bool)]
    weights, biases = [], []
    for layer, (w, b) in enumerate(zip(network.weights, network.biases, strict=True)):
        below, above = masks[layer], masks[layer + 1]
        weights.append(w[below][:, above])
        biases.append((b + (resting[layer] * ~below) @ w)[above].astype(np.float32))
    return Network(weights, biases, network.slope)


@dataclass(frozen=True)
class Pruner:
    """The data and settings that every step of pruning shares. y is 1 for a patient."""

    X: np.ndarray
    y: np.ndarray
    stopping: Stopping
    chosen: settings.Lean
    seed: int
    engine: str = "auto"
    control: int = 0

    def saliences(self, network: Network, rule: Rule) -> list[np.ndarray]:
        # Rows that choose the epoch stay out, or they would flatter the pruned network.
        is_patient = np.full(len(self.y), -1)
        is_patient[self.stopping.rows] = self.y[self.stopping.rows] != self.control
        return salience(network, self.X, is_patient, rule)

    def fit_layers(self, network: Network) -> list[LayerFit]:
        return [fit_layer(scores) for scores in self.saliences(network, self.chosen.rule)]

    def narrowed(self, inputs: np.ndarray) -> "Pruner":
        stopping = replace(self.stopping, X=self.stopping.X[:, inputs])
        return replace(self, X=np.ascontiguousarray(self.X[:, inputs]), stopping=stopping)

    def retrain(self, network: Network, keep: list[np.ndarray], warm: bool) -> Trained:
        """Train a network of the kept nodes on the kept inputs."""
        start = shrink(network, keep, self.X.mean(axis=0))
        data, chosen = self.narrowed(keep[0]), self.chosen.model_copy(update={"hidden": start.hidden})
        return fit_feedforward(data.X, data.y, data.stopping, chosen, self.seed, start if warm else None, self.engine)

    def lean_masks(self, fits: list[LayerFit], prune_hidden: bool = True) -> list[np.ndarray]:
        keep = [fit.keep(self.chosen.quantile, self.chosen.min_width) for fit in fits]
        return keep if prune_hidden else [keep[0], *(np.ones_like(mask) for mask in keep[1:])]

    def lean(self, network: Network, fits: list[LayerFit], extra: np.ndarray | None, prune_hidden: bool) -> Trained:
        """LEAN, with the inputs in `extra` (CLIP's) added back."""
        keep = self.lean_masks(fits, prune_hidden)
        if extra is not None:
            keep[0] = keep[0] | extra
        trained = self.retrain(network, keep, self.chosen.warm_start)
        return replace(trained, model=Columns(np.flatnonzero(keep[0]), trained.model))

    def recursive(self, network: Network, fits: list[LayerFit], drop: float) -> Trained:
        """Drop the least salient share of each layer and fine-tune, until the network is LEAN's size."""
        targets = [int(mask.sum()) for mask in self.lean_masks(fits)]
        data, columns, scores = self, np.arange(self.X.shape[1]), [fit.scores for fit in fits]
        while True:
            sizes = [max(target, int(len(s) * (1 - drop))) for s, target in zip(scores, targets, strict=True)]
            keep = [np.argsort(np.argsort(-s, kind="stable")) < n for s, n in zip(scores, sizes, strict=True)]
            trained = data.retrain(network, keep, warm=True)
            data, columns, network = data.narrowed(keep[0]), columns[keep[0]], trained.model
            if sizes == targets:
                return replace(trained, model=Columns(columns, network))
            scores = data.saliences(network, self.chosen.rule)
