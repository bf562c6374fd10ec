"""Support vector machines, whose kernels all come from one Gram matrix."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from leanclip.cohort.target import Groups, Target
from leanclip.execution.sharing import shared
from leanclip.features.parameters import Steps, parameters
from leanclip.models.estimator import Classifier, Memory, Solution
from leanclip.models.predictors import Linear, Predictor
from leanclip.models.ridge import quietly
from leanclip.models.samples import Samples, gram_matrix, inner_products
from leanclip.models.tuning import Options

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]


@dataclass(frozen=True)
class KernelModel:
    """An SVM whose kernel is computed from inner products with the training samples."""

    X: np.ndarray
    norms: np.ndarray  # squared
    kernel: Kernel
    gamma: float
    weights: np.ndarray  # (training samples,) zero except at the support vectors
    intercept: float

    def values(self, products: np.ndarray, norms: np.ndarray) -> np.ndarray:
        values = self.gamma * products
        if self.kernel == "rbf":
            values *= 2
            values -= self.gamma * self.norms
            values -= self.gamma * norms[:, None]
            return np.exp(np.minimum(values, 0, out=values), out=values)
        return values * values * values if self.kernel == "poly" else np.tanh(values, out=values)

    def from_products(self, products: np.ndarray, norms: np.ndarray) -> np.ndarray:
        blocks = (slice(start, start + 64) for start in range(0, len(norms), 64))
        return np.hstack([self.values(products[rows], norms[rows]) @ self.weights for rows in blocks]) + self.intercept

    def decision(self, X: np.ndarray) -> np.ndarray:
        if X is self.X:
            return self.from_products(gram_matrix(X), self.norms)
        return self.from_products(inner_products(X, self.X), np.einsum("ij,ij->i", X, X, dtype=np.float64))

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.weights)) * (self.X.shape[1] + 1) + 1


@shared
def median_squared_distance(samples: Samples) -> float:
    """Among 2,000 of the samples at most."""
    step = 1 + len(samples) // 2000
    norms = np.diag(gram := samples.gram()[::step, ::step])
    return max(float(np.median((norms[:, None] + norms - 2 * gram)[np.triu_indices(len(norms), 1)])), 1e-12)


@parameters
class LinearSvm(Classifier):
    C: PositiveFloat | None = None  # None: chosen in inner folds
    max_iter: Steps = 100_000
    cost, ranks_itself = "light", True

    def _kernel(self, samples: Samples) -> tuple[Kernel, float]:
        return "linear", 0

    def _natural_c(self, samples: Samples) -> float:
        return 1 / samples.variance() if self._kernel(samples)[0] == "linear" else 1

    def options(self, samples: Samples, y: Target) -> Options | None:
        if self.C:
            return None
        return Options([{"C": c * self._natural_c(samples)} for c in (0.1, 0.3, 1, 3, 10, 30)], 5)

    def solve(self, samples: Samples, y: Target) -> Solution:
        from sklearn.svm import SVC, SVR

        gram = samples.gram()
        model = KernelModel(samples.X, np.diag(gram), *self._kernel(samples), np.empty(0), 0.0)
        kind = SVC if isinstance(y, Groups) else SVR
        solver = kind(C=self.C or self._natural_c(samples), kernel="precomputed", max_iter=self.max_iter)
        with quietly():
            solver.fit(gram if model.kernel == "linear" else model.values(gram, model.norms), y.values)
        dual, intercept = np.zeros(len(y)), float(solver.intercept_[0])
        dual[solver.support_] = solver.dual_coef_[0]
        if model.kernel == "linear":
            return Solution(Linear(samples.combine(dual), intercept))
        return Solution(replace(model, weights=dual, intercept=intercept))

    def decide_within(self, model: Predictor, train: Samples, test: Samples) -> np.ndarray:
        if isinstance(model, KernelModel):
            return model.from_products(test.gram(train), np.diag(test.gram()))
        return model.decision(test.X)

    def memory(self, n_samples: int, n_features: int) -> Memory:
        """The Gram matrix and the kernel, and each inner fold's copy of the first and of the samples."""
        return Memory(8 * 6 * n_samples**2 + 4 * 5 * n_samples * n_features)


@parameters
class GaussianSvm(LinearSvm):
    gamma: PositiveFloat = 1.0  # in units of 1 / (median squared distance between training samples)
    ranks_itself = False

    def _kernel(self, samples: Samples) -> tuple[Kernel, float]:
        return "rbf", self.gamma / median_squared_distance(samples)


@parameters
class Svm(LinearSvm):
    kernel: Kernel = "linear"
    gamma: PositiveFloat = 0.001
    ranks_itself = False

    def _kernel(self, samples: Samples) -> tuple[Kernel, float]:
        return self.kernel, self.gamma
