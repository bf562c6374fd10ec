# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # LEAN: pruning in one shot
#
# **Which nodes can go, and can one rule decide it for every layer?**
#
# The usual way to prune is to drop the weakest nodes, retrain and repeat. LEAN {cite:p}`gupta` decides once. It fits
# a distribution $F$ to each layer's saliences $c_i$, and keeps the upper tail:
#
# $$\text{keep node } i \iff F(c_i) > 0.95.$$
#
# $F$ is the likeliest of four families. With $x = c / c_{\min} \ge 1$, their tails $1 - F(x)$ are:
#
# | Family | Tail |
# |---|---|
# | Power law | $x^{-a}$ |
# | Exponential | $e^{-(x-1)/s}$ |
# | Stretched exponential | $e^{-(x^\beta - 1)/s}$ |
# | Log-normal | $\Phi\big((\mu - \ln x)/\sigma\big) \,/\, \Phi(\mu/\sigma)$ |

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from leanclip import LeanClassifier
from leanclip.book.chapter import Chapter, gap, quoted, real, say
from leanclip.pruning.distributions import fit_layer
from leanclip.report import figures
from leanclip.report.style import GREY, INK, canvas, colour

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## A toy with a known answer
#
# Draw 5,000 scores from a stretched exponential. The rule should recognise the family and keep about 250. And since
# salience has no natural unit, multiplying every score by a constant must change nothing.

# %%
scores = np.random.default_rng(0).weibull(0.6, 5000)
for unit in (0.01, 1, 100, 10_000):
    fit = fit_layer(unit * scores)
    print(f"scores × {unit:<6g} {fit.family}, keeps {fit.keep().sum()}")

# %% [markdown]
# That invariance is easy to lose. The published code fits $e^{-\lambda x^\beta}$ but evaluates
# $e^{-(\lambda x)^\beta}$. Here is what the slip does with the true parameters of the same sample.

# %%
for unit in (0.01, 1, 100, 10_000):
    rate = unit**-0.6
    print(
        f"scores × {unit:<6g} keeps {np.sum(1 - np.exp(-((rate * unit * scores) ** 0.6)) > 0.95)}"
    )

# %% [markdown]
# A second trap is a dead unit, whose salience is exactly zero and has no logarithm. The published code puts a tiny
# number in its place, which bends the fit. We fit the positive scores only.
#
# ## On a trained network
#
# `LeanClassifier` trains the full network, scores its nodes, prunes every layer and trains what is left.

# %%
trial = chapter.trial
lean = LeanClassifier(chapter.hidden, clip=False, random_state=seed).fit(
    trial.X, trial.y, trial.groups
)

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The share of nodes above each salience (dots), and the four fitted tails. LEAN keeps the nodes beyond the point where the likeliest tail, drawn thick, crosses the dotted 5% line."}, "image": {"alt": "The share of nodes above each salience (dots), and the four fitted tails"}}
figure, axes = canvas(chapter.source, 7.5, 3.6, columns=2)
for ax, fit, title in zip(
    axes, lean.layer_fits_, ("Inputs", "First hidden layer"), strict=False
):
    order = np.argsort(fit.scores)[np.sort(fit.scores) > 0]
    ax.plot(
        fit.scores[order],
        1 - np.arange(len(order)) / len(order),
        ".",
        color=INK,
        markersize=4,
        rasterized=True,
    )
    for family, cdf in fit.cdfs.items():
        ax.plot(
            fit.scores[order],
            1 - cdf[order],
            linewidth=3 if family == fit.family else 1,
            alpha=0.8,
            label=family,
        )
    ax.axhline(0.05, color=GREY, linestyle=":")
    ax.set(
        title=title, xlabel="Salience", yscale="log", ylim=(0.5 / len(order), 1.2)
    )
    ax.locator_params(axis="x", nbins=4)
axes[0].set_ylabel("Share of nodes above")
figure.legend(
    *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4
)
plt.show()

# %% [markdown]
# With thousands of inputs, a good fit keeps close to 5% of them. A hidden layer is another matter: 5% of ten units is
# half a unit. Applied correctly, the rule starves small layers, and a network with one unit per layer is often dead,
# giving everyone the same answer. So no layer is cut below eight nodes (`min_width`).

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The network before and after. Note the logarithmic axis."}, "image": {"alt": "The network before and after"}}
figure, ax = canvas(chapter.source, height=3)
layers = np.arange(len(lean.layer_fits_))
for shift, name, network in (
    (-0.2, "ffn", lean.full_network_),
    (0.2, "lean", lean.network_),
):
    widths, label = (
        [len(weights) for weights in network.weights],
        f"{name}: {network.n_parameters:,} parameters",
    )
    ax.bar_label(
        ax.bar(layers + shift, widths, 0.4, color=colour(name), label=label),
        fmt="{:,.0f}",
    )
ax.set_xticks(layers, ["inputs", *(f"hidden {layer}" for layer in layers[1:])])
ax.set(yscale="log", ylabel="Nodes", ylim=(1, 4 * trial.X.shape[1]))
ax.legend()
assert not chapter.is_demo or 0.03 < lean.support_.mean() < 0.08
plt.show()

# %% [markdown]
# The paper then trains the small network from fresh weights. By default we keep the trained ones, and fold each
# removed node's resting activity into the next layer's biases. The run below compares the two, and `recursive`, the
# step-by-step pruning that LEAN replaces, taken down to the same size.

# %%
fresh = {"model": "lean", "name": "lean_fresh", "warm_start": False}
live = chapter.run("lean", ["ffn", "lean", fresh, "recursive"])

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The full network and three ways to prune it, on one repeat of the study's folds."}, "image": {"alt": "The full network and three ways to prune it, on one repeat of the study's folds"}}
figures.model_scores(live)
assert not chapter.is_demo or live.row("lean")["auc"] > live.row("ffn")["auc"]
plt.show()

# %% [markdown]
# In the demo, a dozen edges carry the whole effect, so discarding the rest helps. Real disorders need not be so tidy.
#
# ## On real cohorts
#
# These are means over 10 × 5 nested folds.

# %% tags=["hide-input"]
runs = {"ABIDE": real("abide-baselines"), "ADHD-200": real("adhd200-baselines")}
rows = {
    (cohort, model): {
        "AUC": f"{r.row(model)['auc']:.3f}",
        "edges": f"{r.row(model)['n_features']:,.0f}",
        "parameters": f"{r.row(model)['n_parameters'] / r.row('ffn')['n_parameters']:.1%}",
        "quoted parameters": f"{quoted('gupta_table2').at[disorder, model + '_size']:.1f}%"
        if model != "recursive"
        else "",
    }
    for (cohort, r), disorder in zip(runs.items(), ("ASD", "ADHD"), strict=True)
    for model in ("ffn", "lean", "recursive")
}
pd.DataFrame(rows).T

# %% tags=["hide-input"]
abide = runs["ABIDE"]
fits = abide.detail("lean").query("model == 'lean' and protocol == 'nested'")
inputs, last = fits.query("layer == 0"), fits.query("layer == 2")
loss, stepwise = (
    gap(abide, ("lean",), ("ffn",)),
    gap(abide, ("lean",), ("recursive",)),
)
assert loss["difference"] < 0 and stepwise["low"] < 0 < stepwise["high"]
assert (
    abide.scores.query("model == 'lean'")["auc"].min() > 0.55
)  # no dead network in any fold
say(
    family=inputs["family"].mode()[0],
    family_folds=inputs["family"].value_counts().iloc[0],
    starved=int((last["passing"] <= 1).sum()),
    loss=loss["text"],
    stepwise=stepwise["text"],
    size=f"{abide.row('lean')['n_parameters'] / abide.row('ffn')['n_parameters']:.1%}",
)

# %% [markdown]
# ## What we learned
#
# - On ABIDE, LEAN keeps {glue:text}`size` of the parameters, and changes the AUC by {glue:text}`loss`. We agree with
#   the paper: the network is mostly redundant, and pruning it this hard costs something.
# - One shot is about as good as many. LEAN's AUC differs from recursive elimination's by {glue:text}`stepwise`.
# - We disagree that the rule suits every layer. In {glue:text}`starved` of the 50 folds it would have left the last
#   hidden layer with one unit or none.
# - The choice of family does little work. The inputs followed the {glue:text}`family` in {glue:text}`family_folds`
#   folds, and any family that fits well keeps about the top 5%.
