"""What is timed. Each case yields rows of the table."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import inputs
import leanclip
import numpy as np
import plain
from inputs import arrays, command, flops, measure, seconds
from leanclip import compute, settings
from leanclip.connectome import pearson, unit_columns
from leanclip.models import networks
from leanclip.models.design import Design
from leanclip.models.training import shuffled_batches
from leanclip.sections import Model

SIZES = ("demo", "ABIDE", "10 x ABIDE")


def row(stage, size, measured, plain=None, plain_seconds=None, operations=None, note=None):
    floor = operations and operations / flops()
    extra = {"plain": plain, "plain_seconds": plain_seconds, "floor_seconds": floor, "note": note}
    return {"stage": stage, "size": size, "interface": "Python"} | measured | extra


def fresh():
    return Path(tempfile.mkdtemp(dir=inputs.WORK))


def reading(size):
    path = inputs.study(size)
    study = leanclip.load_study(path)
    first = tuple(study.features)[:1]
    shutil.rmtree(inputs.WORK / "cache/scans", ignore_errors=True)
    cohort, cold = measure(lambda: leanclip.load_cohort(study, only=first))
    folder = Path(*study.locate(next(iter(study.features.values())).pattern)).parent
    files = [folder / name for name in cohort.scans["scan"]]
    sample = files[:: max(1, len(files) // 250)]
    simple = seconds(lambda: [np.corrcoef(np.loadtxt(file).T) for file in sample])
    simple, note = simple * len(files) / len(sample), f"plain: scaled from {len(sample)} files"
    del cohort
    yield row("reading text, first time", size, cold, "loadtxt, corrcoef", simple, note=note)
    yield row(
        "reading text, cached",
        size,
        measure(lambda: leanclip.load_cohort(study, only=first))[1],
        "loadtxt, corrcoef",
        simple,
        note=note,
    )
    yield row("check, cached", size, command("check", path))
    series = [np.loadtxt(file) for file in sample]
    series = [s for s in series if s.std(axis=0).all()]
    series = [series[i % len(series)] for i in range(len(files))]
    with compute.limit(1):
        measured = measure(lambda: [pearson(s) for s in series])[1]
    operations = sum(len(s) * s.shape[1] ** 2 for s in series)
    yield row(
        "Pearson connectomes",
        size,
        measured,
        "corrcoef",
        seconds(lambda: [np.corrcoef(s.T).shape for s in series]),
        operations,
    )
    X = np.array([pearson(s) for s in series])
    measured, simple = measure(lambda: leanclip.TangentConnectome().fit_transform(X))[1], None
    if size != "10 x ABIDE":
        from nilearn.connectome import ConnectivityMeasure

        simple = seconds(lambda: ConnectivityMeasure(kind="tangent", vectorize=True).fit_transform(series))
    yield row("tangent connectomes", size, measured, simple and "nilearn ConnectivityMeasure", simple)


def epoch_row(stage, size, X, y, hidden, with_keras=True):
    rng = np.random.default_rng(0)
    engine = networks.make_engine(networks.glorot([X.shape[1], *hidden, 2], rng), X, y, settings.Ffn(), rng, "auto")
    with compute.limit():
        epoch = lambda: engine.run_epoch(*shuffled_batches(np.arange(len(y)), 8, rng))  # noqa: E731
        measured = measure(epoch)[1] | {"seconds": seconds(epoch, 7)}
    simple = plain.epoch_seconds(X, y, hidden) if with_keras else None
    return row(stage, size, measured, simple and "Keras fit", simple, 4 * X.size * hidden[0])


def epochs():
    X, y = (array[:656] for array in arrays("Power"))
    yield epoch_row("epoch", "656 x 34,716 x 50", X, y, (50, 10))
    yield epoch_row("epoch, pruned", "656 x 3,000 x 8", np.ascontiguousarray(X[:, :3000]), y, (8, 8))


def network_stages(size):
    from leanclip.pruning.deeplift import salience
    from leanclip.pruning.distributions import fit_layer

    (X, y), small = arrays(size), size != "10 x ABIDE"
    yield epoch_row("epoch", size, X, y, (50, 10), with_keras=False)
    network = leanclip.FeedForwardClassifier(max_epochs=2).fit(X, y).network_
    scores, lifted = measure(lambda: salience(network, X, y))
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
    size = {"Power": "sparse, 34,716 edges", "CC400": "sparse, 76,636 edges"}.get(size, size)
    yield row("CLIP", size, measured, name, simple, len(X) * X.shape[1] ** 2, note)


def models(size):
    """One fit at the defaults, with its inner folds, on one core."""
    from leanclip.evaluation.registry import fit_design

    X, y = arrays(size)
    names = [name for name in settings.SETTINGS if name not in ("covariates", "stack", "lean_clip_inputs")]
    compute.load_keras()
    for name in names if size != "10 x ABIDE" else ["naive_bayes", "extra_trees", "ffn"]:
        capped = (size != "demo" and name in ("brainnetcnn", "cnn", "lstm")) or (size == "10 x ABIDE" and name == "ffn")
        spec = Model(model=name, **{"max_epochs": 3} if capped else {})
        with compute.limit(1):
            measured = measure(partial(fit_design, spec, Design(X, y, np.arange(len(y)), 0), settings.Clip()))[1]
        yield row(f"model: {name}", size, measured, note="3 epochs" if capped else None)


def searches():
    from leanclip.evaluation.registry import fit_design

    X, y = (array[:827] for array in arrays("ABIDE"))
    for name, draws in (("ridge", 8), ("svm_linear", 1), ("svm_rbf", 1)):
        spec = Model(model=name, search={"draws": 50})
        with compute.limit():
            measured = measure(partial(fit_design, spec, Design(X, y, np.arange(827), 0), settings.Clip()))[1]
        simple = seconds(partial(plain.random_search, name, X, y, draws)) * 50 / draws
        yield row(
            f"50-draw search: {name}",
            "ABIDE",
            measured,
            "RandomizedSearchCV",
            simple,
            note=f"plain: scaled from {draws} of the draws",
        )


def end_to_end():
    size, plan = "884 x 34,716, 5 folds", {"models": ["ffn", "lean"], "evaluation": {"folds": 5, "repeats": 1}}
    run = partial(command, "run", path := inputs.ready_matrices(**plan), "--no-report", "--out")
    compiled = {"NUMBA_CACHE_DIR": str(fresh())}
    cold, warm = run(fresh(), **compiled), run(out := fresh(), **compiled)
    again = run(out)
    results, python = measure(lambda: leanclip.run_study(path, fresh(), report=False))
    aucs, simple = measure(lambda: plain.ffn_and_lean(*inputs.load_matrices()))
    note = f"AUC {results.row('ffn')['auc']:.3f}, {results.row('lean')['auc']:.3f} (plain {aucs[0]:.3f}, {aucs[1]:.3f})"
    for stage, measured in (("ffn and lean", warm), ("ffn and lean", python), ("ffn and lean, with compiling", cold)):
        yield row(stage, size, measured, "Keras fit, deeplift, powerlaw", simple["seconds"], note=note)
    yield row("rerun of a finished study", size, again)


def workers(size, models, **features):
    path = inputs.study("ABIDE", features, models=models, evaluation={"folds": 5, "repeats": 2})
    command("check", path)
    run, folders = partial(command, "run", path, "--no-report", "--out"), (fresh(), fresh())
    one, two = run(folders[0], "--jobs", 1), run(folders[1], "--jobs", 2)
    same = len({(out / "predictions.csv").read_bytes() for out in folders}) == 1
    note = f"predictions {'identical' if same else 'DIFFER'}"
    yield row("two workers", size, two, "one worker", one["seconds"], note=note)
    yield row("rerun of a finished study", size, run(folders[0]))


def decoding(size):
    from leanclip.decoding.biomarkers import decode
    from leanclip.evaluation.store import Store
    from leanclip.evaluation.work import Work
    from leanclip.report.page import render
    from leanclip.sections import Decode, Evaluation
    from rich.progress import Progress

    study = leanclip.load_study(inputs.study(size))
    name = next(iter(study.features))
    changes = {
        "models": (Model(model="ffn", features=name),),
        "primary": None,
        "keep": None,
        "evaluation": Evaluation(folds=2, repeats=1),
    }
    tested = study.model_copy(update=changes | {"decode": Decode(model="ffn", permutations=19)})
    work = Work(tested, leanclip.load_cohort(study), Store(None), Progress(disable=True))
    yield row("19 permutations of ffn", size, measure(lambda: decode(work, []))[1])
    results = leanclip.run_study(study.model_copy(update=changes | {"decode": None}), fresh(), report=False)
    yield row("report", size, measure(lambda: render(results))[1])


def commands():
    yield row(
        "start-up (--help)",
        "demo",
        command("--help") | {"seconds": np.median([command("--help")["seconds"] for _ in range(5)])},
    )
    yield row("whole demo", "demo", command("run", "demo", "--out", out := fresh()))
    yield row("rerun of a finished study", "demo", command("run", "demo", "--out", out))
    yield row(
        "predict one scan",
        "demo",
        command("predict", out / "model", inputs.study("demo").with_name("scans") / "sub-001_run-1.tsv"),
    )


CASES = {
    "commands on demo": commands,
    "epochs": epochs,
    "end to end": end_to_end,
    "workers": partial(workers, "10 folds, networks", ["ffn", "lean", "ridge"]),
    "workers, tangent": partial(workers, "10 folds, tangent", ["ridge", "svm_rbf"], connectivity="tangent"),
    "searches": searches,
    **{
        f"{case.__name__} on {size}": partial(case, size)
        for case in (reading, network_stages, models)
        for size in SIZES
    },
    **{f"decoding on {size}": partial(decoding, size) for size in SIZES[:2]},
    **{f"clip on {size}": partial(clip, size, size in SIZES[:2]) for size in (*SIZES, "Power", "CC400")},
    "clip, dense and large": partial(clip, "dense, 76,636 simulated edges"),
}
