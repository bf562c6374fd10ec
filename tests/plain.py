"""The papers' recipes written the plain way, with stock libraries: what tests and timings compare against.

What a chapter shows is taken from it.
"""

import time
from functools import partial

import numpy as np
from companion import plain as chapter
from leanclip.execution.devices import load_keras

CLIP = chapter("05_clip")
similarity, cut_cost = CLIP.similarity, CLIP.cut_cost


def clip(X):
    """Returns the scree, its knee and the clusters."""
    scree = CLIP.scree(S := similarity(X))
    return scree, (knee := CLIP.knee(scree)), CLIP.clusters(S, knee)


def networks():
    """Chapter 3's `network`, `train`, `deeplift` and `salience`."""
    load_keras()
    return chapter("03_saliency")


def keras_weights(network):
    return [array for pair in zip(network.weights, network.biases, strict=True) for array in pair]


def epoch_seconds(X, y, hidden, xla=False):
    """The median epoch inside one call of `fit`, leaving out the first, which compiles."""
    import keras

    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model = networks().network(X.shape[1], hidden)
    model.jit_compile = xla
    model.fit(X, y, 8, 6, verbose=0, callbacks=[clock])
    return float(np.median(np.diff(ends)))


def salience(network, X, y):
    return networks().salience(keras_weights(network), X, y)


def lean_masks(layers):
    tails = [chapter("04_lean").upper_tail(scores)[1] for scores in layers]
    return [np.argsort(np.argsort(-scores)) < max(8, tail.sum()) for scores, tail in zip(layers, tails, strict=True)]


def ffn_and_lean(X, y, prune=True):
    """leanclip's default recipe over five folds. Returns the two mean AUCs."""
    import keras
    from leanclip.models.predictors import Network
    from leanclip.pruning.lean import shrink
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, train_test_split

    keras.utils.set_random_seed(0)
    aucs = []
    for rows, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        train, stop = train_test_split(rows, test_size=0.15, stratify=y[rows], random_state=0)

        def fit(model, X, train=train, stop=stop, test=test):
            networks().train(model, X[train], y[train], (X[stop], y[stop]))
            aucs.append(roc_auc_score(y[test], model(X[test])[:, 1]))
            return Network(model.get_weights()[::2], model.get_weights()[1::2])

        full = fit(networks().network(X.shape[1], (50, 10)), X)
        if not prune:
            continue
        keep = lean_masks(salience(full, X[train], y[train]))
        start = shrink(full, keep, X[rows].mean(axis=0))
        small = networks().network(int(keep[0].sum()), start.hidden)
        small.set_weights(keras_weights(start))
        fit(small, X[:, keep[0]])
    return np.reshape(aucs, (5, -1)).mean(axis=0)


def _keras_fit(chosen, X, y):
    """leanclip's architecture, trained by Keras's own loop."""
    from plain_networks import compiled_model

    model = compiled_model(chosen, chosen.initial(X.shape[1], np.random.default_rng(0)), X.shape[1])
    rows = np.random.default_rng(0).permutation(len(y))
    model.fit(X[rows], y[rows], chosen.batch_size, chosen.max_epochs, verbose=0, validation_split=0.15)


def model(name, chosen):
    """The stock estimator's name, and a function of X and y that fits it. Both are None if there is none."""
    from leanclip.features.parameters import schema
    from sklearn import ensemble
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.svm import SVC
    from xgboost import XGBClassifier

    given = {key: getattr(chosen, key) for key in schema(type(chosen)).model_fields}
    if name in ("ffn", "dense", "lstm", "cnn", "brainnetcnn"):
        return "Keras fit", partial(_keras_fit, chosen)
    if name.startswith("svm"):
        kernel = {"svm_linear": {"kernel": "linear"}, "svm_rbf": {"gamma": "scale"}}.get(name, {})
        return "calibrated SVC", CalibratedClassifierCV(SVC(**given | kernel), ensemble=False, n_jobs=-1).fit
    make = {
        "naive_bayes": GaussianNB,
        "ridge": LogisticRegression,
        "lasso": partial(LogisticRegression, l1_ratio=1, solver="liblinear"),
        "random_forest": partial(ensemble.RandomForestClassifier, n_jobs=-1),
        "extra_trees": partial(ensemble.ExtraTreesClassifier, n_jobs=-1),
        "adaboost": ensemble.AdaBoostClassifier,
        "gradient_boosting": XGBClassifier,
    }.get(name)
    return (type(estimator := make(**given)).__name__, estimator.fit) if make else (None, None)


def random_search(name, X, y, draws):
    from scipy.stats import loguniform
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import RandomizedSearchCV
    from sklearn.svm import SVC

    space = {"C": loguniform(1e-4, 1e4)}
    if name == "svm_rbf":
        unit = 1 / (2 * X.var(axis=0).sum())
        space["gamma"] = loguniform(0.01 * unit, 100 * unit)
    model = LogisticRegression(max_iter=1000) if name == "ridge" else SVC(kernel=name.removeprefix("svm_"))
    return RandomizedSearchCV(model, space, n_iter=draws, cv=3, scoring="roc_auc", refit=False, random_state=0).fit(
        X, y
    )
