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
# A network with far more weights than subjects can memorise its training set. {cite:t}`gupta` measure this as the gap
# between test and training cross-entropy:
#
# $$\text{gap} = L_{\text{test}} - L_{\text{train}}, \qquad L = -\frac1n\sum_k \log p(y_k \mid x_k).$$
#
# Early stopping limits the damage by watching held-out subjects. Which subjects are watched turns out to matter more
# than the pruning.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from leanclip.book.chapter import Chapter, gap, quoted, real, say
from leanclip.report.style import canvas, colour, origin

chapter = Chapter(study, seed, out)

# %% [markdown]
# ## Loss curves
#
# The run below trains each network twice. Under the `nested` protocol, 15% of the training subjects are set aside to
# choose the epoch. Under the `paper` protocol the test fold does that job, and the epoch with the best *test
# accuracy* is the one reported.

# %%
networks = ["ffn", "lean", "lean_clip"]
live = chapter.run("overfitting", networks, protocol=["nested", "paper"])


# %% tags=["hide-input"] mystnb={"figure": {"caption": "Training loss (solid) and stopping-set loss (dashed) in each nested fold. Dots mark the epochs kept. A pruned network starts from the full one's weights."}, "image": {"alt": "Training loss (solid) and stopping-set loss (dashed) in each nested fold"}}
def loss_curves(results):
    _, axes = canvas(origin(results), 8, 3, columns=3, sharey=True)
    for ax, name in zip(axes, networks, strict=True):
        losses = results.detail("losses")
        for _, fold in losses[
            (losses["model"] == name) & (losses["protocol"] == "nested")
        ].groupby("fold"):
            ax.plot(fold["epoch"], fold["loss"], color=colour(name), linewidth=1)
            ax.plot(
                fold["epoch"],
                fold["val_loss"],
                "--",
                color=colour(name),
                linewidth=1,
                alpha=0.7,
            )
            ax.plot(
                "epoch",
                "val_loss",
                "o",
                data=fold[fold["kept"]],
                color="black",
                markersize=3,
            )
        ax.set(title=name, xlabel="Epoch", ylim=(0, 1))
    axes[0].set_ylabel("Cross-entropy")


loss_curves(live)
plt.show()

# %% [markdown]
# The training loss keeps falling long after the held-out loss has stopped. Beyond that point the network is learning
# its subjects, not their disorder.
#
# ## The tempting mistake
#
# Choosing one number, the epoch, on the test fold sounds harmless. Try it on a classifier that cannot possibly work:
# it tosses a fresh coin for each of 100 test subjects at each of 30 epochs, and we report its best epoch.

# %%
tosses = np.random.default_rng(0).integers(2, size=(1000, 30, 100))
print(f"Reported accuracy of a coin: {tosses.mean(axis=2).max(axis=1).mean():.0%}")

# %% [markdown]
# A real network's epochs are more alike than fresh tosses, so it gains less, but the maximum of a noisy curve is
# always biased upwards. The bias grows as the test fold shrinks.


# %% tags=["hide-input"] mystnb={"figure": {"caption": "Accuracy under each protocol. Each grey line is one fold."}, "image": {"alt": "Accuracy under each protocol"}}
def protocols(results, axes):
    for x, name in enumerate(networks):
        folds = results.scores[results.scores["model"] == name].pivot(
            index=["repeat", "fold"], columns="protocol", values="accuracy"
        )
        axes.plot(
            [x - 0.25, x + 0.25],
            100 * folds[["nested", "paper"]].T,
            color="grey",
            alpha=0.25,
            linewidth=0.8,
        )
        axes.plot(
            [x - 0.25, x + 0.25],
            100 * folds[["nested", "paper"]].mean(),
            "o-",
            color=colour(name),
            linewidth=2.5,
            label=name,
        )
    axes.set_xticks(
        [x + side for x in range(3) for side in (-0.25, 0.25)],
        ["nested", "paper\n(optimistic)"] * 3,
    )
    axes.set_ylabel("Accuracy (%)")
    axes.figure.legend(loc="outside lower center", ncols=3)


protocols(live, canvas(chapter.source)[1])
assert (
    not chapter.is_demo
    or live.row("ffn", protocol="paper")["accuracy"] > live.row("ffn")["accuracy"]
)
plt.show()

# %% [markdown]
# ## On real cohorts
#
# The curves on ABIDE have the same shape.

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Training (solid) and stopping-set (dashed) loss on ABIDE, in the first five nested folds."}, "image": {"alt": "Training (solid) and stopping-set (dashed) loss on ABIDE, in the first five nested folds"}}
abide, adhd = real("abide-lean"), real("adhd200-lean")
loss_curves(abide)
plt.show()

# %% [markdown]
# Here is the paper's **Table 3**, the gap between test and training loss at the chosen epoch. Our training loss is
# over the whole training fold, without dropout.

# %% tags=["hide-input"]
rows = {
    (disorder, name): {"quoted": quoted("gupta_table3").at[disorder, name]}
    | {
        label: r.row(name, protocol=p)["test_loss"]
        - r.row(name, protocol=p)["train_loss"]
        for p, label in (("paper", "paper protocol"), ("nested", "nested"))
    }
    | {"nested test loss": r.row(name)["test_loss"]}
    for disorder, r in (("ASD", abide), ("ADHD", adhd))
    for name in networks
}
gaps = pd.DataFrame(rows).T
gaps.map("{:.2f}".format)

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Accuracy on ABIDE under each protocol, over 50 folds."}, "image": {"alt": "Accuracy on ABIDE under each protocol, over 50 folds"}}
protocols(abide, canvas(origin(abide))[1])
plt.show()


# %% tags=["hide-input"]
def inflation(results, key):
    return results.row("ffn", protocol="paper")[key] - results.row("ffn")[key]


asd = gaps.loc["ASD"]
assert (
    asd.at["lean_clip", "nested"] < asd.at["ffn", "nested"]
    and asd.at["lean", "nested"] < asd.at["ffn", "nested"]
)
assert asd.at["lean_clip", "nested test loss"] >= asd.at["ffn", "nested test loss"]
assert inflation(adhd, "specificity") > 0.1 > inflation(adhd, "sensitivity")
assert 0 < inflation(abide, "accuracy") < inflation(adhd, "accuracy")
say(
    abide=f"{100 * inflation(abide, 'accuracy'):.1f}",
    adhd=f"{100 * inflation(adhd, 'accuracy'):.1f}",
    auc=gap(abide, ("ffn", None, "paper"), ("ffn",))["text"],
    paper_lead=f"{quoted('gupta_table1').eval('ffn - svm')['ASD']:.1f}",
)

# %% [markdown]
# ## What we learned
#
# - We agree that pruning narrows the gap between test and training loss on ABIDE. But the test loss does not improve.
#   The gap closes because the pruned network fits its training set less well, which is not the same as generalising
#   better.
# - The paper's protocol raises the full network's accuracy by {glue:text}`abide` points on ABIDE and
#   {glue:text}`adhd` on ADHD-200. On ABIDE it raises the AUC by {glue:text}`auc`. Part of that is fair, since it also
#   trains on the 15% of subjects that nested stopping sets aside; the rest is selection. On ADHD-200 the most
#   accurate epoch is mostly one that favours the larger class.
# - For scale, the paper's network leads its SVM on ABIDE by {glue:text}`paper_lead` points, and an SVM has no epoch
#   to choose.
