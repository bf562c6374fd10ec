import numpy as np
import pytest
from leanclip import settings
from leanclip.models import shallow
from leanclip.models.design import Design
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from support import blobs


@pytest.mark.parametrize("decimals", [6, 1], ids=["distinct", "tied"])
def test_presorted_stumps_boost_as_scikit_learns_trees_do(decimals):
    X, y = blobs(200, 30)
    X = X.round(decimals)
    ours = shallow.adaboost(Design(X, y, np.arange(200), 0), settings.AdaBoost(n_estimators=40)).model
    plain = AdaBoostClassifier(n_estimators=40, learning_rate=0.5, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.decision(X), plain.decision_function(X), atol=1e-9)


def test_naive_bayes_keeps_its_ranking_without_saturating():
    X, y = blobs(60, 3000)
    odds = shallow.naive_bayes(Design(X, y, np.arange(60), 0), settings.Settings()).model.decision(X)
    plain = np.diff(GaussianNB().fit(X, y).predict_joint_log_proba(X.astype(float)))[:, 0]
    assert (np.argsort(odds) == np.argsort(plain)).all() and np.abs(odds).max() < 30 < np.abs(plain).max()
