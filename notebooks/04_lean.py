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
# The usual way to prune is to drop the weakest nodes, retrain and repeat. LEAN ([Gupta et al.,
# 2021](../book/bibliography.md)) decides once. It fits a distribution $F$ to each layer's
# [saliences](03_saliency.ipynb#on-a-connectome) $c_i$, and keeps the upper tail:
#
# $$\text{keep node } i \iff F(c_i) > 0.95.$$

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns

from companion import NEARLY, Chapter, gap, quoted, real, say, score, show
from companion.figures import canvas, intervals

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## The four fits
#
# $F$ is the likeliest of four families. With $x = c / c_{\min} \ge 1$, their tails $1 - F(x)$ are:
#
# | Family | Tail |
# |---|---|
# | Power law | $x^{-a}$ |
# | Exponential | $e^{-(x-1)/s}$ |
# | Stretched exponential | $e^{-(x^\beta - 1)/s}$ |
# | Log-normal | $\Phi\big(\frac{\mu - \ln x}{\sigma}\big) \,/\, \Phi\big(\frac{\mu}{\sigma}\big)$ |
#
# The powerlaw package fits all four by maximum likelihood. A dead unit has a salience of exactly zero, and so no
# logarithm. The published code puts a tiny number in its place, which bends the fit. We fit the positive scores only.

# %% tags=["plain"]
import warnings

import numpy as np
import powerlaw

FAMILIES = {
    "power law": powerlaw.Power_Law,
    "exponential": powerlaw.Exponential,
    "stretched exponential": powerlaw.Stretched_Exponential,
    "log-normal": powerlaw.Lognormal,
}


def upper_tail(scores):
    """The likeliest family's name, and a mask of the nodes in its upper 5%."""
    alive = scores > 0
    x = scores[alive].astype(float) / scores.mean()
    with warnings.catch_warnings(action="ignore"):  # a wrong family fits badly
        fits = {
            name: make(data=x, xmin=x.min(), verbose=0)
            for name, make in FAMILIES.items()
        }
        best = max(fits, key=lambda name: fits[name].loglikelihoods(x).sum())
    passing = np.zeros(len(scores), bool)
    passing[alive] = fits[best].cdf(x) > 0.95
    return best, passing


# %% [markdown]
# Try it where we know the answer: 5,000 scores from a stretched exponential, which SciPy calls a Weibull distribution.
# The rule should recognise the family and keep about 250. So should SciPy's own fit, and leanclip's `fit_layer`.

# %%
from leanclip.pruning.distributions import fit_layer
from scipy import stats

scores = stats.weibull_min(0.6).rvs(5000, random_state=0)
family, passing = upper_tail(scores)
by_scipy = stats.weibull_min(*stats.weibull_min.fit(scores, floc=0))
ours = fit_layer(scores)

assert ours.family == family and np.array_equal(ours.keep(), passing)
print(f"powerlaw and leanclip: {family}, {passing.sum()} kept")
print(f"SciPy: {np.sum(by_scipy.cdf(scores) > 0.95)} kept")

# %% [markdown]
# Salience has no natural unit, so multiplying every score by a constant must change nothing. That is easy to lose.
# The published code fits $e^{-\lambda x^\beta}$ but evaluates $e^{-(\lambda x)^\beta}$. Here is how many nodes that
# slip keeps, given the true $\beta$ and $\lambda$.

# %%
kept = {}
for unit in (0.01, 1, 100, 10_000):
    x, rate = unit * scores, unit**-0.6
    slipped = 1 - np.exp(-((rate * x) ** 0.6)) > 0.95
    kept[f"× {unit:,}"] = {
        "leanclip": fit_layer(x).keep().sum(),
        "slip": slipped.sum(),
    }
pd.DataFrame(kept).T

# %% [markdown]
# ## On a trained network
#
# `LeanClassifier` trains the full network, scores its nodes, prunes every layer and trains what is left. Its
# `salience_` holds the scores of the edges, so the plain rule should keep the same ones, give or take an edge at the
# very threshold.

# %%
from leanclip import LeanClassifier

trial = chapter.trial
lean = LeanClassifier(chapter.hidden, clip=False, random_state=seed)
lean.fit(trial.X, trial.y, trial.groups)

family, passing = upper_tail(lean.salience_)
assert not chapter.is_demo or np.sum(passing != lean.support_) <= 1
print(f"The edges follow the {family}.")

# %% tags=["hide-input"]
figure, axes = canvas(chapter.source, height=3.8, columns=2)
for ax, fit, title in zip(
    axes, lean.layer_fits_, ("Edges", "First hidden layer"), strict=False
):
    alive = fit.scores > 0
    for name, cdf in fit.cdfs.items():
        width = 3 if name == fit.family else 1
        sns.lineplot(
            x=fit.scores[alive],
            y=1 - cdf[alive],
            linewidth=width,
            label=name,
            legend=False,
            estimator=None,
            ax=ax,
        )
    sns.ecdfplot(
        fit.scores[alive], complementary=True, color="black", linewidth=1, ax=ax
    )
    ax.axhline(0.05, color="grey", linestyle=":")
    ax.set(
        title=title,
        xlabel="Salience",
        ylabel="",
        yscale="log",
        ylim=(0.5 / alive.sum(), 1.2),
    )
    ax.locator_params(axis="x", nbins=2)
axes[0].set_ylabel("Share of nodes above")
figure.legend(
    *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2
)
show("""The share of nodes above each salience, in black, and the four fitted tails. LEAN keeps the nodes beyond the
     point where the likeliest tail, drawn thick, crosses the dotted 5% line.""")

# %% [markdown]
# With thousands of edges, a good fit keeps close to 5% of them. A hidden layer is another matter: 5% of ten units is
# half a unit. Applied correctly, the rule starves small layers, and a network with one unit per layer is often dead,
# giving everyone the same answer. So leanclip cuts no layer below eight nodes (`min_width`).

# %% tags=["hide-input", "nbval-ignore-output"]
pd.DataFrame(
    [
        {
            "nodes": len(fit.scores),
            "in the tail": fit.keep().sum(),
            "kept": len(weights),
        }
        for fit, weights in zip(
            lean.layer_fits_, lean.network_.weights, strict=True
        )
    ]
).rename_axis("layer")

# %% [markdown]
# The paper then trains the small network from fresh weights. By default leanclip keeps the trained ones, and folds
# each removed node's resting activity into the next layer's biases. The run below compares the two, and `recursive`,
# the step-by-step pruning that LEAN replaces, taken down to the same size.

# %%
fresh = {"model": "lean", "name": "lean_fresh", "warm_start": False}
live = chapter.run("lean", ["ffn", fresh, "lean", "recursive"])

# %% tags=["hide-input"]
intervals(
    {
        name: score(live, name)
        for name in ("ffn", "lean_fresh", "lean", "recursive")
    },
    chapter.source,
)
show(
    "The full network and three ways to prune it, on one repeat of the study's folds."
)

# %% tags=["remove-input", "nbval-ignore-output"]
change = gap(live, "lean", "ffn")
say(f"""
Here `lean` is {change.says("better than", "not clearly apart from", "worse than")} the full network: {change}. The demo
is kind to pruning, since a dozen edges carry its whole effect. Real disorders need not be so tidy.
""")

# %% [markdown]
# ## On real cohorts
#
# These are means over 10 × 5 nested folds. The last two columns give the share of the full network's parameters.

# %% tags=["hide-input"]
abide, adhd = real("abide-lean"), real("adhd200-lean")
starts = {
    "_fresh": "from fresh weights, as in the paper",
    "": "from the trained weights, as by default",
}
paper = quoted("gupta_table2")
rows = {
    (cohort, model + end): {
        "AUC": f"{results.row(model + end)['auc']:.3f}",
        "edges": f"{results.row(model + end)['n_features']:,.0f}",
        "size": f"{results.row(model + end)['n_parameters'] / results.row('ffn')['n_parameters']:.1%}",
        "quoted": f"{paper.at[disorder, model + '_size']:.1f}%",
    }
    for cohort, disorder, results in [
        ("ABIDE", "ASD", abide),
        ("ADHD-200", "ADHD", adhd),
    ]
    for model, end in [("ffn", ""), *(("lean", end) for end in starts)]
}
pd.DataFrame(rows).T

# %% tags=["remove-input"]
fits = abide.detail("lean").query("model == 'lean' and protocol == 'nested'")
edges, first, last = (layer for _, layer in fits.groupby("layer"))
size = abide.row("lean")["n_parameters"] / abide.row("ffn")["n_parameters"]
floored = (first["passing"] < first["kept"]).sum()
for end, words in starts.items():
    loss = gap(abide, f"lean{end}", "ffn")
    cost = loss.says("a gain", "no clear change", "a loss")
    say(f"- On ABIDE, LEAN restarted {words}, changes the AUC by {loss}: {cost}.")
say(f"""
The paper finds that LEAN alone loses accuracy, {paper.at["ASD", "ffn"] - paper.at["ASD", "lean"]:.1f} points for
autism, and adds [CLIP](05_clip.ipynb) to win some back.

Nearly all the parameters are in the first layer, so the size of {size:.1%} is the product of two shares. The rule
keeps {edges["kept"].mean() / edges["nodes"].mean():.1%} of the edges. The other is {first["kept"].mean():.0f} hidden units
of {first["nodes"].mean():.0f}, and in {floored} of the {len(first)} folds **`min_width` set that, and not the method**:
on average {first["passing"].mean():.1f} units passed the rule.
""")

# %% [markdown]
# ## One shot against many
#
# The paper claims that one shot can replace recursive pruning. That is a claim of doing *nearly as well*, and an
# interval that merely holds zero does not show it. So the bound for [the verdict](02_baselines.ipynb#how-sure-can-a-comparison-be)
# moves from zero to a small loss. Both methods here start from the trained weights, as fine-tuning must.

# %% tags=["remove-input"]
stepwise = {
    cohort: gap(real(name), "lean", "recursive")
    for cohort, name in {
        "ABIDE": "abide-baselines",
        "ADHD-200": "adhd200-baselines",
    }.items()
}
say(
    f"Throughout this book, that bound is {-NEARLY} in AUC. LEAN minus recursive pruning is:"
)
for cohort, found in stepwise.items():
    say(f"- On {cohort}, {found}: **{found.verdict(NEARLY)}**.")

# %% [markdown]
# ## Pruning hidden nodes
#
# The paper also claims that hidden nodes can safely go. It compares two networks on the same inputs, those of LEAN and
# CLIP together: one with its hidden layers whole, and one with them pruned.

# %% tags=["hide-input"]
hidden = {
    (cohort, words.split(",")[0]): gap(
        results, f"lean_clip{end}", f"lean_clip_inputs{end}"
    )
    for cohort, results in {"ABIDE": abide, "ADHD-200": adhd}.items()
    for end, words in starts.items()
}
intervals(
    hidden, "Real data: ABIDE and ADHD-200", "AUC, pruned minus whole", line=NEARLY
)
show(
    "What pruning the hidden layers changes. Right of the dotted line, the pruned network does nearly as well."
)

# %% tags=["remove-input"]
for (cohort, words), found in hidden.items():
    say(f"- On {cohort}, {words}, {found}: **{found.verdict(NEARLY)}**.")
say(f"""
These verdicts are on layers of eight units or more. The rule itself would have left ABIDE's last hidden layer with one
unit or none in {(last["passing"] <= 1).sum()} of the {len(last)} folds.
""")

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
families = edges["family"].value_counts()
say(f"""
- On ABIDE, LEAN keeps {size:.1%} of the parameters. The rule decides which edges stay, but a small hidden layer needs
  a floor, and the floor then helps to set the size.
- That one shot does nearly as well as many is {stepwise["ABIDE"].verdict(NEARLY)} on ABIDE.
- The choice of family does little work. The edges followed the {families.index[0]} in {families.iloc[0]} of
  {len(edges)} folds, and any family that fits well keeps about the top 5%.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Skip the fits, and keep the top 5% of the edges by rank. How many of LEAN's edges does that find?

# %% tags=["hide-cell", "nbval-ignore-output"]
# Both keep the most salient edges, so one set holds the other. The fit sets only the count.
top = lean.salience_ > np.quantile(lean.salience_, 0.95)
assert (top & lean.support_).sum() == min(top.sum(), lean.support_.sum())
print(f"By rank: {top.mean():.0%} of the edges. LEAN: {lean.support_.mean():.0%}.")

# %% [markdown]
# **2.** Add 1,000 dead nodes to the toy's scores, once as zeros and once as $10^{-10}$, as the published code does.
# How many nodes pass?

# %% tags=["hide-cell"]
# The stand-ins stretch the fit over ten orders of magnitude, and move its threshold.
for dead in (0, 1e-10):
    fit = fit_layer(np.append(scores, np.full(1000, dead)))
    print(f"dead nodes at {dead:g}: {fit.keep().sum()} pass")

# %% [markdown]
# **3.** Draw 200 layers of ten scores from an exponential distribution. In how many does the rule keep no node?

# %% tags=["hide-cell"]
# More than half. With the true distribution it would be 0.95 ** 10, or 60%.
tiny = np.random.default_rng(0).exponential(size=(200, 10))
starved = np.mean([not fit_layer(layer).keep().any() for layer in tiny])
assert starved > 0.5
print(f"{starved:.0%}")
