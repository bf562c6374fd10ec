import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip import RidgeClassifier
from leanclip.catalogue import CATALOGUE
from leanclip.cohort.target import Groups, Number, auc
from leanclip.execution import parallel
from leanclip.execution.sharing import sharing
from leanclip.models import ridge_solver
from leanclip.models.ridge import tuned_ridge
from leanclip.models.samples import Samples
from leanclip.models.search import Searched
from leanclip.models.stacking import Stack
from leanclip.models.svm import Svm, median_squared_distance
from scipy.spatial.distance import pdist
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.svm import SVC, SVR
from support import blobs, solve


def data(d=300, **keys):
    X, y = blobs(90, d, **keys)
    return 0.2 * X + 0.4, y


def samples_of(X):
    return Samples(X, np.arange(len(X)), 0)


NEW = 0.2 * blobs(30, 300, seed=1)[0].astype(float) + 0.4


@pytest.fixture(params=["rotated", "in the features"])
def both_designs(request, monkeypatch):
    if request.param != "rotated":
        monkeypatch.setattr(ridge_solver, "MOST_ROTATED", 0)
        monkeypatch.setattr(ridge_solver, "AXES", 8)


@pytest.mark.parametrize("d", [20, 300])
@pytest.mark.parametrize("C", [1e-3, 1, 100])
def test_ridge_is_scikit_learns(d, C, both_designs):
    (X, y), new = data(d), NEW[:, :d]
    plain = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(X.astype(float), y)
    ours = RidgeClassifier(C=C).fit(X, y)
    np.testing.assert_allclose(
        new @ ours.coef_[0] + ours.intercept_, plain.decision_function(new), atol=5e-3 if C > 1 else 1e-4
    )
    number = y + X[:, 5].astype(float)
    np.testing.assert_allclose(
        solve(RidgeClassifier(C=C), X, Number(number)).decision(new),
        Ridge(1 / C).fit(X, number).predict(new),
        atol=1e-4,
    )


def test_ridge_takes_the_penalty_with_the_lowest_held_out_loss(both_designs):
    X, y = data(40, shift=1.2)
    samples = samples_of(X)
    folds, tried = samples.folds(Groups(y), 5), [s["C"] for s in RidgeClassifier().options(samples, Groups(y)).settings]
    losses = [
        log_loss(y, cross_val_predict(LogisticRegression(C=C), X, y, cv=folds, method="predict_proba")) for C in tried
    ]
    assert 0 < np.argmin(losses) < len(tried) - 1
    assert RidgeClassifier().choose(samples, Groups(y)).settings == {"C": tried[np.argmin(losses)]}


@pytest.mark.parametrize("seed", range(8))
def test_ridge_converges_whatever_the_scales_and_the_penalty(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(60, (3, 12, 200)[seed % 3], shift=rng.choice([0, 1, 5]), seed=seed)
    X = (X * 10 ** rng.uniform(-2, 3, X.shape[1]) + rng.uniform(0, 100)).astype(np.float32)
    X[:, 0], X[1], y[:20], C = 7, X[2], 0, 10 ** rng.uniform(-4, 3)
    ours = RidgeClassifier(C=C).fit(X, y)
    plain = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, max_iter=500).fit(X.astype(float), y)
    assert ours.n_iter_ < ours.max_iter
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(X.astype(float)), atol=5e-3)


@pytest.mark.parametrize("estimator", [RidgeClassifier(), RidgeClassifier(C=0.5), Stack()], ids=repr)
@pytest.mark.parametrize("kind", [Groups, Number])
def test_labellings_fitted_together_get_the_models_that_they_get_alone(estimator, kind, both_designs):
    (X, y), rng = data(shift=1.0), np.random.default_rng(0)
    families, values = np.arange(90) // 3, y if kind is Groups else y + X[:, 5].astype(float)
    parts = {name: Samples(part, families, 0) for name, part in zip("ab", np.hsplit(X, [40]), strict=True)}
    samples, rare = Samples(X, families, 0, ranks_only=True, parts=parts), (np.arange(90) < 9).astype(values.dtype)
    ys = [kind(labels) for labels in (values, rare, *(rng.permutation(values) for _ in range(4)))]
    for labels, together in zip(ys, estimator.train_each(samples, ys), strict=True):
        alone = estimator.train(samples, labels)
        np.testing.assert_allclose(together.model.decision(NEW), alone.model.decision(NEW), atol=1e-3)


def test_a_fold_keeps_nothing_of_labellings_that_it_has_finished():
    X, y = data()
    with sharing():
        labels = Groups(y.copy())
        alive = weakref.ref(labels.values)
        RidgeClassifier().train_each(samples_of(X), [labels])
        del labels
        assert alive() is None


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_svms_are_scikit_learns(kernel):
    (X, y), ours = data(), Svm(C=1, kernel=kernel, gamma=0.01)
    plain = SVC(kernel=kernel, gamma=0.01).fit(X, y)
    np.testing.assert_allclose(solve(ours, X, y).decision(NEW), plain.decision_function(NEW), atol=2e-3)
    number = y + X[:, 5].astype(float)
    plain = SVR(kernel=kernel, gamma=0.01).fit(X, number)
    np.testing.assert_allclose(solve(ours, X, Number(number)).decision(NEW), plain.predict(NEW), atol=2e-3)


def test_a_search_agrees_with_scikit_learns_and_makes_one_gram_matrix(monkeypatch):
    (X, y), grid, calls, threaded = data(2100), {"C": [0.1, 10], "gamma": [0.001, 0.01]}, [], parallel.threaded
    monkeypatch.setattr(parallel, "threaded", lambda *arguments: calls.append(1) or threaded(*arguments))
    with sharing():
        chosen = Searched(Svm(kernel="rbf"), grid).choose(samples := samples_of(X), Groups(y))
    plain = GridSearchCV(SVC(), grid, cv=samples.folds(Groups(y), 3), scoring="roc_auc").fit(X, y)
    assert chosen.score == pytest.approx(plain.best_score_, abs=2e-3) and len(calls) == 1
    assert median_squared_distance(samples) == pytest.approx(np.median(pdist(X, "sqeuclidean")))


@pytest.mark.parametrize("name", [name for name, record in CATALOGUE.items() if record.ranges])
def test_draws_cover_the_papers_ranges(name):
    record = CATALOGUE[name]
    drawn = Searched(record.estimator, ranges=record.ranges).points(0)
    assert len(drawn) == 50
    for key, span in record.ranges.items():
        values = [len(p["hidden"]) if key == "depth" else p[key] if key in p else p["hidden"][-1] for p in drawn]
        middle = np.sqrt(span.low * span.high) if span.log else (span.low + span.high) / 2
        assert span.low <= min(values) < middle < max(values) <= span.high


def test_the_stack_weighs_a_useless_set_least():
    (useful, y), (noise, _) = data(40, shift=1.5), data(40, shift=0, seed=3)
    parts = {"useful": samples_of(useful), "noise": samples_of(noise)}
    solution = Stack().train(Samples(np.hstack([useful, noise]), np.arange(90), 0, parts=parts), Groups(y))
    weights = solution.model.weights
    assert np.linalg.norm(weights[:40]) > 3 * np.linalg.norm(weights[40:])
    alone = [row["weight"] * tuned_ridge(parts[row["part"]], Groups(y)).weights for row in solution.details["stack"]]
    np.testing.assert_allclose(weights, np.concatenate(alone), rtol=1e-6)
    assert solution.details["stack"][0]["inner_auc"] > 0.9 > 0.7 > solution.details["stack"][1]["inner_auc"]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_is_scikit_learns_with_ties(pairs):
    y, scores = np.array([(0, 1), (1, 2), *pairs]).T
    assert auc(y, scores) == pytest.approx(roc_auc_score(y, scores))
