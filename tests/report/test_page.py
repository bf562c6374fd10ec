import csv
import shutil

import pytest
from leanclip import run_study
from support import SCANS, edit_table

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
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    assert "<iframe" not in page and "Family-wise p" in page  # no coordinates, and still the tables
    for table in (tmp_path / "out").rglob("*.csv"):
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(table.open()) for cell in row), table
    assert "=1+1" in set(results.sites["site"]) and "=1+1" in set(results.regions["name"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_the_report_opens_offline_and_its_brain_turns(study, tmp_path):
    from playwright.sync_api import sync_playwright

    features = {"edges": SCANS | {"regions": "regions.tsv"}, "anatomy": {"tables": "anatomy.tsv"}}
    decode = {"model": "ridge", "permutations": 19}
    path = study(simulated=True, people={"site": "site"}, features=features, models=["ridge", "lasso"], decode=decode)
    results = run_study(path, tmp_path / "out", jobs=1)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        faults = []
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        page.on("pageerror", faults.append)
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((tmp_path / "out/report.html").as_uri())
        assert page.locator(".answer").count() == 3 and "Simulated data" in page.inner_text(".simulated")
        assert f"AUC of {results.primary['auc']:.2f}" in page.locator(".answer").first.inner_text()
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 8
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.locator("iframe").scroll_into_view_if_needed()
        scene = page.frame_locator("iframe").locator("#scene canvas").first
        box, camera = (
            scene.bounding_box(),
            "JSON.stringify(document.querySelector('#connectome-plot').layout.scene.camera)",
        )
        before = page.frames[1].evaluate(camera)
        page.mouse.move(box["x"] + 100, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 200, box["y"] + 130, steps=5)
        page.mouse.up()
        page.frames[1].wait_for_function(f"before => {camera} != before", arg=before)
        assert not faults
