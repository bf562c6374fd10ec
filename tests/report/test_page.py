import csv
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from leanclip import Results, load_model, run_study
from leanclip.report import brains, style
from leanclip.report.page import write_report
from nilearn.plotting import plot_markers
from support import ROOT, cli, edit_table, write_study

HOSTILE = "<script>alert(1)</script> $\\frac$"


def test_users_text_stays_text(study, folder, tmp_path):
    edit_table(
        folder / "participants.tsv",
        lambda t: t.assign(
            site=t["site"].replace({"site A": HOSTILE, "site B": "=1+1"}), group=[HOSTILE, *t["group"][1:]]
        ),
    )
    edit_table(folder / "regions.tsv", lambda t: t[["network"]].assign(name=["=1+1", *[HOSTILE] * 11], network=HOSTILE))
    path = study(
        title=HOSTILE,
        people={"site": "site"},
        scans={"regions": "regions.tsv"},
        models=[{"model": "ridge", "name": "@x" + HOSTILE}],
    )
    results = run_study(path, tmp_path / "out", jobs=1)
    page = (tmp_path / "out/report.html").read_text()
    assert "<script>alert" not in page and "&lt;script&gt;alert(1)" in page
    assert "<iframe" not in page and "Family-wise p" in page  # no coordinates, and still the tables
    for table in (tmp_path / "out").rglob("*.csv"):
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(table.open()) for cell in row), table
    assert "=1+1" in set(results.sites["site"]) and "=1+1" in set(results.regions["name"])


def test_figures_are_small_vector_files_of_a_columns_width_and_the_same_each_time(study, tmp_path):
    out, again = tmp_path / "out", tmp_path / "again"
    results = run_study(study(simulated=True, scans={"regions": "regions.tsv"}), out, jobs=1)
    write_report(results, again)
    drawings = sorted((out / "figures").glob("*.svg"))
    assert len(drawings) == (out / "report.html").read_text().count("<img src") >= 5
    for svg in drawings:
        root, pdf = ElementTree.parse(svg).getroot(), svg.with_suffix(".pdf").read_bytes()
        assert root.get("width") in ("252pt", "396pt", "504pt") and "Simulated data" in "".join(root.itertext())
        assert re.search(rb"/MediaBox \[ 0 0 (\d+)", pdf)[1].decode() + "pt" == root.get("width")
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf and max(len(pdf), svg.stat().st_size) < 500_000
    for name in ["report.html", *(f"figures/{path.name}" for path in (out / "figures").iterdir())]:
        assert (out / name).read_bytes() == (again / name).read_bytes() and name in results.manifest["outputs"]
    run_study(study(scans={"regions": "regions.tsv"}), out, jobs=1, report=False)
    assert not list(out.glob("figures/*"))


def test_only_dense_layers_become_pixels():
    figure, axes = style.canvas("", 8, 12)
    few, many = (axes.scatter(*np.zeros((2, count))) for count in (50, 50_000))
    style.for_print(figure)
    plt.close(figure)
    assert many.get_rasterized() and not few.get_rasterized() and figure.get_size_inches().tolist() == [7, 9]


def test_simulated_files_are_marked_whatever_the_study_says(tmp_path):
    cli("simulate", folder := tmp_path / "practice", "--subjects", 40, "--regions", 8, "--edges", 2)
    path, out = write_study(folder, keep="ridge"), tmp_path / "out"
    assert "simulated" not in path.read_text() and "SIMULATED" in cli("check", path).output
    assert "SIMULATED" in cli("run", path, "--out", out, "--jobs", 1).output
    page = (out / "report.html").read_text()
    assert "Simulated data" in page and "Real data" not in page and load_model(out / "model").kept.simulated
    assert all("simulated" in next(csv.reader(table.open())) for table in out.glob("*.csv"))
    edit_table(folder / "participants.tsv", lambda t: t.assign(simulated="false"))
    assert "SIMULATED" not in cli("check", path).output
    assert "SIMULATED" in cli("check", write_study(folder, simulated=True)).output


@pytest.mark.parametrize("name", ["abide-stack-sites", "adhd200-lean"])
def test_committed_results_render(name, tmp_path):
    write_report(results := Results(ROOT / "data/results" / name), tmp_path)
    assert f"AUC of {results.primary['auc']:.2f}" in (tmp_path / "report.html").read_text()


def test_the_glass_brain_puts_each_region_where_nilearn_does():
    results = Results(ROOT / "tests/stored/run")
    ours, xyz = brains.glass_regions(results), results.regions.query("top")[["x", "y", "z"]].to_numpy()
    theirs = plot_markers(np.ones(len(xyz)), xyz, node_vmin=0, colorbar=False)
    for mine, view in zip(ours.axes[:3], map(theirs.axes.get, "yxz"), strict=True):
        np.testing.assert_allclose(mine.collections[0].get_offsets(), view.ax.collections[0].get_offsets())
        np.testing.assert_allclose(mine.axis(), view.get_object_bounds())
    plt.close("all")
