"""Naive Bayes and boosted trees, straight from scikit-learn and XGBoost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from leanclip import settings
from leanclip.models.design import Design, Fit


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.astype(np.float64).clip(1e-7, 1 - 1e-7))


@dataclass(frozen=True)
class Library:
    estimator: Any
    n_parameters: float  # for trees, their nodes

    def decision(self, X: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "class_prior_"):
            # Per feature: thousands of correlated edges counted as independent would round every
            # probability to 0 or 1, and the ties would cost AUC. The ranking is that of naive Bayes.
            prior = np.log(self.estimator.class_prior_)
            evidence = self.estimator.predict_joint_log_proba(X.astype(np.float64)) - prior
            return (evidence[:, 1] - evidence[:, 0]) / np.sqrt(X.shape[1]) + prior[1] - prior[0]
        return log_odds(self.estimator.predict_proba(X)[:, 1])


def naive_bayes(design: Design, chosen: settings.Settings) -> Fit:
    from sklearn.naive_bayes import GaussianNB

    return Fit(Library(GaussianNB().fit(design.X, design.y), 4 * design.X.shape[1] + 1))


def adaboost(design: Design, chosen: settings.AdaBoost) -> Fit:
    from sklearn.ensemble import AdaBoostClassifier

    from leanclip.models.stump import Sorted, Stump

    stump = Stump(design.from_inputs("sorted", lambda: Sorted(design.X)))
    fitted = AdaBoostClassifier(stump, **chosen.model_dump()).fit(design.X, design.y)
    return Fit(Library(fitted, 3 * len(fitted.estimators_)))


def gradient_boosting(design: Design, chosen: settings.Boosting) -> Fit:
    from xgboost import XGBClassifier

    # With hundreds of samples, 32 bins lose nothing, and the default 256 make each tree several times slower.
    fitted = XGBClassifier(**chosen.model_dump(), max_bin=32, n_jobs=1, random_state=design.seed).fit(
        design.X, design.y
    )
    return Fit(Library(fitted, sum(tree.count("\n") for tree in fitted.get_booster().get_dump())))
