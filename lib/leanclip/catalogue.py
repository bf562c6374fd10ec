"""One record for each model. To add a model, add its record: nothing else acts on a model's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from sklearn.base import BaseEstimator, is_regressor

from leanclip.cohort.target import Groups, Number, Target
from leanclip.features.parameters import checked, schema
from leanclip.models.baseline import Baseline
from leanclip.models.boosting import AdaBoost, GradientBoosting
from leanclip.models.estimator import Classifier
from leanclip.models.feedforward import FeedForwardClassifier
from leanclip.models.foreign import Foreign
from leanclip.models.forests import ExtraTrees, RandomForest
from leanclip.models.keras_networks import BrainNet, Cnn, Dense, Lstm
from leanclip.models.lasso import Lasso
from leanclip.models.naive_bayes import NaiveBayes
from leanclip.models.ridge import RidgeClassifier
from leanclip.models.search import Grid, Range
from leanclip.models.stacking import Stack
from leanclip.models.svm import GaussianSvm, LinearSvm, Svm
from leanclip.models.tuning import Settings
from leanclip.pruning.distillation import DistilledClassifier
from leanclip.pruning.lean import LeanClassifier, Recursive
from leanclip.pruning.salience import Salience, input_salience


@dataclass(frozen=True)
class Record:
    estimator: Classifier  # with its defaults; its parameters are the model's settings
    description: str  # for the methods paragraph, where {regression} is the kind that suits the target
    # "Pearson edges" are a connectome's, even if its feature set is tangent.
    reads: Literal["any set", "a connectome", "Pearson edges", "several sets", "the covariates"] = "any set"
    ranges: Mapping[str, Range] = field(default_factory=dict)  # the second paper's search
    grid: Grid = field(default_factory=dict)  # the first paper's
    search: Literal["if asked", "always", "never"] = "if asked"
    salience: Salience | None = None  # None: it cannot be decoded
    to_decode: Settings = field(default_factory=dict)  # other defaults for the fits that are decoded
    savable: bool = False  # it fits to one of the plain predictors that a model's files can hold
    unused: tuple[str, ...] = ()  # parameters that do not apply to this model
    predicts: tuple[type[Target], ...] = (Groups, Number)

    @property
    def settings(self) -> list[str]:
        kind: type = type(self.estimator)
        return [name for name in schema(kind).model_fields if name not in self.unused]


PENALTY = {"C": Range(1e-4, 1e4, log=True), "max_iter": Range(1000, 100_000)}
MARGIN = PENALTY | {"max_iter": Range(10_000, 100_000)}
GAUSSIAN = MARGIN | {"gamma": Range(0.01, 100.0, log=True)}
FOREST = {"n_estimators": Range(50, 5000), "max_leaf_nodes": Range(5, 50)}
LAYERS = {"depth": Range(1, 3), "width": Range(16, 256), "dropout": Range(0.1, 0.6), "l2": Range(1e-4, 0.02, log=True)}
C_GRID: Grid = {"C": [0.001, 0.01, 0.1, 1, 10]}
SHAPES: Grid = {"hidden": [(20, 10), (50,), (50, 10), (50, 32, 32), (100, 32), (200, 64, 32)]}
BOOSTING = {
    "n_estimators": Range(5, 5000),
    "max_depth": Range(1, 10),
    "subsample": Range(0.2, 0.8),
    "colsample_bytree": Range(0.2, 1.0),
    "learning_rate": Range(0.01, 1.0, log=True),
}
STUMPS = {"n_estimators": Range(20, 2000), "learning_rate": Range(0.1, 0.9)}
CROSSES = {"layers": Range(0, 2), "width": Range(16, 64), "dropout": Range(0.1, 0.6), "slope": Range(0.1, 0.5)}
KERNELS: Grid = {**C_GRID, "kernel": ["linear", "poly", "rbf", "sigmoid"], "gamma": [0.001, 0.01, 0.1, 1]}
QUOTA = ("share", "min_per_cluster")
PRUNED_BY = "a feed-forward network pruned by {} (Gupta et al.)"

_transparent = partial(Record, salience=input_salience, savable=True)
# Early stopping leaves the first weights close to their random start, which would then pass for salience.
_network = partial(_transparent, grid=SHAPES, to_decode={"initial_gain": 0.01})

CATALOGUE: dict[str, Record] = {
    "covariates": Record(
        Baseline(), "L2-penalised {regression} on the covariates alone", reads="the covariates", search="never"
    ),
    "ridge": _transparent(RidgeClassifier(), "L2-penalised {regression}", ranges=PENALTY),
    "lasso": _transparent(Lasso(), "L1-penalised {regression}", ranges=PENALTY),
    "svm_linear": _transparent(LinearSvm(), "a linear support vector machine", ranges=MARGIN, grid=C_GRID),
    "svm_rbf": Record(GaussianSvm(), "a Gaussian-kernel support vector machine", ranges=GAUSSIAN),
    "svm": Record(Svm(), "a support vector machine", grid=KERNELS, search="always"),
    "naive_bayes": Record(NaiveBayes(), "naive Bayes", predicts=(Groups,)),
    "random_forest": Record(RandomForest(), "a random forest", ranges=FOREST),
    "extra_trees": Record(ExtraTrees(), "extremely randomised trees", ranges=FOREST),
    "adaboost": Record(AdaBoost(), "AdaBoost", ranges=STUMPS),
    "gradient_boosting": Record(GradientBoosting(), "gradient-boosted trees", ranges=BOOSTING),
    "stack": Record(
        Stack(),
        "a blend of L2-penalised {regression}s, one per feature set, weighted by held-out scores",
        reads="several sets",
        search="never",
        savable=True,
    ),
    "cnn": Record(
        Cnn(), "a network of row and column filters (Gupta et al.)", reads="a connectome", grid=SHAPES, savable=True
    ),
    "dense": _transparent(Dense(), "a dense network (Mellema et al.)", ranges=LAYERS),
    "lstm": Record(Lstm(), "an LSTM network (Mellema et al.)", ranges=LAYERS, savable=True),
    "brainnetcnn": Record(BrainNet(), "BrainNetCNN (Kawahara et al.)", "a connectome", ranges=CROSSES, savable=True),
    "ffn": _network(FeedForwardClassifier(), "a feed-forward network (Gupta et al.)"),
    "lean": _network(LeanClassifier(clip=False), PRUNED_BY.format("LEAN"), unused=QUOTA),
    "lean_clip": _network(LeanClassifier(), PRUNED_BY.format("LEAN and CLIP")),
    "lean_clip_inputs": _network(
        LeanClassifier(prune_hidden=False), PRUNED_BY.format("LEAN and CLIP in its inputs only")
    ),
    "recursive": _network(Recursive(clip=False), PRUNED_BY.format("recursive elimination"), unused=QUOTA),
    "distilled": _transparent(
        DistilledClassifier(),
        "a sparse linear model distilled from {regression} in tangent space",
        reads="Pearson edges",
        search="never",
    ),
}


def record_of(estimator: BaseEstimator) -> Record:
    """For an estimator that a user gives in place of a model's name."""
    description = " ".join(repr(estimator).split())
    for record in CATALOGUE.values():
        if type(record.estimator) is type(estimator) and record.reads != "the covariates":
            return replace(record, estimator=checked(estimator), description=description, unused=())
    foreign = Foreign(estimator)
    predicts = (Number,) if is_regressor(estimator) else (Groups,)
    return Record(foreign, description, salience=input_salience, savable=foreign.is_linear, predicts=predicts)
