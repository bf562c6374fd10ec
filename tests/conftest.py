import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from leanclip.cohort.simulation import simulate
from leanclip.study.demo import write
from support import write_study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["LEANCLIP_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def small():
    """60 subjects, 12 regions, and 4 planted edges that are easy to find. It stands for a real cohort."""
    made = simulate(subjects=60, regions=12, edges=4, effect=1.4, seed=1, volumes=60)
    del made.participants["simulated"]
    return made


@pytest.fixture
def folder(small, tmp_path):
    write(small, tmp_path / "cohort")
    return tmp_path / "cohort"


@pytest.fixture
def study(folder):
    """Writes a study file for the small cohort, with the given keys changed."""
    return lambda **changes: write_study(folder, **changes)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("LEANCLIP_DATA"):
        pytest.skip("LEANCLIP_DATA is not set")
    return Path(os.environ["LEANCLIP_DATA"])


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
