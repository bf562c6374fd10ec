"""Ridge and the SVMs. With more features than samples, they see only the Gram matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, optimize

from leanclip import settings
from leanclip.models.design import Design, Fit
from leanclip.models.predictors import Columns, Linear, cross_entropy, sigmoid


def centred(gram: np.ndarray) -> np.ndarray:
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def total_variance(design: Design) -> float:
    """The mean squared distance of the samples from their centre: the natural unit of 1 / C."""

    def measure() -> float:
        if design.X.shape[1] > len(design.X):
            return float(np.diag(design.gram).mean() - design.gram.mean())
        return float(design.X.var(axis=0, dtype=np.float64).sum())

    return max(design.from_inputs("variance", measure), 1e-12)


def feature_means(design: Design) -> np.ndarray:
    return design.from_inputs("mean", lambda: design.X.mean(axis=0, dtype=np.float64))


def combine(design: Design, coefficients: np.ndarray) -> np.ndarray:
    """X^T coefficients."""
    return (coefficients.astype(design.X.dtype) @ design.X).astype(np.float64)


def ridge(design: Design, chosen: settings.Logistic) -> Fit:
    """L2 logistic regression. Any Z with Z Z^T = X X^T gives the same model, and Cholesky's is square."""
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    assert chosen.C is not None
    unit, wide = total_variance(design), design.X.shape[1] > len(design.X)

    def coordinates() -> np.ndarray:
        if wide:
            jitter = 1e-9 * np.eye(len(design.X)) * max(1, np.diag(design.gram).mean() / unit)
            return np.linalg.cholesky(centred(design.gram) / unit + jitter)
        return (design.X - feature_means(design)) / np.sqrt(unit)

    Z = design.from_inputs("coordinates", coordinates)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solved = LogisticRegression(C=chosen.C * unit, tol=1e-7, max_iter=chosen.max_iter).fit(Z, design.y)
    weights = solved.coef_[0] / np.sqrt(unit)
    if wide:
        dual = linalg.solve_triangular(Z, solved.coef_[0], trans="T", lower=True, check_finite=False)
        weights = combine(design, dual - dual.mean()) / unit
    return Fit(Linear(weights, float(solved.intercept_[0] - weights @ feature_means(design))))


@dataclass(frozen=True)
class KernelModel:
    """An SVM whose kernel is computed from inner products with the training samples."""

    X: np.ndarray
    norms: np.ndarray  # squared
    kernel: str
    gamma: float
    weights: np.ndarray  # (training samples,) zero except at the support vectors
    intercept: float

    def values(self, products: np.ndarray, norms: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            return np.exp(-self.gamma * np.maximum(norms[:, None] + self.norms - 2 * products, 0))
        scaled = self.gamma * products
        return scaled * scaled * scaled if self.kernel == "poly" else np.tanh(scaled)

    def from_products(self, products: np.ndarray, norms: np.ndarray) -> np.ndarray:
        return self.values(products, norms) @ self.weights + self.intercept

    def decision(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float64)
        return self.from_products(X @ self.X.T, np.einsum("ij,ij->i", X, X))

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.weights)) * (self.X.shape[1] + 1) + 1


def _svm(design: Design, chosen: settings.SvmLinear, kernel: str, gamma: float) -> Fit:
    from sklearn import config_context
    from sklearn.svm import SVC

    model = KernelModel(design.X, np.diag(design.gram), kernel, gamma, np.empty(0), 0.0)
    matrix = design.gram if kernel == "linear" else model.values(design.gram, model.norms)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solved = SVC(C=chosen.C, kernel="precomputed", max_iter=chosen.max_iter).fit(matrix, design.y)
    dual = np.zeros(len(design.y))
    dual[solved.support_] = solved.dual_coef_[0]
    if kernel == "linear":
        return Fit(Linear(combine(design, dual), float(solved.intercept_[0])))
    return Fit(replace(model, weights=dual, intercept=float(solved.intercept_[0])))


def svm(design: Design, chosen: settings.Svm) -> Fit:
    return _svm(design, chosen, chosen.kernel, chosen.gamma)


def svm_linear(design: Design, chosen: settings.SvmLinear) -> Fit:
    return _svm(design, chosen, "linear", 0)


def median_squared_distance(design: Design) -> float:
    def measure() -> float:
        norms = np.diag(design.gram)
        return float(np.median((norms[:, None] + norms - 2 * design.gram)[np.triu_indices(len(norms), 1)]))

    return max(design.from_inputs("distance", measure), 1e-12)


def svm_rbf(design: Design, chosen: settings.SvmRbf) -> Fit:
    return _svm(design, chosen, "rbf", chosen.gamma / median_squared_distance(design))


def blend(scores: np.ndarray, y: np.ndarray, penalty: float = 1.0) -> tuple[np.ndarray, float]:
    """Positive weights and an intercept that turn held-out `scores` (samples, models) into log-odds.

    The penalty draws the weights towards their mean, and more weakly towards zero. All scores share one
    scale, so a model that has already shrunk itself to nothing stays so.
    """
    mean, spread = scores.mean(axis=0), max(float(np.sqrt(scores.var(axis=0).mean())), 1e-12)
    Z = (scores - mean) / spread

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        weights, log_odds = theta[1:], theta[0] + Z @ theta[1:]
        error, pull = sigmoid(log_odds) - y, penalty * (weights - weights.mean()) + weights
        return len(y) * cross_entropy(y, log_odds) + weights @ pull / 2, np.r_[error.sum(), error @ Z + pull]

    bounds = [(None, None), *[(1e-3, None)] * Z.shape[1]]
    theta = optimize.minimize(loss, np.full(len(bounds), 0.1), jac=True, bounds=bounds, tol=1e-12).x
    return theta[1:] / spread, float(theta[0] - theta[1:] @ (mean / spread))


def rescaled(model: Any, slope: float, shift: float) -> Any:
    """The model whose decision is slope * the old one + shift."""
    if isinstance(model, Columns):
        return replace(model, model=rescaled(model.model, slope, shift))
    return replace(model, weights=slope * model.weights, intercept=slope * model.intercept + shift)
