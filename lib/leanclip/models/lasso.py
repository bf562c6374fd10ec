"""L1-penalised regression, logistic for two groups, on a working set of features.

Coordinate descent (liblinear) is quick under a strong penalty. Under a weak one it takes minutes on correlated
features, and a search draws those half the time. An interior-point method needs a few dozen steps at any C: on
IMPAC's anatomy it is 12 times as fast at C = 3, and over 200 times at C = 100.
"""

from itertools import count

import numpy as np
from pydantic import PositiveFloat
from scipy import linalg

from leanclip.cohort.target import Groups, Target
from leanclip.features.parameters import Steps, parameters
from leanclip.models.estimator import Classifier, Solution
from leanclip.models.predictors import Columns, Linear
from leanclip.models.ridge import quietly
from leanclip.models.samples import Samples
from leanclip.models.tuning import Options

GAP = 1e-9  # the duality gap, as a share of the penalty, at which a solve ends
WEAK = 100  # times `lasso_floor`: the C from which the interior-point method is the quicker
NEWTON_UP_TO = 2e9  # operations in one of its steps; thousands of samples pass this
ENTERING = 200  # features that may join the working set at once, or half its size if that is more
SHEDDING = 30  # rounds in which idle features leave it; after those it only grows, and so must end


def _pull(samples: Samples, residual: np.ndarray) -> np.ndarray:
    """(features,) the size of the loss's gradient. A weight leaves zero where C times this passes 1."""
    return np.abs(samples.combine(residual - residual.mean()))


def lasso_floor(samples: Samples, y: Target) -> float:
    """The C below which the lasso keeps nothing."""
    return 1 / max(float(_pull(samples, y.values).max()), 1e-12)


def _longest_step(values: np.ndarray, change: np.ndarray) -> float:
    """The step, up to 1, that leaves `values` positive."""
    return 1 / max(1.0, float(np.max(-change / values)) / 0.99)


def _interior_point(X: np.ndarray, y: Target, C: float, most: int) -> tuple[np.ndarray, float]:
    """The weights and intercept that minimise C * summed loss + |weights|, in at most `most` steps.

    The weights are parts[0] - parts[1], both positive. Their duals are `slack`, which tends to 1 +- the gradient.
    """
    A, sign, spread = np.column_stack([np.ones(len(X)), X]), np.array([[1.0], [-1.0]]), X.std(axis=0)
    parts, slack = np.full((2, X.shape[1]), 1 / np.median(spread)), np.ones((2, X.shape[1]))
    decisions, intercept, taken = np.zeros(len(y)), 0.0, 1.0

    def objective(decisions: np.ndarray, parts: np.ndarray, barrier: float) -> float:
        return C * len(y) * y.loss(decisions) + float(parts.sum() - barrier * np.log(parts).sum())

    for _ in range(min(most, 200)):
        (errors, curvature), barrier = y.derivatives(decisions), float(np.mean(parts * slack))
        gradient, final = C * errors @ A, GAP * (1 + parts.sum()) / parts.size
        astray = np.abs(gradient - np.r_[0, slack[0] - 1]).max()
        if barrier < final and astray < 1e-4:
            break
        # Away from the path, or after a short step, the next one aims back at it.
        barrier = max(barrier * np.clip(max(astray, (1 - taken) ** 2), 0.05, 1), final / 2)
        give, aim = (parts / slack).sum(axis=0), (sign * (barrier / slack - parts)).sum(axis=0)
        scaled = A * np.sqrt(C * curvature + 1e-12)[:, None]
        hessian = scaled.T @ scaled
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-12) + np.r_[0, 1 / give])
        factor = linalg.cho_factor(hessian.T, overwrite_a=True, check_finite=False)
        step = linalg.cho_solve(factor, np.r_[0, aim / give + slack[0] - 1] - gradient, check_finite=False)
        slack_step = sign * (aim - step[1:]) / give
        parts_step, decisions_step = (barrier - parts * (slack + slack_step)) / slack, A @ step
        length, dual_length = _longest_step(parts, parts_step), _longest_step(slack, slack_step)
        ceiling = (before := objective(decisions, parts, barrier)) + 1e-10 * abs(before)
        while objective(decisions + length * decisions_step, parts + length * parts_step, barrier) > ceiling:
            length /= 2
        parts, decisions = parts + length * parts_step, decisions + length * decisions_step
        slack, intercept = slack + dual_length * slack_step, intercept + length * step[0]
        taken = min(length, dual_length)
    weights = parts[0] - parts[1]
    # Of a weight and its slack, one has gone to zero.
    return np.where(np.abs(weights) * spread > slack.min(axis=0), weights, 0), float(intercept)


def _coordinate_descent(X: np.ndarray, y: Target, C: float, most: int) -> tuple[np.ndarray, float]:
    from sklearn import linear_model

    # liblinear penalises the intercept; a large constant feature makes that negligible.
    solver = (
        linear_model.LogisticRegression(C=C, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0)
        if isinstance(y, Groups)
        else linear_model.Lasso(1 / (C * len(y)), tol=1e-6)
    )
    with quietly():
        solver.set_params(max_iter=most).fit(X, y.values)
    return np.ravel(solver.coef_), float(np.ravel(solver.intercept_)[0])


@parameters
class Lasso(Classifier):
    C: PositiveFloat | None = None  # None: chosen in inner folds
    max_iter: Steps = 1000
    calibration = "threshold"

    def options(self, samples: Samples, y: Target) -> Options | None:
        if self.C:
            return None
        floor = lasso_floor(samples, y)
        return Options([{"C": c * floor} for c in (2, 3, 5, 8, 16, 40)], 3, path=True)

    def solve(self, samples: Samples, y: Target) -> Solution:
        """Solve on a few features, add those that would enter, and repeat until none would."""
        if self.C is None:
            return self.train(samples, y)
        mean, weak = samples.mean(), WEAK * lasso_floor(samples, y) < self.C
        working, weights, offset = np.empty(0, int), np.empty(0), y.baseline
        decisions = np.full(len(y), offset)
        for rounds in count():
            pull = self.C * _pull(samples, y.values - y.response(decisions))
            staying = working[(weights != 0) | (pull[working] > 0.8) | (rounds >= SHEDDING)]
            pull[working] = 0
            if not (entering := np.count_nonzero(pull > 1.001)):
                break
            working = np.union1d(staying, np.argsort(-pull)[: min(entering, max(ENTERING, len(staying) // 2))])
            X = samples.X[:, working] - mean[working]
            solve = _interior_point if weak and X.size * X.shape[1] < NEWTON_UP_TO else _coordinate_descent
            weights, offset = solve(X, y, self.C, self.max_iter)
            decisions = X @ weights + offset
        kept = weights != 0
        return Solution(Columns(working[kept], Linear(weights[kept], offset - float(weights @ mean[working]))))
