"""The shipped study files: on simulated files where the cohort is closed, and on real ones where it is here."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from leanclip import Results, load_cohort, load_study, run_study
from leanclip.cohort.simulation import simulate
from leanclip.connectome import pearson
from leanclip.evaluation.cross_validation import evaluate
from leanclip.saved.results import about
from leanclip.study.analysis_keys import Evaluation
from leanclip.study.model_keys import Model
from leanclip.study.pipelines import contender, splits_of
from scipy.io import savemat
from support import ROOT

STUDIES = ROOT / "data/studies"


@pytest.fixture(scope="module")
def power():
    return simulate(subjects=16, regions=264, edges=0, volumes=40)


def run_briefly(name, folder, monkeypatch):
    """The study's cohort and its first network, for one epoch."""
    monkeypatch.setenv("LEANCLIP_DATA", str(folder))
    study = load_study(STUDIES / f"{name}.yml")
    first = Model(model="ffn", **study.models[0].fixed, max_epochs=1)
    brief = study.model_copy(update={"models": (first,), "decode": False, "evaluation": Evaluation(folds=2, repeats=1)})
    return run_study(brief, folder / name, jobs=1, report=False), load_cohort(study)


def test_the_authors_folders(power, tmp_path, monkeypatch):
    for i, runs in enumerate(power.series):
        (folder := tmp_path / "lean-clip" / ("normal", "diseased")[i % 2]).mkdir(parents=True, exist_ok=True)
        for run, series in enumerate(runs):
            np.save(folder / f"Power_sub-{i}_ses-1_run-{run}.npy", np.corrcoef(series.T))
    results, cohort = run_briefly("lean-clip-folders", tmp_path, monkeypatch)
    assert (cohort.y == cohort.subjects.astype(int) % 2).all() and len(cohort) == 19
    assert results.primary["n_parameters"] == 1_736_382


def test_rest_meta_mdd(power, tmp_path, monkeypatch):
    (folder := tmp_path / "rest-meta-mdd/ROISignals").mkdir(parents=True)
    table = pd.DataFrame(
        {"ID": [f"S1-{1 + i // 8}-{i:04d}" for i in range(16)], "Sex": [1, 2] * 8, "Age": [-9999, "[]", *range(20, 34)]}
    )
    with pd.ExcelWriter(folder.parent / "participants.xlsx") as book:
        table[:8].to_excel(book, sheet_name="MDD", index=False)
        table[8:].to_excel(book, sheet_name="Controls", index=False)
    for name, runs in zip(table["ID"], power.series, strict=True):
        savemat(folder / f"ROISignals_{name}.mat", {"ROISignals": np.hstack([np.zeros((40, 1569)), runs[0]])})
    results, cohort = run_briefly("rest-meta-mdd", tmp_path, monkeypatch)
    np.testing.assert_allclose(cohort.sources["power"].values[0], pearson(power.series[0][0]), atol=1e-6)
    assert cohort.variables["Age"].isna().sum() == 2 and round(results.primary["n_parameters"] / 1e6, 2) == 34.78


def test_adni(tmp_path, monkeypatch):
    rows = [(f"I{i}", f"002_S_{i:04d}", ("CN", "AD", "LMCI")[i % 3]) for i in range(15)]
    rows += [("I90", "002_S_0090", "CN"), ("I91", "002_S_0090", "AD"), ("I92", "002_S_0001", "AD")]
    affine = np.array([[9.0, 0, 0, -81], [0, 9, 0, -108], [0, 0, 9, -54], [0, 0, 0, 1]])
    for i, (image, subject, _) in enumerate(rows):
        (folder := tmp_path / "adni/preprocessed" / subject).mkdir(parents=True, exist_ok=True)
        volume = np.random.default_rng(i).standard_normal((19, 22, 17, 12), "f4")
        nibabel.save(nibabel.Nifti1Image(volume, affine), folder / f"{image}.nii.gz")
    table = pd.DataFrame(rows, columns=["Image Data ID", "Subject", "Group"]).assign(
        Sex="F", Age=range(60, 78), Visit="v1"
    )
    table.to_csv(tmp_path / "adni/images.csv", index=False)
    for name, millions, scans in (("adni-ad", 1.74, 11), ("adni-mci", 0.70, 10)):
        results, cohort = run_briefly(name, tmp_path, monkeypatch)
        assert round(results.primary["n_parameters"] / 1e6, 2) == millions and len(cohort) == scans
        assert results.excluded.set_index("subject")["reason"]["002_S_0090"] == "more than one label: CN, AD"


def test_impac_runs_every_cell_of_the_grid(small, tmp_path, monkeypatch):
    monkeypatch.setenv("LEANCLIP_DATA", str(tmp_path))
    study, ids = load_study(STUDIES / "impac.yml"), [str(18281983803382534746 + i) for i in range(60)]
    assert len(study.entries) == 11 * 15 + 7 + 1 and {(m.search.draws, m.search.folds) for m in study.models} == {
        (50, 3)
    }
    for spec in (spec for spec in study.features.values() if spec.timeseries):
        for subject, runs in zip(ids, small.series, strict=True):
            path = study.file(spec.timeseries.format(subject_id=subject).replace("*", f"{subject}_task-Rest_confounds"))
            path.parent.mkdir(parents=True)
            np.savetxt(path, runs[0], delimiter=",")
    people = small.participants.assign(
        subject_id=ids, asd=(small.participants["group"] == "patient").astype(int), select=[0, *[1] * 59]
    )
    tables = {
        "participants": people[["subject_id", "site", "sex", "age", "asd"]],
        "anatomy": small.anatomy.iloc[:, 1:].assign(subject_id=ids),
    }
    for name, table in (tables | dict.fromkeys(("anatomy_qc", "fmri_qc"), people[["subject_id", "select"]])).items():
        table.to_csv(tmp_path / f"impac/data/{name}.csv", index=False)
    # Each model keeps its ranges but draws once, and the slow ones run on one or two of the feature sets.
    caps = {"n_estimators": 5, "max_epochs": 1}
    models = []
    for spec in study.models:
        own = {key: value for key, value in caps.items() if key in spec.record.settings}
        sets = ["msdl"] if spec.model == "brainnetcnn" else ["basc122_anatomy"] if "max_epochs" in own else []
        models.append(Model(model=spec.model, features=sets, search={"draws": 1}, **own))
    results = run_study(study.model_copy(update={"models": tuple(models)}), tmp_path / "out", jobs=1, report=False)
    assert len(results.summary) == 9 * 15 + 4 and results.row("ridge", "power_anatomy")["n_features"] == 86
    assert results.excluded["subject"].tolist() == ids[:1] and set(results.predictions["subject"]) < set(ids)


@pytest.mark.real
@pytest.mark.parametrize(
    ("name", "models", "subjects"),
    [
        ("abide-lean", ("ffn", "lean", "lean_clip", "ridge", "covariates"), 1034),
        ("adhd200-baselines", ("ffn", "svm", "recursive"), 518),
        ("abide-distilled-sites", ("distilled", "ridge_top2"), 1034),
        ("abide-age", ("ridge",), 1033),  # two subjects of different ages share one scan
        ("abide-stack", ("stack",), 1034),
        ("abide-models", ("svm_rbf", "naive_bayes"), 1034),
        ("impac-anatomy", ("ridge", "svm_linear"), 936),
    ],
)
def test_committed_results_are_what_the_code_gives(data, name, models, subjects):
    study, committed = load_study(STUDIES / f"{name}.yml"), Results(ROOT / "data/results" / name)
    if committed.manifest["format_version"] > 1:
        described = committed.manifest["study"]
        assert [model["name"] for model in described["models"]] == [model.name for model in study.models]
    cohort = load_cohort(study)
    contenders = [contender(study, entry) for entry in study.entries if entry.name in models]
    assert len(cohort) == subjects and len(contenders) >= len(models)
    metric = cohort.target.metric
    for row in evaluate(cohort, contenders, splits_of(study, cohort)[:1]).scores.itertuples():
        found, summary = getattr(row, metric), committed.row(row.model, row.features)
        folds = committed.scores.loc[about(committed.scores, summary), metric]
        if committed.manifest["format_version"] > 1:
            # Another CPU rounds differently, which can change the edges that distillation keeps.
            assert found == pytest.approx(folds.iloc[0], abs=0.02 if row.model == "distilled" else 0.003)
        else:  # release 0.1.0 drew other folds, so this one must be like those
            spread = folds.std() if len(folds) > 1 else (summary["auc_high"] - summary["auc_low"]) / 2.8
            assert found == pytest.approx(summary[metric], abs=3 * spread)
