"""One look for every figure: a theme, a colour per model, and a line that says where the data came from."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from leanclip.saved.results import Results

BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = sns.color_palette("colorblind").as_hex()
INK = "#333333"
MODEL_COLOURS = {
    "covariates": GREY, "ridge": PURPLE, "lasso": SKY, "stack": "#004d40", "distilled": GREEN,
    "ffn": BLUE, "lean": ORANGE, "lean_clip": RED, "lean_clip_inputs": PINK, "recursive": BROWN,
}  # fmt: skip
HIGHER, LOWER = RED, BLUE  # in patients
WIDTHS = (3.5, 5.5, 7.0)  # inches: one, one and a half, and two of a journal's columns
PAGE_HEIGHT = 9.0
TOP_LINE: dict[str, Any] = {"x": 0.01, "ha": "left", "fontsize": 9, "color": "#555555"}
DENSE = 2000  # marks in one layer
# Text stays text, and no random id makes one run's files differ from another's.
VECTOR = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "leanclip", "savefig.dpi": 300}
VECTOR["text.hinting"] = "none"  # so that the layout measures text as the files will draw it


def colour(model: str) -> str:
    if model.endswith("random edges"):
        return GREY
    return MODEL_COLOURS.get(model, INK)


def theme(context: str = "notebook") -> Any:
    return {
        **sns.axes_style("ticks"),
        **sns.plotting_context(context, font_scale=0.9),
        "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
        "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, SKY]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.dpi": 110,
        "legend.frameon": False,
    }


def plain(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def short(name: str, most: int) -> str:
    """Cut in the middle, since a name's end holds its side or its number."""
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def origin(results: Results, subject: str = "") -> str:
    """Where the data came from and, on a line of its own, the model and features that a figure is about."""
    return f"{'Simulated' if results.simulated else 'Real'} data: {results.manifest['title']}\n{subject}".strip()


def of_primary(results: Results) -> str:
    return origin(results, "{model} on {features}".format(**results.manifest["primary"]))


def canvas(source: str, width: float = 7, height: float = 3.6, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A figure whose top line names its `source`."""
    figure, axes = plt.subplots(1, columns, figsize=(width, height), layout="constrained", **options)
    figure.suptitle(plain(source), **TOP_LINE)
    return figure, axes


def for_print(figure: Figure, needless: str = "") -> None:
    """Give a figure a journal's width, drop a `needless` top line, and make pixels of its dense layers."""
    figure.suptitle(figure.get_suptitle().removeprefix(plain(needless)).strip(), **TOP_LINE)
    width, height = figure.get_size_inches()
    figure.set_size_inches(min((w for w in WIDTHS if w >= width), default=WIDTHS[-1]), min(height, PAGE_HEIGHT))
    for layer in (layer for axes in figure.axes for layer in axes.collections):
        if max(len(layer.get_paths()), len(np.asarray(layer.get_offsets()))) > DENSE:
            layer.set_rasterized(True)


def fix_layout(figure: Figure) -> None:
    """Lay it out once for every format. The solver's last bits vary from run to run, and would change an SVG's ids."""
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    for axes in figure.axes:
        axes.set_position(Bbox(axes.get_position(original=True).get_points().round(4)))


def chance(axes: Axes, vertical: bool = False, level: float = 0.5) -> None:
    (axes.axvline if vertical else axes.axhline)(level, color=GREY, linestyle=":", linewidth=1.2, zorder=0)


def ends(table: pd.DataFrame, score: str) -> tuple[pd.Series, pd.Series]:
    return table[f"{score}_low"], table[f"{score}_high"]


def dot_plot(
    source: str,
    labels: pd.Series,
    values: pd.Series,
    xlabel: str,
    line: float = 0,
    colours: str | list[str] = BLUE,
    width: float = 5.5,
) -> tuple[Figure, Axes]:
    """A row for each label, from the top, and a dotted `line`."""
    figure, axes = canvas(source, width, 1.3 + 0.25 * len(labels))
    axes.scatter(values, range(len(values)), color=colours)
    axes.set_yticks(range(len(labels)), [plain(short(label, 50)) for label in labels])
    axes.set(xlabel=xlabel, ylim=(len(labels) - 0.4, -0.6))
    chance(axes, vertical=True, level=line)
    return figure, axes
