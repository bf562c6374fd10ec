"""The figure of AUC against edges kept, which chapter 5, the front page and the README share."""

import seaborn as sns
from leanclip import Results
from leanclip.report.style import GREY, INK, canvas, colour, origin
from matplotlib.figure import Figure

FAMILIES = {  # by a pattern of the models' names
    r"distilled.*": ("distilled", colour("distilled")),
    r"ridge_top.*": ("ridge, top weights", colour("ridge")),
    r"lasso.*": ("lasso", colour("lasso")),
    r"lean_clip[_\d.]*": ("LEAN + CLIP", colour("lean_clip")),
    r"lean[_\d.]*": ("LEAN", colour("lean")),
    r"ridge_random.*": ("ridge, random edges", GREY),
}
WHOLE = {"ridge": "--", "ffn": ":"}


def edges_kept(results: Results) -> Figure:
    nested = results.summary.query("protocol == 'nested'")
    figure, axes = canvas(origin(results), 5, 4.6)
    for (pattern, (label, shade)), marker in zip(FAMILIES.items(), "osD^vP", strict=True):
        rows = nested[nested["model"].str.fullmatch(pattern)]
        sns.lineplot(rows, x="n_features", y="auc", color=shade, marker=marker, label=label, legend=False, ax=axes)
        axes.vlines(rows["n_features"], rows["auc_low"], rows["auc_high"], color=shade, alpha=0.3, linewidth=1.2)
    for model, line in WHOLE.items():
        axes.axhline(results.row(model)["auc"], color=INK, linestyle=line, linewidth=1, label=f"{model}, every edge")
    edges = results.row("ridge")["n_features"]
    axes.set(xscale="log", xlabel=f"Edges read, of {edges:,.0f}", ylabel="AUC with 95% interval (chance is 0.5)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
    return figure
