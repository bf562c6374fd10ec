import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from leanclip import LeanclipError, load_model, load_study, run_study
from leanclip.catalogue import CATALOGUE
from leanclip.cohort.simulation import simulate
from leanclip.cohort.splits import derive_seed
from leanclip.cohort.target import sigmoid
from leanclip.study.demo import write
from leanclip.study.pipelines import pipeline
from leanclip.study.validation import validate
from support import ROOT, SCANS, cli, edit_table, read, write_study

TWO_FOLDS = {"folds": 2, "repeats": 1}


def kept(study, out, model="ridge", **changes):
    spec = {"model": model} | ({"max_epochs": 3} if "max_epochs" in CATALOGUE[model].settings else {})
    path = study(**{"models": [spec], "keep": model, "decode": False, "evaluation": TWO_FOLDS} | changes)
    run_study(path, out, jobs=1, report=False)
    return path, load_model(out / "model")


@pytest.mark.parametrize("name", [name for name, record in CATALOGUE.items() if record.savable])
def test_a_saved_model_is_the_fitted_one_alone_or_in_a_batch(study, folder, tmp_path, name):
    path, model = kept(study, tmp_path / "out", name, scans={"connectivity": "tangent"})
    loaded, scans = load_study(path), sorted((folder / "scans").iterdir())
    cohort = read(path)
    fitted = pipeline(loaded, loaded.entries[0]).seeded(derive_seed(0, "everyone")).fit(cohort, cohort.target)
    batch = model.predict(scans).table["probability"]
    np.testing.assert_allclose(batch, sigmoid(fitted.decision(cohort)), atol=1e-6)
    assert model.predict(scans[9]).table["probability"][0] == batch[9]


def test_a_new_process_needs_no_pickle_tensorflow_or_scikit_learn(study, folder, tmp_path):
    _, model = kept(study, tmp_path / "out", "lstm")
    scan = folder / "scans/sub-003_run-1.tsv"
    script = (
        "import sys, pickle; pickle.load = pickle.loads = None\n"
        "sys.modules.update(tensorflow=None, keras=None, sklearn=None, numba=None)\n"
        "sys.modules.update({'scipy.spatial': None, 'leanclip.study.schema': None})\n"  # they slow the start
        "from leanclip.cli import app; app()"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script, "predict", tmp_path / "out/model", scan], capture_output=True, check=True
    )
    assert pd.read_csv(io.BytesIO(printed.stdout))["probability"][0] == pytest.approx(
        model.predict(scan).table["probability"][0], abs=1e-8
    )


def test_a_stack_with_confounds_predicts_an_unlabelled_study(study, folder, tmp_path):
    features = {"edges": SCANS | {"remove": ["site", "age"]}, "anatomy": {"tables": "anatomy.tsv"}}
    path, model = kept(study, tmp_path / "out", "stack", people={"site": "site"}, features=features)
    before = model.predict(path).table
    edit_table(folder / "participants.tsv", lambda t: t.drop(columns="group"))
    edit_table(folder / "anatomy.tsv", lambda t: t[t.columns[::-1]])
    pd.testing.assert_frame_equal(model.predict(path).table, before)
    with pytest.raises(LeanclipError, match="study file"):
        model.predict(folder / "scans/sub-003_run-1.tsv")


def test_other_atlases_are_refused_and_other_preprocessing_is_named(study, folder, tmp_path):
    for path in (folder / "scans").iterdir():
        pd.read_csv(path, sep="\t").rename(columns=lambda c: f"area{c}").to_csv(path, sep="\t", index=False)
    _, model = kept(study, tmp_path / "out")
    scans = sorted((folder / "scans").iterdir())
    clean, series = model.predict(scans), pd.read_csv(scans[0], sep="\t")
    assert not clean.warnings and (clean.table["warning"] != "in the training set").sum() <= 1
    series[series.columns[::-1]].to_csv(tmp_path / "reordered.csv", index=False)
    assert model.predict(tmp_path / "reordered.csv").table["probability"][0] == pytest.approx(
        clean.table["probability"][0]
    )
    for name, other in (("fewer", series.iloc[:, 1:]), ("renamed", series.add_prefix("x"))):
        other.to_csv(tmp_path / f"{name}.csv", index=False)
        result = cli("predict", tmp_path / "out/model", tmp_path / f"{name}.csv")
        assert (
            result.exit_code == 1
            and f"{name}.csv" in result.stderr
            and "atlas, edges" in result.stderr
            and not result.stdout
        )
    for path in scans[:10]:
        series = pd.read_csv(path, sep="\t")
        series.sub(series.mean(axis=1), axis=0).to_csv(path, sep="\t", index=False)
    assert "differently preprocessed" in model.predict(scans[:10]).warnings[0]


def test_validation(tmp_path):
    write(simulate(160, 12, 5, 1.2, seed=2), folder := tmp_path / "cohort")
    first, second = ({"include": {"site": [f"site {s}" for s in sites]}} for sites in ("AB", "CD"))
    _, model = kept(lambda **keys: write_study(folder, people=first, **keys), tmp_path / "out")
    scores = validate(model, other := write_study(folder, "other.yml", people=second)).scores
    assert (
        0.8 < scores["auc_low"] < scores["auc"] < scores["auc_high"]
        and scores["edges_agreeing"] > scores["edges_by_chance"]
    )
    assert "No scan was in the training set" in cli("validate", tmp_path / "out/model", other).stdout
    pd.read_csv(folder / "scans/sub-001_run-1.tsv", sep="\t").round(2).to_csv(
        folder / "scans/sub-003_run-1.tsv", index=False
    )
    assert (
        "1 of the 96 scans were in the model's training set: sub-003"
        in cli("validate", tmp_path / "out/model", other).stderr
    )


def test_damaged_and_newer_models_are_refused(study, tmp_path):
    kept(study, tmp_path / "out")
    described = json.loads((path := tmp_path / "out/model/model.json").read_text())
    for change, message in (
        ({"format_version": 99}, "Upgrade"),
        ({"model": {"class": "Popen", "fields": {}}}, "damaged"),
    ):
        path.write_text(json.dumps(described | change))
        with pytest.raises(LeanclipError, match=message):
            load_model(path.parent)


@pytest.mark.parametrize("name", ["stack", "lean", "lstm", "brainnetcnn"])
def test_models_of_format_1_still_open(folder, study, name):
    """The stored models were fitted on the small simulated cohort. Never regenerate them."""
    features = {"edges": SCANS, "anatomy": {"tables": "anatomy.tsv"}}
    found = load_model(ROOT / "tests/stored" / name).predict(study(people={"site": "site"}, features=features)).table
    np.testing.assert_allclose(
        found["probability"][:5], pd.read_csv(ROOT / "tests/stored/expected.csv")[name], atol=1e-4
    )


def test_a_study_is_read_with_the_models_settings(small, study, folder, tmp_path):
    for subject, runs in zip(small.participants["participant_id"], small.series, strict=True):
        np.save(folder / f"{subject}.npy", np.arctanh(0.7 * np.corrcoef(runs[0].T) * (1 - np.eye(12))))
    matrices = {"matrices": "{participant_id}.npy"}
    path, model = kept(study, tmp_path / "z", features={"edges": matrices | {"values": "z"}})
    expected = model.predict(path).table["probability"]
    assert model.predict(study(features={"edges": matrices})).table["probability"].equals(expected)
    assert model.predict(folder / "sub-001.npy").table["probability"][0] == expected[0]
    path, model = kept(study, tmp_path / "smooth", scans={"smooth": 3})
    expected = model.predict(path).table["probability"]
    for scans, n_warnings in (({}, 0), ({"smooth": 2}, 1)):
        found = model.predict(study(scans=scans))
        assert found.table["probability"].equals(expected) and len(found.warnings) == n_warnings


def test_unknown_sites_and_training_scans_are_marked(study, tmp_path):
    people = {"site": "site", "include": {"site": ["site A", "site B", "site C"]}}
    _, model = kept(study, tmp_path / "out", people=people, scans={"remove": "site"})
    found = model.predict(path := study(people={"site": "site"}))
    is_new = read(path).sites == "site D"
    assert list(found.table["warning"].str.contains("site 'site D' is unknown")) == list(is_new)
    assert list(found.table["warning"].str.contains("in the training set")) == list(~is_new)
    assert "no correction for site D" in found.warnings[0]


@pytest.mark.parametrize("clock", [False, True])
def test_a_model_of_format_1_reads_bare_files_as_it_did(small, tmp_path, clock):
    series = small.series[0][0].round(4)
    np.savetxt(tmp_path / "scan.txt", np.column_stack([0.72 * np.arange(60), series]) if clock else series)
    found = load_model(ROOT / "tests/stored/lean").predict(tmp_path / "scan.txt").table["probability"][0]
    assert found == pytest.approx(pd.read_csv(ROOT / "tests/stored/expected.csv")["lean"][0], abs=1e-4)
