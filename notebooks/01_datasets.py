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
# # From scans to connectomes
#
# **What goes into a model, and what else in the data could predict the label?**
#
# A classifier never sees a brain. It sees one vector per scan, and it will use anything in that vector that goes with
# the label, whether that is the disorder, the scanner or the patient's restlessness. This chapter builds the vector
# in two ways, and then asks what could be predicted without it.
#
# Every chapter has the same three parts. It writes the method with the field's usual packages, and asserts that
# leanclip agrees. It runs leanclip live on `study`, which is a simulated cohort unless you [name your
# own](../book/your-cohort.md). Then it reads stored results from real cohorts. The top line of each figure says where
# its data come from, and whatever is marked *quoted* comes from a paper.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display

from companion import Chapter, Interval, benchmark, gap, real, say, score, show
from companion.figures import canvas, intervals

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## Pearson connectomes
#
# An atlas cuts the brain into $R$ regions, and each region's signal is averaged into a time series $s_i(t)$. The
# *edge* between two regions is the correlation of their signals, each less its mean:
#
# $$r_{ij} = \frac{\sum_t s_i(t)\, s_j(t)}{\lVert s_i \rVert \, \lVert s_j \rVert}.$$
#
# nilearn computes it. Its default estimator shrinks the matrix, so we ask for the plain one. In this toy, region 0
# drives regions 1 and 2, which have no link of their own.

# %%
from nilearn.connectome import ConnectivityMeasure
from sklearn.covariance import EmpiricalCovariance


def connectomes(series, kind="correlation"):
    measure = ConnectivityMeasure(EmpiricalCovariance(), kind=kind)
    return measure.fit_transform(series)


toy = np.random.default_rng(0).standard_normal((5000, 3))
toy[:, 1:] += toy[:, :1]
pd.DataFrame(connectomes([toy])[0]).round(1)

# %% [markdown]
# The edge from 1 to 2 is strong although nothing joins them. This is the first fact about connectomes: edges are not
# independent measurements. One shared signal raises hundreds of them at once.
#
# Now the demo's scans, which are files of time by regions. The matrix is symmetric, so its upper triangle, read row
# by row, holds everything: $R(R-1)/2$ numbers. Those are what leanclip reads from the same files.

# %%
from leanclip import load_cohort, load_study

demo = load_study(chapter.demo)
series = [np.loadtxt(path) for path in sorted(demo.path.parent.glob("scans/*"))]
matrices = connectomes(series)
rows, columns = np.triu_indices(matrices.shape[1], 1)
edges = matrices[:, rows, columns]

assert np.allclose(edges, load_cohort(demo).sources["pearson"].values, atol=1e-5)
print(f"{len(edges)} scans, {matrices.shape[1]} regions, {edges.shape[1]:,} edges")

# %% [markdown]
# ## Tangent connectomes
#
# The tangent projection ([Varoquaux et al., 2010](../book/bibliography.md)) describes each scan by how it differs from
# the group, after undoing the correlations that everyone shares:
#
# $$T = \log\left(G^{-1/2}\, C\, G^{-1/2}\right),$$
#
# $$G = \exp\Big(\frac{1}{n}\sum_{k=1}^{n} \log C_k\Big).$$
#
# These are functions of matrices: each acts on the eigenvalues. A scan often has fewer time points than regions, which
# leaves eigenvalues of zero, so $C$ is first shrunk towards the identity: $C = 0.3\,r + 0.7\,I$. The reference $G$
# depends on other subjects. It is therefore *fitted*, on training scans only, and a test scan is projected with it.


# %%
def of_matrix(function, matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


train, test = slice(0, 60), slice(60, 90)
shrunk = 0.3 * matrices + 0.7 * np.eye(matrices.shape[1])
G = of_matrix(np.exp, np.mean([of_matrix(np.log, C) for C in shrunk[train]], 0))
whiten = of_matrix(lambda values: values**-0.5, G)
plain = np.array([of_matrix(np.log, whiten @ C @ whiten) for C in shrunk[test]])

# %% [markdown]
# `TangentConnectome` is that formula as a scikit-learn transformer. nilearn finds its $G$, the Riemannian mean, by
# iteration. Given the same shrinkage, it lands in nearly the same place.

# %%
from leanclip import TangentConnectome
from scipy.stats import zscore
from sklearn.covariance import ShrunkCovariance

ours = TangentConnectome().fit(matrices[train]).transform(matrices[test])
assert np.allclose(ours, plain[:, rows, columns], atol=1e-4)

measure = ConnectivityMeasure(ShrunkCovariance(shrinkage=0.7), kind="tangent")
standard = [zscore(scan) for scan in series]
theirs = measure.fit(standard[train]).transform(standard[test])[:, rows, columns]
assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.999

# %% [markdown]
# ## The two, side by side
#
# From here on the data are the study's. `chapter.trial` holds the Pearson edges of its first fold.

# %%
from scipy.spatial.distance import squareform

trial = chapter.trial
tangent = TangentConnectome(order="upper").fit(trial.X)
scan = {"Pearson": trial.X_test[0], "tangent": tangent.transform(trial.X_test)[0]}

# %% tags=["hide-input"]
figure, axes = canvas(chapter.source, height=3, columns=2)
for ax, (title, values) in zip(axes, scan.items(), strict=True):
    reach = np.quantile(np.abs(values), 0.99)
    sns.heatmap(
        squareform(values, checks=False), ax=ax, cmap="RdBu_r", vmin=-reach, vmax=reach,
        square=True, xticklabels=False, yticklabels=False, cbar_kws={"location": "bottom", "shrink": 0.8},
    )  # fmt: skip
    ax.set(title=title, xlabel="Region", ylabel="Region")
show("""One held-out scan, both ways. The Pearson matrix shows the networks that everyone has. The tangent matrix
     keeps only how this scan differs from the training scans.""")

# %% [markdown]
# What did that buy? Compare how much of the variation between scans lies along a few directions.

# %%
from sklearn.decomposition import PCA

shares = {}
for name, X in {"Pearson": trial.X, "tangent": tangent.transform(trial.X)}.items():
    leading = PCA(min(30, *X.shape), random_state=0).fit(X)
    shares[name] = 100 * leading.explained_variance_ratio_.cumsum()
shares = pd.DataFrame(shares).rename(lambda row: row + 1)

figure, ax = canvas(chapter.source)
sns.lineplot(shares, ax=ax).set(xlabel="Components", ylabel="Variance (%)")
show("The share of the variance between scans that the leading components hold.")

# %% tags=["remove-input"]
assert not chapter.is_demo or (shares["Pearson"] > shares["tangent"]).all()

# %% [markdown]
# In the demo, a few shared signals dominate the Pearson edges, and the projection turns them down. A small effect of
# disease is then easier to see. To measure that, fit the same linear model, `ridge`, to both. The score throughout
# this book is the AUC: the chance that a random patient is ranked above a random control.

# %%
kinds = {kind: {"connectivity": kind} for kind in ("pearson", "tangent")}
live = chapter.run("connectomes", ["ridge"], connectomes=kinds)

# %% tags=["hide-input"]
intervals({kind: score(live, "ridge", kind) for kind in kinds}, chapter.source)
show("Ridge on each kind of connectome, over the same folds.")

# %% tags=["remove-input"]
gain = gap(live, ("ridge", "tangent"), ("ridge", "pearson"))
abide, stack = real("abide-lean"), real("abide-stack")
say(f"""
Here the tangent connectome is {gain.says("better than", "not clearly different from", "worse than")} Pearson's: the
difference in AUC is {gain:+.2f}. Every range in brackets is a 95% interval. On ABIDE, the real cohort that we meet below,
ridge scores {score(abide, "ridge")} on Pearson edges and {score(stack, "ridge", "cc200")} on tangent ones, in two
separate studies. The shrinkage of 0.7 was chosen on ABIDE, which may flatter the second figure.
""")

# %% [markdown]
# ## Quality and confounds
#
# Reading a cohort also checks it. A flat region, usually one outside the field of view, has no correlations, so its
# edges become [missing values](../book/statistics.md#missing-values). Copies of a scan are dropped, since one in
# training and one in testing is a leak. Every exclusion is listed with its reason.

# %% tags=["hide-input"]
counted = ["subjects", "patients", "controls", "scans", "sites", "exclusions"]
pd.DataFrame({"count": live.manifest["cohort"]}).loc[counted]

# %% [markdown]
# Where there are more scans than subjects, the *subject* is the unit: all of a person's scans stay on one side of
# every split, and their predictions are averaged before scoring. Next, does anything besides the brain go with the
# label? Every run tests the site and each covariate.

# %% tags=["hide-input"]
confounds = live.detail("confounds")
if confounds.empty:
    say("This study names no site and no covariates.")
else:
    display(
        confounds.set_index("variable").rename_axis(None)[["p", "detail"]].round(3)
    )
assert not chapter.is_demo or confounds.query("p < 0.05")["variable"].tolist() == [
    "mean_fd"
]

# %% [markdown]
# In the demo, patients move more (`mean_fd` is head motion), and motion changes connectivity. A model could score
# above chance there without detecting any disease.
#
# ## Taking out the site
#
# Each scanner leaves its mark too. ComBat ([Johnson et al., 2007](../book/bibliography.md)) estimates a shift
# $\gamma_s$ and a scale $\delta_s$ for each edge at each site $s$, and undoes them:
#
# $$x^* = \bar x + \frac{x - \bar x - \gamma_s}{\delta_s}.$$
#
# A site has few subjects and many edges, so each estimate is shrunk towards the site's average over all edges. Like
# the tangent reference, ComBat is fitted in the training fold. It takes one key in a study, and the run then tries
# to tell the site from the edges, before and after.

# %% tags=["nbval-ignore-output"]
if len(set(chapter.cohort.sites)) > 1:
    combat = {"harmonised": {"harmonize": "combat"}}
    sites = chapter.run("combat", ["ridge"], connectomes=combat).harmonization
    display(sites[["classifier", "before", "after", "chance"]].round(2))

# %% tags=["remove-input"]
measured = benchmark("calibration").query("case == 'combat'").set_index("statement")
before, after = measured.loc["AUC of ridge without ComBat"], measured.loc["With it"]
say(f"""
The scores are balanced accuracies. To see why the site matters: in {before["cohorts"]} simulated cohorts with no disease effect, whose
sites differ in their shares of patients, ridge averages an AUC of {before["value"]:.2f} without ComBat and
{after["value"]:.2f} with it. The price is that any true difference between the sites goes too, and that a new site gets
[no correction](../book/statistics.md#combat).
""")

# %% [markdown]
# ## The real cohorts
#
# ABIDE I ([Di Martino et al., 2014](../book/bibliography.md)) compares autistic people with controls, and ADHD-200
# ([Bellec et al., 2017](../book/bibliography.md)) does so for ADHD. IMPAC ([Toro et al.,
# 2018](../book/bibliography.md)) is a second autism collection, of which we have only the anatomy. [Data and
# credits](../book/data.md) says where each comes from. These are the counts after exclusions.

# %% tags=["hide-input"]
adhd, impac = real("adhd200-lean"), real("impac-anatomy")
cohorts = {"ABIDE": abide, "ADHD-200": adhd, "IMPAC": impac}
counts = {name: results.manifest["cohort"] for name, results in cohorts.items()}
counts = {
    name: n | next(iter(n["features"].values())) for name, n in counts.items()
}
pd.DataFrame(counts).loc[["patients", "controls", "sites", "features"]].astype(int)

# %% [markdown]
# Each was pooled from sites that recruited differently, so the site alone says something about the label.

# %% tags=["hide-input"]
sites = pd.concat(
    {
        name: cohorts[name].sites.drop_duplicates("site")
        for name in ("ABIDE", "ADHD-200")
    }
)
sites = sites.reset_index(level=0, names="cohort").eval(
    "subjects = patients + controls"
)
sites = sites.eval("share = 100 * patients / subjects").reset_index()
figure, ax = canvas("Real data: ABIDE and ADHD-200")
sns.scatterplot(
    sites, x="subjects", y="share", hue="cohort", style="cohort", s=60, ax=ax
)
ax.set(
    xlabel="Subjects at the site",
    ylabel="Patients (%)",
    ylim=(-5, 100),
    xlim=(0, None),
)
ax.legend(title=None, ncols=2)
spread = sites.groupby("cohort")["share"].std()
assert spread["ADHD-200"] > spread["ABIDE"]
show(
    "The share of patients at each site. It varies more in ADHD-200 than in ABIDE."
)

# %% [markdown]
# ## A model that sees no scan
#
# So every study that names a site or covariates also fits a model with *no imaging at all*, and scores each model a
# second time, comparing only subjects from the same site.

# %% tags=["hide-input"]
found = {
    (f"{name}, {label}", pairs): score(cohorts[name], model, of=column)
    for name in ("ABIDE", "ADHD-200")
    for model, label in {"ridge": "edges", "covariates": "no scan"}.items()
    for column, pairs in {
        "auc": "all pairs",
        "auc_within_site": "within sites",
    }.items()
}
intervals(found, "Real data: ABIDE and ADHD-200")
show("Ridge on Pearson edges, against a model of the site and covariates alone.")

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
for name, known in {
    "ABIDE": "site, age, sex and motion",
    "ADHD-200": "site, age and sex",
}.items():
    results = cohorts[name]
    lead = gap(results, "ridge", "covariates")
    added = Interval(
        *results.row("ridge")[["added_r", "added_low", "added_high"]], "+.2f"
    )
    say(f"""
    - On {name}, connectivity gives an AUC of {score(results, "ridge"):.2f}, and
      {score(results, "ridge", of="auc_within_site"):.2f} within sites. That is
      {lead.says("better than", "not clearly different from", "worse than")} {known} alone, which give
      {score(results, "covariates"):.2f}. Once those are known, the partial correlation between the label and the
      imaging score is {added}: **the scans {added.says("add to them", "add nothing that we can detect", "add nothing")}**.
    """)
say("""
- Neither paper reports a model without imaging. Without one, an accuracy on a pooled cohort cannot be interpreted, so
  keep these figures in mind whenever the cohorts appear below.
""")

# %% [markdown]
# ## Exercises
#
# **1.** A *partial* correlation is that of two regions once all the others are held fixed. What should it be for
# regions 1 and 2 of the toy? Check with nilearn.

# %% tags=["hide-cell"]
# Zero: all that they share comes from region 0.
between = connectomes([toy], "partial correlation")[0, 1, 2]
assert abs(between) < 0.05
print(f"{abs(between):.1f}")

# %% [markdown]
# **2.** Keep only the first 30 time points of a demo scan. How many eigenvalues of its correlation matrix are zero,
# and what is the smallest after shrinkage?

# %% tags=["hide-cell"]
# 30 centred time points span 29 directions. Shrinkage lifts the others to 0.7.
values = np.linalg.eigvalsh(np.corrcoef(series[0][:30].T))
print(f"{(values < 1e-9).sum()} of {len(values)} are zero")
print(f"the smallest becomes {(0.3 * values + 0.7).min():.1f}")

# %% [markdown]
# **3.** Two sites scan 100 people each. One has 80 patients and the other 20. What AUC does a model reach that knows
# only the site?

# %% tags=["hide-cell"]
# Of all pairs of a patient and a control, it gets 64% right and 32% are ties.
from sklearn.metrics import roc_auc_score

patient = np.repeat([1, 0, 1, 0], [80, 20, 20, 80])
print(f"{roc_auc_score(patient, np.repeat([1, 0], 100)):.2f}")
