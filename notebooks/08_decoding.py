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
# # Which connections?
#
# **Which edges differ between the groups, which does a model rely on, and would chance have given as many?**
#
# [Gupta et al. (2021)](../book/bibliography.md) rank edges by salience, sum them into regions, and read the top of the
# list as biomarkers. But every list has a top. This chapter builds the test that says when to believe one, checks it on
# edges that we planted, and then lists what it finds in ABIDE.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import seaborn as sns
from leanclip.report.style import BLUE, GREY, RED, canvas, origin

from companion import Chapter, benchmark, real, say, show
from companion.connections import differing, named

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## The largest difference that chance gives
#
# Among thousands of edges, some differ by luck. So shuffle the labels $B$ times, and each time note the *largest*
# statistic of any edge, $t^{(b)}_{\max}$. An edge's family-wise p-value is how often chance does as well anywhere:
#
# $$p_j = \frac{1 + \#\{b : t^{(b)}_{\max} \ge \lvert t_j \rvert\}}{1 + B}.$$
#
# That allows for having searched every edge, however correlated they are. Site, age and motion can pass for a
# diagnosis, so they are first regressed out of both the edges and the labels.

# %%
import numpy as np
import pandas as pd


def max_t(X, y, confounds, permutations=999, seed=0):
    """Each edge's t and family-wise p, and the largest |t| of each shuffle."""
    rng, freedom = np.random.default_rng(seed), len(y) - confounds.shape[1] - 1

    def left(values):  # what the confounds leave, scaled to length 1
        values = values - confounds @ np.linalg.lstsq(confounds, values)[0]
        return values / (np.linalg.norm(values, axis=0) + 1e-12)

    labels = [y, *(rng.permutation(y) for _ in range(permutations))]
    r = left(np.transpose(labels)).T @ left(X)  # (labellings, edges)
    t = r * np.sqrt(freedom / (1 - r**2))
    largest = np.abs(t).max(axis=1)  # the true labels count as one shuffle
    return t[0], (largest[:, None] >= np.abs(t[0])).mean(axis=0), largest[1:]


# %% [markdown]
# A person must count once, so we average each one's scans.

# %%
cohort = chapter.cohort
by_scan = pd.DataFrame(cohort.sources[chapter.features].values)
X = by_scan.groupby(cohort.subjects).mean().fillna(by_scan.mean())
X = np.nan_to_num(X.to_numpy())
y = pd.Series(cohort.y).groupby(cohort.subjects).first().to_numpy()

known = cohort.variables.assign(constant=1.0).groupby(cohort.subjects).first()
known = pd.get_dummies(known, drop_first=True, dtype=float)
confounds = known.fillna(known.mean()).to_numpy()
t, p, largest = max_t(X, y, confounds)

# %% tags=["hide-input"]
truth = chapter.study.path.with_name("planted.tsv")
has_truth = cohort.simulated and truth.exists()
ends = ["region_a", "region_b"]
planted = pd.read_csv(truth, sep="\t") if has_truth else pd.DataFrame(columns=ends)
pairs = pd.MultiIndex.from_arrays(
    np.triu_indices(len(cohort.sources[chapter.features].regions), 1), names=ends
)
is_planted = pairs.isin(planted.set_index(ends).index)

_, ax = canvas(chapter.source, 5, 3.2)
bars = {"stat": "density", "element": "step", "binwidth": 0.15, "ax": ax}
sns.histplot(np.abs(t), color=BLUE, label="every edge", **bars)
sns.histplot(largest, color=GREY, label="largest of a shuffle", **bars)
if has_truth:
    sns.rugplot(
        np.abs(t[is_planted]), color=RED, height=0.12, label="planted", ax=ax
    )
ax.axvline(np.quantile(largest, 0.95), color=GREY, linestyle="--")
ax.set(xlabel="|t|", ylabel="Density")
ax.legend(loc="upper left", fontsize="small")
show("""The edges' statistics, and the largest that each shuffle gives. An edge passes
    beyond the dashed line, which chance crosses one time in twenty.""")

# %% [markdown]
# Shuffling assumes that the groups are equally noisy and the people unrelated. Patients often have shorter or shakier
# scans, so leanclip uses Welch's t and [flips the signs of each family's
# residuals](../book/statistics.md#which-connections-differ) instead. Where the assumptions hold, as in the demo, the
# two must agree. Every run makes this test.

# %%
decode = {"model": "ridge", "permutations": 99}
live = chapter.run("decoding", ["ridge"], decode=decode)
ours = live.edges.sort_values(["region_a", "region_b"])["effect_p_fwer"].to_numpy()
assert not chapter.is_demo or (
    (ours[p < 0.02] < 0.05).all() and (p[ours < 0.02] < 0.05).all()
)
print(f"{sum(p <= 0.05)} edges pass by hand, and {sum(ours <= 0.05)} by leanclip")

# %% [markdown]
# ## What a model relies on
#
# The same test serves for [salience](03_saliency.ipynb). The model is refitted on everyone, then on each shuffle, and
# an edge must beat the largest salience of the shuffles. Four details keep that fair.
#
# - **The null keeps the confounds.** They are regressed out of the edges. Labels are swapped only between subjects of
#   one site whom the covariates rate alike, and families swap whole.
# - **Weights are put on one scale.** On true labels a model trains for longer and all its weights grow. Salience is a
#   weight times a group difference, so we scale the average weight to one.
# - **A network starts quietly.** After early stopping, much of each first-layer weight is still its random start,
#   which would pass for salience. Decoded networks start that layer a hundred times smaller.
# - **The edge must also differ.** Its p-value is never below that of the test above.
#
# The run above decoded ridge in this way.


# %% tags=["hide-input"]
def ranking(results, planted):
    _, ax = canvas(origin(results), 5, 3)
    top = results.edges.head(60).assign(rank=lambda table: table.index + 1)
    hit = top.set_index(ends).index.isin(planted.set_index(ends).index)
    sns.scatterplot(top[~hit], x="rank", y="salience", color=BLUE, ax=ax)
    if hit.any():
        mark = {"color": RED, "marker": "D", "label": "planted"}
        sns.scatterplot(top[hit], x="rank", y="salience", ax=ax, **mark)
    line = results.detail("null")["largest"].quantile(0.95)
    ax.axhline(line, color=GREY, linestyle="--", label="chance, one time in twenty")
    ax.set(xlabel="Rank", ylabel="Salience", ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.legend(loc="upper right", fontsize="small")
    return hit


hit = ranking(live, planted)
show(
    "The most salient edges, against the line that chance crosses one time in twenty."
)
passing = (live.edges["p_fwer"] <= 0.05).sum()
assert not chapter.is_demo or (hit[:3].all() and hit.sum() > passing > 0)

# %% [markdown]
# In the demo the planted edges crowd the top, but the weakest of them do not pass. The ranking finds more than the
# test can vouch for.
#
# ## How often are the tests wrong?
#
# One cohort proves little, so `make benchmarks` repeats leanclip's tests on 200 cohorts of each kind. The table has the
# share of cohorts in which anything false passes, which should be 5% at most.
# [The full table](../book/statistics.md#measured-error-rates) has more kinds, and the tests' power.

# %% tags=["hide-input"]
kinds = {
    "edges-ffn": "Confounded sites, declared",
    "edges-salience": "Few, noisier patients",
    "edges-families": "Families, and gaps",
    "edges-abide-motion": "ABIDE, labelled by motion",
    "edges-undeclared": "Confounded sites, not declared",
}
tests = {
    "A false edge passes the family-wise test": "edge differs",
    "A false edge passes the test of salience": "edge is salient",
    "A false pair of networks passes": "networks differ",
}
trials = benchmark("calibration").query("case in @kinds and statement in @tests")
assert (trials["cohorts"] == 200).all()
rates = trials.pivot(index="case", columns="statement", values="value")
rates = rates.loc[list(kinds), list(tests)].rename(index=kinds, columns=tests)
rates = rates.rename_axis(index=None, columns=None)
rates.map("{:.1%}".format, na_action="ignore").fillna("")

# %% tags=["remove-input"]
from scipy.stats import binomtest

worst, undeclared = rates[:-1].max(axis=None), rates.iloc[-1, 0]
excess = binomtest(round(200 * worst), 200, 0.05).proportion_ci()
assert excess.low <= 0.05 and undeclared > 0.5
say(f"""With the confounds declared, the worst rate here is {worst:.1%}
    ({excess.low:.1%} to {excess.high:.1%}), which 200 cohorts cannot tell from 5%.
    With the site left out, {undeclared:.0%} of cohorts have a false edge. A test can
    only allow for what it is told, though the report names a column such as this one.""")

# %% [markdown]
# ## The connections that differ in ABIDE
#
# These are Pearson edges of the CC200 atlas, allowing for site, age, sex and motion. They describe everyone in the
# cohort: no subject is held out. The regions' names are borrowed from AAL, and their networks from Seitzman et al.

# %% tags=["remove-input"]
abide, adhd = real("abide-lean"), real("adhd200-lean")
found, counts = differing(abide), abide.detail("edge_counts").set_index("test")
assert len(found) == abide.manifest["decoding"]["significant_effects"]
lower = (found["d"] < 0).sum()
say(f"""{len(found):,} of the {counts.at["none", "edges"]:,} edges pass the family-wise
    test, and {"all" if lower == len(found) else lower} of them are lower in autism. Here
    are the ten largest differences, as Cohen's d.
    **[Download all {len(found):,}](../book/tables/abide-connections.csv).**""")
top = found.head(10)
pd.DataFrame(
    {
        "from": top["name_a"] + " (" + top["network_a"] + ")",
        "to": top["name_b"] + " (" + top["network_b"] + ")",
        "d": top["d"].map("{:+.2f}".format),
    }
).set_axis(range(1, len(top) + 1))

# %% [markdown]
# nilearn draws them from a matrix and the regions' coordinates.

# %%
from nilearn import plotting

places = abide.regions.sort_values("region")[["x", "y", "z"]].to_numpy()
strongest, d = found.head(30), np.zeros((len(places), len(places)))
d[strongest["region_a"], strongest["region_b"]] = strongest["d"]

figure, ax = canvas(origin(abide), 5, 2.1)
look = {"node_size": 2, "node_color": "grey", "edge_kwargs": {"lw": 1}}
plotting.plot_connectome(d + d.T, places, colorbar=False, axes=ax, **look)
show("The thirty largest differences in ABIDE. Blue is lower in autism.")

# %% [markdown]
# Counting each region's edges among all that differ shows where they gather.

# %%
touched = np.bincount(found[["region_a", "region_b"]].to_numpy().ravel())
hubs = np.argsort(-touched)[:20]

figure, ax = canvas(origin(abide), 5, 2.1)
plotting.plot_markers(touched[hubs], places[hubs], 40, "viridis_r", axes=ax)
show("The twenty regions with the most edges that differ, and their number.")

# %% tags=["remove-input"]
regions = named(abide.regions.set_index("region").loc[hubs[:5]])["name"]
leading = ", ".join(f"{name} ({touched[at]})" for at, name in regions.items())
say(f"The first five are {leading}.")

# %% [markdown]
# ### Why so many?
#
# A count depends on the test and on the confounds. Here are several counts of the same edges.

# %% tags=["hide-input"]
labels = {
    "none": "Every edge",
    "family-wise": "Our test, as above",
    "family-wise, given the mean": "Ours, also given each person's mean edge",
    "Bonferroni": "Ordinary t, with Bonferroni's correction",
    "Bonferroni, motion as a line": "Bonferroni, with motion as a straight line",
    "Bonferroni, without motion": "Bonferroni, with motion left out",
}
table = counts.rename(index=labels, columns={"lower": "lower in autism"})
table.rename_axis(None).map("{:,}".format)

# %% tags=["remove-input"]
count, motion = counts["edges"], abide.detail("motion").set_index("measure")["r"]
shifted, beyond = (
    counts.at["none", "lower"] / count["none"],
    count["family-wise, given the mean"],
)
assert shifted > 0.75 and beyond < len(found) / 4
assert (motion > 0.1).all() and count["Bonferroni"] < len(found)
assert count.filter(like="motion").max() < 0.7 * count["Bonferroni"]
say(f"""- **Most of it is one shift.** {shifted:.0%} of *all* edges are lower in autism,
      and the list is where that shift is surest. Beyond each person's mean edge,
      {beyond:,} differ.
    - **The count depends on how motion is allowed for.** Autistic subjects move more
      (a rank correlation of {motion["patient"]:.2f}), and people who move have higher
      edges ({motion["mean edge"]:.2f}), so motion hides part of the shift. leanclip
      fits [a curve](../book/statistics.md#covariates) to it. With a straight line,
      the same test finds {count["Bonferroni, motion as a line"]:,} in place of
      {count["Bonferroni"]:,}.
    - **Edges are far from independent**, so Bonferroni's correction is stricter than
      it need be.

    So quote the number only with its test. It also moves a little with the random flips. These scans keep the global signal, and
    these data cannot say whether the shift is of the brain, or of breathing or another
    artefact.""")

# %% [markdown]
# ### By network
#
# Each person's mean connectivity within and between networks goes through the same test, as a family of its own.

# %% tags=["hide-input"]
networks = named(abide.networks)
order = sorted({*networks["network_a"], *networks["network_b"]})
effect, p_value = (
    networks.pivot(index="network_b", columns="network_a", values=key).reindex(
        index=order, columns=order
    )
    for key in ("effect", "effect_p_fwer")
)
_, ax = canvas(origin(abide), 5, 4.6)
most = effect.abs().max(axis=None)
sns.heatmap(
    effect, cmap="RdBu_r", vmin=-most, vmax=most, linewidths=1, ax=ax,
    annot=np.where(p_value <= 0.05, "•", ""), fmt="", xticklabels=True,
    yticklabels=True, cbar_kws={"label": "Cohen's d", "shrink": 0.7},
)  # fmt: skip
ax.set(xlabel="", ylabel="")
ax.tick_params(labelsize=8)
show(f"""Autism minus controls, by pair of networks. Dots mark the
    {(p_value <= 0.05).sum(axis=None)} of {len(networks)} pairs that pass.""")

# %% [markdown]
# ## Are the salient edges biomarkers?
#
# Last, the paper's own question. We decode its full network on each cohort.

# %% tags=["hide-input"]
ranking(abide, planted[:0])
show("The network's most salient edges on ABIDE, against the family-wise line.")

# %% tags=["hide-input"]
pd.DataFrame(
    {
        name: {
            "edges that differ": f"{facts['significant_effects']:,}",
            "edges that are also salient": f"{facts['significant']:,}",
            f"least p, of {facts['permutations']} shuffles": f"{least:.2f}",
            "stability over folds": f"{facts['stability']:.2f}",
            "the same, by chance": f"{facts['stability_chance']:.2f}",
        }
        for name, r in (("ABIDE", abide), ("ADHD-200", adhd))
        for facts, least in [(r.manifest["decoding"], r.edges["p_fwer"].min())]
    }
)

# %% tags=["remove-input"]
reported = {
    "inferior temporal lobe": "Temporal Inf",
    "rectus": "Rectus",
    "Heschl's gyrus": "Heschl",
    "cerebellum": "Cerebe|Vermis",
    "paracentral lobule": "Paracentral",
}
salient = abide.regions.query("top")["name"]
matched = [
    name for name, text in reported.items() if salient.str.contains(text).any()
]
say(f"""Stability ([Nogueira et al., 2018](../book/bibliography.md)) is 1 if every fold picks
    the same top 5% of edges. Training folds share most of their subjects, and so most
    of their accidents: even shuffled labels give more than 0.

    The paper also sums salience by region, and names {len(reported)} of its top tenth
    for autism. Our top {len(salient)} regions include
    {len(matched) or "none"} of them{f" ({', '.join(matched)})" if matched else ""}. With broad names
    and another atlas some would match by chance, so we count this neither for the
    paper nor against it.""")
assert min(r.manifest["decoding"]["stability_chance"] for r in (abide, adhd)) > 0

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
autism, other = abide.manifest["decoding"], adhd.manifest["decoding"]
say(f"""- A max-T test takes a dozen lines, and keeps false findings rare if the confounds
      are declared.
    - In ABIDE {len(found):,} edges differ, mostly as part of one global shift. In
      ADHD-200, {other["significant_effects"] or "none"}
      {"does" if other["significant_effects"] < 2 else "do"}.
    - Of ABIDE's edges, {autism["significant"] or "none"} can be shown to matter to the
      network more than chance allows. A model can draw on a little of very many edges,
      so salience is the less powerful way to single one out.""")

# %% [markdown]
# ## Exercises
#
# **1.** How many of the study's edges pass at p ≤ 0.05 with no correction, and how many with Bonferroni's?

# %% tags=["hide-cell"]
from scipy import stats

alone = 2 * stats.t.sf(np.abs(t), len(y) - confounds.shape[1] - 1)
print("uncorrected:", (alone <= 0.05).sum())
print("Bonferroni:", (alone * len(t) <= 0.05).sum())

# %% [markdown]
# **2.** nilearn has this test too, as `permuted_ols`. Check that it gives the same t.

# %% tags=["hide-cell"]
from nilearn.mass_univariate import permuted_ols

varied = X.std(axis=0) > 1e-6
fit = permuted_ols(y[:, None], X[:, varied], confounds, n_perm=0, verbose=0)
print("the same t:", np.allclose(fit["t"][0], t[varied], rtol=0.01, atol=0.01))

# %% [markdown]
# **3.** Make a false finding. Shuffle the labels, and add 0.5 to the first edge at a "site" that has three quarters of
# the patients and a quarter of the controls. Test with and without that site as a confound.

# %% tags=["hide-cell"]
rng = np.random.default_rng(0)
shuffled = rng.permutation(y)
site = rng.random(len(y)) < 0.25 + 0.5 * shuffled
scanned = X.copy()
scanned[:, 0] += 0.5 * site
for name, columns in (("left out", []), ("declared", [site])):
    _, first, _ = max_t(
        scanned, shuffled, np.column_stack([confounds, *columns]), 99
    )
    print(f"site {name}: p = {first[0]:.2f}")
