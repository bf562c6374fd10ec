"""What an estimator is trained on, and the label-free quantities that its fits share."""

from dataclasses import dataclass, field, replace

import numpy as np

from leanclip.cohort.splits import derive_seed, inner_folds
from leanclip.cohort.target import Target
from leanclip.execution import parallel
from leanclip.execution.sharing import shared

MANY = 3000  # samples, past which their products are rounded to float32, which halves the time


def inner_products(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A B^T as float64."""
    products, dtype = np.empty((len(A), len(B))), np.float32 if len(B) > MANY else np.float64
    left, mirrored = A.astype(dtype, copy=False), A is B

    def strip(start: int) -> None:
        columns, first = slice(start, start + 512), start * mirrored
        products[first:, columns] = block = left[first:] @ B[columns].T
        if mirrored:
            products[columns, first:] = block.T

    parallel.threaded(strip, range(0, len(B), 512))
    return products


@shared
def gram_matrix(X: np.ndarray) -> np.ndarray:
    """X X^T as float64. Large blocks are multiplied in float32, and summed in float64."""
    if len(X) > MANY:
        return inner_products(X, X)

    def lane(first: int) -> np.ndarray:
        total = np.zeros((len(X), len(X)))
        for start in range(first * 2048, X.shape[1], 2 * 2048):
            block = X[:, start : start + 2048].astype("float32" if X.size > 4e6 else "float64", copy=False)
            total += block @ block.T
        return total

    return lane(0) if X.shape[1] <= 2048 else np.add(*parallel.threaded(lane, range(2)))


@dataclass(frozen=True)
class Samples:
    X: np.ndarray  # (samples, features)
    groups: np.ndarray  # (samples,) what no split may divide
    seed: int
    peek: tuple[np.ndarray, Target] | None = None  # the test fold; set only by `protocol: paper`
    ranks_only: bool = False  # only the order of the decisions will be used, so they need no calibration
    parts: dict[str, "Samples"] = field(default_factory=dict, compare=False)  # the sets that X holds side by side
    within: "tuple[Samples, np.ndarray] | None" = field(default=None, compare=False)  # these are rows of those
    sites: np.ndarray | None = None  # (samples,) numbered from 0; every split is balanced on them

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Samples":
        sites = None if self.sites is None else self.sites[rows]
        within = self, rows.copy()  # a copy, or the cache's entry for these samples would keep its own key alive
        return replace(self, X=self.X[rows], groups=self.groups[rows], sites=sites, peek=None, parts={}, within=within)

    @shared
    def columns(self, columns: np.ndarray) -> "Samples":
        peek = self.peek and (self.peek[0][:, columns], self.peek[1])
        return replace(self, X=np.take(self.X, columns, axis=1), peek=peek, parts={}, within=None)

    def without_peek(self) -> "Samples":
        return replace(self, peek=None)

    def folds(self, y: Target, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Inner folds, the same for every model."""
        return inner_folds(y.upper, self.groups, count, derive_seed(self.seed, "inner"), self.sites)

    @property
    def wide(self) -> bool:
        return self.X.shape[1] > len(self.X)

    @shared
    def gram(self, other: "Samples | None" = None) -> np.ndarray:
        """Inner products with `other` rows of the same samples, or with themselves. Inner folds compute none."""
        if not self.within:
            return gram_matrix(self.X)
        whole, rows = self.within
        return whole.gram()[np.ix_(rows, other.within[1] if other and other.within else rows)]

    @shared
    def mean(self) -> np.ndarray:
        return self.X.mean(axis=0, dtype=np.float64)

    @shared
    def variance(self) -> float:
        """The mean squared distance of the samples from their centre: the natural unit of 1 / C."""
        centre = self.mean().astype(self.X.dtype)
        blocks = (self.X[start : start + 16] - centre for start in range(0, len(self), 16))
        return max(sum(float(np.vecdot(block, block).sum()) for block in blocks) / len(self), 1e-12)

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """X^T coefficients."""
        return (coefficients.astype(self.X.dtype) @ self.X).astype(np.float64)
