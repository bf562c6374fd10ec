"""Sizes that are refused before any work starts."""

from pathlib import Path

from leanclip.errors import LeanclipError
from leanclip.execution.memory import check_memory

MAX_REGIONS = 1200
MAX_SCANS = 50_000
MAX_EXPANSION = 100  # how many times its size on disk a file may take in memory, unless it is small anyway
SMALL_FILE, SMALL_IMAGE = 64e6, 500e6  # bytes


def check_limit(name: str, count: float, limit: float, what: str, advice: str = "") -> None:
    if count > limit:
        raise LeanclipError(f"{name} has {count:,.0f} {what}; the limit is {limit:,.0f}. {advice}".strip())


def check_expansion(path: Path, unpacked: float, small: float = SMALL_FILE) -> None:
    """Before a file is unpacked. Measured signals hardly compress, so one that expands far holds none."""
    if unpacked <= small:
        return
    if unpacked > MAX_EXPANSION * (size := path.stat().st_size):
        raise LeanclipError(
            f"{path.name} takes {size / 1e6:,.1f} MB on disk but would expand to {unpacked / 1e6:,.0f} MB. "
            f"The limit is {MAX_EXPANSION} times its size. It is cut short, or holds no scan."
        )
    check_memory(2 * unpacked, f"Reading {path.name}")
