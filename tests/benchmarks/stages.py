"""The stages of a study, each through Python and through the smallest command that runs it."""

import shutil
from functools import partial
from pathlib import Path

import inputs
import leanclip
import numpy as np
import plain
from inputs import LARGE, arrays, fresh
from leanclip.catalogue import CATALOGUE
from leanclip.cohort.target import Groups
from leanclip.connectome import pearson, unit_columns
from leanclip.execution import parallel
from leanclip.execution.sharing import sharing
from leanclip.models.cpu_engine import CpuEngine
from leanclip.models.feedforward import glorot
from leanclip.models.samples import Samples
from leanclip.models.search import Searched
from leanclip.models.training import shuffled_batches
from timing import command, measure, row, seconds, stop_workers

ONE_SPLIT = {"evaluation": {"split": "holdout"}}


def one_split(size, model, features=None):
    """`leanclip run` of one model on an 80/20 split, from cached scans."""
    path = inputs.study(size, features, models=[model], **ONE_SPLIT)
    return command("run", path, "--no-report", "--out", fresh())


def cached(size):
    """The cohort, read once so that the commands after it find its scans in the cache."""
    return leanclip.load_cohort(leanclip.load_study(inputs.study(size)))


def _files(size):
    """All the scans, and about 250 of them."""
    study = leanclip.load_study(inputs.study(size))
    folder = Path(*study.locate(study.features["edges"].pattern)).parent
    files = [folder / name for name in cached(size).scans["scan"]]
    return files, files[:: max(1, len(files) // 250)]


def reading(size):
    files, sample = _files(size)
    simple = seconds(lambda: [np.corrcoef(np.loadtxt(file).T).shape for file in sample]) * len(files) / len(sample)
    path, note = inputs.study(size), f"plain: scaled from {len(sample)} files"
    load = partial(leanclip.load_cohort, leanclip.load_study(path))
    for timed in (partial(command, "check", path), lambda: measure(load)[1]):
        stop_workers()
        shutil.rmtree(inputs.WORK / "cache/scans")
        yield row("reading text, first time", size, timed(), "loadtxt, corrcoef", simple, note=note)
        stop_workers()
        middle = sorted((timed() for _ in range(3)), key=lambda measured: measured["seconds"])[1]
        yield row("reading text, cached", size, middle, "loadtxt, corrcoef", simple, note=f"{note}; median of 3")


def _series(size):
    """As many time series as the cohort has scans."""
    files, sample = _files(size)
    series = [s for s in map(np.loadtxt, sample) if s.std(axis=0).all()]
    stop_workers()
    return [series[i % len(series)] for i in range(len(files))]


def pearson_connectomes(size):
    series = _series(size)
    with parallel.limit(1):
        ours = lambda: [pearson(s) for s in series]  # noqa: E731
        measured = measure(ours)[1] | {"seconds": seconds(ours, 3)}
        upper = np.triu_indices(series[0].shape[1], 1)
        simple = seconds(lambda: [np.corrcoef(s.T)[upper].astype(np.float32) for s in series], 3)
    yield row("Pearson connectomes", size, measured, "corrcoef", simple, sum(len(s) * s.shape[1] ** 2 for s in series))


def connectomes(size):
    series = _series(size)
    X = np.array([pearson(s) for s in series])
    measured, simple = measure(lambda: leanclip.TangentConnectome(order="upper").fit_transform(X))[1], None
    if size != LARGE:
        from nilearn.connectome import ConnectivityMeasure

        simple = seconds(lambda: ConnectivityMeasure(kind="tangent", vectorize=True).fit_transform(series))
    yield row("tangent connectomes", size, measured, simple and "nilearn ConnectivityMeasure", simple)
    yield row("tangent connectomes", size, one_split(size, "naive_bayes", {"connectivity": "tangent"}))


def epoch_row(stage, size, X, y, hidden, with_keras=True):
    rng = np.random.default_rng(0)
    engine = CpuEngine(glorot([X.shape[1], *hidden, 2], rng), X, Groups(y), 1e-4, 0.1, rng)
    with parallel.limit():
        epoch = lambda: engine.run_epoch(*shuffled_batches(np.arange(len(y)), 8, rng))  # noqa: E731
        measured = measure(epoch)[1] | {"seconds": seconds(epoch, 7)}
    simple = plain.epoch_seconds(X, y, hidden) if with_keras else None
    return row(stage, size, measured, simple and "Keras fit", simple, 4 * X.size * hidden[0])


def epochs():
    X, y = (array[:656] for array in arrays("Power"))
    for stage, size, inputs_kept, hidden in (
        ("epoch", "656 x 34,716 x 50", X, (50, 10)),
        ("epoch, pruned", "656 x 3,000 x 8", np.ascontiguousarray(X[:, :3000]), (8, 8)),
    ):
        ours, compiled = (
            epoch_row(stage, size, inputs_kept, y, hidden),
            plain.epoch_seconds(inputs_kept, y, hidden, True),
        )
        with_xla = ours | {"plain": "Keras fit with XLA", "plain_seconds": compiled}
        yield from sorted([ours, with_xla], key=lambda found: found["plain_seconds"])  # the strongest peer first


def network_stages(size):
    from leanclip.pruning.deeplift import salience
    from leanclip.pruning.distributions import fit_layer

    (X, y), small = arrays(size), size != LARGE
    yield epoch_row("epoch", size, X, y, (50, 10), with_keras=False)
    network = leanclip.FeedForwardClassifier(max_epochs=2).fit(X, y).network_
    scores, lifted = measure(lambda: salience(network, X, np.flatnonzero(y), np.flatnonzero(1 - y)))
    fitted = measure(lambda: [fit_layer(layer) for layer in scores])[1]
    if small:  # importing is not part of their time
        plain.lean_masks(plain.salience(network, X[:40], y[:40])[1:])
    simple = (
        [seconds(lambda: plain.salience(network, X, y)), seconds(lambda: plain.lean_masks(scores))]
        if small
        else [None] * 2
    )
    yield row("DeepLIFT", size, lifted, simple[0] and "deeplift", simple[0], 8 * int(y.sum()) * X.shape[1] * 50)
    yield row("LEAN's fits", size, fitted, simple[1] and "powerlaw", simple[1])


def clip(size, compare=False):
    if size == "dense, 76,636 simulated edges":
        rng = np.random.default_rng(0)
        X = (
            rng.standard_normal((884, 76_636), np.float32)
            + rng.standard_normal((884, 100), np.float32)[:, rng.integers(100, size=76_636)] / 2
        )
        X += rng.standard_normal((884, 1), np.float32) * rng.uniform(0.3, 1.1, 76_636).astype(np.float32)
    else:
        X = arrays(size)[0]
    found, measured = measure(lambda: leanclip.ClipSelector().fit(X))
    note, name, simple = f"density {found.density_:.2%}; {found.n_clusters_} clusters", None, None
    if compare:
        (_, knee, labels), slow = measure(lambda: plain.clip(X))
        costs = [plain.cut_cost(S, c) for S in [plain.similarity(X)] for c in (found.labels_, labels)]
        note += f" (plain {knee}); cut cost {costs[0]:.4f} (plain {costs[1]:.4f}); plain peak {slow['peak_gb']:.1f} GB"
        name, simple = "corrcoef, eigs, SpectralClustering", slow["seconds"]
    elif size in ("Power", "CC400"):
        unit = np.ascontiguousarray(unit_columns(X)[0].T)
        name, simple = (
            "bare float32 products, upper triangle",
            seconds(lambda: [(unit[i : i + 1024] @ unit[i:].T).shape for i in range(0, len(unit), 1024)]),
        )
    label = {"Power": "sparse, 34,716 edges", "CC400": "sparse, 76,636 edges"}.get(size, size)
    yield row("CLIP", label, measured, name, simple, len(X) * X.shape[1] ** 2, note)


def searches():
    X, y = (array[:827] for array in arrays("ABIDE"))
    for name, draws in (("ridge", 8), ("svm_linear", 1), ("svm_rbf", 1)):
        search = Searched(CATALOGUE[name].estimator, ranges=CATALOGUE[name].ranges, stream=name)
        with parallel.limit(), sharing():
            measured = measure(partial(search.train, Samples(X, np.arange(827), 0), Groups(y)))[1]
        simple = seconds(partial(plain.random_search, name, X, y, draws)) * 50 / draws
        yield row(
            f"50-draw search: {name}",
            "ABIDE",
            measured,
            "RandomizedSearchCV",
            simple,
            note=f"plain: scaled from {draws} of the draws",
        )


def clip_command(size):
    cached(size)
    yield row("CLIP", size, one_split(size, {"model": "naive_bayes", "select": "clip"}))


def decoding(size):
    from leanclip.report.page import write_report
    from leanclip.study.run import _decode

    cohort, stage, note = cached(size), "19 permutations of ffn", "5 epochs each"
    plan = {"models": [{"model": "ffn", "max_epochs": 5}], "decode": {"model": "ffn", "permutations": 19}}
    path = inputs.study(size, **plan, **ONE_SPLIT)
    run = partial(command, "run", path, "--out", out := fresh())
    operations = 20 * 5 * 4 * 0.85 * cohort.sources["edges"].values.size * 50
    yield row(stage, size, run("--no-report"), operations=operations, note=note)
    yield row("report", size, run())
    yield row(
        stage,
        size,
        measure(lambda: _decode(leanclip.load_study(path), cohort, []))[1],
        operations=operations,
        note=note,
    )
    stop_workers()
    yield row("report", size, measure(lambda: write_report(leanclip.Results(out), fresh()))[1])
