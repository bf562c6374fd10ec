"""The built book as a reader sees it, in Chromium. It is made from the stored notebooks, so nothing is fitted."""

from pathlib import Path

import pytest
import yaml
from support import ROOT

from book import copy_sources, render

CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [CONTENTS["root"], *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
FAULTS = Path(__file__).with_name("page_faults.js").read_text()


@pytest.fixture(scope="module")
def html(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    copy_sources(folder / "source")
    render(folder / "source", folder / "html")
    return folder / "html"


@pytest.mark.parametrize("name", PAGES)
def test_the_page_reads_on_a_phone_and_a_desk_in_both_themes(browser, html, name):
    with browser.new_page() as page:
        faults = []
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto((html / f"{name}.html").as_uri())
        page.evaluate("window.MathJax?.startup?.promise")
        page.add_style_tag(content="* { transition: none !important }")
        page.evaluate("document.querySelectorAll('article details').forEach(folded => folded.open = true)")
        for width, theme in (390, "dark"), (1280, "light"):
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
            faults += [f"{width} px, {theme}: {fault}" for fault in page.evaluate(FAULTS)]
    assert faults == []
