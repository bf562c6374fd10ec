import numpy as np
import pytest
from leanclip import load_study, run_study
from leanclip.evaluation import permutations
from leanclip.models.ridge import RidgeClassifier
from leanclip.study.pipelines import pipeline, splits_of
from support import read


@pytest.mark.parametrize("model", ["ridge", "naive_bayes"])
def test_the_true_labels_score_as_in_the_study_and_batches_change_nothing(study, tmp_path, monkeypatch, model):
    path = study(models=[model], evaluation={"folds": 3, "repeats": 1, "permutations": 19}, decode=False)
    results = run_study(path, tmp_path / "out", jobs=1, report=False)
    loaded, cohort = load_study(path), read(path)
    monkeypatch.setattr(permutations, "BATCH", 3)
    monkeypatch.setattr(RidgeClassifier, "solves_jointly", False)
    model, splits = pipeline(loaded, loaded.entries[0]), splits_of(loaded, cohort)
    found = permutations.permutation_test(cohort, model, splits, 19, 0).run(cohort)
    stored = np.loadtxt(results.folder / "details/permutations.csv", delimiter=",", skiprows=1)[:, 1]
    np.testing.assert_allclose(found["auc"], stored, atol=1e-6)
    assert found["auc"][0] == pytest.approx(results.primary["auc"]) and abs(found["auc"][1:].mean() - 0.5) < 0.1
