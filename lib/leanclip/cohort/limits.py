"""Sizes that are refused before any work starts."""

from contextlib import suppress
from pathlib import Path

from leanclip.errors import LeanclipError

MAX_REGIONS = 1200
MAX_SCANS = 50_000
MAX_CLIP_FEATURES = 250_000
MIN_VOLUMES = 10


def check_regions(count: int, name: str) -> None:
    if not 3 <= count <= MAX_REGIONS:
        raise LeanclipError(
            f"{name} has {count:,} regions; the limits are 3 and {MAX_REGIONS:,}. "
            "If it holds several atlases, pick one with columns: [first, last]."
        )


def check_scans(count: int) -> None:
    if count > MAX_SCANS:
        raise LeanclipError(f"The study has {count:,} scans; the limit is {MAX_SCANS:,}. Narrow it with include:.")


def memory() -> float:
    """Bytes that this process can still have: free memory, within a container's limit."""
    import psutil

    free = float(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        free = min(free, float(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def check_memory(needed: float, work: str) -> None:
    if needed > (free := memory()):
        raise LeanclipError(
            f"{work} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            "Use fewer scans, a coarser atlas, smaller networks or a larger machine."
        )
