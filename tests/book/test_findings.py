import findings
import pytest
from support import ROOT


@pytest.fixture(scope="module")
def texts():
    return findings.texts()


def test_the_pages_quote_the_committed_results(texts):
    stale = [path for path, text in texts.items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert not stale, "run: make findings"


def test_every_figure_on_them_is_a_number(texts):
    assert not [path for path, text in texts.items() if {"nan", "+nan", "(nan", "(+nan"} & set(text.split())]
