"""The GPU's code on whichever backend is set. `test_networks.py` runs this once for each."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import plain_networks
from leanclip import ClipSelector, FeedForwardClassifier
from leanclip.cohort.target import Groups
from leanclip.execution.batching import side_by_side
from leanclip.models import keras_engine
from leanclip.models.keras_networks import BrainNet, Cnn, Dense, Lstm
from leanclip.models.samples import Samples
from leanclip.models.training import Run, Stopping, shuffled_batches
from support import blobs


def stacked(calls):
    """The results, and the size of each stack."""
    with patch.object(keras_engine, "_train_stack", wraps=keras_engine._train_stack) as made:
        return list(side_by_side(calls)), [len(call.args[0]) for call in made.call_args_list]


def unlike_members_train_as_the_kernel_trains_each():
    common = {"engine": "keras", "learning_rate": 0.02, "patience": 2, "max_epochs": 12}
    work = []
    for seed, (n, d, own) in enumerate(
        [
            (60, 20, {"hidden": (9, 4)}),
            (35, 31, {"hidden": (5, 6), "dropout": 0.3, "learning_rate": 0.05}),
            (6, 7, {"hidden": (8, 8), "validation_fraction": 0, "max_epochs": 5}),
            (41, 20, {"hidden": (9, 4)}),
        ]
    ):
        (X, y), (X_test, y_test) = blobs(n, d, seed=seed), blobs(9, d, seed=9)
        samples = Samples(X, np.arange(n), seed, peek=(X_test, Groups(y_test)) if seed == 3 else None)
        work.append((FeedForwardClassifier(**common | own), samples, Groups(y)))
    together, sizes = stacked([partial(model.solve, *data) for model, *data in work])
    assert sizes == [4] and len({len(trained.history["loss"]) for trained in together}) > 2
    for ours, (model, *data) in zip(together, work, strict=True):
        alone = replace(model, engine="numba").solve(*data)
        assert ours.epoch == alone.epoch
        for key, values in alone.history.items():
            np.testing.assert_allclose(ours.history[key], values, rtol=1e-3)
        for found, expected in zip(ours.model.weights, alone.model.weights, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3)


def the_last_member_follows_keras_own_fit(settings):
    (X, y), settings = blobs(23, 15), replace(settings, dropout=0, learning_rate=0.01, batch_size=10, max_epochs=2)
    runs = []
    for seed, count in enumerate((23, 13)):
        start, rule = settings.initial(15, np.random.default_rng(seed)), np.arange(count)
        rule = Stopping(rule, X, rule[:0], Groups(y[:0]))
        runs.append(Run(settings, start, X, Groups(y), rule, np.random.default_rng(seed)))
    (_, ours), sizes = stacked([partial(keras_engine.train_in_stack, run) for run in runs])
    model, rng = plain_networks.compiled_model(settings, start, 15), np.random.default_rng(1)
    model.run_eagerly = True
    for _ in range(2):
        for rows, count in zip(*shuffled_batches(np.arange(13), 10, rng), strict=True):
            model.train_on_batch(X[rows[:count]], y[rows[:count]])
    assert sizes == [2] and ours.n_parameters == model.count_params()
    assert np.abs(ours.decision(X) - start.decision(X)).max() > 0.02
    np.testing.assert_allclose(ours.decision(X), plain_networks.decisions(model, X), atol=2e-4, err_msg=repr(settings))


unlike_members_train_as_the_kernel_trains_each()
for network in (Dense(hidden=(6,), l2=0.1), Lstm(hidden=(4, 3), steps=2, l2=0.1), Cnn(hidden=(9,)), BrainNet(width=4)):
    the_last_member_follows_keras_own_fit(network)
assert ClipSelector(n_clusters=2).fit(blobs(80, 45, 3)[0]).labels_[:4].std() == 0
