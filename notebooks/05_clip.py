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
# # CLIP, and how few edges it takes
#
# **What does LEAN lose, and is there a better way to spend a budget of edges?**
#
# Salient edges tend to be correlated with each other, so LEAN can keep many near-copies of one signal and drop other
# groups of edges whole. CLIP {cite:p}`gupta` adds back a few representatives of every group. It never looks at the
# labels.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from leanclip import ClipSelector
from leanclip.book.chapter import Chapter, beside, gap, quoted, real, say
from leanclip.report import figures
from leanclip.report.style import GREY, canvas

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## The method
#
# 1. Measure how alike two *edges* are across the training subjects,
#    $S_{ij} = \lvert\operatorname{corr}(x_i, x_j)\rvert$, and set values below 0.3 to zero.
# 2. Take the number of clusters $M$ from the knee {cite:p}`satopaa2011` of the 1,000 largest absolute eigenvalues of
#    $S$.
# 3. Cluster by spectral relaxation {cite:p}`yu2003` of the normalised cut below, where $u_l$ marks the members of
#    cluster $l$ and $D$ holds the row sums of $S$.
# 4. From each cluster keep the 5% of members, and at least five, with the largest summed similarity to the rest of
#    it.
#
# $$\operatorname{cut} = \frac{1}{M}\sum_{l=1}^{M}\left(1 - \frac{u_l^\top S\, u_l}{u_l^\top D\, u_l}\right).$$
#
# First a toy: three hidden signals, each measured 100 times, the first five times with little noise.

# %%
rng = np.random.default_rng(0)
noise = np.tile(np.where(np.arange(100) < 5, 0.1, 1.0), 3)
toy = np.repeat(
    rng.standard_normal((400, 3)), 100, axis=1
) + noise * rng.standard_normal((400, 300))
print("kept:", *ClipSelector(n_clusters=3).fit(toy).get_support(indices=True))

# %% [markdown]
# CLIP kept exactly the clean measurements of each signal. On a connectome it must also choose the number of clusters.

# %%
trial = chapter.trial
clip = ClipSelector(random_state=seed).fit(trial.X)

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Left: the similarity between edges, sorted by cluster (a sample, if there are many). Middle: the scree and its knee. Right: the size of each cluster."}, "image": {"alt": "Left: the similarity between edges, sorted by cluster (a sample, if there are many)"}}
figure, (left, middle, right) = canvas(chapter.source, 8.5, 3.1, columns=3)
sizes = np.bincount(clip.labels_[clip.labels_ >= 0])
usable = np.flatnonzero(clip.labels_ >= 0)
order = usable[np.lexsort((clip.labels_[usable], -sizes[clip.labels_[usable]]))][
    :: 1 + len(usable) // 900
]
similarity = np.abs(np.corrcoef(trial.X[:, order].T))
figure.colorbar(
    left.imshow(similarity * (similarity >= 0.3), cmap="Greys", vmax=0.5),
    shrink=0.6,
)
left.set(title="Similarity", xlabel="Edge", ylabel="Edge", xticks=[], yticks=[])
middle.semilogy(np.arange(1, len(clip.eigenvalues_) + 1), clip.eigenvalues_)
middle.axvline(clip.n_clusters_, color=GREY, linestyle=":")
middle.set(title="Scree", xlabel="Rank", ylabel="Eigenvalue")
right.semilogy(np.arange(1, len(sizes) + 1), np.sort(sizes)[::-1], ".")
right.set(title="Clusters", xlabel="Cluster", ylabel="Edges")
plt.show()

# %% [markdown]
# The dotted knee says less about the data than it seems to. The published code smooths the scree with a polynomial
# first, and a polynomial bends at about a tenth of its range almost whatever the data. The real cohorts show it:
# their similarity matrices differ a hundredfold in density, and their knees hardly at all.

# %% tags=["hide-input"]
abide, adhd = real("abide-lean"), real("adhd200-lean")
found = pd.DataFrame(
    {
        name: r.detail("clip")[["density", "clusters", "kept"]].mean()
        for name, r in (("ABIDE", abide), ("ADHD-200", adhd))
    }
).T
assert (
    found["density"].max() > 80 * found["density"].min()
    and found["clusters"].between(90, 130).all()
)
pd.DataFrame(
    {
        "linked pairs of edges": found["density"].map("{:.2%}".format),
        "clusters": found["clusters"].round().astype(int),
        "edges kept": found["kept"].round().astype(int),
    }
)

# %% [markdown]
# ## Another way: distillation
#
# LEAN picks edges by their own merit, and CLIP by how typical they are. Neither picks an edge because it *cancels the
# noise* in another, which is where the tangent projection gets its advantage. A few hundred labels are too few to
# find such pairs. But a good model can label as many examples as we like.
#
# `distilled` fits ridge in tangent space as a teacher $t$. It then makes 4,000 synthetic connectomes, each the
# correlation of a short random time series drawn from two training scans' matrices, and fits a student to the
# teacher's log-odds on a set $E$ of plain Pearson edges:
#
# $$\min_w \sum_k \big(t(x_k) - w^\top x_{k,E}\big)^2 + \lambda\lVert w\rVert^2.$$
#
# It drops the weakest 40% of $E$ and refits, until the budget is met. Everything happens inside the training fold.

# %%
budgets = [
    {"model": "distilled", "name": f"distilled_{share}", "edges": share}
    for share in (0.005, 0.02, 0.1)
]
chance = [
    {"model": "ridge", "name": f"random_{share}", "select": {"random": share}}
    for share in (0.005, 0.02, 0.1)
]
live = chapter.run("clip", ["ffn", "lean", "lean_clip", "lasso", *budgets, *chance])

# %% tags=["hide-input"] mystnb={"figure": {"caption": "AUC against edges kept, on one repeat of the study's folds."}, "image": {"alt": "AUC against edges kept, on one repeat of the study's folds"}}
figures.edges_kept(live)
assert (
    not chapter.is_demo
    or live.row("distilled_0.02")["auc"]
    > live.row("lean")["auc"]
    > live.row("random_0.02")["auc"]
)
plt.show()

# %% [markdown]
# In the demo the truth is a dozen edges, which is the case that the lasso is made for. If a real disorder were like
# that, the lasso would lead on real data too.
#
# ## The paper's tables, on real cohorts
#
# **Table 2** gives the accuracy, in per cent, of the full and pruned networks. *Paper protocol* lets the test fold
# choose the epoch, as the paper does, and is optimistic. `lean_clip_fresh` restarts from new weights, as the paper
# does.

# %% tags=["hide-input"]
table2, variants = (
    quoted("gupta_table2"),
    ["ffn", "lean", "lean_clip_inputs", "lean_clip"],
)
cohorts = {"ASD": abide, "ADHD": adhd}
table = beside(
    table2[variants].assign(lean_clip_fresh=table2["lean_clip"]), cohorts
)
table["parameters"] = [
    f"{cohorts[d].row(m)['n_parameters'] / cohorts[d].row('ffn')['n_parameters']:.1%}"
    for d, m in table.index
]
table["quoted parameters"] = [
    f"{table2.at[d, m.removesuffix('_fresh') + '_size']:.1f}%"
    for d, m in table.index
]
table

# %% [markdown]
# **Tables 4 and 5** try simpler selections: linear models that keep their largest weights, or only CLIP's edges. We
# add the control that the paper lacks, a random 5%.

# %% tags=["hide-input"]
simple = {"ASD": real("abide-baselines"), "ADHD": real("adhd200-baselines")}
theirs = quoted("gupta_table4").join(
    quoted("gupta_table5")[["svm_linear_clip", "ridge_clip"]]
)
kinds = [
    model + kind
    for model in ("svm_linear", "ridge")
    for kind in ("", "_top10", "_top5", "_top1", "_clip", "_random5")
]
beside(theirs.reindex(columns=kinds), simple, protocols=["nested"])

# %% [markdown]
# ## How few edges?

# %% tags=["hide-input"] mystnb={"figure": {"caption": "AUC against edges kept on ABIDE, over 10 × 5 nested folds. The intervals are of single models; the paired differences are given below."}, "image": {"alt": "AUC against edges kept on ABIDE, over 10 × 5 nested folds"}}
curve = real("abide-distilled")
figures.edges_kept(curve)
assert curve.row("random_10")["auc"] > curve.row("lean_clip_95")["auc"]
plt.show()

# %% [markdown]
# Look at the grey line. The signal in ABIDE is spread so widely that ridge on a random tenth of the edges scores
# above LEAN + CLIP. Much of that is ridge being the better classifier here, but it sets the bar for calling a
# selection informative.

# %% tags=["hide-input"]
small, linear = curve.row("distilled"), simple["ASD"]
gaps = {
    "clip_gain": gap(abide, ("lean_clip",), ("lean",)),
    "clip_loss": gap(abide, ("lean_clip",), ("ffn",)),
    "warm": gap(abide, ("lean_clip",), ("lean_clip_fresh",)),
    "clip_random": gap(linear, ("ridge_clip",), ("ridge_random5",)),
    "top": gap(linear, ("ridge_top10",), ("lean_clip",)),
    "distilled_gain": gap(curve, ("distilled",), ("ffn",)),
}
others = curve.summary[
    (curve.summary["n_features"] < 600)
    & ~curve.summary["model"].str.startswith("distilled")
]
assert small["auc"] > others["auc"].max()
assert (
    gaps["clip_gain"]["difference"] > 0 > gaps["clip_loss"]["difference"]
    and gaps["warm"]["difference"] > 0
)
assert (
    gaps["clip_random"]["low"] < 0 < gaps["clip_random"]["high"]
    and gaps["top"]["difference"] > 0
    and gaps["distilled_gain"]["difference"] > 0
)
assert (
    gaps["distilled_gain"]["low"] < 0 and small["auc"] < curve.row("ridge")["auc"]
)
say(
    **{name: found["text"] for name, found in gaps.items()},
    size=f"{abide.row('lean_clip')['n_parameters'] / abide.row('ffn')['n_parameters']:.1%}",
    lean_clip=f"{abide.row('lean_clip')['auc']:.3f}",
    ffn=f"{curve.row('ffn')['auc']:.3f}",
    ridge=f"{curve.row('ridge')['auc']:.3f}",
    distilled=f"{small['auc']:.3f}",
    edges=f"{small['n_features']:,.0f}",
    all_edges=f"{curve.row('ffn')['n_features']:,.0f}",
)

# %% [markdown]
# ## What we learned
#
# All of these are nested AUCs on ABIDE, with 95% intervals.
#
# - We agree with the paper's main claim. LEAN + CLIP keeps {glue:text}`size` of the parameters and scores
#   {glue:text}`lean_clip`, a change of {glue:text}`clip_loss` from the full network. CLIP adds {glue:text}`clip_gain`
#   to LEAN alone, and keeping the trained weights adds {glue:text}`warm`.
# - We find no sign that CLIP's *clusters* are why. With ridge, its edges differ from a random 5% by
#   {glue:text}`clip_random`.
# - We disagree that LEAN + CLIP beats simple selection. Ridge on its top 10% of edges, about as many, differs from it
#   by {glue:text}`top`.
# - Distillation spends a budget best. `distilled` reads {glue:text}`edges` of {glue:text}`all_edges` edges and scores
#   {glue:text}`distilled`, against {glue:text}`ffn` for the full network. The difference,
#   {glue:text}`distilled_gain`, is in its favour but within the uncertainty. Ridge on every edge is still ahead, at
#   {glue:text}`ridge`.
