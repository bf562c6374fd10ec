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
# # What it costs
#
# **Can the whole method run on a laptop, and how does its cost grow?**
#
# [Gupta et al. (2021)](../book/bibliography.md) report 135 minutes for CLIP on a 72-core server. That is for one fold,
# and an honest evaluation wants fifty folds and hundreds of permutations. Speed decides whether those checks get done.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns
from leanclip import ClipSelector, FeedForwardClassifier
from leanclip.execution.devices import load_keras
from leanclip.report.style import BLUE, GREY, canvas

from companion import Chapter, benchmark, contrast, plain, quoted, real, say, show

chapter = Chapter(study, seed, out)
load_keras().utils.set_random_seed(seed)  # without TensorFlow's start-up log

# %% [markdown]
# ## Where the time goes
#
# With $n$ scans, $d$ edges and $h$ first-layer units, the two large costs are
#
# $$\begin{aligned} \text{an epoch} &\approx 4\,n\,d\,h, \\ \text{CLIP} &\approx n\,d^2 + 2\,b\,k\,\rho\,d^2 \end{aligned}$$
#
# operations, where a share $\rho$ of the pairs of edges are linked, and CLIP's eigensolver makes $k$ passes with $b$
# vectors each. Stock code takes far longer than that arithmetic needs, because it waits for memory.
#
# **An epoch.** With batches of eight, each step does little arithmetic on every weight. Keras passes over the weights
# and Adam's two moments several times per step. leanclip forms the gradient, applies Adam and computes the next
# batch's activations in one pass.
#
# **CLIP.** ARPACK multiplies the similarity matrix by one vector at a time, thousands of times. Block Lanczos
# multiplies it by 32 at once, a few dozen times. That finds the large eigenvalues and estimates the long flat tail,
# which is all that a smoothed knee needs. Only the matrix's links are kept, and those beyond a memory budget are
# recomputed.
#
# ## The plain recipe beside ours
#
# A fair timing leaves out the first call, which compiles and loads code. It must also compare the same work, so we
# keep each call's result.

# %%
from time import perf_counter


def timed(call, *arguments, **options):
    start = perf_counter()
    result = call(*arguments, **options)
    return perf_counter() - start, result


X, y = chapter.trial.X, chapter.trial.y
seconds = {}

# %% [markdown]
# First, twenty epochs of [the network of chapter 3](03_saliency.ipynb), with Keras's `fit` and with leanclip. Their
# random starts differ, but both should end at about the same loss.

# %%
model = plain("03_saliency").network(X.shape[1], chapter.hidden)
model.fit(X[:16], y[:16], batch_size=8, verbose=0)
seconds["20 epochs", "plain"], fit = timed(model.fit, X, y, 8, 20, verbose=0)

ours = FeedForwardClassifier(chapter.hidden, max_epochs=20, validation_fraction=0)
ours.fit(X[:16, :50], [0, 1] * 8)
seconds["20 epochs", "leanclip"], _ = timed(ours.fit, X, y)
losses = fit.history["loss"][-1], ours.history_["loss"][-1]
assert not chapter.is_demo or abs(losses[0] - losses[1]) < 0.15

# %% [markdown]
# Then [CLIP as chapter 5 wrote it](05_clip.ipynb#the-method), on at most 1,800 edges. Both should find about as many
# clusters.

# %%
recipe, some = plain("05_clip"), X[:, X.std(axis=0) > 1e-6][:, :1800]
length = min(1000, some.shape[1] - 2)


def plain_clip(X):
    S = recipe.similarity(X)
    return recipe.clusters(S + 1e-9, recipe.knee(recipe.scree(S, length)))


seconds["CLIP", "plain"], labels = timed(plain_clip, some)
clip = ClipSelector(n_eigenvalues=length).fit(some)
seconds["CLIP", "leanclip"], _ = timed(clip.fit, some)
assert not chapter.is_demo or abs(clip.n_clusters_ / len(set(labels)) - 1) < 0.1

# %% tags=["hide-input"]
times = pd.Series(seconds).rename_axis(["work", "way"]).reset_index(name="Seconds")
_, ax = canvas(chapter.source, 5, 2.4)
sns.barplot(times, x="Seconds", y="work", hue="way", palette=[GREY, BLUE], ax=ax)
for bars in ax.containers:
    ax.bar_label(bars, fmt=" {:.2g}")
ax.set(ylabel="", xlim=(0, 1.15 * times["Seconds"].max()))
sns.move_legend(ax, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)
show("The same work both ways, on the machine that built this page.")

# %% [markdown]
# ## At full size

# %% tags=["hide-input"]
speed = benchmark("speed")
speed["ratio"] = speed["plain_seconds"] / speed["seconds"]


def rounded(value):
    return (
        "" if pd.isna(value) else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
    )


def laid_out(rows, *columns):
    names = {"peak_gb": "GB", "plain_seconds": "plain", "ratio": "× faster"}
    table = rows[list(columns)].map(rounded).rename(columns=names)
    return table.set_axis(list(rows["stage"] + ": " + rows["size"]))


cases = [
    "end to end",
    "epochs",
    "clip on ABIDE",
    "connectomes on ABIDE",
    "permutations",
]
compared = speed[speed["case"].isin(cases) & speed["ratio"].notna()]
compared = compared.drop_duplicates(["stage", "plain"])
say(f"""These come from `make benchmarks`, on ABIDE's scans. Both sides of a row ran on one machine:
    {"; ".join(compared["machine"].unique())}. Most are single runs on a shared virtual
    machine, where a repeat can differ by a fifth, and plain CLIP by half. Times are in
    seconds, and the memory is leanclip's peak.""")
laid_out(compared, "seconds", "peak_gb", "plain_seconds", "ratio").assign(
    against=list(compared["plain"])
)

# %% [markdown]
# *ffn and lean* is a whole command, beside our recipe written with stock libraries. nilearn's tangent projection
# iterates to a Riemannian mean where ours takes a log-Euclidean one, so that row is not quite the same work. Nor is
# cccpm's: it is a peer tool with another model, given the same edges, covariates and number of permutations.
#
# ## Do pruned networks train faster?
#
# The paper's **Table 6** gives the seconds per epoch at 34,716 edges, on its server's Tesla P100 GPUs. Ours are on
# the CPU, where Keras is timed with and without XLA and gets the better of the two.

# %% tags=["hide-input"]
theirs = quoted("gupta_table6").loc["ASD"]
epochs = compared.query("case == 'epochs'").groupby("stage").min(numeric_only=True)
epochs = epochs.loc[["epoch", "epoch, pruned"]]
pd.DataFrame(
    {
        "quoted": [theirs["ffn"], theirs["lean_clip"]],
        "Keras": list(epochs["plain_seconds"]),
        "leanclip": list(epochs["seconds"]),
    },
    index=["full network", "pruned network"],
).map(rounded)

# %% tags=["remove-input"]
saved, full, pruned = (
    contrast(real("abide-lean"), f"epoch, {name}", "seconds")
    for name in ("full - pruned", "full", "pruned")
)
say(f"""The paper also tests the difference, and so did we, with ten timings of each on
    ABIDE's CC200 edges. Pruning saves {saved} of an epoch's {full.value:.1f} ms of CPU
    time, so the claim is **{saved.verdict()}**. In the paper, a network a hundred
    times smaller takes {1 - theirs["lean_clip"] / theirs["ffn"]:.0%} less time, which
    suggests that the framework's overhead per step is most of what is left. Here it
    takes {1 - pruned.value / full.value:.0%} less.""")

# %% [markdown]
# ## How the cost grows
#
# An epoch grows in step with the scans and with the edges. CLIP grows with the square of the edges, so with the fourth
# power of the regions. The SVMs hold a value for each pair of scans. Past 2,500 scans ridge does not, and grows in step
# with the data. Here is a whole study on simulated cohorts up to leanclip's limit: one split, the test of every edge
# and 19 permutations.

# %% tags=["hide-input"]
laid_out(speed[speed["case"] == "scaling"], "seconds", "peak_gb")

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
stages = compared.drop_duplicates("stage").set_index("stage")
on_abide, method = stages.loc["CLIP"], stages.loc["ffn and lean"]
say(f"""- CLIP on ABIDE takes {on_abide["seconds"]:.0f} seconds and
      {on_abide["peak_gb"]:.1f} GB, where the plain recipe takes
      {on_abide["plain_seconds"] / 60:.0f} minutes.
    - Five folds of the full network and LEAN, at the paper's size, take
      {method["seconds"]:.0f} seconds, and {method["plain_seconds"]:.0f} with Keras and
      the deeplift package.
    - Time the same work, after a first call, and check that the answers agree.""")

# %% [markdown]
# ## Exercises
#
# **1.** How much memory does the plain recipe's similarity matrix take, in double precision, for atlases of 200, 264
# and 400 regions?

# %% tags=["hide-cell"]
for regions in (200, 264, 400):
    edges = regions * (regions - 1) // 2
    print(f"{regions} regions, {edges:,} edges: {8 * edges**2 / 1e9:.0f} GB")

# %% [markdown]
# **2.** See why blocks pay. Multiply a 3,000 × 3,000 matrix by 32 vectors one at a time, and then by all at once. The
# arithmetic is the same.

# %% tags=["hide-cell", "nbval-ignore-output"]
import numpy as np

matrix, vectors = np.ones((3000, 3000), "f4"), np.ones((32, 3000), "f4")
singly, _ = timed(lambda: [matrix @ vector for vector in vectors])
at_once, _ = timed(lambda: matrix @ vectors.T)
print(f"one at a time: {1000 * singly:.0f} ms; at once: {1000 * at_once:.0f} ms")
