"""How much a fitted model relies on each of its inputs."""

from collections.abc import Callable

import numpy as np

from leanclip.cohort.target import Target, mean_of
from leanclip.errors import LeanclipError
from leanclip.models.foreign import Library
from leanclip.models.predictors import Linear, Network, Predictor, unwrap
from leanclip.pruning import deeplift

Salience = Callable[[Predictor, np.ndarray, Target, np.ndarray], np.ndarray]  # the last is `y.difference(X)`


class Opaque(LeanclipError):
    """The model does not say which inputs it relies on."""


def _by_probing(model: Library, X: np.ndarray, y: Target) -> np.ndarray:
    """The change in the decision as one input at a time moves from the mean control's value to the mean patient's."""
    reference, difference, changes = mean_of(X, ~y.upper), y.difference(X), []
    for start in range(0, len(reference), 256):
        columns = np.arange(start, min(start + 256, len(reference)))
        probes = np.tile(reference, (len(columns), 1))
        probes[np.arange(len(columns)), columns] += difference[columns]
        changes.append(model.decision(probes))
    return np.abs(np.concatenate(changes) - model.decision(reference[None]))


def _of_library(model: Library, X: np.ndarray, y: Target) -> np.ndarray:
    """From the last step's `coef_` or `feature_importances_`, traced back through steps that scale or select."""
    last, steps = model.estimator, []
    while hasattr(last, "steps") or hasattr(last, "best_estimator_"):
        *earlier, last = [step for _, step in last.steps] if hasattr(last, "steps") else [last.best_estimator_]
        steps += [step for step in earlier if step not in (None, "passthrough")]
    if not (hasattr(last, "coef_") or hasattr(last, "feature_importances_")):
        raise Opaque(f"{type(last).__name__} has no coef_ or feature_importances_, so it cannot be decoded.")
    names = inputs = [f"x{column}" for column in range(X.shape[1])]
    for step in steps:
        names = list(step.get_feature_names_out(names)) if names and hasattr(step, "get_feature_names_out") else []
    position = {name: column for column, name in enumerate(inputs)}
    if not names or not set(names) <= set(position):  # a step mixes the inputs, as PCA does
        return _by_probing(model, X, y)
    scores, columns = np.zeros(X.shape[1]), [position[name] for name in names]
    if hasattr(last, "coef_"):
        for step in steps:
            X = step.transform(X.copy())
        scores[columns] = np.abs(np.ravel(last.coef_) * y.difference(np.asarray(X)))
    else:
        scores[columns] = last.feature_importances_
    return scores


def input_salience(model: Predictor, X: np.ndarray, y: Target, difference: np.ndarray) -> np.ndarray:
    """(features,) each input's DeepLIFT contribution, or its like; zero for one that the model does not read."""
    inner, columns, factor = unwrap(model, X.shape[1])
    scores, read = np.zeros(X.shape[1]), X if len(columns) == X.shape[1] else X[:, columns]
    if not len(columns):
        return scores
    if isinstance(inner, Linear):  # DeepLIFT's Linear rule alone
        scores[columns] = np.abs(inner.weights * difference[columns])
    elif isinstance(inner, Network):
        scores[columns] = deeplift.salience(inner, read, np.flatnonzero(y.upper), np.flatnonzero(~y.upper))[0]
    elif isinstance(inner, Library):
        scores[columns] = _of_library(inner, read, y)
    else:
        raise Opaque(f"A {type(inner).__name__} has no salience.")
    return factor * scores
