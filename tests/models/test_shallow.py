import numpy as np
import pytest
from leanclip.models.boosting import AdaBoost
from leanclip.models.naive_bayes import NaiveBayes
from leanclip.models.samples import gram_matrix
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


def test_many_samples_far_from_zero_keep_their_distances():
    X = blobs(3001, 21)[0] + np.float32(1000)
    gram = gram_matrix(X)
    np.testing.assert_allclose(gram[0, 0] + np.diag(gram) - 2 * gram[0], ((X - X[0]) ** 2).sum(axis=1), atol=1e-4)
