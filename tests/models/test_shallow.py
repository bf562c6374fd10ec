import numpy as np
import pytest
from leanclip.models.boosting import AdaBoost
from leanclip.models.naive_bayes import NaiveBayes
from leanclip.models.samples import gram_matrix, inner_products
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from support import blobs, solve


@pytest.mark.parametrize("decimals", [6, 1], ids=["distinct", "tied"])
def test_presorted_stumps_boost_as_scikit_learns_trees_do(decimals):
    X, y = blobs(200, 30)
    X = X.round(decimals)
    ours = solve(AdaBoost(n_estimators=40), X, y)
    plain = AdaBoostClassifier(n_estimators=40, learning_rate=0.5, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.decision(X), plain.decision_function(X), atol=1e-9)


def test_naive_bayes_keeps_its_ranking_without_saturating():
    X, y = blobs(60, 3000)
    odds = solve(NaiveBayes(), X, y).decision(X)
    plain = np.diff(GaussianNB().fit(X, y).predict_joint_log_proba(X.astype(float)))[:, 0]
    np.testing.assert_allclose(odds, plain / np.sqrt(3000), atol=1e-4)
    assert np.abs(odds).max() < 30 < np.abs(plain).max()


@pytest.mark.parametrize("model", [AdaBoost(), NaiveBayes()], ids=repr)
def test_constant_features_and_a_perfect_one_give_finite_decisions(model):
    X, y = np.ones((20, 3), "f4"), np.arange(20) % 2
    np.testing.assert_array_equal(solve(model, X, y).decision(X), 0)
    X[:, 1] = y
    np.testing.assert_array_equal(np.sign(solve(model, X, y).decision(X)), 2 * y - 1)


@pytest.mark.parametrize(("n", "error"), [(600, 1e-12), (3001, 1e-5)])
def test_inner_products_cross_their_strips(n, error):
    X = blobs(n, 9)[0]
    exact = X.astype(float) @ X.astype(float).T
    assert np.abs(gram_matrix(X) - exact).max() < error
    assert np.abs(inner_products(X[:7], X) - exact[:7]).max() < error
