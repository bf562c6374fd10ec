"""Permutations beside cccpm, the largest fits beside an earlier commit, and how a study grows with its cohort.

$CCCPM_PYTHON is the Python of an environment with cccpm 0.7.1, and $LEANCLIP_BEFORE another checkout's lib/.
Without one, the rows have nothing beside them.
"""

import os
import subprocess
from functools import cache, partial

import inputs
import leanclip
import numpy as np
import pandas as pd
from inputs import ABIDE, LARGE, fresh
from stages import ONE_SPLIT
from timing import command, measure, row

DECLARED = {"site": "SITE_ID", "covariates": ["AGE_AT_SCAN", "SEX", "func_mean_fd"]}
CCCPM = """
import sys, time
import numpy as np
from cccpm import CPMAnalysis
from sklearn.model_selection import StratifiedKFold

edges, y, covariates = np.load(sys.argv[1]).values()
folds = StratifiedKFold(5, shuffle=True)
CPMAnalysis(sys.argv[3], "classification", cv=folds, n_permutations=19).run(edges[:, :45], y, covariates)
start = time.perf_counter()
CPMAnalysis(sys.argv[2], "classification", cv=folds, n_permutations=200).run(edges, y, covariates)
print(time.perf_counter() - start)
"""
LARGEST = [
    ("distilled", ABIDE, "distilled", 2),
    ("ridge, C fixed", LARGE, {"model": "ridge", "C": 1}, 2),
    ("ridge, one core", LARGE, "ridge", 1),
    ("stack", LARGE, "stack", 2),
    ("distilled", LARGE, "distilled", 2),
    ("svm", LARGE, {"model": "svm", "C": 1, "kernel": "poly", "gamma": 0.001}, 2),
    ("svm_rbf", LARGE, {"model": "svm_rbf", "C": 1}, 2),
]


def _plan(of_score, of_edges):
    decode = {"decode": {"model": "ridge", "permutations": of_edges}} if of_edges else {"decode": None}
    return {"models": ["ridge"], "evaluation": {"folds": 5, "repeats": 1, "permutations": of_score}} | decode


def _cccpm(edges, y, covariates):
    if "CCCPM_PYTHON" not in os.environ:
        return ()
    np.savez(path := fresh() / "arrays.npz", edges, y, covariates)
    line = [os.environ["CCCPM_PYTHON"], "-c", CCCPM, path, fresh(), fresh()]
    done = subprocess.run(line, check=True, capture_output=True)
    return "cccpm 0.7.1", float(done.stdout.split()[-1])


def permutations():
    """Both tools get the same edges, with missing ones filled, and the same covariates.

    Both write a report, and first run on 45 edges, so that importing is no part of their time.
    """
    cohort = leanclip.load_cohort(leanclip.load_study(inputs.study(ABIDE, people=inputs.ABIDE_COLUMNS | DECLARED)))
    (edges, y), covariates = inputs.arrays(ABIDE), cohort.described[DECLARED["covariates"]].astype(float)
    table = covariates.fillna(covariates.mean()).assign(label=y)
    study = {
        "participants": {"table": table, "patient": 1, "control": 0, "covariates": list(covariates)},
        "features": {"edges": {"edges": edges, "order": "upper", "values": "r"}},
    }
    few = {"features": {"edges": {"edges": edges[:, :45], "order": "upper", "values": "r"}}}
    leanclip.run_study(study | few | _plan(19, 19), fresh())
    results, ours = measure(partial(leanclip.run_study, study | _plan(200, 200), fresh()))
    peer, note = _cccpm(edges, y, table[list(covariates)].to_numpy()), f"AUC {results.primary['auc']:.3f}"
    yield row("ridge, 200 permutations of score and edges", ABIDE, ours, *peer, note=note)

    def from_files(*counts):
        path = inputs.study(ABIDE, people=inputs.ABIDE_COLUMNS | DECLARED, **_plan(*counts))
        return command("run", path, "--out", fresh())

    plain = from_files(0, 0)
    yield row("ridge, no permutations", ABIDE, plain)
    for stage, counts in (("200 permutations of score and edges", (200, 200)), ("5,000 of the score", (5000, 0))):
        measured = from_files(*counts)
        yield row(f"ridge, {stage}", ABIDE, measured, note=f"{measured['seconds'] / plain['seconds']:.2f} x without")


def largest():
    """Whole commands on an 80/20 split, from cached scans."""

    @cache
    def read(size, **environment):
        command("check", inputs.study(size), **environment)

    def run(size, model, jobs, **environment):
        read(size, **environment)
        path = inputs.study(size, models=[model], **ONE_SPLIT)
        measured = command("run", path, "--no-report", "--jobs", jobs, "--out", out := fresh(), **environment)
        scores = pd.read_csv(out / "scores.csv").iloc[0]
        return measured, f"fit {scores['seconds']:.1f} s, {measured['peak_gb']:.1f} GB, AUC {scores['auc']:.4f}"

    for stage, *case in LARGEST:
        (ours, note), beside = run(*case), ()
        if earlier := os.environ.get("LEANCLIP_BEFORE"):
            before, its_note = run(*case, PYTHONPATH=earlier)
            beside, note = ("an earlier commit", before["seconds"]), f"{note}; earlier: {its_note}"
        yield row(stage, case[0], ours, *beside, note=note)


def _biobank(scans, out):
    """100 regions. Edges share 50 factors of falling strength; 50 of them differ between the groups."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"label": rng.integers(2, size=scans), "site": rng.choice(list("ABCDEFGH"), scans)})
    table["age"] = rng.uniform(40, 80, scans)
    factors = (rng.standard_normal((50, 4950)) / np.arange(1, 51)[:, None]).astype(np.float32)
    edges = rng.standard_normal((scans, 50), np.float32) @ factors
    for block in np.array_split(edges, 50):
        block += rng.standard_normal(block.shape, np.float32)
    edges[:, ::99] += 0.2 * table[["label"]].to_numpy(np.float32)
    edges *= 0.1
    study = {
        "simulated": True,
        "participants": {"table": table, "patient": 1, "control": 0, "site": "site", "covariates": ["age"]},
        "features": {"edges": {"edges": np.tanh(edges, out=edges), "order": "upper", "values": "r"}},
        "models": ["ridge"],
        "evaluation": {"split": "holdout"},
        "decode": {"model": "ridge", "permutations": 19},
    }
    results, measured = measure(partial(leanclip.run_study, study, out))
    return measured, f"AUC {results.primary['auc']:.3f}; {results.manifest['decoding']['significant']} of 50 edges"


def scaling(sizes=(12_500, 25_000, 50_000)):
    for scans in sizes:
        measured, note = inputs.in_another_process(_biobank, scans, fresh())
        yield row("ridge with decoding", f"{scans:,} scans of 100 regions", measured, note=note)
