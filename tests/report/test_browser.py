"""The report as a reader uses it, in Chromium."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from leanclip import Results, run_study
from leanclip.report import edge_table
from leanclip.report.page import write_report
from leanclip.study.demo import write
from support import SCANS, edit_table, write_study

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
HOSTILE = "</script><img src=x onerror=alert(1)>, amygdala"
WIDTHS = pytest.mark.parametrize("width", [390, 1280])


@pytest.fixture(scope="module")
def results(small, tmp_path_factory):
    """Two patients and a control are too old, and 250 more controls have no scan."""
    folder = tmp_path_factory.mktemp("report") / "cohort"
    write(small, folder)

    def change(table):
        table.loc[[*table.query("group == 'patient'").index[:2], table.query("group == 'control'").index[0]], "age"] = (
            "99"
        )
        absent = pd.DataFrame({"participant_id": [f"absent-{i}" for i in range(250)], "group": "control", "age": "20"})
        return pd.concat([table, absent.assign(site="site A")])

    edit_table(folder / "participants.tsv", change)
    edit_table(
        folder / "regions.tsv", lambda t: t.assign(name=["Amygdala_L", HOSTILE, *(f"Area {c}" for c in "abcdefghij")])
    )
    path = write_study(
        folder,
        simulated=True,
        people={"site": "site", "include": {"age": {"max": 90}}},
        features={"edges": SCANS | {"regions": "regions.tsv"}, "anatomy": {"tables": "anatomy.tsv"}},
        models=["ridge", "lasso"],
        decode={"model": "ridge", "permutations": 19},
    )
    return run_study(path, folder / "out", jobs=1)


@pytest.fixture(scope="module")
def tab(browser, results):
    """Opened once, since the 3-D brain is slow to start without a graphics card."""
    page, faults = browser.new_page(), []
    page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto((results.folder / "report.html").as_uri())
    return page, faults


@pytest.fixture
def page(tab, width):
    page, faults = tab
    page.set_viewport_size({"width": width, "height": 800})
    yield page
    assert not faults


def cells(table):
    return table.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def table_with(page, head):
    return page.locator("table", has=page.get_by_role("button", name=head)).first


@WIDTHS
def test_it_opens_offline_and_fits(page, results, width):
    assert page.locator(".answer").count() == 3 and "Simulated data" in page.inner_text(".simulated")
    assert f"AUC of {results.primary['auc']:.2f}" in page.locator(".answer").first.inner_text()
    shown = page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length")
    assert shown == len(list(results.folder.glob("figures/*.pdf"))) >= 7
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@WIDTHS
def test_a_region_is_found_by_its_name(page, results):
    table, edges = page.locator("#edges table"), results.edges
    page.fill("[name=one]", "AMYG")
    assert "Showing 20 of 21" in page.inner_text("#edges [role=status]")
    page.click("#edges .more")
    assert len(cells(table)) == 21 and f"{HOSTILE} [1]" in {row[1] for row in cells(table)}
    page.fill("[name=one]", "area j")
    page.fill("[name=other]", "amygdala l")
    (row,), edge = cells(table), edges.query("region_a == 0 and region_b == 11").iloc[0]
    assert row[:3] == ["Amygdala_L [0]", "Area j [11]", "higher" if edge["direction"] > 0 else "lower"]
    numbers = edge[["effect", "effect_p_fwer", "effect_q"]].tolist()
    assert [float(cell.lstrip("<≤")) for cell in row[3:6]] == pytest.approx(numbers, abs=0.006)
    page.fill("[name=other]", "pineal")
    assert not cells(table) and "No region" in page.inner_text("#edges [role=status]")
    page.fill("[name=one]", "")
    page.fill("[name=other]", "")
    count = (edges["effect_p_fwer"] <= 0.05).sum()
    assert table.locator(".significant").count() == count > 0
    page.check("[name=significant]")
    assert len(cells(table)) == count
    page.uncheck("[name=significant]")


@WIDTHS
def test_tables_sort_and_return_to_their_order(page, results):
    for table, head, values in [
        (table_with(page, "Within sites"), "AUC (95%", results.summary["auc"]),
        (page.locator("#edges table"), "Cohen's d", results.edges["effect"]),
    ]:
        button, before = table.get_by_role("button", name=head), cells(table)
        column = button.evaluate("button => button.parentNode.cellIndex")
        for order in (sorted(values), sorted(values, reverse=True)):
            button.click()
            assert [row[column].split()[0] for row in cells(table)] == [f"{value:z.2f}" for value in order[:20]]
        button.click()
        assert cells(table) == before


@WIDTHS
def test_the_exclusions_are_whole_and_counted_by_group(page):
    assert [row[1:] for row in cells(table_with(page, "Excluded because"))] == [
        ["250 subjects", "0", "250", "0"],
        ["3 subjects", "2", "1", "0"],
    ]
    assert len(cells(page.locator("#excluded table"))) == 2 * 250 + 3  # each feature set lacks them


@pytest.mark.parametrize("width", [390])
def test_the_brain_turns_and_downloads(page):
    page.locator("iframe").scroll_into_view_if_needed()
    frame, camera = page.frames[1], "JSON.stringify(document.querySelector('#connectome-plot').layout.scene.camera)"
    box, before = frame.locator("#scene canvas").first.bounding_box(), frame.evaluate(camera)
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 130, steps=2)
    page.mouse.up()
    frame.wait_for_function(f"before => {camera} != before", arg=before)
    with page.expect_download() as download:
        frame.click("[data-title^='Download']")
    assert download.value.path().read_bytes().startswith(b"\x89PNG") and download.value.path().stat().st_size > 10_000


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not on PATH")
@pytest.mark.parametrize("width", [673])  # A4 within its margins
def test_it_prints_whole(page, width, tmp_path):
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.emulate_media(media="null")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.run(["pdftotext", tmp_path / "report.pdf", "-"], capture_output=True, text=True).stdout
    assert "Methods" in text and "Show more" not in text and "Drag to rotate" not in text
    assert all("simulated" in sheet.lower() for sheet in text.split("\f")[:-1])


@pytest.mark.parametrize("regions, cut", [(392, False), (500, True)])
def test_a_large_atlas_is_searched_and_a_cut_is_stated(browser, results, tmp_path, regions, cut):
    shutil.copytree(results.folder, out := tmp_path / "out")
    a, b = np.triu_indices(regions, 1)
    edges = results.edges.iloc[np.full(len(a), -1)].assign(region_a=a, region_b=b, p_fwer=1.0)
    edges.assign(effect_p_fwer=np.where(a == regions - 2, 0.01, 1)).to_csv(out / "edges.csv", index=False)
    names = [f"Area {i}" for i in range(regions - 1)] + ["Amygdala"]
    table = results.regions.iloc[np.zeros(regions, int)].assign(region=range(regions), name=names, x=np.nan)
    table.to_csv(out / "regions.csv", index=False)
    (large := Results(out)).manifest["decoding"]["edges"] = len(a)
    write_report(large, out)
    page = browser.new_page()
    page.goto((out / "report.html").as_uri())
    page.fill("[name=one]", "amygdala")
    assert (f"{edge_table.MOST:,} of the {len(a):,}" in page.inner_text("body")) == cut
    assert ("of 391 connections" in page.inner_text("#edges [role=status]")) != cut
    assert page.locator("#edges .significant").count() == 1 and (out / "report.html").stat().st_size < 6e6
