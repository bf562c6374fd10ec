"""What the chapters share. book/contributing.md says how they use it."""

from companion.chapter import Chapter
from companion.evidence import NEARLY, Interval, benchmark, beside, contrast, gap, quoted, real, score
from companion.page import plain, say, show

__all__ = [
    "NEARLY", "Chapter", "Interval", "benchmark", "beside", "contrast", "gap", "plain", "quoted", "real", "say",
    "score", "show",
]  # fmt: skip
