"""Every model on the same folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.splits import Split
from leanclip.cohort.target import Target
from leanclip.evaluation import metrics
from leanclip.execution.fitting import Fit, Fold
from leanclip.execution.planning import Planned
from leanclip.models.estimator import Details
from leanclip.models.pipeline import Fitted, Pipeline
from leanclip.models.predictors import unwrap

CURVES = ("losses", "scree")  # long tables, kept for the first repeat only


@dataclass(frozen=True)
class Contender:
    name: str
    features: str
    pipeline: Pipeline
    repeats: int | None = None  # only the first so many


class Tested(TypedDict):
    probability: np.ndarray
    scores: dict[str, float]
    details: Details


@dataclass(frozen=True)
class Evaluated:
    scores: pd.DataFrame
    predictions: pd.DataFrame
    details: dict[str, pd.DataFrame]


def _test(fitted: Fitted, fold: Fold[Cohort, Target]) -> Tested:
    probability, threshold = fold.y_test.response(fitted.decision(fold.test)), fitted.threshold
    trained = metrics.by_subject(fold.train.scans, fold.y_train.response(fitted.decision(fold.train)))
    tested = metrics.by_subject(fold.test.scans, probability)
    scores = metrics.score(tested, threshold) | {
        "train_loss": metrics.loss(trained),
        "test_loss": metrics.loss(tested),
        "n_features": len(unwrap(fitted.model, fitted.inputs(fold.test).shape[1])[1]),
        "n_parameters": fitted.model.n_parameters,
        "n_test": len(tested),
        "seconds": round(fold.seconds, 3),
    }
    return Tested(probability=probability, scores=scores, details=fitted.details)


def _details(names: pd.DataFrame, results: list[Tested]) -> dict[str, pd.DataFrame]:
    tables: Details = defaultdict(list)
    screes = set()  # the feature sets that have one
    for name, result in zip(names.to_dict("records"), results, strict=True):
        for table, rows in result["details"].items():
            if table in CURVES and name["repeat"] > 0:
                continue
            if table == "scree":
                if name["features"] in screes:
                    continue
                screes.add(name["features"])
            tables[table] += [name | row for row in rows]
    return {table: pd.DataFrame(rows) for table, rows in tables.items()}


def evaluate(cohort: Cohort, contenders: Sequence[Contender], splits: Sequence[Split]) -> Evaluated:
    return evaluation(cohort, contenders, splits, ["nested"]).run(cohort)


def evaluation(
    cohort: Cohort, contenders: Sequence[Contender], splits: Sequence[Split], protocols: Sequence[str]
) -> Planned[Evaluated]:
    cells = [
        (contender, protocol, split)
        for protocol in dict.fromkeys(protocols)
        for contender in contenders
        for split in splits
        if split.repeat < (contender.repeats or len(splits))
    ]
    fits = [
        # Only a model that stops early has an epoch for the paper's protocol to choose.
        Fit(c.pipeline.seeded(s.seed), s.train, cohort.target, _test, p == "paper" and c.pipeline.estimator.stops_early)
        for c, p, s in cells
    ]
    return Planned(fits, partial(_tabulated, cohort, cells))


def _tabulated(cohort: Cohort, cells: list[tuple[Contender, str, Split]], results: list[Tested]) -> Evaluated:
    names = pd.DataFrame(
        [(c.name, c.features, protocol, s.repeat, s.fold) for c, protocol, s in cells],
        columns=[*metrics.KEY, "repeat", "fold"],
    )
    tested = [np.flatnonzero(split.test) for _, _, split in cells]
    scans = cohort.scans.iloc[np.concatenate(tested)].reset_index(drop=True)
    which = names.iloc[np.repeat(names.index, [len(rows) for rows in tested])].reset_index(drop=True)
    predictions = pd.concat([scans[["subject", "scan"]], which, scans["label"]], axis=1)
    predictions["probability"] = np.concatenate([result["probability"] for result in results])
    scores = names.join(pd.DataFrame([result["scores"] for result in results]))
    return Evaluated(scores, predictions, _details(names, results))
