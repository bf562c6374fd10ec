"""Boosted trees, from scikit-learn and XGBoost."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field, PositiveFloat

from leanclip.cohort.target import Groups, Target
from leanclip.features.parameters import Trees, parameters
from leanclip.fields import Share
from leanclip.models.estimator import Classifier, Memory, Solution
from leanclip.models.foreign import Library
from leanclip.models.samples import Samples


@parameters
class AdaBoost(Classifier):
    n_estimators: Trees = 200
    learning_rate: PositiveFloat = 0.5

    def solve(self, samples: Samples, y: Target) -> Solution:
        from sklearn.ensemble import AdaBoostRegressor
        from sklearn.tree import DecisionTreeRegressor

        from leanclip.models.stumps import boost

        if isinstance(y, Groups):
            return Solution(boost(samples.X, y.upper, self.n_estimators, self.learning_rate))
        # The regressor answers with a median of its trees, so stumps are too coarse for it.
        tree = DecisionTreeRegressor(max_depth=3, max_features="sqrt")
        fitted = AdaBoostRegressor(tree, **asdict(self), random_state=samples.seed).fit(samples.X, y.values)
        return Solution(Library(fitted, sum(tree.tree_.node_count for tree in fitted.estimators_)))


@parameters
class GradientBoosting(Classifier):
    n_estimators: Trees = 200
    max_depth: Annotated[int, Field(gt=0, le=1000)] = 3
    subsample: Share = 0.6
    colsample_bytree: Share = 0.2
    learning_rate: PositiveFloat = 0.05

    def solve(self, samples: Samples, y: Target) -> Solution:
        import xgboost

        # With hundreds of samples, 32 bins lose nothing, and the default 256 make each tree several times slower.
        fitted = getattr(xgboost, f"XGB{y.role}")(**asdict(self), max_bin=32, n_jobs=1, random_state=samples.seed)
        fitted.fit(samples.X, y.values)
        return Solution(Library(fitted, sum(tree.count("\n") for tree in fitted.get_booster().get_dump())))

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return super().memory(n_samples, n_features)._replace(more=1.5e9)
