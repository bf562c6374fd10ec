"""Public cohorts, put where the study files in data/studies look for them."""

import re
import zipfile
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import requests

from leanclip.errors import LeanclipError, Problems, suggest
from leanclip.files import checksum, read_text
from leanclip.io.tables import column, read_table

PCP = "https://s3.amazonaws.com/fcp-indi/data/Projects/ABIDE_Initiative"
PHENOTYPES = "Phenotypic_V1_0b_preprocessed1.csv"
ABIDE_ATLASES = {
    "cc200": "cpac/nofilt_noglobal",
    "ho": "cpac/nofilt_noglobal",
    "aal": "dparsf/filt_global",
    "cc400": "cpac/filt_global",
}


def registry() -> dict[str, tuple[str, str]]:
    """Each file's SHA-256 and address, by its path under the data folder."""
    lines = files("leanclip.io").joinpath("downloads.txt").read_text().splitlines()
    return {name: (sha256, url) for name, sha256, url in map(str.split, lines)}


def _download(url: str, path: Path) -> None:
    """Continues from what an earlier attempt left, which pooch cannot."""
    part = path.with_name(f"{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    headers = {"Range": f"bytes={part.stat().st_size}-"} if part.exists() else {}
    try:
        with requests.get(url, headers=headers | {"Accept-Encoding": "identity"}, stream=True, timeout=60) as reply:
            if reply.status_code != 416:  # 416: nothing is left to send
                reply.raise_for_status()
                with part.open("ab" if reply.status_code == 206 else "wb") as file:
                    file.writelines(reply.iter_content(1 << 14))
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise LeanclipError(f"The download of {url} stopped ({cause}). Run the command again to resume.") from None
    part.replace(path)


def _fetch(url: str, path: Path, mirror: str | None, check: Callable[[Path], object]) -> None:
    """A file that fails its `check`, or cannot be read for it, is fetched again, and never kept."""

    def is_sound() -> bool:
        try:
            return bool(check(path))
        except ValueError:
            return False

    if not is_sound():
        _download(f"{mirror.rstrip('/')}/{url.removeprefix('https://')}" if mirror else url, path)
        if not is_sound():
            path.unlink()
            raise LeanclipError(f"{path.name} came with the wrong checksum or content, and was discarded. Try again.")


def _fetch_listed(name: str, data: Path, mirror: str | None) -> None:
    sha256, url = registry()[name]
    _fetch(url, data / name, mirror, lambda path: checksum(path) == sha256)


def _chosen(asked: list[str] | None, known: Iterable[str]) -> list[str]:
    for name in set(asked or ()) - set(known):
        raise LeanclipError(f"There is no atlas '{name}'. {suggest(name, known)}")
    return list(asked or known)


def _subjects(path: Path) -> list[str]:
    names = column(read_table(path, "FILE_ID"), "FILE_ID", "the names of the scans")
    return [name for name in names if re.fullmatch(r"\w+", name) and name != "no_filename"]


def _is_series(path: Path) -> bool:
    text = read_text(path)
    return text.startswith("#") and np.loadtxt(text.splitlines()).size > 0


def fetch_abide(data: Path, atlases: list[str] | None = None, mirror: str | None = None) -> None:
    """Label images and FreeSurfer tables, checked by SHA-256; phenotypes and time series, laid out as by nilearn."""
    chosen, folder, problems = _chosen(atlases, ABIDE_ATLASES), data / "ABIDE_pcp", Problems()
    for name in registry():
        if name.startswith("ABIDE_pcp/"):
            _fetch_listed(name, data, mirror)
    _fetch(f"{PCP}/{PHENOTYPES}", folder / PHENOTYPES, mirror, _subjects)
    for atlas, subject in product(chosen, _subjects(folder / PHENOTYPES)):
        pipeline, name = ABIDE_ATLASES[atlas], f"{subject}_rois_{atlas}.1D"
        with problems.collect():
            _fetch(f"{PCP}/Outputs/{pipeline}/rois_{atlas}/{name}", folder / pipeline / name, mirror, _is_series)
        if len(problems) == 5:  # one bad file need not hold up the others, but this is the connection
            break
    problems.raise_any()


def fetch_impac(data: Path, atlases: list[str] | None = None, mirror: str | None = None) -> None:
    """Tables and one archive of time series per atlas, all checked by SHA-256."""
    archives = {Path(name).stem: name for name in registry() if name.endswith(".zip")}
    chosen = _chosen(atlases, archives)
    for name in registry():
        if name.startswith("impac/") and name.endswith(".csv"):
            _fetch_listed(name, data, mirror)
    for atlas in chosen:
        _fetch_listed(archives[atlas], data, mirror)
        path = data / archives[atlas]
        if not (done := path.with_name(f".{atlas}.unpacked")).exists() or not (path.parent / atlas).exists():
            with zipfile.ZipFile(path) as archive:
                archive.extractall(path.parent)
            done.touch()
