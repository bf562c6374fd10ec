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
# # Which model?
#
# **Does a deep model beat a linear one, when both are judged on the same folds?**
#
# Both papers say yes. [Gupta et al. (2021)](../book/bibliography.md) found two networks ahead of an SVM on five
# disorders. [Mellema et al. (2019)](../book/bibliography.md) searched twelve kinds of model on fifteen feature sets
# and put a dense network first. This chapter repeats both comparisons, with intervals.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns

from companion import (
    Chapter,
    benchmark,
    beside,
    gap,
    quoted,
    real,
    say,
    score,
    show,
)
from companion.figures import auc_grid, canvas, intervals

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## A linear model in grouped folds
#
# The baseline to beat is logistic regression with a squared penalty, which this book calls `ridge`. With labels
# $y_k = \pm 1$, it minimises
#
# $$\tfrac12\lVert w\rVert^2 + C\sum_k \log\left(1 + e^{-y_k (w^\top x_k + b)}\right).$$
#
# Two rules keep its score honest. Whatever is fitted, even a scaler, goes inside a `Pipeline`, so that it sees only
# the training fold. And the folds are *grouped*, so that no person or family is on both sides of one. Below, `people`
# and `X` have one row per scan.

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

people, X = chapter.people, chapter.edges
mine = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))


def cross_validate(folds):
    """Each fold's AUC, after averaging each subject's scans."""
    folds = list(folds)
    p = cross_val_predict(
        mine, X, people["label"], cv=folds, method="predict_proba"
    )
    scans = people.assign(p=p[:, 1])
    tested = [
        scans.iloc[test].groupby("id")[["label", "p"]].mean() for _, test in folds
    ]
    return [roc_auc_score(fold["label"], fold["p"]) for fold in tested]


splitter = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
aucs = cross_validate(splitter.split(X, people["label"], people["family"]))
print("AUC by fold:", np.round(aucs, 2))

# %% [markdown]
# ## Your own estimator in a study
#
# A leanclip study is that loop, with intervals and comparisons around it. It can be [a dict of
# arrays](../book/api.md#studies), and any scikit-learn estimator can be one of its models.

# %%
from leanclip import run_study

plan = {
    "participants": {
        "table": people,
        "patient": 1,
        "control": 0,
        "family": "family",
    },
    "features": {"edges": {"edges": X, "order": "upper", "values": "as_is"}},
    "models": [{"model": mine, "name": "mine"}, "ridge"],
    "evaluation": {"repeats": 1, "seed": seed, "learning_curve": True},
    "decode": False,
}
own = run_study(plan, chapter.out / "own", report=False)
own.summary.set_index("model")[["auc", "auc_low", "auc_high"]].round(2)

# %% [markdown]
# The study drew folds of its own, so its score differs a little from ours. On its folds, the two must agree.

# %%
from sklearn.model_selection import PredefinedSplit

fold_of = own.predictions.groupby("subject")["fold"].first()
again = cross_validate(PredefinedSplit(people["id"].map(fold_of)).split())
assert np.allclose(again, own.scores.query("model == 'mine'")["auc"], atol=0.002)

# %% [markdown]
# We also asked for a learning curve: the first model again, trained on part of each fold. If it is still rising at
# the right, more subjects would help.

# %%
curve = own.learning_curve
figure, ax = canvas(chapter.source)
sns.lineplot(curve, x="subjects", y="auc", marker="o", ax=ax)
ax.fill_between(curve["subjects"], curve["auc_low"], curve["auc_high"], alpha=0.15)
ax.axhline(0.5, color="grey", linestyle=":")
ax.set(xlabel="Training subjects", ylabel="AUC with 95% interval")
show("The score against the size of the training set. The dotted line is chance.")

# %% [markdown]
# ## How sure can a comparison be?
#
# The tempting mistake is to fill a table with scores from one test set and report the largest. To see what that
# gives, take 170 models that are all *equally* good, with a true AUC of 0.72, and score them on 183 subjects, about
# the size of the second paper's table and test set. Their errors are partly shared, as those of real models are.

# %%
from scipy.stats import mannwhitneyu, norm


def winner(models, subjects, rng):
    patient = np.arange(subjects) % 2 == 1
    noise = rng.standard_normal(subjects) + rng.standard_normal((models, subjects))
    scores = 2 * norm.ppf(0.72) * patient + noise
    wins = mannwhitneyu(scores[:, patient], scores[:, ~patient], axis=1).statistic
    return wins.max() / patient.sum() / (~patient).sum()


rng = np.random.default_rng(0)
best = np.mean([winner(170, 183, rng) for _ in range(100)])
print(f"The winner scores {best:.2f} on average.")

# %% [markdown]
# The winner's lead is pure luck. Cross-validation helps, but its folds share training subjects, so their scores are
# not independent, and reshuffling the same people cannot stand in for more people. So leanclip's
# [intervals](../book/statistics.md#the-interval-of-an-auc) come from the subjects, and not from the spread of the
# folds. Two models are compared subject by subject, which cancels the luck that they share.

# %% tags=["remove-input"]
rates = benchmark("calibration")
held = rates.query("statement == 'The interval holds the true AUC'")["value"]
false = rates.query(
    "statement == 'One of two equal feature sets is called better'"
)["value"]
say(f"""
Those intervals are [themselves tested](../book/statistics.md#measured-error-rates), on cohorts whose truth is known.
Over {len(held)} designs, the 95% interval held the true AUC in {held.min():.0%} to {held.max():.0%} of cohorts. Over
{len(false)} designs, one of two equal feature sets was called better in at most {false.max():.1%}.
""")

# %% [markdown]
# One rule gives every verdict in this book. A claim that A beats B is **reproduced** if the 95% interval of A minus B
# lies above zero, **contradicted** if it lies below, and **inconclusive** if it holds zero. Each interval speaks of
# one pair, and is not corrected for the number of claims.
#
# ## A live comparison
#
# Every model gets the same folds, and those that choose a setting do so in inner folds of their training data.
# `stack` fits one ridge per feature set, and blends them with weights learned from their held-out scores.

# %%
names = ["ridge", "lasso", "svm_rbf", "naive_bayes", "extra_trees", "ffn"]
live = chapter.run("baselines", [*names, {"model": "stack", "features": []}])

# %% tags=["hide-input"]
intervals({name: score(live, name) for name in [*names, "stack"]}, chapter.source)
show("""Seven models on one repeat of the study's folds. The stack sees every feature set, and the others see the
     first connectome.""")

# %% tags=["remove-input", "nbval-ignore-output"]
apart = {name: gap(live, name, "ridge").side() for name in [*names[1:], "stack"]}
ahead, behind = (
    ", ".join(f"`{name}`" for name in apart if apart[name] == side) or "none"
    for side in (1, -1)
)
assert not chapter.is_demo or apart["lasso"] == apart["stack"] == 1
say(f"""
Notice the width of the intervals. Clearly ahead of ridge: {ahead}. Clearly behind it: {behind}. The demo favours the
lasso, since only a dozen edges matter there, and the stack, which is given the tangent connectome. Real cohorts need
not.
""")

# %% [markdown]
# ## The first paper's Table 1
#
# These are accuracies in per cent. The paper lets the test fold choose each network's epoch, which we repeat under
# *paper protocol*; *nested* keeps the test fold out. The SVM has no epochs, so it gains nothing from that. Our atlas
# is CC200 where theirs is Power's. `ffn` is their feed-forward network and `cnn` their convolutional one. Our `cnn`
# and `ffn_grid`, a search over depth and width, ran on one repeat of the five folds.

# %% tags=["hide-input"]
abide, adhd = real("abide-baselines"), real("adhd200-baselines")
beside(quoted("gupta_table1").assign(ffn_grid=np.nan), {"ASD": abide, "ADHD": adhd})

# %% [markdown]
# The paper finds both networks better than the SVM. Here are the paired differences.

# %% tags=["hide-input"]
leads = {
    (f"{cohort}, {model}", label): gap(
        results, (model, "cc200", protocol), ("svm", "cc200", protocol)
    )
    for cohort, results in {"ABIDE": abide, "ADHD-200": adhd}.items()
    for model in ("ffn", "cnn")
    for protocol, label in {"paper": "paper protocol", "nested": "nested"}.items()
}
intervals(leads, "Real data: ABIDE and ADHD-200", "AUC minus the SVM's", line=0)
show(
    "Each network against the SVM, on the same folds. Right of the line, the network is ahead."
)

# %% tags=["remove-input"]
ffn, cnn = leads["ABIDE, ffn", "nested"], leads["ABIDE, cnn", "nested"]
searched = gap(abide, "ffn_grid", "ridge")
controls = adhd.manifest["cohort"]["controls"] / adhd.manifest["cohort"]["subjects"]
say(f"""
On ABIDE, with the test fold kept out, the claim is **{ffn.verdict()}** for the feed-forward network, at {ffn}, and
**{cnn.verdict()}** for the CNN, at {cnn}. Searching the network's shape changes its AUC by
{gap(abide, "ffn_grid", "ffn")}, and leaves it {searched.says("ahead of", "not clearly apart from", "behind")} ridge:
{searched}. The ADHD accuracies use a threshold suited to the class balance. Calling everyone a control would score
{controls:.1%}.
""")

# %% [markdown]
# ## The second paper's Figure 2
#
# IMPAC's time series were out of reach, so the grid runs on ABIDE: tangent connectomes from three atlases, anatomy,
# and each atlas with anatomy, on one 80/20 split. The paper gives each model 50 random draws of its settings. This is
# what each got here, on two cores, and whether it drew from the whole of the paper's ranges.

# %% tags=["hide-input"]
grid = real("abide-models")
cells = grid.summary.query("features != 'none'")
budgets = {
    spec["name"]: {
        "draws": spec["search"]["draws"],
        "feature sets": (cells["model"] == spec["name"]).sum(),
        "ranges": "narrowed"
        if spec["search"]["ranges"] or "max_epochs" in spec
        else "whole",
    }
    for spec in grid.manifest["study"]["models"]
}
pd.DataFrame(budgets).T

# %% tags=["hide-input"]
table = cells.pivot(index="model", columns="features", values="auc")
auc_grid(
    table.loc[list(budgets), list(grid.manifest["study"]["features"])],
    "Real data: ABIDE, one split",
)
show("The second paper's grid on ABIDE. An empty cell was not run.")

# %% tags=["hide-input"]
paper = quoted("mellema_figure2")
auc_grid(paper.T, "Quoted: Mellema et al., Figure 2")
show("The paper's own grid, on IMPAC, in the same colours.")

# %% tags=["remove-input"]
stack, top = real("abide-stack"), cells.loc[cells["auc"].idxmax()]
say(f"""
With {grid.scores["n_test"][0]} test subjects, a cell's interval is about
±{(cells["auc_high"] - cells["auc_low"]).mean() / 2:.2f}. Our best cell is `{top["model"]}` on `{top["features"]}`, at
{top["auc"]:.2f}. Do not quote it: it is the largest of {len(cells)}, on one split. Ridge on CC200 scores
{grid.row("ridge", "cc200")["auc"]:.2f} on this split, and {stack.row("ridge", "cc200")["auc"]:.2f} over fifty folds.
""")

# %% [markdown]
# ## Deep, linear and non-linear
#
# The paper ranks three kinds of model: deep first, then linear, then the shallow non-linear ones. Picking our own best
# of each kind would repeat the winner's luck, so the paper's picks stand for them: `dense`, `ridge` and `extra_trees`.
# Every model ran on the Harvard-Oxford atlas, `ho`. One split tests few subjects, so each also ran there at its
# defaults over five folds.

# %% tags=["hide-input"]
five = real("abide-models-cv")
designs = {"searched, one split": grid, "defaults, five folds": five}
against = {
    (model, design): gap(results, (model, "ho"), ("ridge", "ho"))
    for model in budgets
    if model != "ridge"
    for design, results in designs.items()
}
intervals(
    against, "Real data: ABIDE, Harvard-Oxford atlas", "AUC minus ridge's", line=0
)
show("Every model against ridge. Right of the line, the model is ahead.")

# %% tags=["remove-input"]
deep = [
    gap(results, ("dense", "ho"), ("ridge", "ho")) for results in designs.values()
]
linear = [
    gap(results, ("ridge", "ho"), ("extra_trees", "ho"))
    for results in designs.values()
]
kernel = gap(five, "ridge", "svm_rbf")
say(f"""
- *Deep beats shallow.* With the paper's search, `dense` minus `ridge` is {deep[0]}: **{deep[0].verdict()}**. Over five
  folds it is {deep[1]}: {deep[1].verdict()}.
- *Linear beats non-linear.* With the search, `ridge` minus `extra_trees` is {linear[0]}: **{linear[0].verdict()}**.
  Over five folds it is {linear[1]}: {linear[1].verdict()}. Against another non-linear model, the Gaussian SVM, ridge is
  {kernel.says("ahead", "not clearly apart", "behind")} over those folds: {kernel}.
""")

# %% [markdown]
# ## Atlases and anatomy
#
# The paper also concludes that connectivity beats anatomy, that the two add up, and that atlases drawn from function,
# and finer ones, do better. These are put to ridge, over fifty folds where we have them. CC200 is a functional atlas of
# 200 regions and Harvard-Oxford an anatomical one of 111. Our third atlas, AAL, was preprocessed in another way.

# %% tags=["hide-input"]
features = {
    "CC200 − anatomy": gap(stack, ("ridge", "cc200"), ("ridge", "anatomy")),
    "CC200 − Harvard-Oxford": gap(stack, ("ridge", "cc200"), ("ridge", "ho")),
    "anatomy added to CC200": gap(
        grid, ("ridge", "cc200_anatomy"), ("ridge", "cc200")
    ),
    "to Harvard-Oxford": gap(grid, ("ridge", "ho_anatomy"), ("ridge", "ho")),
    "to AAL": gap(grid, ("ridge", "aal_anatomy"), ("ridge", "aal")),
}
intervals(features, "Real data: ABIDE", "Difference in AUC", line=0)
show(
    "Ridge on one feature set against another. The first two rows are from fifty folds, and the rest from one split."
)

# %% tags=["remove-input"]
over_anatomy, functional, added, *_ = features.values()
say(f"""
- *Connectivity beats anatomy:* **{over_anatomy.verdict()}**, at {over_anatomy}.
- *Anatomy adds to connectivity:* **{added.verdict()}**, at {added} on CC200.
- *A functional atlas beats an anatomical one:* **{functional.verdict()}**, at {functional}. CC200 is also the finer of
  the two, so this one difference is all our evidence that *finer atlases help*, and cannot tell the two claims apart.
""")

# %% [markdown]
# ## IMPAC's anatomy
#
# The one row that we can repeat on IMPAC itself is its anatomy. Every model had the paper's 50 draws from its
# ranges. Our split is another draw, and the public quality flags leave a few more subjects than the paper had.

# %% tags=["hide-input"]
impac, theirs = real("impac-anatomy"), paper.loc["anatomy"].dropna()
ours = {model: score(impac, model) for model in theirs.index}
ax = intervals(
    ours | {"no imaging": score(impac, "covariates")},
    "Real data: IMPAC's anatomy, one split",
)
sns.scatterplot(
    x=theirs.to_numpy(),
    y=range(len(theirs)),
    marker="x",
    color="black",
    linewidth=1.5,
    ax=ax,
)
show(
    "Eleven models on IMPAC's anatomy, and one of site, age and sex. Crosses are quoted from the paper."
)

# %% tags=["remove-input"]
inside = sum(found.side(theirs[model]) == 0 for model, found in ours.items())
ahead = sum(gap(impac, model, "covariates").side() == 1 for model in ours)
say(f"""
Of the paper's {len(ours)} figures, {inside} lie inside our intervals. Site, age and sex alone score
{score(impac, "covariates"):.2f}, which the paper does not report, and {ahead or "none"} of the {len(ours)} models of
anatomy {"is" if ahead < 2 else "are"} clearly better than that.
""")

# %% [markdown]
# ## Combining features, and unseen sites
#
# Another way forward is more views of the same brain. The stack blends ridge over three atlases, a smoothed copy of
# two of them, and the anatomy, with no phenotype as input. The second study holds out whole institutions, as a model
# would meet them in use.

# %% tags=["hide-input"]
unseen = real("abide-stack-sites")
found = {
    (row.features if row.model == "ridge" else row.model, design): score(
        results, row.model, row.features
    )
    for row in stack.summary.itertuples()
    for design, results in {"10 × 5 folds": stack, "unseen sites": unseen}.items()
}
intervals(found, "Real data: ABIDE")
show("The stack, ridge on each of its parts, and the model without imaging.")

# %% tags=["remove-input"]
whole, published = score(stack, "stack"), quoted("others").at["abide_auc", "value"]
say(f"""
The stack reaches {whole}, and {score(unseen, "stack")} on unseen sites. Its gain over CC200 alone is
{gap(stack, "stack", ("ridge", "cc200"))}. The best published figure that we could check is {published:g} (the result
file of `kundaMwiza/fMRI-site-adaptation`, which also uses phenotypes). It lies
{whole.says("below", "inside", "above", published)} our interval.

**Two settings were tuned on ABIDE**, so these scores may be a little high, on unseen sites too. One is the tangent
shrinkage. The other is the smoothing, which was the best of about a dozen extra views, and adds
{gap(stack, "stack", "stack_unsmoothed")}.
""")

# %% [markdown]
# ## A number as the target
#
# With `target: age` in place of a study's label, the same models [predict a
# number](../book/models.md#a-number-as-the-target), and the score is the correlation $r$ between it and its held-out
# prediction. The lesson about sites holds here too, since ABIDE's sites recruited different ages.

# %% tags=["hide-input"]
age = real("abide-age")
found = {
    (label, pairs): score(age, model, of=column)
    for model, label in {"ridge": "tangent edges", "covariates": "no scan"}.items()
    for column, pairs in {"r": "overall", "r_within_site": "within sites"}.items()
}
intervals(found, "Real data: age in ABIDE", "r", line=0)
show("Age from ridge on CC200, and from site, sex and motion alone.")

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
comparisons = [
    *against.values(),
    *(gap(abide, model, "ridge") for model in ("ffn", "ffn_grid", "cnn", "svm")),
]
sides = [found.side() for found in comparisons]
say(f"""
- In {len(sides)} comparisons with ridge on ABIDE, the other model was clearly ahead in
  {sides.count(1) or "none"}, and clearly behind in {sides.count(-1) or "none"}.
- The best of many scores on one test set is too high: {best:.2f} in our simulation, where the truth was 0.72.
- Blending views of the brain gives {whole:.2f} for autism, with settings that were tuned on the same cohort.
- Connectivity predicts age with r = {found["tangent edges", "overall"]:.2f}, and
  {found["tangent edges", "within sites"]:.2f} within sites.
""")

# %% [markdown]
# ## Exercises
#
# **1.** How many test subjects does it take to bring the winner's luck down to about 0.02, with the same 170 models?

# %% tags=["hide-cell"]
# Luck shrinks with the square root of the number of subjects, so it takes thousands.
for subjects in (200, 800, 3200):
    luck = np.mean([winner(170, subjects, rng) for _ in range(10)]) - 0.72
    print(f"{subjects:>5} subjects: {luck:+.2f}")

# %% [markdown]
# **2.** Give 400 people random labels, and three noisy scans each of a connectome that is their own. Score `mine`
# with folds that ignore who is who, and then with grouped ones.

# %% tags=["hide-cell"]
# There is nothing to learn. Ungrouped folds let the model recognise the person.
from sklearn.model_selection import StratifiedKFold, cross_val_score

person = np.repeat(np.arange(400), 3)
scans = rng.standard_normal((400, 1000))[person]
scans += 0.5 * rng.standard_normal(scans.shape)
for folds, groups in [
    (StratifiedKFold(shuffle=True, random_state=0), None),
    (StratifiedGroupKFold(), person),
]:
    found = cross_val_score(
        mine, scans, person % 2, groups=groups, cv=folds, scoring="roc_auc"
    )
    print(f"{type(folds).__name__}: {found.mean():.1f}")

# %% [markdown]
# **3.** The demo's table has a column `mean_fd`, for head motion. Write a study that predicts it from the scans.

# %% tags=["hide-cell"]
# Motion is written into the edges, which is why it can pass for a disease.
folder = chapter.demo.parent
plan = {
    "participants": {
        "table": str(folder / "participants.tsv"),
        "id": "participant_id",
        "target": "mean_fd",
    },
    "features": {"edges": {"timeseries": f"{folder}/scans/{{participant_id}}_*"}},
    "models": ["ridge"],
    "evaluation": {"repeats": 1},
    "decode": False,
}
motion = score(
    run_study(plan, chapter.out / "motion", report=False), "ridge", of="r"
)
assert motion.side() == 1
print(f"r = {motion:.2f}")
