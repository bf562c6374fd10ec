"""The paired differences that the papers' claims need and `comparisons.csv` lacks.

Those are differences in accuracy and loss, across protocols, and between the means of several models. They need each
subject's predictions, which are not committed, so they are worked out when a study is exported.
"""

from collections.abc import Sequence
from copy import copy
from itertools import product

import numpy as np
import pandas as pd
from leanclip import Results
from leanclip.cohort.data import Cohort
from leanclip.evaluation.auc import Auc
from leanclip.evaluation.comparisons import Comparer, Key
from leanclip.evaluation.intervals import PAIRED, Estimate, HeldOut, Statistic, sum_of_squares, t_test

Contrasts = dict[str, tuple[list[Key], list[Key]]]  # the mean of the first rows of the summary, minus the second's

LINEAR = "svm_linear", "lasso", "ridge"
NONLINEAR = "naive_bayes", "random_forest", "extra_trees", "adaboost", "gradient_boosting", "svm_rbf"
DEEP = "dense", "lstm", "brainnetcnn"
ON_EVERY_SET = "naive_bayes", "extra_trees", "svm_rbf", "svm_linear", "ridge"
ATLASES = "cc200", "ho", "aal"


def _rows(models: Sequence[str], *features: str, protocol: str = "nested") -> list[Key]:
    return list(product(models, features, [protocol]))


def _first_paper(*pairs: tuple[str, str]) -> Contrasts:
    """Pairs of models, under each protocol."""
    return {
        f"{first} - {second}, {p}": (_rows([first], "cc200", protocol=p), _rows([second], "cc200", protocol=p))
        for (first, second), p in product(pairs, ("nested", "paper"))
    }


def _families(features: str) -> Contrasts:
    return {
        "linear - non-linear": (_rows(LINEAR, features), _rows(NONLINEAR, features)),
        "deep - shallow": (_rows(DEEP, features), _rows(LINEAR + NONLINEAR, features)),
        "deep - linear": (_rows(DEEP, features), _rows(LINEAR, features)),
    }


def _sets(first: Sequence[str], second: Sequence[str]) -> tuple[list[Key], list[Key]]:
    return _rows(ON_EVERY_SET, *first), _rows(ON_EVERY_SET, *second)


PAPER, NESTED, FIXED = [("ffn", "cc200", "paper")], _rows(["ffn"], "cc200"), _rows(["ffn_fixed"], "cc200")
PRUNING = {
    "ffn, paper": (PAPER, []),
    "ffn, nested": (NESTED, []),
    "protocol": (PAPER, NESTED),
    "leak": (PAPER, FIXED),
    "more subjects": (FIXED, NESTED),
} | _first_paper(
    *product(("lean", "lean_clip", "lean_fresh", "lean_clip_fresh", "ridge_clip", "svm_linear_clip"), ["ffn"])
)
TABLE_1 = _first_paper(("ffn", "svm"), ("cnn", "svm"), ("ffn", "cnn"))
WANTED: dict[str, Contrasts] = {
    "abide-lean": PRUNING,
    "adhd200-lean": PRUNING,
    "abide-baselines": TABLE_1,
    "adhd200-baselines": TABLE_1,
    "abide-models-cv": _families("ho"),
    "abide-models": _families("ho")
    | {
        "with anatomy - without": _sets([f"{atlas}_anatomy" for atlas in ATLASES], ATLASES),
        "connectivity - anatomy": _sets(ATLASES, ["anatomy"]),
        "cc200 - ho": _sets(["cc200"], ["ho"]),
    },
}


def mean_of(held: HeldOut, values: np.ndarray) -> Estimate:
    """Of one value for each tested row. Its variance is inflated as that of two AUCs at chance is: the most."""
    by_fold = np.bincount(held.fold, values) / np.bincount(held.fold)
    found = Statistic(float(by_fold.mean()), (values - values.mean()) / len(values), by_fold)
    variance = held.inflation(2 * PAIRED) * sum_of_squares(found.influence, held.family)
    return t_test(held, found, variance, held.families - 1)


def mean_auc(held: HeldOut, scores: Sequence[np.ndarray]) -> Auc:
    """The mean of several models' AUCs, which can be compared as one model's is."""
    each = [Auc(held, one) for one in scores]
    mean = copy(each[0])
    mean.found = Statistic(**{k: np.mean([vars(one.found)[k] for one in each], axis=0) for k in vars(mean.found)})
    return mean


def _by_row(comparer: Comparer, held: HeldOut, keys: list[Key]) -> pd.DataFrame:
    """What each tested row adds to the accuracy and the losses, as a mean over `keys`."""
    tables = []
    for key in keys:
        p, fold = comparer.probability[key][: len(held.y)], comparer.scores[key].iloc[held.fold]
        loss = -np.log(np.where(held.y, p, 1 - p).clip(1e-15))
        right = (p > fold["threshold"].to_numpy()) == held.y
        tables.append(np.column_stack([right, loss, loss - fold["train_loss"].to_numpy()]))
    return pd.DataFrame(np.mean(tables, axis=0), columns=["accuracy", "test_loss", "loss_gap"])


def _contrast(comparer: Comparer, first: list[Key], second: list[Key]) -> dict[str, Estimate]:
    held = comparer.held.first(min(len(comparer.probability[key]) for key in first + second))
    values = _by_row(comparer, held, first) - (_by_row(comparer, held, second) if second else 0)
    found = {str(measure): mean_of(held, column.to_numpy()) for measure, column in values.items()}
    if second:
        a, b = (mean_auc(held, [comparer.probability[key][: len(held.y)] for key in keys]) for keys in (first, second))
        found["auc"] = a.minus(b)
    return found


def contrasts(results: Results, cohort: Cohort, wanted: Contrasts) -> pd.DataFrame:
    """A row for each contrast and measure: `value`, `low`, `high` and `p`."""
    comparer = Comparer(cohort, results.scores, results.predictions, results.manifest["study"]["evaluation"]["split"])
    return pd.DataFrame(
        {"contrast": name, "measure": measure, **found._asdict()}
        for name, sides in wanted.items()
        for measure, found in _contrast(comparer, *sides).items()
    )
