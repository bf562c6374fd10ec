"""One model again on permuted labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.splits import Split, codes, derive_seed, permuted
from leanclip.cohort.target import Target
from leanclip.execution.fitting import Fit, Fold, Labellings
from leanclip.execution.planning import Planned, together
from leanclip.models.pipeline import Fitted, Pipeline
from leanclip.models.predictors import decisions_of

BATCH = 50  # labellings that are fitted, and stored, together
JOINT = 50  # batches to a task, for a model that spends more on preparing a fold than on a batch
Measured = dict[str, np.ndarray]
Measure = Callable[[list[Fitted], Fold], Measured]


def relabelled(pipeline: Pipeline, split: Split, labels: Sequence[Target], measure: Measure) -> Planned[list[Measured]]:
    """What `measure` makes of each batch of labellings."""
    batches = [Labellings(labels[start : start + BATCH]) for start in range(0, len(labels), BATCH)]
    model, lanes = pipeline.seeded(split.seed), range(1, len(batches) + 1)
    if pipeline.estimator.solves_jointly:
        lanes = range(max(1, round(len(batches) / JOINT)))
    return Planned([Fit(model, split.train, b, measure, lane=lane) for b, lane in zip(batches, cycle(lanes))], list)


def _scores(fitted: list[Fitted], fold: Fold) -> Measured:
    subject = codes(fold.test.subjects)

    def by_subject(values: np.ndarray) -> np.ndarray:
        return np.bincount(subject, values) / np.bincount(subject)

    decisions = decisions_of([one.model for one in fitted], fitted[0].inputs(fold.test))
    labels = (replace(y, values=by_subject(y.values)) for y in fold.y_test)
    responses = map(by_subject, fold.y_test[0].response(decisions))
    return {"scores": np.array([y.score(means) for y, means in zip(labels, responses, strict=True)])}


def permutation_test(
    cohort: Cohort, pipeline: Pipeline, splits: Sequence[Split], count: int, seed: int
) -> Planned[pd.DataFrame]:
    """The mean score over the first repeat's folds. Row 0 has the true labels.

    Labels move only within a site, so what site alone gives is part of the null; and only within a
    test fold, so every fold keeps the class balance that it was drawn with.
    """
    first = [split for split in splits if split.repeat == 0]
    strata = codes(cohort.sites) * (len(first) + 1) + sum((k + 1) * split.test for k, split in enumerate(first))
    labels = [cohort.target, *permuted(cohort, strata, [derive_seed(seed, "labels", n) for n in range(count)])]

    def table(folds: list[list[Measured]]) -> pd.DataFrame:
        scores = pd.DataFrame([np.concatenate([batch["scores"] for batch in fold]) for fold in folds])
        return scores.mean().rename_axis("permutation").reset_index(name=cohort.target.metric)

    return together(*(relabelled(pipeline, split, labels, _scores) for split in first)).then(table)
