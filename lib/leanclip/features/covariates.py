"""Covariates as columns of numbers, and features with them regressed out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.gaps import patterns
from leanclip.errors import LeanclipError
from leanclip.features.gaps import blur, gaps_of, tied_share
from leanclip.features.transforms import Transform, inputs_of
from leanclip.io.tables import token

DEGREE = 3
PER_COLUMN = 10  # the subjects that each column of a polynomial needs


def _curve(values: np.ndarray, deciles: list[float], degree: int) -> np.ndarray:
    """(values, 1 + degree): the number, then Legendre polynomials of its rank. All are flat beyond the deciles."""
    rank = np.interp(values, deciles, np.linspace(-1, 1, len(deciles)))
    polynomials = np.polynomial.legendre.legvander(rank, degree if len(deciles) > 2 else 0)[:, 1:]
    return np.column_stack([values.clip(deciles[0], deciles[-1]), polynomials])


@dataclass(frozen=True)
class Covariates:
    """Centred columns: indicators for a category; for a number, its z-score and a polynomial in its rank.

    A missing value, or a category not seen in training such as a new site, counts as the training average.
    The columns may be collinear: solve with a pseudo-inverse, and count degrees of freedom by their rank.
    """

    levels: dict[str, list[str]]  # empty for a number
    mean: np.ndarray
    scale: np.ndarray
    deciles: dict[str, list[float]] = field(default_factory=dict)  # a number without them is a straight line
    degree: int = 0

    def _blocks(self, variables: pd.DataFrame) -> list[np.ndarray]:
        """Each variable's columns."""
        blocks = []
        for name, known in self.levels.items():
            if name not in variables:
                raise LeanclipError(f"The model removes '{name}', so it needs a study file whose participants have it.")
            if known:
                spelled = variables[name].map(str)
                hits = spelled.map({v: token(v) for v in spelled.unique()}).to_numpy(str)[:, None] == np.array(known)
                blocks.append(np.where(hits.any(axis=1, keepdims=True), hits, np.nan))
            else:
                values = pd.to_numeric(variables[name], errors="coerce").to_numpy(float)
                curved = name in self.deciles
                blocks.append(_curve(values, self.deciles[name], self.degree) if curved else values[:, None])
        return blocks

    @classmethod
    def fit(cls, variables: pd.DataFrame) -> "Covariates":
        levels, deciles = {}, {}
        for name, values in variables.items():
            is_number = values.dtype.kind == "f"
            levels[str(name)] = [] if is_number else sorted({token(v) for v in values.unique()} - {""})
            if is_number and values.notna().any():
                deciles[str(name)] = values.quantile(np.linspace(0, 1, 11), "nearest").unique().tolist()
        # Repeated scans of a subject repeat a row, and tell nothing more about a curve.
        curves = sum(len(found) > 2 for found in deciles.values())
        degree = min(DEGREE, len(variables.drop_duplicates()) // (PER_COLUMN * max(curves, 1)))
        blocks = cls(levels, np.empty(0), np.empty(0), deciles, degree)._blocks(variables)
        means, scales = [], []
        for known, block in zip(levels.values(), map(np.ma.masked_invalid, blocks), strict=True):
            spread = block.std(axis=0).filled(0)
            scale = np.full(len(spread), 0.5) if known else np.r_[spread[0], np.ones(len(spread) - 1)]
            means.append(block.mean(axis=0).filled(0))
            scales.append(np.where(spread < 1e-12, np.inf, scale))
        return cls(levels, np.concatenate(means), np.concatenate(scales), deciles, degree)

    def apply(self, cohort: Cohort) -> np.ndarray:
        return np.nan_to_num((np.hstack(self._blocks(cohort.variables)) - self.mean) / self.scale).astype(np.float32)


def _regress(Z: np.ndarray, X: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(columns of Z, features) slopes, and (features,) the spread that they leave. Gaps are left out."""
    products, (sums, squares) = np.zeros((Z.shape[1], X.shape[1])), np.zeros((2, X.shape[1]))
    for rows in (slice(start, start + 64) for start in range(0, len(X), 64)):
        values = X[rows].astype(np.float64)
        values[gaps[rows]] = 0
        products += Z[rows].T @ values
        sums += values.sum(axis=0)
        squares += np.einsum("ij,ij->j", values, values)
    slopes, left, solver = np.zeros_like(products, np.float32), np.zeros_like(sums), np.linalg.pinv(Z, rcond=1e-5)
    for known, columns in patterns(gaps):
        where = known - known.mean()
        if known.mean() < 0.95 and np.var(Z @ (solver @ where)) >= np.var(where) / 2:
            continue  # the confounds say where its gaps are, as when one site lacks a region
        centre, count = Z[known].mean(axis=0), known.sum()
        design, covariances = Z[known] - centre, products[:, columns] - np.outer(centre, sums[columns])
        slopes[:, columns] = fitted = np.linalg.pinv(design.T @ design, rcond=1e-10, hermitian=True) @ covariances
        unexplained = squares[columns] - sums[columns] ** 2 / count - np.sum(fitted * covariances, axis=0)
        left[columns] = np.where(unexplained > 1e-10 * squares[columns], unexplained / count, 0)  # or only rounding
    return slopes, np.sqrt(left)


@dataclass(frozen=True)
class Adjusted:
    """Features less their least-squares dependence on confounds, fitted to their known values. Their mean stays."""

    inner: Transform
    confounds: Covariates
    slopes: np.ndarray  # (confound columns, features)
    spent: np.ndarray | None = None  # features that are zero for everyone, as what is left of them tells the confounds
    blur: np.ndarray | None = None  # (features,) noise, as each site would move a tied value to a place of its own

    @classmethod
    def fit(cls, inner: Transform, cohort: Cohort, names: list[str]) -> "Adjusted":
        confounds, X = Covariates.fit(cohort.variables[names]), inputs_of(inner, cohort)
        Z = inputs_of(confounds, cohort).astype(np.float64)
        slopes, spread = _regress(Z, X, gaps_of(inner, cohort))
        return cls(inner, confounds, slopes, np.flatnonzero(spread == 0), spread * tied_share(inner, cohort))

    def apply(self, cohort: Cohort) -> np.ndarray:
        X = inputs_of(self.inner, cohort) - inputs_of(self.confounds, cohort) @ self.slopes
        if self.spent is not None:
            X[:, self.spent] = 0
        if self.blur is not None:
            blur(X, self.blur, self.inner, cohort, np.arange(len(X)))
        return X
