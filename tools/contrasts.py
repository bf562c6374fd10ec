"""The paired differences that the first paper's claims need and `comparisons.csv` lacks.

Those are differences in accuracy and in loss, and between two models under two protocols. They need each subject's
predictions, which are not committed, so they are worked out when a study is exported.
"""

from itertools import product

import numpy as np
import pandas as pd
from leanclip import Results
from leanclip.cohort.data import Cohort
from leanclip.evaluation.auc import Auc
from leanclip.evaluation.comparisons import Comparer, Key
from leanclip.evaluation.intervals import PAIRED, Estimate, HeldOut, Statistic, sum_of_squares, t_test

Contrasts = dict[str, tuple[Key, Key | None]]  # a row of the summary, minus another if one is given

PAPER, NESTED, FIXED = ("ffn", "cc200", "paper"), ("ffn", "cc200", "nested"), ("ffn_fixed", "cc200", "nested")
WANTED: Contrasts = {
    "ffn, paper": (PAPER, None),
    "ffn, nested": (NESTED, None),
    "protocol": (PAPER, NESTED),
    "leak": (PAPER, FIXED),
    "more subjects": (FIXED, NESTED),
    **{
        f"{model} - ffn, {protocol}": ((model, "cc200", protocol), ("ffn", "cc200", protocol))
        for model, protocol in product(("lean_clip", "lean_clip_fresh", "ridge_clip"), ("nested", "paper"))
    },
}


def mean_of(held: HeldOut, values: np.ndarray) -> Estimate:
    """Of one value for each tested row. Its variance is inflated as that of two AUCs at chance is: the most."""
    by_fold = np.bincount(held.fold, values) / np.bincount(held.fold)
    found = Statistic(float(by_fold.mean()), (values - values.mean()) / len(values), by_fold)
    variance = held.inflation(2 * PAIRED) * sum_of_squares(found.influence, held.family)
    return t_test(held, found, variance, held.families - 1)


def _by_row(comparer: Comparer, key: Key) -> pd.DataFrame:
    """What each tested row adds to the accuracy and the losses."""
    held, p = comparer.held, comparer.probability[key]
    fold = comparer.scores[key].iloc[held.fold].reset_index()
    loss = -np.log(np.where(held.y, p, 1 - p).clip(1e-15))
    right = (p > fold["threshold"]) == held.y
    return pd.DataFrame({"accuracy": right, "test_loss": loss, "loss_gap": loss - fold["train_loss"]}, dtype=float)


def _contrast(comparer: Comparer, first: Key, second: Key | None) -> dict[str, Estimate]:
    values = _by_row(comparer, first) - (_by_row(comparer, second) if second else 0)
    found = {str(measure): mean_of(comparer.held, column.to_numpy()) for measure, column in values.items()}
    if second:
        one, other = (Auc(comparer.held, comparer.probability[key]) for key in (first, second))
        found["auc"] = one.minus(other)
    return found


def contrasts(results: Results, cohort: Cohort, wanted: Contrasts = WANTED) -> pd.DataFrame:
    """A row for each contrast and measure: `value`, `low`, `high` and `p`."""
    comparer = Comparer(cohort, results.scores, results.predictions, results.manifest["study"]["evaluation"]["split"])
    return pd.DataFrame(
        {"contrast": name, "measure": measure, **found._asdict()}
        for name, sides in wanted.items()
        for measure, found in _contrast(comparer, *sides).items()
    )
