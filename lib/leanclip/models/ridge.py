"""L2-penalised regression, logistic for two groups. Inner folds and permuted labels are solved side by side."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import PositiveFloat
from sklearn import config_context

from leanclip.cohort.target import Target
from leanclip.features.parameters import Seed, Steps, parameters
from leanclip.models.estimator import Classifier, Memory, Solution
from leanclip.models.predictors import Linear
from leanclip.models.ridge_solver import design_of, is_rotated, models_of, solve, start
from leanclip.models.samples import Samples
from leanclip.models.tuning import Chosen, Options, Trials, choose_each

PRECISE, ROUGH = 1e-4, 0.1  # of a decision: in a model, and in the inner folds that choose its penalty


@contextmanager
def quietly() -> Iterator[None]:
    """Skip repeated checks. The second paper searches the cap on iterations, so reaching it is no fault."""
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.filterwarnings("ignore", ".*(failed to converge|did not converge|terminated early)")
        yield


def _stacked(ys: Sequence[Target]) -> Target:
    return replace(ys[0], values=np.array([y.values for y in ys], np.float32))


@dataclass
class _MaskedTrials(Trials):
    """An inner fold is a mask on the rows, so all share one design. On a path, each `C` starts where the last ended."""

    @cached_property
    def used(self) -> np.ndarray:
        """(labellings, folds, samples)"""
        used = np.ones((len(self.ys), self.options.folds, len(self.samples)), np.float32)
        for masks, folds in zip(used, self.folds, strict=True):
            for mask, (_, valid) in zip(masks, folds, strict=False):  # a rare class may allow fewer folds
                mask[valid] = 0
        return used

    def __post_init__(self) -> None:
        self.design, self.labels = design_of(self.samples), _stacked(self.ys)
        self.weights, self.decisions = start(self.design, np.repeat([y.baseline for y in self.ys], self.options.folds))

    def held_out(self, estimators: Sequence[Classifier], which: list[int]) -> np.ndarray:
        count, used, found = self.options.folds, self.used[which], []
        rows = np.add.outer(np.multiply(which, count), np.arange(count)).ravel()
        for ridge in estimators:
            assert isinstance(ridge, RidgeClassifier)
            weights, decisions, _ = solve(
                self.design,
                self.labels.take(rows // count),
                used.reshape(len(rows), -1),
                np.full(len(rows), ridge.C),
                (self.weights[rows], self.decisions[rows]),
                ROUGH if self.options.path else PRECISE,
                ridge.max_iter,
            )
            if self.options.path:
                self.weights[rows], self.decisions[rows] = weights, decisions
            found.append((decisions.reshape(used.shape) * (1 - used)).sum(axis=1))
        return np.array(found, np.float64)


def _solve_each(samples: Samples, ys: Sequence[Target], C: Sequence[object], max_iter: int) -> list[Solution]:
    design, labels = design_of(samples), _stacked(ys)
    first = start(design, np.array([y.baseline for y in ys]))
    weights, _, steps = solve(design, labels, np.ones_like(labels.values), np.array(C), first, PRECISE, max_iter)
    return [Solution(model, steps=steps) for model in models_of(samples, weights)]


@parameters
class RidgeClassifier(Classifier):
    """Logistic regression with a squared penalty: what scikit-learn's `LogisticRegression` fits, for many features.

    Parameters
    ----------
    C : float or None
        None chooses it by log loss in five inner folds.
    max_iter : int
        The most steps of conjugate gradients.
    random_state : int, RandomState or None
        Seeds the inner folds.

    Attributes
    ----------
    coef_, intercept_ : ndarray (1, features), ndarray (1,)
        Of the log-odds of `classes_[1]`.
    threshold_ : float
        `predict` answers `classes_[1]` above this probability. With `C` given, it is chosen in inner folds.
    """

    C: PositiveFloat | None = None
    max_iter: Steps = 1000
    random_state: Seed = 0
    cost, calibration = "light", "threshold"
    ranks_itself = frees_gil = solves_jointly = True

    def options(self, samples: Samples, y: Target) -> Options | None:
        if self.C:
            return None
        return Options([{"C": c / samples.variance()} for c in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)], 5, path=True)

    def trials(self, samples: Samples, ys: Sequence[Target], options: Options) -> Trials:
        return _MaskedTrials(samples, ys, options)

    def solve(self, samples: Samples, y: Target) -> Solution:
        return _solve_each(samples, [y], [self.C], self.max_iter)[0] if self.C else self.train(samples, y)

    def chosen_each(self, samples: Samples, ys: Sequence[Target]) -> list[Chosen]:
        options = self.options(samples, ys[0])
        return choose_each(self, options, samples, ys) if options else []

    def train_each(self, samples: Samples, ys: Sequence[Target]) -> list[Solution]:
        C = [chosen.settings["C"] for chosen in self.chosen_each(samples, ys)] or [self.C] * len(ys)
        return _solve_each(samples, ys, C, self.max_iter)

    def memory(self, n_samples: int, n_features: int) -> Memory:
        if not is_rotated(n_samples, n_features):
            return Memory(4 * n_samples * n_features)
        return Memory(8 * 6 * min(n_samples, n_features) ** 2 + 8 * 2 * n_samples * min(n_samples, n_features))

    def _describe(self, solution: Solution) -> None:
        assert isinstance(solution.model, Linear)
        self.coef_, self.intercept_ = solution.model.weights[None], np.array([solution.model.intercept])
        self.n_iter_ = solution.steps


def tuned_ridge(samples: Samples, y: Target) -> Linear:
    """The default ridge, which the stack, distillation and selection by weight all share with `ridge` itself."""
    model = RidgeClassifier().train(samples.without_peek(), y).model
    assert isinstance(model, Linear)
    return model
