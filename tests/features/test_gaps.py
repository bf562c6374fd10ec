from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from leanclip import load_model, run_study
from leanclip.cohort.data import Cohort, Source
from leanclip.cohort.gaps import gaps_p
from leanclip.cohort.target import auc
from leanclip.connectome import pearson
from leanclip.features.recipes import Recipe
from leanclip.report.answers import answers
from sklearn.ensemble import RandomForestClassifier
from support import cli, edit_table, read

LABEL = np.arange(300) % 2
TRAIN, TEST = np.arange(150), np.arange(150, 300)


def cohort_of(values, label=LABEL, connectome=False):
    scans = pd.DataFrame({"subject": np.arange(300), "label": label, "site": np.array(["a", "b"], object)[LABEL]})
    source = Source(values.astype(np.float32), regions=pd.DataFrame() if connectome else None)
    return Cohort(scans, scans[["site"]], scans[[]], {"x": source})


def forest_auc(recipe, cohort):
    """At telling LABEL, which is also the site."""
    step = recipe.fit(cohort.take(TRAIN))
    forest = RandomForestClassifier(40, random_state=0).fit(step.apply(cohort.take(TRAIN)), LABEL[TRAIN])
    return auc(LABEL[TEST], forest.predict_proba(step.apply(cohort.take(TEST)))[:, 1])


@pytest.mark.parametrize("tangent", [None, 0.7])
def test_a_region_that_only_patients_lack_gives_a_forest_nothing(tangent):
    rng = np.random.default_rng(0)
    series = rng.standard_normal((300, 60, 8)) + rng.standard_normal((300, 60, 1)) * rng.random((300, 1, 1)) * 2
    series[LABEL == 1, :, 3] = 0
    cohort = cohort_of(np.array([pearson(scan) for scan in series]), connectome=True)
    assert forest_auc(Recipe("x", tangent=tangent), cohort) < 0.6


def test_scattered_gaps_are_redrawn_for_each_scan_alone():
    rng = np.random.default_rng(1)
    values = rng.lognormal(size=(300, 200))
    values[rng.random(values.shape) < 0.07 * LABEL[:, None]] = np.nan
    cohort, recipe = cohort_of(values), Recipe("x", standardise=True)
    assert forest_auc(recipe, cohort) < 0.6
    step = recipe.fit(cohort.take(TRAIN))
    alone = [step.apply(cohort.take(np.array([row])))[0] for row in TEST[:6]]
    np.testing.assert_array_equal(alone, step.apply(cohort.take(TEST))[:6])
    mean_filled = replace(recipe, redraw=False).fit(cohort.take(TRAIN)).apply(cohort.take(TEST))
    ties = [(X == 0).sum(axis=1) for X in (mean_filled, step.apply(cohort.take(TEST)))]
    assert auc(LABEL[TEST], ties[0]) > 0.99 and auc(LABEL[TEST], ties[1]) < 0.65


@pytest.mark.parametrize("leak", ["a site lacks it", "some gaps", "constant", "counts"])
def test_what_is_removed_stays_out(leak):
    rng = np.random.default_rng(2)
    values = rng.standard_normal((300, 6)) + 3 * LABEL[:, None]
    if leak == "constant":
        values[:, :3] = np.array([[1.5, 2.0, 0.7], [3.0, 2.2, 0.9]])[LABEL]
    elif leak == "counts":
        values[:, :3] = rng.poisson(2, (300, 3))
    else:
        values[:, :3][rng.random((300, 3)) < LABEL[:, None] * (0.4 if leak == "some gaps" else 1)] = np.nan
    cohort = cohort_of(values, label=np.arange(300) // 2 % 2)
    assert forest_auc(Recipe("x", standardise=True, remove=("site",)), cohort) < 0.6


def test_gaps_at_random_are_seldom_said_to_predict_the_label():
    rng, cohort = np.random.default_rng(3), cohort_of(np.zeros((300, 1)), (np.arange(300) < 30).astype(int))
    assert np.mean([gaps_p(cohort, rng.random((300, 20)) < 0.02) < 0.05 for _ in range(100)]) <= 0.05


def test_cautions_reach_check_and_the_first_answer(study, folder, tmp_path):
    def spoil(table):
        patient = table["group"] == "patient"
        table = table.drop(columns=["site", "age", "sex", "mean_fd"], errors="ignore")
        return table.assign(
            dose=np.where(patient, table.index, "n/a"), MeanFD=patient + table.index / 40, stage=patient
        )

    edit_table(folder / "participants.tsv", spoil)
    for subject in pd.read_csv(folder / "participants.tsv", sep="\t").query("group == 'patient'")["participant_id"]:
        for path in (folder / "scans").glob(f"{subject}_*"):
            pd.read_csv(path, sep="\t").assign(**{"#3": 0}).to_csv(path, sep="\t", index=False)
    path = study(people={"covariates": "dose"}, keep="ridge")
    results = run_study(path, tmp_path / "out", jobs=1, report=False)
    for text in cli("check", path).output, " ".join(next(iter(answers(results).values()))):
        assert "dose is missing for every control" in text and "missing regions in edges predicts the label" in text
        assert "column MeanFD predicts the label" in text and "stage" not in text
    assert results.manifest["decoding"]["adjusted_for"] == [] and results.summary["model"].tolist() == ["ridge"]
    assert len(load_model(tmp_path / "out/model").kept.transform.ignored) == 11
    assert "MeanFD" not in " ".join(read(study(people={"covariates": "MeanFD"})).cautions)
