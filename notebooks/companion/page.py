"""Sentences and figures that read the same in the book and in Jupyter, and the code that a chapter shows."""

from functools import cache
from inspect import cleandoc
from io import BytesIO
from pathlib import Path
from types import ModuleType

import jupytext
import matplotlib.pyplot as plt
from IPython.display import Image, Markdown, display

CHAPTERS = Path(__file__).parent.parent
SCREEN_DPI = 96


def say(text: str) -> None:
    """Show Markdown, whose numbers and verdicts an f-string has filled in."""
    display(Markdown(cleandoc(text)))


def show(caption: str) -> None:
    """Show the current figure above its caption, whose first sentence is also its alternative text."""
    figure, png = plt.gcf(), BytesIO()
    figure.savefig(png, format="png", dpi=1.25 * SCREEN_DPI)
    plt.close(figure)
    caption = " ".join(caption.split())
    display(Image(png.getvalue(), width=round(SCREEN_DPI * figure.get_figwidth()), alt=caption.split(". ")[0]))
    say(f"*{caption}*")


@cache
def plain(chapter: str) -> ModuleType:
    """What a chapter's cells tagged `plain` define, for tests, timings and later chapters: `plain("04_lean")`."""
    module = ModuleType(chapter)
    for cell in jupytext.read(CHAPTERS / f"{chapter}.py").cells:
        if "plain" in cell.metadata.get("tags", ()):
            exec(cell.source, vars(module))
    return module
