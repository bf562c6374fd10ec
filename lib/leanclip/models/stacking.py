"""Ridge with its penalty chosen in inner folds, and a blend of such models over several feature sets."""

import numpy as np

from leanclip import settings
from leanclip.models import linear
from leanclip.models.design import Design, Fit
from leanclip.models.predictors import Linear
from leanclip.models.search import Chosen, walk_path

AGREEMENT = 10.0  # how hard the blend's weights are drawn towards each other


def ridge_path(design: Design, base: settings.Settings) -> list[settings.Settings]:
    unit = linear.total_variance(design)
    return [base.model_copy(update={"C": c / unit}) for c in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)]


def tuned_ridge(design: Design) -> tuple[Linear, Chosen]:
    def fit() -> tuple[Linear, Chosen]:
        chosen = walk_path(linear.ridge, design, ridge_path(design, settings.Logistic()))
        assert isinstance(chosen.settings, settings.Logistic)
        model = linear.ridge(design, chosen.settings).model
        assert isinstance(model, Linear)
        return model, chosen

    return design.from_labels("ridge", fit)


def stack(designs: dict[str, Design]) -> Fit:
    """Weigh each set's ridge by its held-out scores. The result is one linear model of the sets side by side."""
    models, chosen = zip(*map(tuned_ridge, designs.values()), strict=True)
    y = next(iter(designs.values())).y
    weights, intercept = linear.blend(np.column_stack([c.held_out for c in chosen]), y, AGREEMENT)
    joined = Linear(
        np.concatenate([weight * model.weights for weight, model in zip(weights, models, strict=True)]),
        intercept + float(weights @ [model.intercept for model in models]),
    )
    rows = [
        {"part": name, "weight": float(weight), "inner_auc": c.auc}
        for name, weight, c in zip(designs, weights, chosen, strict=True)
    ]
    return Fit(joined, {"stack": rows})
