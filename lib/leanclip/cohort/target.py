"""What is predicted, and how that is stratified, fitted and scored. Nothing else knows how labels are coded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from leanclip.connectome import unit_columns
from leanclip.execution import parallel
from leanclip.execution.sharing import shared

BAND = 512  # columns at a time, so that picking a group's rows never copies a large part of the cohort


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def auc(y: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a patient outranks a control, a tie counting half; NaN with one class.

    Searches call this thousands of times, and scikit-learn's takes fifty times as long.
    """
    patients, controls = scores[y == 1], np.sort(scores[y == 0])
    if not len(patients) or not len(controls):
        return float("nan")
    wins = np.searchsorted(controls, patients, "left") + np.searchsorted(controls, patients, "right")
    return float(wins.mean() / (2 * len(controls)))


def _by_column(X: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.concatenate(
        parallel.threaded(lambda start: statistic(X[:, start : start + BAND]), range(0, X.shape[1], BAND))
    )


@dataclass(frozen=True)
class Target(ABC):
    """Each row's label. A model's output is its *decision*, whose `response` is on the scale of the labels."""

    values: np.ndarray
    metric: ClassVar[str]  # the column of `score`
    metric_name: ClassVar[str]  # and its name in a sentence
    output: ClassVar[str]  # the column of a `response`
    chance: ClassVar[float]  # the score of a model that reads nothing
    role: ClassVar[str]  # how scikit-learn ends the names of estimators for it

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def baseline(self) -> float:
        """The decision of a model that reads nothing."""
        return float(self.link(np.array(self.mean)))

    def difference(self, X: np.ndarray) -> np.ndarray:
        """(features,) the mean of the upper side minus that of the lower."""
        return differences([self], X)[0]

    def named_groups(self) -> dict[str, np.ndarray]:
        """Each group's mask, by what its members are called. A number has none."""
        return {}

    @property
    @abstractmethod
    def upper(self) -> np.ndarray:
        """True for one of two sides. Splits are stratified on them, and salience explains one against the other."""

    @abstractmethod
    def standardised(self) -> "tuple[Target, float, float]":
        """The labels as estimators want them; and the slope and shift that take their decisions back."""

    @staticmethod
    @abstractmethod
    def response(decisions: np.ndarray) -> np.ndarray: ...

    @staticmethod
    @abstractmethod
    def link(responses: np.ndarray) -> np.ndarray:
        """The inverse of `response`."""

    @abstractmethod
    def loss(self, decisions: np.ndarray) -> float:
        """The mean over rows. Each row's gradient is its `response` minus its label."""

    @abstractmethod
    def derivatives(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first and second derivative of the loss, in the precision of the decisions."""

    @abstractmethod
    def score(self, decisions: np.ndarray) -> float:
        """What models are compared by."""

    @abstractmethod
    def effect(self, X: np.ndarray) -> np.ndarray:
        """(features,) how far each goes with the label, without a unit."""


@dataclass(frozen=True)
class Groups(Target):
    """Patients (1) against controls (0). A decision is the log-odds of being a patient; an effect is Cohen's d."""

    metric, metric_name, output, chance, role = "auc", "AUC", "probability", 0.5, "Classifier"

    @property
    def upper(self) -> np.ndarray:
        return self.values == 1

    def named_groups(self) -> dict[str, np.ndarray]:
        return {"patients": self.upper, "controls": self.values == 0}

    def standardised(self) -> tuple[Target, float, float]:
        return self, 1.0, 0.0

    @staticmethod
    def response(decisions: np.ndarray) -> np.ndarray:
        return sigmoid(decisions)

    @staticmethod
    def link(responses: np.ndarray) -> np.ndarray:
        p = responses.astype(np.float64).clip(1e-7, 1 - 1e-7)
        return np.log(p / (1 - p))

    def loss(self, decisions: np.ndarray) -> float:
        return float(np.mean(np.logaddexp(0, np.where(self.upper, -decisions, decisions))))

    def derivatives(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        away = 1 - 2 * self.values.astype(decisions.dtype, copy=False)
        wrong = 1 / (1 + np.exp(np.minimum(-away * decisions, 50)))  # the other label's probability, however small
        return away * wrong, wrong * (1 - wrong)

    def score(self, decisions: np.ndarray) -> float:
        return auc(self.values, decisions)

    def accuracy(self, decisions: np.ndarray, threshold: float) -> float:
        return float(np.mean((sigmoid(decisions) > threshold) == self.upper))

    def effect(self, X: np.ndarray) -> np.ndarray:
        upper = self.upper

        def cohens_d(band: np.ndarray) -> np.ndarray:
            patients, controls = band[upper], band[~upper]
            squares = len(patients) * patients.var(axis=0) + len(controls) * controls.var(axis=0)
            pooled = np.sqrt(squares / max(1, len(upper) - 2))
            return (patients.mean(axis=0) - controls.mean(axis=0)) / np.where(pooled > 0, pooled, np.inf)

        return _by_column(X, cohens_d)


@dataclass(frozen=True)
class Number(Target):
    """A number such as age. A decision is the predicted number; the score and the effects are Pearson's r."""

    metric, metric_name, output, chance, role = "r", "r", "prediction", 0.0, "Regressor"

    @property
    def upper(self) -> np.ndarray:
        """Above the median; or at it too, where it is the largest value."""
        above = self.values > (median := np.median(self.values))
        return above if above.any() else self.values >= median

    @shared
    def standardised(self) -> tuple[Target, float, float]:
        spread = float(self.values.std()) or 1.0
        return Number((self.values - self.mean) / spread), spread, self.mean

    @staticmethod
    def response(decisions: np.ndarray) -> np.ndarray:
        return decisions

    @staticmethod
    def link(responses: np.ndarray) -> np.ndarray:
        return responses.astype(np.float64)

    def loss(self, decisions: np.ndarray) -> float:
        return float(np.mean((decisions - self.values) ** 2) / 2)

    def derivatives(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return decisions - self.values.astype(decisions.dtype, copy=False), np.ones_like(decisions)

    def score(self, decisions: np.ndarray) -> float:
        """NaN if the labels do not vary; 0 if the decisions do not."""
        if len(self) < 2 or not np.ptp(self.values):
            return float("nan")
        unit, _ = unit_columns(np.column_stack([self.values, decisions]).astype(np.float64))
        return float(unit[:, 0] @ unit[:, 1])

    def effect(self, X: np.ndarray) -> np.ndarray:
        label = unit_columns(self.values[:, None])[0][:, 0]
        return _by_column(X, lambda band: label @ unit_columns(band)[0])


def target_of(labels: np.ndarray) -> Target:
    """Floats are a number to predict; integers are the two groups."""
    return Number(labels) if labels.dtype.kind == "f" else Groups(labels.astype(np.int64))


def differences(ys: Sequence[Target], X: np.ndarray) -> np.ndarray:
    """(labellings, features) the mean of the upper side minus that of the lower."""
    sides = np.array([y.upper for y in ys])
    contrasts = sides / sides.sum(axis=1, keepdims=True) - ~sides / (~sides).sum(axis=1, keepdims=True)
    # Less the first row, so that a constant feature differs by exactly nothing.
    return _by_column(X, lambda band: np.subtract(band, band[0], dtype=np.float64).T @ contrasts.T).T


def mean_of(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(features,) the mean of some rows of X."""
    return _by_column(X, lambda band: band[rows].mean(axis=0, dtype=np.float64)).astype(X.dtype)
