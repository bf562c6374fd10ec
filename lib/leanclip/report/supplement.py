"""The figures of Table 1, subgroups, correlates, the learning curve and site decoding."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leanclip.cohort.demographics import OVERALL
from leanclip.report.style import BLUE, GREY, canvas, chance, dot_plot, ends, of_primary, origin
from leanclip.saved.results import Results


def _intervals(results: Results, rows: pd.DataFrame, label: str, score: str, name: str, line: float = 0) -> Figure:
    xlabel = f"{name} with 95% interval" + (" (optimistic)" if results.primary["protocol"] == "paper" else "")
    figure, axes = dot_plot(of_primary(results), rows[label], rows[score], xlabel, line)
    axes.hlines(range(len(rows)), *ends(rows, score), color=BLUE)
    return figure


def _with_before(before: pd.Series, figure: Figure, axes: Axes) -> Figure:
    (rings,) = axes.plot(before, range(len(before)), "o", color=GREY, fillstyle="none")
    figure.legend([rings, axes.collections[0]], ["before", "after"], loc="outside lower right", ncols=2)
    return figure


def _largest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """As many rows as fit a page, each named as an `item`."""
    table = table.loc[table[column].abs().dropna().nlargest(36).index.sort_values()]
    return table.assign(item=table["variable"] + (": " + table["level"]).fillna(""))


def group_differences(results: Results) -> Figure | None:
    table = _largest(results.demographics[results.demographics["site"] == OVERALL], "smd")
    if table.empty:
        return None
    return dot_plot(origin(results), table["item"], table["smd"].clip(-3, 3), "Standardised difference")[0]


def subgroups(results: Results) -> Figure:
    target = results.target
    table = pd.concat([results.summary.loc[[results.primary.name]].assign(subgroup="Everyone"), results.subgroups])
    return _intervals(results, table, "subgroup", target.metric, target.metric_name, target.chance)


def balance(results: Results) -> Figure:
    table = _largest(results.detail("balance"), "smd_before")
    labels = table["subgroup"] + ", " + table["item"]
    drawn = dot_plot(origin(results), labels, table["smd_after"], "Standardised difference")
    return _with_before(table["smd_before"], *drawn)


def correlates(results: Results) -> Figure:
    table = results.correlates.rename(columns={"low": "r_low", "high": "r_high"})
    return _intervals(results, table, "measure", "r", "Rank correlation")


def learning_curve(results: Results) -> Figure:
    table, key = results.learning_curve, results.target.metric
    figure, axes = canvas(of_primary(results), 3.5, 2.8)
    axes.vlines(table["subjects"], *ends(table, key), color=BLUE, alpha=0.5)
    axes.plot(table["subjects"], table[key], "o-", color=BLUE)
    chance(axes, level=results.target.chance)
    axes.set(xlabel="Training subjects", ylabel=f"{results.target.metric_name} with 95% interval", xlim=(0, None))
    return figure


def site_decoding(results: Results) -> Figure:
    table = results.harmonization
    labels = table["features"] + ", " + table["classifier"]
    drawn = dot_plot(origin(results), labels, table["after"], "Balanced accuracy for site", table["chance"].iloc[0])
    return _with_before(table["before"], *drawn)
