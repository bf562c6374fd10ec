"""A model of a cohort: its feature sets and an estimator, fitted together on the training scans alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leanclip.cohort.data import Cohort
from leanclip.cohort.splits import codes
from leanclip.cohort.target import Target
from leanclip.execution.sharing import shared
from leanclip.features.recipes import Recipe
from leanclip.features.transforms import Joined, Transform, inputs_of
from leanclip.models.estimator import Classifier, Details, Solution
from leanclip.models.predictors import Predictor, rescaled
from leanclip.models.samples import Samples


@dataclass(frozen=True)
class Fitted:
    transform: Transform
    model: Predictor
    details: Details
    threshold: float  # a subject whose mean probability is above it is called a patient

    def inputs(self, cohort: Cohort) -> np.ndarray:
        return inputs_of(self.transform, cohort)

    def decision(self, cohort: Cohort) -> np.ndarray:
        return self.model.decision(self.inputs(cohort))


@shared
def _groups_and_sites(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    return codes(cohort.groups), codes(cohort.sites)


@dataclass(frozen=True)
class Pipeline:
    features: dict[str, Recipe]
    estimator: Classifier
    seed: int = 0

    def seeded(self, seed: int) -> "Pipeline":
        return replace(self, seed=seed)

    def removing(self, confounds: tuple[str, ...]) -> "Pipeline":
        return replace(self, features={name: recipe.removing(confounds) for name, recipe in self.features.items()})

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source for recipe in self.features.values() for source in recipe.sources))

    @property
    def frees_gil(self) -> bool:
        return self.estimator.frees_gil

    @property
    def on_device(self) -> bool:
        return self.estimator.on_device

    def reads(self, cohort: Cohort) -> object:
        return cohort.scans, cohort.variables, [cohort.sources[name].fingerprint for name in self.sources]

    def _prepared(self, cohort: Cohort, ranks_only: bool = False) -> tuple[Transform, Samples]:
        steps = {name: recipe.fit(cohort) for name, recipe in self.features.items()}
        transform, *others = steps.values()
        if others:
            transform = Joined(list(steps.values()), [1.0] * len(steps))
        groups, sites = _groups_and_sites(cohort)

        def samples(step: Transform) -> Samples:
            return Samples(inputs_of(step, cohort), groups, self.seed, ranks_only=ranks_only, sites=sites)

        return transform, replace(samples(transform), parts={name: samples(step) for name, step in steps.items()})

    def fit(self, cohort: Cohort, y: Target, peek: tuple[Cohort, Target] | None = None) -> Fitted:
        transform, samples = self._prepared(cohort)
        seen = peek and (inputs_of(transform, peek[0]), peek[1])
        return _fitted(transform, y, self.estimator.train(replace(samples, peek=seen), y.standardised()[0]))

    def fit_each(self, cohort: Cohort, ys: Sequence[Target]) -> list[Fitted]:
        """Without the inner fits that calibrate, for work that needs only scores or salience."""
        transform, samples = self._prepared(cohort, ranks_only=True)
        solutions = self.estimator.train_each(samples, [y.standardised()[0] for y in ys])
        return [_fitted(transform, y, solution) for y, solution in zip(ys, solutions, strict=True)]


def _fitted(transform: Transform, y: Target, solution: Solution) -> Fitted:
    labels, slope, shift = y.standardised()
    model = solution.model if labels is y else rescaled(solution.model, slope, shift)
    return Fitted(transform, model, solution.details, solution.threshold or y.mean)
