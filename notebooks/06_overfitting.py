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
# # Overfitting, and a leak
#
# **Do pruned networks overfit less, and what does it cost to let the test fold choose the epoch?**
#
# A network with far more weights than subjects can memorise its training set. Early stopping limits the damage by
# watching held-out subjects. [Gupta et al. (2021)](../book/bibliography.md) watch the test fold itself, and report the
# epoch at which it is most accurate. This chapter makes that leak by hand, measures it on real cohorts, and then asks
# what pruning does for overfitting.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns
from leanclip.report.style import BLUE, GREY, RED, canvas, colour, origin

from companion import NEARLY, Chapter, contrast, quoted, real, say, show

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## The leak, by hand
#
# Choosing one number, the epoch, on the test fold sounds harmless. But each epoch's test accuracy is the truth plus
# luck, $\hat a_e = a_e + \varepsilon_e$, and the largest of several is mostly the luckiest:
#
# $$\mathbb{E}\,\max_e \hat a_e \;\ge\; \max_e a_e.$$
#
# To see it alone, take a cohort with nothing to find: 200 people whose scans are noise. Every model's true accuracy on
# it is 50%.

# %%
import numpy as np
from sklearn.neural_network import MLPClassifier

rng = np.random.default_rng(0)
y = np.arange(200) % 2


def noise():
    scans = rng.standard_normal((200, 30, 25))  # people, volumes, regions
    upper = np.triu_indices(25, 1)
    return scans, np.array([np.corrcoef(scan.T)[upper] for scan in scans])


# %% [markdown]
# Train the paper's shape of network on 160 of them, and note its accuracy on the other 40 after each of ten epochs.
# Then do the same for fresh cohorts.


# %%
def accuracies(X, epochs=10):
    net = MLPClassifier((50, 10), batch_size=8, random_state=rng.integers(2**31))
    return [
        net.partial_fit(X[:160], y[:160], classes=[0, 1]).score(X[160:], y[160:])
        for _ in range(epochs)
    ]


accuracy = 100 * np.array([accuracies(noise()[1]) for _ in range(30)])
honest, leaky = accuracy[:, -1], accuracy.max(axis=1)

# %% tags=["hide-input"]
_, ax = canvas("Simulated data: noise", 5, 3.2)
curves = pd.DataFrame(accuracy[:8].T, index=range(1, 11))
sns.lineplot(curves, palette=[GREY] * 8, dashes=False, legend=False, lw=1, ax=ax)
sns.scatterplot(x=curves.idxmax(), y=curves.max(), color=RED, zorder=3, ax=ax)
ax.axhline(50, color=BLUE, linestyle=":")
ax.set(xlabel="Epoch", ylabel="Test accuracy (%)")
show("""Test accuracy by epoch in eight cohorts of noise. The dots are what the paper's
    protocol would report, and the dotted line is the truth.""")

# %% tags=["remove-input"]
assert abs(honest.mean() - 50) < 2 * honest.std() / 30**0.5 < leaky.mean() - 50
say(f"""The last epoch scores {honest.mean():.0f}% on average, which is chance. The best
    scores {leaky.mean():.0f}%.""")

# %% [markdown]
# leanclip has this mistake as `protocol: paper`, so that it can be measured. With no stopping set and a fixed number of
# epochs, its default `nested` protocol trains the very same network, and only reports another epoch. On noise, the gap
# between the two should be the one that we just found.

# %%
from leanclip import run_study

network = {"validation_fraction": 0, "max_epochs": 10, "learning_rate": 1e-3}
on_noise = {
    "simulated": True,
    "participants": {
        "table": pd.DataFrame({"label": y}),
        "patient": 1,
        "control": 0,
    },
    "features": {"edges": {"timeseries": list(noise()[0])}},
    "models": [{"model": "ffn", **network}],
    "evaluation": {"folds": 5, "repeats": 6, "protocol": ["nested", "paper"]},
    "decode": False,
}
scores = run_study(on_noise, chapter.out / "leak", jobs=1, report=False).scores
folds = scores.pivot(
    index=["repeat", "fold"], columns="protocol", values="accuracy"
)
leak = 100 * (folds["paper"] - folds["nested"])
assert leak.min() >= 0 and abs(leak.mean() - (leaky - honest).mean()) < 2.5
print(f"By hand {np.mean(leaky - honest):+.0f} points, leanclip {leak.mean():+.0f}")

# %% [markdown]
# ## The leak on real cohorts
#
# An honest network sets 15% of its training subjects aside to choose the epoch. The paper's protocol needs no such
# set, so it differs in two ways: it peeks, and it trains on more people. Only the first is a leak.
#
# A third network tells them apart. `ffn_fixed` trains on everyone in the training fold, as the paper's does, and never
# sees the test fold. It stops at a fixed epoch.

# %% tags=["hide-input"]
cohorts = {"ABIDE": real("abide-lean"), "ADHD-200": real("adhd200-lean")}
abide, adhd = cohorts.values()
kept = abide.detail("losses").query("kept and protocol == 'nested'")
epochs = kept.groupby("model")["epoch"]
say(f"""On ABIDE that is epoch {epochs.max()["ffn_fixed"]}, where the first five stopping
    sets chose from {epochs.min()["ffn"]} to {epochs.max()["ffn"]}. The table is in points
    of accuracy, over 10 × 5 folds.""")
steps = {
    "ffn, nested": "accuracy, nested",
    "more subjects": "+ more subjects",
    "leak": "+ the leak",
    "ffn, paper": "= the paper's protocol",
}
pd.DataFrame(
    {
        name: {
            label: format(
                contrast(r, step, "accuracy"), "" if "+" in label else ".1f"
            )
            for step, label in steps.items()
        }
        for name, r in cohorts.items()
    }
)

# %% tags=["remove-input"]
leaks = [contrast(r, "leak", "accuracy") for r in cohorts.values()]
more = contrast(abide, "more subjects", "accuracy")
whole = contrast(abide, "protocol", "accuracy")
theirs, ours = (
    quoted("gupta_table1").loc["ASD"],
    contrast(abide, "ffn, paper", "accuracy"),
)
shift = (
    adhd.row("ffn", protocol="paper")[["sensitivity", "specificity"]]
    - adhd.row("ffn_fixed")[["sensitivity", "specificity"]]
)
bound = theirs["ffn"] + 100 * NEARLY
say(f"""The paper reports {theirs["ffn"]}% for autism, which is
    {ours.says("below", "inside", "above", theirs["ffn"])} our interval for its protocol.
    To do about as well, the whole interval must lie above {bound:.1f}%:
    **{ours.verdict(bound)}**. On ABIDE the protocol as a whole is worth {whole} points,
    and the leak alone {leaks[0].value:+.1f}. The leak changes the AUC, which it does not
    aim at, by {contrast(abide, "leak")}.
    For scale, the paper's network leads its SVM by
    {theirs["ffn"] - theirs["svm"]:.1f} points, and an SVM has no epoch to choose.

    Accuracy also rewards leaning towards the larger class, which in ADHD-200 is the
    controls. There the leak moves specificity by {100 * shift["specificity"]:+.0f} points and sensitivity by
    {100 * shift["sensitivity"]:+.0f}. On both cohorts, *more subjects* also holds the
    effects of a fixed epoch and of having no stopping set to calibrate on.""")

# %% [markdown]
# ## Does pruning reduce overfitting?
#
# The paper measures overfitting as the gap $L_{\text{test}} - L_{\text{train}}$ in the cross-entropy
#
# $$L = -\frac1n\sum_k \log p(y_k \mid x_k).$$
#
# First watch it open, on the study's own folds. The pruned network starts from fresh weights, as in the paper.

# %%
fresh = {"model": "lean_clip", "name": "lean_clip_fresh", "warm_start": False}
live = chapter.run("overfitting", ["ffn", fresh])


# %% tags=["hide-input"]
def loss_curves(results):
    _, axes = canvas(origin(results), 5, 3, columns=2, sharey=True)
    nested = results.detail("losses").query("protocol == 'nested'")
    for ax, name in zip(axes, ("ffn", "lean_clip_fresh"), strict=True):
        losses, model = nested[nested["model"] == name], name.removesuffix("_fresh")
        lines = {
            "units": "fold",
            "estimator": None,
            "color": colour(model),
            "lw": 1,
        }
        sns.lineplot(losses, x="epoch", y="loss", ax=ax, **lines)
        sns.lineplot(losses, x="epoch", y="val_loss", ls="--", ax=ax, **lines)
        kept = losses.query("kept")
        sns.scatterplot(kept, x="epoch", y="val_loss", color="k", zorder=3, ax=ax)
        ax.set(title=model, xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, 1))


loss_curves(live)
show("""Training loss (solid) and stopping-set loss (dashed) in each fold. Dots mark the
    epochs kept.""")

# %% [markdown]
# The training loss keeps falling after the held-out loss has stopped. Beyond that point the network is learning its
# subjects, not their disorder. Here are the same curves on ABIDE.

# %% tags=["hide-input"]
loss_curves(abide)
show(
    "Training (solid) and stopping-set (dashed) loss on ABIDE, in the first five folds."
)

# %% [markdown]
# The paper's **Table 3** is the gap at the chosen epoch. Our training loss is over the whole training fold, without
# dropout. Nested networks are also calibrated on their stopping sets.


# %% tags=["hide-input"]
def loss_gap(results, model, protocol):
    row = results.row(model, protocol=protocol)
    return row["test_loss"] - row["train_loss"]


models = {"ffn": "ffn", "lean": "lean_fresh", "lean_clip": "lean_clip_fresh"}
rows = {
    (disorder, name): {
        "quoted": quoted("gupta_table3").at[disorder, name],
        "paper protocol": loss_gap(results, model, "paper"),
        "nested": loss_gap(results, model, "nested"),
        "nested test loss": results.row(model)["test_loss"],
    }
    for disorder, results in (("ASD", abide), ("ADHD", adhd))
    for name, model in models.items()
}
pd.DataFrame(rows).T.map("{:.2f}".format)

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
narrower, test_loss = (
    contrast(abide, "lean_clip_fresh - ffn, nested", measure)
    for measure in ("loss_gap", "test_loss")
)
say(f"""- Letting the test fold choose the epoch is worth {leaks[0]} points of accuracy
      on ABIDE, and {leaks[1]} on ADHD-200. On ABIDE, the rest of the paper's protocol is
      worth {more}.
    - On ABIDE, pruning changes the gap between test and training loss by {narrower}. The
      paper's claim that it narrows is **{(-narrower).verdict()}**.
    - A gap also narrows when a network only fits its training set less well. What
      counts for new subjects is the test loss, which
      {test_loss.says("rises", "is not shown to fall", "falls")}: {test_loss}.""")

# %% [markdown]
# ## Exercises
#
# **1.** The leak grows with the number of epochs to choose from. From `accuracy`, find what the protocol would report
# on noise after 1, 3 and 10 epochs.

# %% tags=["hide-cell"]
for epochs in (1, 3, 10):
    print(f"{epochs:2} epochs: {accuracy[:, :epochs].max(axis=1).mean():.0f}%")

# %% [markdown]
# **2.** It also grows as the test fold shrinks. The worst case is a classifier that tosses fresh coins at each of 30
# epochs. What would it report with 40 test subjects, and with ABIDE's 207?

# %% tags=["hide-cell"]
for tested in (40, 207):
    right = rng.binomial(tested, 0.5, size=(1000, 30))
    print(f"{tested:3} subjects: {right.max(axis=1).mean() / tested:.0%}")

# %% [markdown]
# **3.** A worse leak is to choose *edges* with everyone's labels before splitting. On a cohort of noise, compare
# `SelectKBest(k=30)` before cross-validation with the same step inside a Pipeline.

# %% tags=["hide-cell"]
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

X, select, model = noise()[1], SelectKBest(k=30), LogisticRegression()
before = cross_val_score(model, select.fit_transform(X, y), y).mean()
inside = cross_val_score(make_pipeline(select, model), X, y).mean()
print(f"before the split: {before:.0%}; inside each fold: {inside:.0%}")
