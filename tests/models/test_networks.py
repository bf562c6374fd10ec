import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from leanclip import FeedForwardClassifier, LeanclipError, run_study
from leanclip.cohort.target import Groups, Number, auc
from leanclip.execution import devices, parallel
from leanclip.execution.batching import side_by_side
from leanclip.models import keras_engine
from leanclip.models.cpu_engine import CpuEngine
from leanclip.models.feedforward import glorot
from leanclip.models.keras_networks import BrainNet, Cnn, Dense, Lstm
from leanclip.models.predictors import Network
from leanclip.models.samples import Samples
from leanclip.models.training import Run, Stopping, Training, shuffled_batches
from leanclip.study import budget
from plain_networks import compiled_model
from support import blobs, solve


@pytest.mark.parametrize(("hidden", "size", "d"), [((7,), 8, 40), ((9, 5, 4), 8, 700), ((6, 3), 5, 30)])
def test_the_kernel_follows_keras_own_fit(hidden, size, d):
    (X, y), rng = blobs(43, d), np.random.default_rng(0)
    start = glorot([d, *hidden, 2], rng)
    engine = CpuEngine(start, X, Groups(y), 1e-3, 0, rng)
    model = compiled_model(FeedForwardClassifier(dropout=0, learning_rate=1e-3), start, d)
    for _ in range(3):
        batches, counts = shuffled_batches(np.arange(43), size, rng)
        order = batches.ravel()[:43]
        loss = model.fit(X[order], y[order], size, shuffle=False, verbose=0).history["loss"][0]
        assert engine.run_epoch(batches, counts) == pytest.approx(loss, rel=1e-4)
    found, expected = engine.snapshot(), model.get_weights()
    assert np.abs(expected[0] - start.weights[0]).max() > 5e-3
    for ours, theirs in zip(found.weights + found.biases, expected[::2] + expected[1::2], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_both_engines_fit_a_number_alike():
    X, y = blobs(43, 30)
    samples, number = Samples(X, np.arange(43), 0), Number(y + X[:, 5].astype(float))
    settings = {"hidden": (6,), "learning_rate": 0.01, "max_epochs": 8, "batch_size": 5}
    ours, theirs = (FeedForwardClassifier(**settings, engine=e).solve(samples, number) for e in ("numba", "keras"))
    assert ours.history["loss"] == pytest.approx(theirs.history["loss"], rel=1e-3)
    assert ours.history["val_loss"] == pytest.approx(theirs.history["val_loss"], rel=1e-3)
    assert ours.history["loss"][-1] < ours.history["loss"][0] / 2


def test_threads_do_not_change_a_bit():
    X, y = blobs(40, 6000)
    fits = []
    for cores in (1, 2):
        with parallel.limit(cores):
            fits.append(FeedForwardClassifier(max_epochs=3).fit(X, y).network_.weights[0])
    np.testing.assert_array_equal(*fits)


def test_learns_stops_and_exports():
    (X, y), (X_new, y_new) = blobs(200, shift=1.5), blobs(200, shift=1.5, seed=1)
    model = FeedForwardClassifier(learning_rate=1e-3).fit(X, np.where(y, "ill", "well"))
    assert auc(y_new, model.predict_proba(X_new)[:, 0]) > 0.9
    assert model.best_epoch_ == 1 + np.argmin(model.history_["val_loss"]) == len(model.history_["loss"]) - 10
    np.testing.assert_allclose(model.to_keras()(X_new), model.predict_proba(X_new), atol=1e-5)


def test_the_papers_protocol_keeps_the_most_accurate_epoch():
    y, rows, found = Groups(np.array([0, 1])), np.arange(2), []
    for by_accuracy in (False, True):
        run = Run(Training(50, 3), None, rows, y, Stopping(rows, rows, rows, y, by_accuracy), np.random.default_rng(0))
        decisions = [[0.1, 3.0], [-0.01, 0.01]]
        while not run.finished:
            run.record(1.0, np.array(decisions.pop(0) if decisions else [3.0, 3.0]))
        found.append((run.kept, len(run.history["loss"])))
    assert found == [(1, 4), (2, 4)]


def test_a_dead_network_is_restarted_or_refused():
    X, y = blobs()
    dead = Network([np.zeros((40, 3), "f4"), np.ones((3, 2), "f4")], [-np.ones(3, "f4"), np.zeros(2, "f4")])
    revived = FeedForwardClassifier((3,), 2).train_from(dead, Samples(X, np.arange(120), 0), Groups(y))
    assert np.ptp(revived.model.decision(X)) > 0.1
    with pytest.raises(LeanclipError, match="same output"):
        FeedForwardClassifier(max_epochs=2).fit(np.zeros_like(X), y)


@pytest.mark.parametrize("network", [Dense, Lstm, Cnn, BrainNet])
def test_the_other_networks_learn(network):
    (X, y), (X_new, y_new) = blobs(80, 45, 3), blobs(80, 45, 3, seed=1)
    model = solve(network(max_epochs=25, learning_rate=0.01, batch_size=16), X, y)
    assert auc(y_new, model.decision(X_new)) > 0.85


def test_the_cnn_is_about_as_large_as_the_ffn():
    assert Cnn().initial(19_900, np.random.default_rng(0)).n_parameters == pytest.approx(995_582, rel=0.05)


def test_edge_to_edge_is_a_row_filter_plus_a_column_filter():
    from leanclip.models.layers import edge_to_edge

    rng = np.random.default_rng(0)
    x, rows, columns = rng.random((1, 5, 5, 2)), rng.random((5, 2, 3)), rng.random((5, 2, 3))
    expected = (x[0, 1] * rows[..., 2]).sum() + (x[0, :, 4] * columns[..., 2]).sum()
    assert edge_to_edge(np, x, rows, columns, 0)[0, 1, 4, 2] == pytest.approx(expected)


@pytest.mark.parametrize(("room", "sizes"), [(1e9, [5]), (3e5, [2, 2, 1]), (0, [1] * 5)])
def test_stacks_are_sized_to_the_devices_memory(room, sizes, monkeypatch):
    found = []
    monkeypatch.setattr(keras_engine, "_train_stack", lambda runs: found.append(len(runs)) or [r.start for r in runs])
    monkeypatch.setattr(devices, "room", lambda: room)
    model = FeedForwardClassifier((10,), engine="keras")
    list(side_by_side([partial(solve, model, *blobs(seed=seed)) for seed in range(5)]))
    assert found == sizes


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_the_gpu_path_on_each_backend(backend):
    environment = os.environ | {
        "KERAS_BACKEND": backend,
        "LEANCLIP_DEVICE": "keras",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    # With JAX, TensorFlow must not be needed at all.
    script = "import sys; sys.modules['tensorflow'] = None\n" * (backend == "jax")
    script += Path(__file__).with_name("on_device.py").read_text()
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def test_a_study_trains_its_folds_and_permutations_side_by_side_to_the_cpus_scores(study, tmp_path, monkeypatch):
    models = [{"model": name, "max_epochs": 3} for name in ("ffn", "lean")]
    path = study(models=[*models, "ridge"], evaluation={"folds": 3, "repeats": 2, "permutations": 4}, decode=False)
    sizes, train = [], keras_engine._train_stack
    monkeypatch.setattr(keras_engine, "_train_stack", lambda runs: sizes.append(len(runs)) or train(runs))
    monkeypatch.setattr(budget, "memory", lambda: 1e11)
    for device in ("cpu", "keras"):
        monkeypatch.setenv("LEANCLIP_DEVICE", device)
        run_study(path, tmp_path / device, jobs=1, report=False)
    assert sizes == [6 + 3 * 5, 6]  # the folds with the permutations, and then the pruned networks
    for table, column in (("predictions.csv", "probability"), ("details/permutations.csv", "auc")):
        ours, expected = (pd.read_csv(tmp_path / device / table)[column] for device in ("keras", "cpu"))
        np.testing.assert_allclose(ours, expected, atol=5e-3)
