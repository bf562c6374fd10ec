"""Choose among an estimator's settings in inner folds of its training data."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leanclip.cohort.target import Target
from leanclip.execution.fitting import Fit, Fold, fit_many
from leanclip.execution.sharing import shared
from leanclip.models.predictors import Predictor
from leanclip.models.samples import Samples

if TYPE_CHECKING:
    from leanclip.models.estimator import Classifier

Settings = dict[str, object]
Folds = list[tuple[np.ndarray, np.ndarray]]  # (train, validation) rows


@dataclass(frozen=True)
class Options:
    """The best mean score wins; on a `path` of ever weaker penalties, the lowest loss before it clearly rises."""

    settings: list[Settings]
    folds: int
    path: bool = False


def _score(y: Target, folds: Folds, decisions: np.ndarray) -> float:
    return float(np.nanmean([y.take(valid).score(decisions[valid]) for _, valid in folds]))


@dataclass(frozen=True)
class Chosen:
    settings: Settings
    held_out: np.ndarray  # (samples,) its decisions, each from the inner fold that held the sample out
    by_loss: bool  # and so already calibrated
    y: Target
    folds: Folds

    @property
    def score(self) -> float:
        """The mean over inner folds."""
        return _score(self.y, self.folds, self.held_out)


@dataclass(frozen=True)
class _Candidate:
    """An estimator with its settings given, so that fitting it chooses nothing."""

    estimator: "Classifier"

    def fit(self, samples: Samples, y: Target, peek: None = None) -> Predictor:
        return self.estimator.solve(samples, y).model

    @property
    def on_device(self) -> bool:
        return self.estimator.on_device

    def reads(self, samples: Samples) -> Samples:
        return samples

    def decide(self, model: Predictor, fold: Fold[Samples, Target]) -> np.ndarray:
        return self.estimator.decide_within(model, fold.train, fold.test)


@dataclass
class Trials:
    """Tries estimators in the inner folds of each of some labellings."""

    samples: Samples
    ys: Sequence[Target]
    options: Options

    @cached_property
    def folds(self) -> list[Folds]:
        return [self.samples.folds(y, self.options.folds) for y in self.ys]

    def held_out(self, estimators: Sequence["Classifier"], which: list[int]) -> np.ndarray:
        """(estimators, `which` labellings, samples) decisions."""
        candidates, cost = list(map(_Candidate, estimators)), estimators[0].cost
        folds = [(place, self.ys[k], *fold) for place, k in enumerate(which) for fold in self.folds[k]]
        fits = [
            Fit(candidate, train, y, candidate.decide, lane=number if cost == "heavy" else 0)
            for _, y, train, _ in folds
            for number, candidate in enumerate(candidates)
        ]
        found = iter(fit_many(self.samples, fits, spread=cost != "light" and not self.options.path))
        decisions = np.empty((len(candidates), len(which), len(self.samples)))
        for place, _, _, valid in folds:
            decisions[:, place, valid] = [next(found) for _ in candidates]
        return decisions


def _along_path(trials: Trials, estimators: list["Classifier"]) -> Iterator[tuple[int, np.ndarray]]:
    """Each labelling's best estimator, and its decisions."""
    losses = np.full((len(trials.ys), len(estimators)), np.inf)
    tried, live = {}, list(range(len(losses)))
    for step, estimator in enumerate(estimators):
        for k, decisions in zip(live, trials.held_out([estimator], live)[0], strict=True):
            tried[k, step], losses[k, step] = decisions, trials.ys[k].loss(decisions)
        if not (live := [k for k in live if losses[k, step] <= losses[k].min() + 0.01]):
            break
    return ((step, tried[k, step]) for k, step in enumerate(losses.argmin(axis=1).tolist()))


def _by_score(trials: Trials, estimators: list["Classifier"]) -> Iterator[tuple[int, np.ndarray]]:
    found = trials.held_out(estimators, list(range(len(trials.ys))))
    for y, folds, tried in zip(trials.ys, trials.folds, found.swapaxes(0, 1), strict=True):
        best = int(np.argmax(np.nan_to_num([_score(y, folds, decisions) for decisions in tried]).round(9)))
        yield best, tried[best]


@shared
def choose_each(estimator: "Classifier", options: Options, samples: Samples, ys: Sequence[Target]) -> list[Chosen]:
    estimators = estimator.candidates(options.settings)
    trials = estimators[0].trials(samples, ys, options)
    found = (_along_path if options.path else _by_score)(trials, estimators)
    return [
        # A copy of the labels, or the cache's entry would keep its own key alive, and all else that is fitted to them.
        Chosen(options.settings[best], decisions, options.path, deepcopy(y), folds)
        for (best, decisions), y, folds in zip(found, ys, trials.folds, strict=True)
    ]
