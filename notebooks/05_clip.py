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
# groups of edges whole. CLIP ([Gupta et al., 2021](../book/bibliography.md)) adds back a few representatives of every
# group. It never looks at the labels.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns
from leanclip import ClipSelector
from leanclip.report.style import BLUE, GREY, INK, canvas

from companion import (
    NEARLY,
    Chapter,
    beside,
    contrast,
    gap,
    quoted,
    real,
    say,
    score,
    show,
)
from companion.budgets import edges_kept

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## The method
#
# First measure how alike two *edges* are across the training subjects, and set the values below 0.3 to zero:
#
# $$S_{ij} = \lvert\operatorname{corr}(x_i, x_j)\rvert.$$
#
# The paper's equation has no absolute value. Its code has, and we follow the code: an edge and its mirror image carry
# the same signal.

# %% tags=["plain"]
import numpy as np
from kneed import KneeLocator
from scipy import sparse
from scipy.sparse.linalg import eigs
from sklearn.cluster import SpectralClustering


def similarity(X):
    S = np.abs(np.corrcoef(X.T))
    S[S < 0.3] = 0
    return S


# %% [markdown]
# The number of clusters $M$ is the knee ([Satopää et al., 2011](../book/bibliography.md)) of the *scree*, the 1,000
# largest absolute eigenvalues of $S$. The published code smooths the scree with a polynomial first.


# %% tags=["plain"]
def scree(S, length=1000):
    values = eigs(sparse.csr_matrix(S), k=length, return_eigenvectors=False)
    return np.sort(np.abs(values))[::-1]


def knee(values, smoothing="polynomial"):
    ranks = np.arange(1, len(values) + 1)
    shape = {"curve": "convex", "direction": "decreasing"}
    found = KneeLocator(ranks, values, interp_method=smoothing, **shape).knee
    return int(found or 1)


# %% [markdown]
# Good clusters keep their links to themselves. If $u_l$ marks the members of cluster $l$, and $D$ holds the row sums
# of $S$, the share of links that they lose is the normalised cut
#
# $$\operatorname{cut} = \frac{1}{M}\sum_{l=1}^{M}\left(1 - \frac{u_l^\top S\, u_l}{u_l^\top D\, u_l}\right).$$
#
# Spectral clustering ([Yu and Shi, 2003](../book/bibliography.md)) makes it small.


# %% tags=["plain"]
def cut_cost(S, labels):
    members = (labels[:, None] == np.unique(labels)).astype(S.dtype)
    links = S @ members
    return np.mean(1 - (members * links).sum(0) / (members.T @ links.sum(1)))


def clusters(S, count):
    return SpectralClustering(
        count, affinity="precomputed", assign_labels="discretize", random_state=0
    ).fit_predict(S)


# %% [markdown]
# Last, each cluster keeps its hubs: the 5% of its members, and at least five, that are most like the rest of it.


# %% tags=["plain"]
def hubs(S, labels):
    kept = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        degree = S[np.ix_(members, members)].sum(axis=1)
        kept += list(members[np.argsort(-degree)][: max(5, len(members) // 20)])
    return np.sort(kept)


# %% [markdown]
# ## A toy with a known answer
#
# Three hidden signals are each measured 100 times, the first five times with little noise. Both this recipe and
# leanclip's `ClipSelector` should keep exactly the clean measurements. scikit-learn expects a connected graph, so we
# give every pair a faint link.

# %%
rng = np.random.default_rng(0)
noise = np.tile(np.where(np.arange(100) < 5, 0.1, 1.0), 3)
signals = np.repeat(rng.standard_normal((400, 3)), 100, axis=1)
toy = signals + noise * rng.standard_normal((400, 300))

by_hand = hubs(similarity(toy), clusters(similarity(toy) + 1e-9, 3))
by_leanclip = ClipSelector(n_clusters=3).fit(toy).get_support(indices=True)
assert list(by_hand) == list(by_leanclip) == list(np.flatnonzero(noise < 1))
print("kept:", *by_hand)

# %% [markdown]
# ## On a connectome
#
# Now CLIP must also choose the number of clusters. The plain recipe holds all of $S$ and
# [is slow](07_runtime.ipynb), so it gets at most 1,800 edges of one training fold.

# %%
X = chapter.trial.X[:, chapter.trial.X.std(axis=0) > 1e-6][:, :1800]
S = similarity(X)
values = scree(S, min(1000, len(S) - 2))
labels = clusters(S + 1e-9, knee(values))

# %% [markdown]
# leanclip never holds $S$ whole, and only estimates the scree's flat tail. Clustering has no single right answer, so
# the check is on what it optimises: as many clusters, with as low a cut. Given the same clusters, the two must keep
# the same edges, but for near ties.

# %%
clip = ClipSelector(n_eigenvalues=len(values), random_state=seed).fit(X)
cuts = cut_cost(S, labels), cut_cost(S, clip.labels_)
shared = clip.get_support()[hubs(S, clip.labels_)].mean()
assert not chapter.is_demo or (
    np.isclose(clip.n_clusters_, knee(values), rtol=0.05)
    and np.isclose(*cuts, rtol=0.02)
    and shared > 0.99
)

# %% tags=["hide-input"]
_, (left, right) = canvas(chapter.source, 5, 2.9, columns=2)
order = np.lexsort((labels, -np.bincount(labels)[labels]))[:300]
sns.heatmap(S[np.ix_(order, order)], cmap="Greys", vmax=0.6, cbar=False, ax=left)
left.set(title="Similarity", xlabel="Edge", ylabel="Edge", xticks=[], yticks=[])
for label, found, shade, line in (
    ("SciPy", values, BLUE, "-"),
    ("leanclip", clip.eigenvalues_, INK, "--"),
):
    ranks = np.arange(1, len(found) + 1)
    sns.lineplot(x=ranks, y=found, label=label, color=shade, ls=line, ax=right)
right.axvline(knee(values), color=GREY, linestyle=":")
right.set(title="Scree", xlabel="Rank", ylabel="Eigenvalue", yscale="log")
show("""The similarity between the edges of the largest clusters, and the scree
    with its knee. Each dark square on the left is a cluster.""")

# %% [markdown]
# The dotted knee says less about the data than it seems to. A polynomial bends at about a tenth of its range almost
# whatever the data, as the real cohorts show.

# %% tags=["remove-input"]
abide, adhd = real("abide-lean"), real("adhd200-lean")
dense, thin = (
    r.detail("clip").query("model == 'lean_clip'")[["density", "clusters"]].mean()
    for r in (abide, adhd)
)
assert all(80 < found["clusters"] < 135 for found in (dense, thin))
say(f"""In ABIDE {dense["density"]:.0%} of the pairs of edges are linked, and in
    ADHD-200 {thin["density"]:.2%}. Yet they get {dense["clusters"]:.0f} and
    {thin["clusters"]:.0f} clusters.""")

# %% [markdown]
# ## Do networks make edges alike?
#
# The paper's Figure 1 gives the reason for expecting clusters: two edges inside one brain network should rise and fall
# together across people, more than two edges between networks do. It gives no number, so we measured the mean
# correlation of such pairs. The networks are borrowed from Seitzman et al.

# %% tags=["hide-input"]
both = {"ABIDE": abide, "ADHD-200": adhd}
pairs = (
    "within one network",
    "between any networks",
    "between the same two networks",
)
pd.DataFrame(
    {
        name: {pair: contrast(r, pair, "correlation").value for pair in pairs}
        for name, r in both.items()
    }
).map("{:.3f}".format)

# %% tags=["remove-input"]
say("The premise is that the first row exceeds the second.")
for name, results in both.items():
    premise = contrast(results, "within - between any networks", "correlation")
    say(f"- On {name} the difference is {premise}: **{premise.verdict()}**.")
say("""ABIDE's scans keep the global signal, which makes all edges alike. Scans that were
    preprocessed in another way may give another answer.""")

# %% [markdown]
# ## How small can the network be?
#
# The paper's **Table 2** gives the accuracy, in per cent, of the full and pruned networks. Here it is done the paper's
# way: each pruned network starts from fresh weights. *Paper protocol* also lets the test fold choose the epoch,
# which [is optimistic](06_overfitting.ipynb).


# %% tags=["hide-input"]
def size(results, model):
    return results.row(model)["n_parameters"] / results.row("ffn")["n_parameters"]


table2, cohorts = quoted("gupta_table2"), {"ASD": abide, "ADHD": adhd}
pruned = ["lean", "lean_clip_inputs", "lean_clip"]
fresh = table2[["ffn", *pruned]].rename(columns={m: f"{m}_fresh" for m in pruned})
table = beside(fresh, cohorts)
table["size"] = [f"{size(cohorts[d], m):.1%}" for d, m in table.index]
table = table.rename(index=lambda name: name.removesuffix("_fresh"))
table["quoted size"] = [f"{table2.at[d, m + '_size']:.1f}%" for d, m in table.index]
table

# %% tags=["remove-input"]
layers = abide.detail("lean").query("model == 'lean_clip' and protocol == 'nested'")
first = layers.query("layer == 1")
assert (layers.query("layer > 0")["kept"] == 8).all()
say(f"""The method does not set those sizes alone. On ABIDE, its rule keeps *no* unit
    of the first hidden layer in {(first["passing"] == 0).sum()} of {len(first)}
    folds, which would leave no network. Our floor of eight units, `min_width`,
    decides the width, and so the size: a floor of four halves it. We also
    [keep the trained weights](04_lean.ipynb) by default. Here is LEAN + CLIP each
    way, over nested folds on ABIDE.""")
ways = {
    "the paper's: fresh weights, 8 units": "lean_clip_fresh",
    "fresh weights, 4 units": "lean_clip_narrow",
    "ours: trained weights, 8 units": "lean_clip",
}
losses = {way: gap(abide, model, "ffn") for way, model in ways.items()}
pd.DataFrame(
    {
        "size": [f"{size(abide, model):.1%}" for model in ways.values()],
        "AUC minus the full network's": map(str, losses.values()),
        "nearly as good?": [loss.verdict(NEARLY) for loss in losses.values()],
    },
    index=list(ways),
)

# %% tags=["remove-input"]
recovered = gap(abide, "lean_clip_fresh", "lean_fresh")
say(f"""*Nearly as good* needs the whole interval above a loss of {-NEARLY}. The paper
    also concludes that CLIP recovers some of what LEAN loses. From fresh weights, it
    changes LEAN's AUC by {recovered}: **{recovered.verdict()}**.""")

# %% [markdown]
# ## Simpler selections
#
# **Tables 4 and 5** try linear models that keep their largest weights, or only CLIP's edges. We add the control that
# the paper lacks, a random 5%. Accuracies are in per cent. On ABIDE, the SVM's top shares and ridge's top 5% and 1% ran
# on three repeats of the ten.

# %% tags=["hide-input"]
with_clip = quoted("gupta_table5")[["svm_linear_clip", "ridge_clip"]]
kinds = ("", "_top10", "_top5", "_top1", "_clip")
names = [model + kind for model in ("svm_linear", "ridge") for kind in kinds]
theirs = quoted("gupta_table4").join(with_clip)
beside(theirs.reindex(columns=[*names, "ridge_random5"]), cohorts, ["nested"])

# %% tags=["remove-input"]
over_top = gap(abide, "lean_clip_fresh", "ridge_top10")
harm = gap(abide, "ridge", "ridge_clip")
over_clip = gap(abide, "ffn", "ridge_clip")
as_theirs = contrast(abide, "ridge_clip - ffn, paper", "accuracy")
over_random = gap(abide, "ridge_clip", "ridge_random5")
say(f"""In nested AUC on ABIDE:

    - LEAN + CLIP beats a linear model on its top edges: **{over_top.verdict()}**.
      It differs from ridge on its top 10%, about as many, by {over_top}.
    - CLIP harms a linear model: **{harm.verdict()}**. Every edge in place of CLIP's
      changes ridge by {harm}.
    - The full network beats a linear model on CLIP's edges, as the paper's test
      of Table 5 finds: **{over_clip.verdict()}**, at {over_clip}. Under the paper's
      protocol, ridge's accuracy differs from the network's by {as_theirs} points.
    - CLIP's edges are
      {over_random.says("better than", "not shown to beat", "worse than")}
      a random 5%, at {over_random}.""")

# %% [markdown]
# ## Another way: distillation
#
# LEAN picks edges by their own merit, and CLIP by how typical they are. Neither picks an edge because it *cancels the
# noise* in another. A few hundred labels are too few to find such pairs. But a good model can label as many examples
# as we like.
#
# `distilled` fits ridge in tangent space as a teacher $t$. It then makes 4,000 synthetic connectomes, each the
# correlation of a short random time series drawn from two training scans' matrices, and fits a student to the
# teacher's log-odds on a set $E$ of plain Pearson edges:
#
# $$\min_w \sum_k \big(t(x_k) - w^\top x_{k,E}\big)^2 + \lambda\lVert w\rVert^2.$$
#
# $E$ starts as the edges on which the teacher depends most. The student drops the weakest 40% and refits, until the
# budget is met. Everything happens inside the training fold. The run below gives it and its rivals the same three
# budgets.

# %%
models = ["ffn", "ridge", "lean", "lean_clip", "lasso"]
for share in (0.005, 0.02, 0.1):
    name = f"distilled_{share}"
    models.append({"model": "distilled", "name": name, "edges": share})
    for rule in ("top", "random"):
        name = f"ridge_{rule}{share}"
        models.append({"model": "ridge", "name": name, "select": {rule: share}})
live = chapter.run("clip", models)

# %% tags=["hide-input"]
edges_kept(live)
show("AUC against edges kept, on one repeat of the study's folds.")
assert (
    not chapter.is_demo
    or gap(live, "distilled_0.02", "ridge_random0.02").side() == 1
)

# %% [markdown]
# In the demo a dozen edges carry the whole effect, so choosing them well clearly beats choosing at random. A real
# disorder need not be like that.
#
# ## How few edges?

# %% tags=["hide-input"]
edges_kept(abide)
show("""AUC against edges kept on ABIDE, over 10 × 5 nested folds, or 3 × 5 for ridge's
    top 1% and 5%. The intervals are of single models.
    Paired differences are below.""")

# %% tags=["remove-input"]
small, unseen = abide.row("distilled"), real("abide-distilled-sites")
by_chance = gap(abide, "ridge_random10", "lean_clip")
say(f"""Look at the grey line. Ridge on a random tenth of the edges scores
    {score(abide, "ridge_random10")}, and is
    {by_chance.says("ahead of", "not clearly apart from", "behind")} LEAN + CLIP, at
    {by_chance}. The classifiers differ too, but that is the bar for calling a
    selection informative.

    `distilled` reads {small["n_features"]:,.0f} edges and scores
    {score(abide, "distilled")}. **It was developed on these very connectomes**, so
    that may flatter it. Holding out whole sites is a harder test, though of the same
    people. There it scores {score(unseen, "distilled")}. The table gives its AUC
    minus each rival's.""")
rivals = {
    "ridge on as many random edges": "ridge_random2",
    "ridge on as many top weights": "ridge_top2",
    "ridge on every edge": "ridge",
}
pd.DataFrame(
    {
        title: [str(gap(results, "distilled", rival)) for rival in rivals.values()]
        for title, results in (("10 × 5 folds", abide), ("unseen sites", unseen))
    },
    index=list(rivals),
)

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
paper_way, _, our_way = losses.values()
over_ffn, on_new_sites = (
    gap(abide, "distilled", "ffn"),
    gap(unseen, "distilled", "ridge_top2"),
)
LEAD = "ahead of", "not clearly apart from", "behind"
say(f"""- With {size(abide, "lean_clip_fresh"):.1%} of its parameters, a size that our
      floor sets, the network's AUC changes by {paper_way} the paper's way and
      {our_way} ours. That it does nearly as well is
      **{paper_way.verdict(NEARLY)}** the paper's way.
    - For ridge, CLIP's edges are {over_random.says(*LEAD)} random ones.
    - With {small["n_features"]:,.0f} of {abide.row("ffn")["n_features"]:,.0f} edges,
      `distilled` is {over_ffn.says(*LEAD)} the full network, at {over_ffn}. On unseen
      sites it is {on_new_sites.says(*LEAD)} the simplest rival, ridge's top
      weights.""")

# %% [markdown]
# ## Exercises
#
# **1.** How much of the knee is the smoothing? Find the knee of the study's scree without it (`"interp1d"`), and with
# it for the first half of the scree alone.

# %% tags=["hide-cell"]
print("smoothed:", knee(values))
print("not smoothed:", knee(values, "interp1d"))
print("smoothed, half the scree:", knee(values[: len(values) // 2]))

# %% [markdown]
# **2.** Flip the sign of every other measurement in the toy. How many links does the paper's equation, which has no
# absolute value, then find? And the code's?

# %% tags=["hide-cell"]
flipped = toy * np.resize([1, -1], 300)
signed, absolute = np.corrcoef(flipped.T) >= 0.3, similarity(flipped) > 0
assert (absolute == (similarity(toy) > 0)).all()
print(f"signed: {signed.sum():,} links; absolute: {absolute.sum():,}, as before")

# %% [markdown]
# **3.** A cut means little without a baseline. What does it cost to deal the study's edges at random into clusters of
# the same sizes?

# %% tags=["hide-cell"]
print(
    f"spectral: {cuts[0]:.1f}; random: {cut_cost(S, rng.permutation(labels)):.1f}"
)
