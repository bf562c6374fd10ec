"""The cosmetics that several figures share. All are narrow enough for a phone, where the data allow it."""

from typing import Any

import pandas as pd
import seaborn as sns
from leanclip.report import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from companion.evidence import Interval

NARROW = 5  # inches


def canvas(source: str, width: float = NARROW, height: float = 3.2, columns: int = 1) -> tuple[Figure, Any]:
    """A figure whose top line names the `source` of its data, and its axes."""
    return style.canvas(source, width, height, columns)


def intervals(found: dict[Any, Interval], source: str, label: str = "AUC", line: float = 0.5) -> Axes:
    """A row for each key, in its model's colour. Keys of (row, series) give each row several, and a legend."""
    keys = [key if isinstance(key, tuple) else (key, "") for key in found]
    table = pd.DataFrame(list(found.values()), pd.MultiIndex.from_tuples(keys, names=["row", "series"])).reset_index()
    (row, rows), (place, series) = table["row"].factorize(), table["series"].factorize()
    table["y"] = row + 0.3 * (place - (len(series) - 1) / 2)
    several = len(series) > 1
    hue = "series" if several else "row"
    palette = dict(zip(series, sns.color_palette(), strict=False)) if several else {r: style.colour(r) for r in rows}
    figure, ax = canvas(source, height=1.2 + 0.3 * several + (0.17 + 0.11 * len(series)) * len(rows))
    ax.hlines(table["y"], table["low"], table["high"], [palette[name] for name in table[hue]])
    sns.scatterplot(table, x="value", y="y", hue=hue, style="series", palette=palette, s=45, legend=several, ax=ax)
    if several:
        ax.get_legend().remove()
        figure.legend(loc="outside lower center", ncols=len(series))
    style.chance(ax, vertical=True, level=line)
    ax.set_yticks(range(len(rows)), rows)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=f"{label}, with 95% interval", ylabel="", ylim=(len(rows) - 0.4, -0.6))
    return ax


def auc_grid(table: pd.DataFrame, source: str) -> None:
    """A table of AUCs, coloured on one fixed scale."""
    _, ax = canvas(source, 2 + 0.42 * table.shape[1], 1.7 + 0.27 * len(table))
    sns.heatmap(
        table, ax=ax, vmin=0.5, vmax=0.85, cmap="viridis", annot=True, fmt=".2f", annot_kws={"size": 9},
        linewidths=1, cbar=False, yticklabels=True, xticklabels=True,
    )  # fmt: skip
    ax.set_xticklabels(table.columns, rotation=40, ha="right", rotation_mode="anchor")
    ax.set(xlabel="Features", ylabel="Model")
