"""A blend of ridge models over several feature sets."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from leanclip.cohort.target import Target
from leanclip.features.parameters import parameters
from leanclip.models.calibration import blend
from leanclip.models.estimator import Classifier, Memory, Solution
from leanclip.models.predictors import Linear
from leanclip.models.ridge import RidgeClassifier
from leanclip.models.samples import Samples
from leanclip.models.tuning import Chosen

AGREEMENT = 10.0  # how hard the blend's weights are drawn towards each other


def _blended(names: list[str], y: Target, chosen: Sequence[Chosen], solved: Sequence[Solution]) -> Solution:
    models = [solution.model for solution in solved if isinstance(solution.model, Linear)]
    weights, intercept = blend(np.column_stack([choice.held_out for choice in chosen]), y, AGREEMENT)
    joined = Linear(
        np.concatenate([weight * model.weights for weight, model in zip(weights, models, strict=True)]),
        intercept + float(weights @ [model.intercept for model in models]),
    )
    rows: list[dict[str, object]] = [
        {"part": name, "weight": weight, f"inner_{y.metric}": choice.score}
        for name, weight, choice in zip(names, weights.tolist(), chosen, strict=True)
    ]
    return Solution(joined, {"stack": rows})


@parameters
class Stack(Classifier):
    """Weighs each set's ridge by its held-out decisions. The result is one linear model of the sets side by side."""

    calibration = "nothing"
    frees_gil = solves_jointly = True

    def solve(self, samples: Samples, y: Target) -> Solution:
        return self.train_each(samples, [y])[0]

    def train_each(self, samples: Samples, ys: Sequence[Target]) -> list[Solution]:
        ridge, parts = RidgeClassifier(), samples.parts
        chosen = zip(*(ridge.chosen_each(part, ys) for part in parts.values()), strict=True)
        solved = zip(*(ridge.train_each(part, ys) for part in parts.values()), strict=True)
        return list(map(partial(_blended, list(parts)), ys, chosen, solved))

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return RidgeClassifier().memory(n_samples, n_features)
