"""What every model is: a scikit-learn classifier that chooses its settings in inner folds and then solves."""

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from leanclip.cohort.splits import codes, groups_per_class
from leanclip.cohort.target import Groups, Target, sigmoid
from leanclip.execution import devices, parallel
from leanclip.execution.batching import side_by_side
from leanclip.execution.sharing import shared, sharing
from leanclip.features.parameters import checked, parameters, seed_of
from leanclip.models.calibration import blend, equal_error_point
from leanclip.models.predictors import Predictor, rescaled
from leanclip.models.samples import Samples
from leanclip.models.tuning import Chosen, Options, Settings, Trials, choose_each

Details = dict[str, list[dict[str, object]]]  # rows for the tables in details/


@dataclass(frozen=True)
class Solution:
    model: Predictor
    details: Details = field(default_factory=dict)
    _: KW_ONLY
    held_out: tuple[np.ndarray, Target] | None = None  # its decisions for samples that it set aside, and their labels
    threshold: float | None = None  # None: the share of patients, which suits calibrated probabilities
    steps: int = 1  # that its solver took


def _scaled_on_held_out(solution: Solution, y: Target) -> Solution:
    """For a network, the few samples that chose its epoch serve. They are too few to choose a threshold as well."""
    if solution.held_out is None:
        return solution
    decisions, labels = solution.held_out
    (slope,), shift = blend(decisions[:, None], labels)
    shift += y.baseline - labels.baseline if isinstance(y, Groups) else 0  # they have their own share of patients
    return replace(solution, model=rescaled(solution.model, float(slope), shift))


class Memory(NamedTuple):
    """Bytes that one fit cannot do without, and that it takes besides if it can."""

    least: float
    more: float = 0.0


@parameters
class Classifier(ClassifierMixin, BaseEstimator):
    """A new model gives its parameters as fields, and `solve`. `fit` and a study both call `train`."""

    # Of a search's fits: "light" ones take milliseconds, "joint" ones share a fit in each fold, "heavy" ones neither.
    cost: ClassVar[Literal["light", "joint", "heavy"]] = "heavy"
    # What held-out decisions are used for: to "rescale" its own into log-odds, only to choose its "threshold",
    # or for "nothing", if `solve` has seen to that.
    calibration: ClassVar[Literal["rescale", "threshold", "nothing"]] = "rescale"
    stops_early: ClassVar[bool] = False  # it has an epoch for the first paper's protocol to choose
    ranks_itself: ClassVar[bool] = False  # `solve` gives a weight for every input
    solves_jointly: ClassVar[bool] = False  # in `train_each`, one more labelling takes milliseconds

    @property
    def frees_gil(self) -> bool:
        """Whether its time goes to compiled code that threads can safely run at the same time."""
        return False

    @property
    def on_device(self) -> bool:
        """Whether it is a network that trains on a GPU, beside any others."""
        return self.stops_early and devices.device() != "cpu"

    def solve(self, samples: Samples, y: Target) -> Solution:
        """Fit with the parameters as they are."""
        raise NotImplementedError

    def options(self, samples: Samples, y: Target) -> Options | None:
        """The settings that inner folds choose among."""
        return None

    def with_settings(self, settings: Settings) -> "Classifier":
        return replace(self, **settings)

    def candidates(self, settings: list[Settings]) -> list["Classifier"]:
        return [self.with_settings(one) for one in settings]

    def trials(self, samples: Samples, ys: Sequence[Target], options: Options) -> Trials:
        return Trials(samples, ys, options)

    def decide_within(self, model: Predictor, train: Samples, test: Samples) -> np.ndarray:
        """The decisions of a solved model for the other rows of the same samples."""
        return model.decision(test.X)

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return Memory(3 * 4 * n_samples * n_features)

    @shared
    def choose(self, samples: Samples, y: Target) -> Chosen | None:
        options = self.options(samples, y)
        return choose_each(self, options, samples, [y])[0] if options else None

    @shared
    def train(self, samples: Samples, y: Target) -> Solution:
        chosen = self.choose(samples.without_peek(), y)  # both protocols make the same choice
        if chosen is None:
            return self._calibrated(self.solve(samples, y), None, samples, y)
        solution = self.with_settings(chosen.settings).solve(samples, y)
        row = {"settings": json.dumps(chosen.settings, default=repr), f"inner_{y.metric}": chosen.score}
        solution = replace(solution, details=solution.details | {"settings": [row]})
        return solution if chosen.by_loss else self._calibrated(solution, chosen, samples, y)

    def train_each(self, samples: Samples, ys: Sequence[Target]) -> list[Solution]:
        """`train` on each labelling of samples that are for `ranks_only`."""
        calls = [partial(self.train, samples, y) for y in ys]
        return list(side_by_side(calls)) if self.on_device else [call() for call in calls]

    def _calibrated(self, solution: Solution, chosen: Chosen | None, samples: Samples, y: Target) -> Solution:
        """Platt scaling and a threshold, from a search's inner folds or from three of its own."""
        grouped = isinstance(y, Groups)
        if self.calibration == "nothing" or (self.calibration == "threshold" and not grouped):
            return solution
        if samples.ranks_only or samples.peek or groups_per_class(y.upper, samples.groups) < 2:
            return solution
        if self.stops_early:
            return _scaled_on_held_out(solution, y)
        decisions = (chosen or choose_each(self, Options([self._quicker()], 3), samples, [y])[0]).held_out
        if self.calibration == "rescale":
            (slope,), shift = blend(decisions[:, None], y)
            solution = replace(solution, model=rescaled(solution.model, float(slope), shift))
            decisions = slope * decisions + shift
        return replace(solution, threshold=float(sigmoid(equal_error_point(decisions, y)))) if grouped else solution

    def _quicker(self) -> Settings:
        """Settings that give nearly the same decisions in less time, for the fits that only calibrate."""
        return {}

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit on X (samples, features). Samples of one group stay on one side of every inner split."""
        inputs, labels = validate_data(self, self._as_table(X), y, dtype=np.float32, order="C")
        check_classification_targets(labels)
        check_consistent_length(inputs, groups)
        self.classes_, labels = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            raise ValueError(f"Only binary classification is supported. Got {count} class{'es' * (count > 1)}.")
        together = np.arange(len(labels)) if groups is None else codes(groups)
        samples, target = Samples(inputs, together, seed_of(getattr(self, "random_state", 0))), Groups(labels)
        with parallel.limit(), sharing():
            solution = self._ready().train(samples, target)
        self.model_, self.threshold_ = solution.model, solution.threshold or target.mean
        self.n_parameters_ = solution.model.n_parameters
        self._describe(solution)
        return self

    def _as_table(self, X: ArrayLike) -> ArrayLike:
        return X

    def _ready(self) -> Self:
        return checked(self)

    def _describe(self, solution: Solution) -> None:
        """Set the fitted attributes that are this model's own."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(samples, 2) probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        log_odds = self.model_.decision(validate_data(self, self._as_table(X), dtype=np.float32, reset=False))
        return sigmoid(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each sample, at `threshold_`."""
        above = self.predict_proba(X)[:, 1] > self.threshold_
        return self.classes_[above.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@parameters
class Wrapper(Classifier):
    """A model made of another, whose traits it has."""

    estimator: Classifier

    def __post_init__(self) -> None:
        for trait in ("cost", "calibration", "stops_early"):
            self.__dict__[trait] = getattr(self.estimator, trait)

    def memory(self, n_samples: int, n_features: int) -> Memory:
        return self.estimator.memory(n_samples, n_features)
