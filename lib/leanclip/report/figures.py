"""How well the models did."""

from itertools import cycle

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from leanclip.cohort.target import Groups, Target
from leanclip.report.answers import headline_rows, model_specs, reduced
from leanclip.report.style import GREY, INK, canvas, chance, colour, dot_plot, ends, of_primary, origin, plain
from leanclip.report.wording import words
from leanclip.saved.results import Results, about


def _family(spec: dict) -> str:
    """What a model is coloured and joined up by."""
    rule = spec["select"]
    if isinstance(rule, dict):
        return f"{spec['model']}, {'random edges' if rule['random'] else 'top weights'}"
    return f"{spec['model']}, CLIP" if rule else str(spec["model"])


def _colour(results: Results, model: str) -> str:
    return colour(_family(model_specs(results)[model]))


def model_scores(results: Results, rows: pd.DataFrame | None = None) -> Figure:
    """Each model's score with its interval, and within sites where there are sites."""
    rows, target = headline_rows(results) if rows is None else rows, results.target
    labels, imaging = rows["model"], rows["features"] != "none"
    if rows.loc[imaging, "features"].nunique() > 1:
        one_set = imaging & ~rows["features"].str.contains("+", regex=False)
        labels = labels.mask(one_set, labels + " on " + rows["features"])
    labels = labels.mask(rows["protocol"] == "paper", labels + " (optimistic)")
    shades = [_colour(results, model) for model in rows["model"]]
    xlabel = f"{target.metric_name} with 95% interval (dotted: chance)"
    figure, axes = dot_plot(origin(results), labels, rows[target.metric], xlabel, target.chance, shades, width=7)
    axes.hlines(range(len(rows)), *ends(rows, target.metric), color=shades)
    if (within := rows[f"{target.metric}_within_site"]).notna().any():
        axes.plot(within, range(len(rows)), "|", color=INK, markersize=11, label="within sites")
        figure.legend(loc="outside lower right")
    return figure


def heat_map(results: Results) -> Figure | None:
    """The score by feature set and model, as in Figure 2 of Mellema et al."""
    rows, sets = headline_rows(results), list(results.manifest["study"]["features"])
    rows = rows[rows["features"].isin(sets)].dropna(subset=results.target.metric)
    if rows["features"].nunique() < 2 or rows["model"].nunique() < 2:
        return None
    table = rows.pivot(index="features", columns="model", values=results.target.metric)
    table = table.loc[[name for name in sets if name in table.index], rows["model"].unique()]
    return auc_grid(table, origin(results), results.target)


def auc_grid(table: pd.DataFrame, source: str, target: type[Target] = Groups) -> Figure:
    table, top = table.rename(index=plain, columns=plain), max(0.8, table.max().max())
    figure, axes = canvas(source, 3 + 0.5 * table.shape[1], 2 + 0.34 * len(table))
    sns.heatmap(
        table, ax=axes, vmin=target.chance, vmax=top, cmap="viridis", annot=True, fmt=".2f", annot_kws={"size": 9},
        linewidths=1, cbar_kws={"label": target.metric_name}, xticklabels=True, yticklabels=True,
    )  # fmt: skip
    axes.set(xlabel="Model", ylabel="Features")
    axes.set_xticklabels(table.columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.tick_params(axis="y", rotation=0)
    return figure


def roc_and_calibration(results: Results) -> Figure:
    """Of the primary model."""
    figure, (left, right) = canvas(of_primary(results), columns=2)
    roc, bins, shade = results.detail("roc"), results.detail("calibration"), _colour(results, results.primary["model"])
    left.plot([0, *roc["false_positive_rate"]], [0, *roc["true_positive_rate"]], color=shade)
    left.set(xlabel="False positive rate", ylabel="True positive rate", title="ROC")
    error = 1.96 * np.sqrt(bins["observed"] * (1 - bins["observed"]) / bins["subjects"])
    right.errorbar(bins["predicted"], bins["observed"], error, fmt="o-", color=shade, markersize=4, elinewidth=1)
    right.set(xlabel="Predicted probability", ylabel="Share of patients", title="Calibration")
    for axes in (left, right):
        axes.plot([0, 1], [0, 1], ":", color=GREY, zorder=0)
        axes.set(xlim=(0, 1), ylim=(0, 1.01))
    return figure


def predicted_and_true(results: Results) -> Figure:
    """Each subject's number, and the primary model's mean held-out prediction of it."""
    figure, axes = canvas(of_primary(results), 3.5, 3.5)
    rows = results.predictions[about(results.predictions, results.primary)]
    subjects, name = rows.groupby("subject")[["label", "prediction"]].mean(), plain(words(results).outcome)
    shade = _colour(results, results.primary["model"])
    axes.scatter(subjects["label"], subjects["prediction"], 8, shade, alpha=0.6, linewidths=0)
    axes.axline((subjects["label"].mean(),) * 2, slope=1, linestyle=":", color=GREY, zorder=0)
    axes.set(xlabel=name, ylabel=f"Predicted {name}")
    return figure


def edges_kept(results: Results) -> Figure:
    """The score against the number of connections read, for the feature set with the most pruned models."""
    small, rows, target = reduced(results), headline_rows(results), results.target
    features = small["features"].mode()[0]
    small = small[small["features"] == features]
    full = rows[rows["features"] == features].drop(index=small.index).nlargest(2, target.metric).sort_index()
    shown, specs = pd.concat([small, full]), model_specs(results)
    figure, axes = canvas(origin(results, f"Models of {features}"), height=4.2)
    families = shown.groupby(shown["model"].map(lambda name: _family(specs[name])), sort=False)
    for marker, (family, part) in zip(cycle("osD^vP<>X*"), families):
        part = part.sort_values("n_features")
        x, shade = part["n_features"].clip(lower=1), colour(str(family))
        axes.vlines(x, *ends(part, target.metric), color=shade, alpha=0.35, linewidth=1.2)
        axes.plot(x, part[target.metric], marker=marker, color=shade, label=plain(family), markersize=6)
    chance(axes, level=target.chance)
    xlabel = f"Connections read, of {small['edges'].iloc[0]:,.0f}"
    axes.set(xscale="log", xlabel=xlabel, ylabel=f"{target.metric_name} with 95% interval")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center")
    return figure
