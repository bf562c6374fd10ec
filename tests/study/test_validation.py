from dataclasses import replace

import pytest
from leanclip import load_model, run_study
from leanclip.report.console import validation_text
from leanclip.study.validation import validate
from sklearn.metrics import roc_auc_score
from support import ROOT, read


def test_mean_connectivity_stands_beside_the_model(study, tmp_path):
    first, second = ({"include": {"site": [f"site {s}" for s in sites]}} for sites in ("AB", "CD"))
    run_study(study(people=first, keep="ridge", decode=False), tmp_path / "out", jobs=1, report=False)
    found, cohort = validate(load_model(tmp_path / "out/model"), other := study(people=second)), read(other)
    people = cohort.scans.assign(mean=cohort.sources["edges"].values.mean(axis=1)).groupby("subject")
    plain, scores = roc_auc_score(people["label"].first(), people["mean"].mean()), found.scores
    assert scores["baseline_auc"] == pytest.approx(max(plain, 1 - plain))
    assert scores["gain_low"] < scores["gain"] == pytest.approx(scores["auc"] - scores["baseline_auc"])
    assert f"in these patients, has AUC {scores['baseline_auc']:.2f} (" in validation_text(found)


def test_a_subject_whose_scan_is_unusable_counts_as_a_subject(study, folder):
    (scan := folder / "scans/sub-003_run-1.tsv").write_text("".join(scan.read_text().splitlines(True)[:6]))
    model = load_model(ROOT / "tests/stored/lean")
    unseen = [replace(source, sketches=source.sketches + 1) for source in model.kept.sources]
    found = validate(replace(model, kept=replace(model.kept, sources=unseen)), study())
    assert "Excluded: 1 subject\n  1 x too few time points: sub-003" in validation_text(found)
