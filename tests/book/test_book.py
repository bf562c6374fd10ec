import re
import shlex
from pathlib import Path

import jupytext
import nbformat
import nibabel
import numpy as np
import pandas as pd
import pytest
from leanclip import Results
from leanclip.catalogue import CATALOGUE
from leanclip.study.analysis_keys import Decode, Evaluation
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.model_keys import Model
from leanclip.study.participant_keys import Participants
from leanclip.study.schema import Study
from support import ROOT, cli

SCRIPTS = sorted((ROOT / "notebooks").glob("*.py"))


def cells(notebook):
    return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_each_pair_is_in_sync_and_was_run_cleanly(script):
    stored = nbformat.read(script.with_suffix(".ipynb"), 4)
    assert cells(jupytext.read(script)) == cells(stored), "run: make notebooks"
    code = [cell for cell in stored.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code) and "parameters" in code[0].metadata["tags"]
    prose = "".join(cell.source for cell in stored.cells if cell.cell_type == "markdown")
    assert not re.findall(r"\{[\w:]+\}`|```\{|^:::", prose, re.M), "Jupyter shows MyST's roles and directives raw"
    outputs = [output for cell in code for output in cell.outputs]
    assert not [output for output in outputs if output.get("name") == "stderr" or output.output_type == "error"]
    assert str(ROOT) + "/" not in "".join(str(o.get("text", o.get("data", {}).get("text/plain"))) for o in outputs)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def follow_the_guide(number, name):
    """Save the guide's study of that number, with fewer repeats, and run the commands that name it."""
    study = blocks("book/your-cohort.md", "yaml")[number].replace("permutations: 200", "permutations: 19")
    Path(name).write_text(re.sub(r"folds: 5, repeats: \d+", "folds: 2, repeats: 1", study))
    lines = "".join(blocks("book/your-cohort.md", "bash")).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("leanclip") and name in line]
    assert [cli(*command).exit_code for command in commands] == [0, 0]
    assert Path(commands[-1][-1], "report.html").exists()
    return Results(commands[-1][-1])


def test_the_guide_works_as_written(folder, monkeypatch):
    monkeypatch.chdir(folder)
    follow_the_guide(0, "study.yml")
    (line,) = re.findall("^leanclip (predict .*)", (ROOT / "book/your-cohort.md").read_text(), re.M)
    assert cli(*shlex.split(line)).exit_code == 0


def test_the_guide_takes_abide_and_adhd200_to_every_table(small, tmp_path, monkeypatch):
    """On simulated files in their layouts."""
    monkeypatch.setattr("leanclip.report.page._drawn", lambda *_: None)  # slow, and tested with the report
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEANCLIP_DATA", str(tmp_path))
    for name in ("ABIDE_pcp/cpac/nofilt_noglobal", "ABIDE_pcp/atlases", "adhd200/matrices"):
        Path(name).mkdir(parents=True)
    people, rng = small.participants, np.random.default_rng(0)
    ids, patient, age = people["participant_id"], people["group"] == "patient", 7 + people["age"] / 2.5
    sites = np.resize(["UM_1", "UM_2", "UCLA_1", "UCLA_2", "LEUVEN_1", "LEUVEN_2"], 60)
    scores = {name: [-9999, *rng.uniform(1, 99, 59)] for name in ("ADOS_TOTAL", "SRS_RAW_TOTAL", "FIQ")}
    pd.DataFrame(scores).assign(
        SUB_ID=ids, FILE_ID=ids, DX_GROUP=2 - patient, SITE_ID=sites, AGE_AT_SCAN=age, SEX=people["sex"],
        func_mean_fd=people["mean_fd"],
    ).to_csv("ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv")  # fmt: skip
    people.assign(network_name=ids, DX=3 * patient, Age=age, Gender=people["sex"]).drop(columns="age").to_csv(
        "adhd200/participants.csv"
    )
    for subject, (series, *_) in zip(ids, small.series, strict=True):
        header = "\t".join(f"#{label}" for label in range(1, 13))
        np.savetxt(f"ABIDE_pcp/cpac/nofilt_noglobal/{subject}_rois_cc200.1D", series, header=header, comments="")
        np.savetxt(f"adhd200/matrices/{subject}_connectivity_matrix_file.txt", np.corrcoef(series.T))
    small.regions[["x", "y", "z"]].to_csv("adhd200/regions.csv", index=False)
    labels = np.zeros((40, 40, 40), np.int16)
    labels[tuple((small.regions[["x", "y", "z"]].to_numpy(int) // 5 + 20).T)] = range(1, 13)
    affine = nibabel.affines.from_matvec(5 * np.eye(3), [-100] * 3)
    nibabel.save(nibabel.Nifti1Image(labels, affine), "ABIDE_pcp/atlases/CC200.nii.gz")
    abide, adhd = follow_the_guide(1, "abide.yml"), follow_the_guide(2, "adhd200.yml")
    for name in ("demographics", "flow", "subgroups", "correlates", "learning_curve", "edges", "networks"):
        assert len(getattr(abide, name)) and len(getattr(adhd, name)), name
    assert len(adhd.harmonization)


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for block in blocks("book/api.md", "python"):
        exec(block, {})
    demo = Results(tmp_path / "results/demo")
    assert "parameters" in capsys.readouterr().out and demo.simulated and demo.manifest["decoding"]["significant"] > 0
    assert demo.row("distilled")["auc"] > demo.row("ffn")["auc"] + 0.1


def test_every_key_and_setting_is_documented():
    text = "".join((ROOT / "book" / name).read_text() for name in ("study-file.md", "models.md"))
    settings = [key for record in CATALOGUE.values() for key in record.settings]
    schemas = Study, Participants, FeatureSet, Model, Evaluation, Decode
    assert [
        key
        for key in {*CATALOGUE, *settings, *(key for schema in schemas for key in schema.model_fields)}
        if f"`{key}`" not in text
    ] == []
