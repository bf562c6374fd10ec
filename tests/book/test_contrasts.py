"""The book's own paired differences, and how often their intervals miss."""

import numpy as np
import pandas as pd
import pytest
from contrasts import contrasts, mean_of
from leanclip import load_cohort, load_study, run_study
from leanclip.evaluation.intervals import HeldOut
from premises import mean_correlation
from scipy import stats
from support import write_study


def test_a_pair_of_rows_agrees_with_the_summary(folder):
    models = [{"model": "ridge", "name": f"ridge_{C}", "C": C} for C in (1, 100)]
    path = write_study(folder, models=models, evaluation={"folds": 3, "repeats": 2}, decode=False)
    results = run_study(path, folder / "out", jobs=1, report=False)
    a, b = (results.row(model["name"]) for model in models)
    wanted = {"pair": tuple((row["model"], row["features"], "nested") for row in (a, b))}
    found = contrasts(results, load_cohort(load_study(path)), wanted).set_index("measure")
    stored = results.difference(a, b)[["difference", "low", "high"]]
    assert found.loc["auc", ["value", "low", "high"]].tolist() == pytest.approx(stored.tolist(), abs=1e-4)
    change = a[["accuracy", "test_loss", "train_loss"]] - b[["accuracy", "test_loss", "train_loss"]]
    expected = [change["accuracy"], change["test_loss"], change["test_loss"] - change["train_loss"]]
    assert found["value"][["accuracy", "test_loss", "loss_gap"]].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("effect", [0, 0.3])
def test_equally_good_models_are_seldom_called_different(effect):
    """Two models, each a difference of means on features of its own, in five folds of 100 subjects."""
    rng, y, fold = np.random.default_rng(0), np.arange(100) % 2, np.arange(100) // 20
    held = HeldOut.of(
        pd.DataFrame({"label": y, "subject": range(100), "family": range(100), "site": ""}), fold, "stratified"
    )
    false = []
    for _ in range(1000):
        X = rng.standard_normal((2, 100, 20)) + effect * (y[:, None] - 0.5)
        scores = (X @ X.transpose(0, 2, 1) * (fold[:, None] != fold)) @ (2 * y - 1) / 80
        right, loss = (scores > 0) == y, np.logaddexp(0, -scores * (2 * y - 1))
        found = [mean_of(held, values[0] - 1.0 * values[1]) for values in (right, loss)]
        false.append([one.p < 0.05 for one in found])
    assert (np.mean(false, axis=0) <= 0.028).all()


def test_the_mean_correlation_of_blocks_is_that_of_their_pairs():
    rng = np.random.default_rng(0)
    X, blocks = rng.standard_normal((50, 12)) + rng.standard_normal((50, 1)), np.repeat([-1, 0, 2], [3, 4, 5])
    pairs = np.triu((blocks[:, None] == blocks) & (blocks >= 0), 1)
    assert mean_correlation(stats.zscore(X), blocks) == pytest.approx(np.corrcoef(X.T)[pairs].mean())
