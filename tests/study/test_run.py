"""A run's promises: it resumes, is never stale, harms nothing, and does not depend on where it ran."""

import errno
import os
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from leanclip import Results, run_study
from leanclip.models.pipeline import Pipeline
from support import COMMAND, SCANS, cli, edit_table, tables_of

WHOLE = {
    "people": {"site": "site"},
    "models": ["ridge", {"model": "lean_clip", "max_epochs": 30}],
    "evaluation": {"folds": 3, "repeats": 3, "permutations": 3},
    "decode": {"model": "ridge", "permutations": 30},
    "keep": "lean_clip",
}


@pytest.fixture
def fits(monkeypatch):
    """The estimators fitted so far."""
    names, fit = [], Pipeline.fit
    monkeypatch.setattr(Pipeline, "fit", lambda *a: names.append(type(a[0].estimator).__name__) or fit(*a))
    return names


def run(path, out, **options):
    return run_study(path, out, **{"jobs": 1, "report": False} | options)


def test_only_what_changed_is_fitted_again(study, folder, tmp_path, fits):
    def refitted(**changes):
        fits.clear()
        run(path := study(decode=False, **changes), tmp_path / "out")
        names = set(fits)
        run(path, fresh := tmp_path / f"fresh{time.time_ns()}")
        assert tables_of(tmp_path / "out") == tables_of(fresh)
        return names

    assert refitted() == {"RidgeClassifier"} and refitted() == set()
    assert refitted(models=["ridge", "naive_bayes"]) == {"NaiveBayes"}
    more = {"edges": SCANS, "anatomy": {"tables": "anatomy.tsv"}}
    assert refitted(features=more, models=[{"model": "ridge", "features": "edges"}]) == set()
    assert refitted(models=[{"model": "ridge", "C": 3}]) == {"RidgeClassifier"}
    assert refitted(scans={"connectivity": "tangent"}) == {"RidgeClassifier"}
    assert refitted(evaluation={"folds": 3, "repeats": 1, "seed": 1}) == {"RidgeClassifier"}
    scan = folder / "scans/sub-002_run-1.tsv"
    pd.read_csv(scan, sep="\t")[:40].to_csv(scan, sep="\t", index=False)
    assert refitted() == {"RidgeClassifier"}
    edit_table(folder / "participants.tsv", lambda t: t.assign(group=np.roll(t["group"], 1)))
    assert refitted() == {"RidgeClassifier"}
    (tmp_path / "out/scores.csv").unlink()
    for path in (tmp_path / "out/.leanclip/work").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert refitted() == {"RidgeClassifier"}


def test_kill_at_random_moments(study, tmp_path):
    run(path := study(**WHOLE), tmp_path / "calm")
    work, rng, killed = tmp_path / "out/.leanclip/work", np.random.default_rng(0), 0
    for _ in range(5):
        enough = len(list(work.glob("*.npz"))) + rng.integers(1, 10)
        process = subprocess.Popen([*COMMAND, "run", path, "--out", tmp_path / "out", "--jobs", "1", "--no-report"])
        while process.poll() is None and len(list(work.glob("*.npz"))) < enough:
            time.sleep(0.003)
        process.send_signal(signal.SIGKILL)
        killed += process.wait() == -signal.SIGKILL
    run(path, tmp_path / "out")
    assert killed >= 3 and tables_of(tmp_path / "out") == tables_of(tmp_path / "calm")


def test_workers_end_with_a_killed_run(study, tmp_path):
    command = [*COMMAND, "run", study(**WHOLE), "--out", tmp_path / "out", "--jobs", "2"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    while process.poll() is None and not list((tmp_path / "out").rglob("*.npz")):
        time.sleep(0.01)
    process.kill()
    process.communicate(timeout=60)  # ends when the last process that shares its output has
    assert process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("writes", [1, 3, 7, 12])
def test_a_full_disk_leaves_the_last_results_whole(study, tmp_path, monkeypatch, writes):
    run(study(), out := tmp_path / "out")
    before, left = tables_of(out), iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = cli("run", study(models=["lasso"]), "--out", out, "--jobs", 1, "--no-report")
    assert result.exit_code == 1 and "No space left" in result.stderr
    assert tables_of(out) == before and Results(out).primary["model"] == "ridge" and not list(out.rglob("*.part"))
    assert run(study(models=["lasso"]), out).primary["model"] == "lasso"


def test_out_harms_nothing(study, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "regions.csv").write_text("mine")
    assert "did not write" in cli("run", study(), "--out", theirs).stderr
    assert [path.read_text() for path in theirs.iterdir()] == ["mine"]

    run(study(keep="ridge"), out := tmp_path / "out")
    (out / "details/notes.txt").write_text("mine")
    before = tables_of(out)
    assert "another study" in cli("run", study(name="other.yml", models=["lasso"]), "--out", out).stderr
    with FileLock(out / ".leanclip/lock"):
        assert "Another run" in cli("run", study(), "--out", out).stderr
    assert tables_of(out) == before
    run(study(decode=False), out)
    assert (out / "details/notes.txt").read_text() == "mine" and not (out / "edges.csv").exists()


def test_the_same_text_beside_other_scans_is_another_study_unless_it_moved(study, folder, tmp_path):
    run(study(), tmp_path / "out")
    copy = shutil.copytree(folder, tmp_path / "copy") / "test.yml"
    assert "another study" in cli("run", copy, "--out", tmp_path / "out").stderr
    shutil.rmtree(folder)
    assert cli("run", copy, "--out", tmp_path / "out", "--jobs", 1, "--no-report").exit_code == 0


def test_workers_do_not_change_the_tables(study, tmp_path):
    searched = {"model": "extra_trees", "n_estimators": 5, "search": {"draws": 3}}
    for name, changes in (("folds", WHOLE), ("draws", {"models": [searched], "evaluation": {"split": "holdout"}})):
        for jobs in (1, 2):
            run(study(**changes), tmp_path / f"{name}{jobs}", jobs=jobs)
        assert tables_of(tmp_path / f"{name}1") == tables_of(tmp_path / f"{name}2")


def test_dask_gives_the_same_tables_when_a_worker_is_killed(study, tmp_path):
    from distributed import Client, LocalCluster

    run(path := study(**WHOLE), tmp_path / "local")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

        def kill():
            deadline = time.monotonic() + 120
            while not list((tmp_path / "dask").rglob("*.npz")) and time.monotonic() < deadline:
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)
            killed.set()

        threading.Thread(target=kill, daemon=True).start()
        run(path, tmp_path / "dask", scheduler=cluster.scheduler_address)
        assert killed.is_set()
    assert tables_of(tmp_path / "dask") == tables_of(tmp_path / "local")


def test_simulate_writes_a_study_that_checks_and_overwrites_nothing(tmp_path):
    assert cli("simulate", tmp_path / "new", "--subjects", 20, "--regions", 10, "--edges", 2).exit_code == 0
    printed = cli("check", tmp_path / "new/study.yml").stdout
    assert "SIMULATED" in printed and "20 subjects" in printed
    assert "not an empty folder" in cli("simulate", tmp_path / "new").stderr


def test_check_and_run_agree_on_a_covariate_that_a_group_lacks(study, folder, tmp_path):
    edit_table(folder / "participants.tsv", lambda t: t.assign(dose=t["age"].where(t["group"] == "patient")))
    assert "Ready: 1 models" in cli("check", study(people={"covariates": "dose"})).stdout
    path = study(people={"covariates": "dose"}, models=["ridge", "covariates"])
    for command in (["check", path], ["run", path, "--out", tmp_path / "out"]):
        assert "The covariates model needs" in cli(*command).stderr
