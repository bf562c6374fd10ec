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
# # What does the network rely on?
#
# **How can a network's answer be shared out among its inputs and hidden units?**
#
# Pruning and decoding both need a score for every node. A gradient will not do: it describes a tiny step, and is zero
# behind any unit that happens to be off. DeepLIFT ([Shrikumar et al., 2017](../book/bibliography.md)) explains a
# finite step, from a *reference* input to the real one. We train the first paper's network in Keras, work one example
# by hand, and then turn the authors' package on a connectome.

# %% tags=["parameters", "hide-input"]
study = "demo"  # or the path of a study file
seed = 0
out = "results/book"

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns
from leanclip.execution.devices import load_keras

from companion import Chapter, real, say, show
from companion.figures import canvas

chapter = Chapter(study, seed, out)
load_keras().utils.set_random_seed(seed)  # without TensorFlow's start-up log

# %% [markdown]
# ## The network in Keras
#
# The network of [Gupta et al. (2021)](../book/bibliography.md) is a few dense layers,
#
# $$h_{l+1} = \operatorname{ReLU}(W_l\, h_l + b_l),$$
#
# from the edges $h_0$ to two softmax outputs. For autism its hidden layers have 50 and 10 units. It trains in batches
# of 8, and keeps the epoch with the lowest loss on subjects who are set aside for that.

# %% tags=["plain"]
import keras
import numpy as np


def network(n_inputs, hidden):
    model = keras.Sequential([keras.Input((n_inputs,))])
    for width in hidden:
        model.add(keras.layers.Dense(width, "relu"))
        model.add(keras.layers.Dropout(0.1))
    model.add(keras.layers.Dense(2, "softmax"))
    model.compile(keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy")
    return model


def train(model, X, y, stopping):
    early = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
    options = {"batch_size": 8, "epochs": 200, "callbacks": [early], "verbose": 0}
    return model.fit(X, y, validation_data=stopping, **options).history


# %% [markdown]
# We set aside about 15% of the first training fold's families, and leave its test fold alone.

# %%
from sklearn.model_selection import StratifiedGroupKFold

trial = chapter.trial
X, y = trial.X, trial.y
rows, aside = next(StratifiedGroupKFold(7).split(X, y, trial.groups))
in_keras = network(X.shape[1], chapter.hidden)
history = train(in_keras, X[rows], y[rows], (X[aside], y[aside]))

figure, ax = canvas(chapter.source)
losses = {"training": history["loss"], "set aside": history["val_loss"]}
sns.lineplot(pd.DataFrame(losses), ax=ax).set(xlabel="Epoch", ylabel="Loss")
show("The loss in training. The gap between the two curves is overfitting.")

# %% [markdown]
# `FeedForwardClassifier` is the same network, with [a faster loop](07_runtime.ipynb) on a CPU. Its random start is
# its own, so to compare the two we copy its weights into the Keras model. Here it trains for a fixed 30 epochs.

# %%
from leanclip import FeedForwardClassifier

fixed = {"hidden": chapter.hidden, "max_epochs": 30, "validation_fraction": 0}
model = FeedForwardClassifier(**fixed, random_state=seed)
weights = model.fit(X, y, trial.groups).to_keras().get_weights()
in_keras.set_weights(weights)
p = np.asarray(in_keras(trial.X_test))
assert np.allclose(p, model.predict_proba(trial.X_test), atol=1e-4)

# %% [markdown]
# ## The rules
#
# Write $\Delta$ for a node's value at the input minus its value at the reference. DeepLIFT gives each node $i$ of a
# layer a contribution $C_i = m_i\,\Delta h_i$, such that the layer accounts for the whole change in the output:
#
# $$\sum_i C_i = \Delta y.$$
#
# The multipliers $m$ obey the chain rule, as gradients do, so one backward pass finds them all. Through a dense layer
# the multiplier is the weight (the **Linear** rule). Through a ReLU $f$, **Rescale** uses the slope of the chord,
# $\Delta f / \Delta z$. **RevealCancel** first splits $\Delta z$ into its positive and negative terms, and gives each
# its mean effect when it comes before and after the other:
#
# $$\begin{aligned}\Delta f^{+} ={}& \tfrac12\big[f(z_0 + \Delta z^{+}) - f(z_0)\big] \\
# +{}& \tfrac12\big[f(z_0 + \Delta z) - f(z_0 + \Delta z^{-})\big],\end{aligned}$$
#
# and likewise for $\Delta f^{-}$.
#
# ## The deeplift package
#
# The package was written for TensorFlow 1 and cannot read a Keras 3 model. But it still runs if we lend it the old
# interface, and build its layers from the weights. The output that we explain is the log-odds of being a patient: the
# second logit minus the first.

# %% tags=["plain"]
from deeplift import layers, models

from companion.tensorflow_1 import old_interface


def deeplift(weights, X, reference, rule="RevealCancel"):
    """A (scans, nodes) array of contributions for each layer, inputs first."""
    *hidden, (w_out, b_out) = zip(weights[::2], weights[1::2], strict=True)
    linear = layers.DenseMxtsMode.Linear
    mode = getattr(layers.NonlinearMxtsMode, rule)
    with old_interface():
        chain = [layers.Input(batch_shape=(None, X.shape[1]), name="edges")]
        for n, (w, b) in enumerate(hidden):
            chain.append(layers.Dense(w, b, linear, name=f"dense{n}"))
            chain.append(layers.ReLU(nonlinear_mxts_mode=mode, name=f"relu{n}"))
        chain.append(layers.Dense(np.diff(w_out), np.diff(b_out), linear, name="y"))
        for n in range(1, len(chain)):
            chain[n].set_inputs(chain[n - 1])
        chain[-1].build_fwd_pass_vars()
        explain = models.SequentialModel(chain).get_target_contribs_func(
            list(range(0, len(chain) - 1, 2)), target_layer_idx=-1
        )
        return [np.array(layer) for layer in explain(0, [X], 64, None, [reference])]


# %% [markdown]
# Try it where we know the answer. This network computes the smaller of two positive inputs,
# $y = \operatorname{ReLU}(a) - \operatorname{ReLU}(a - b)$. Take $a = 3$, $b = 2$ and a reference of zero, so that
# $\Delta y = 2$.
#
# The second unit receives $\Delta z^{+} = 3$ from $a$ and $\Delta z^{-} = -2$ from $b$. Rescale sees only their sum,
# 1, over which the slope is 1. So $a$ gets $3 - 3 = 0$ and $b$ gets 2. RevealCancel finds
# $\Delta f^{+} = \tfrac12(3 + 1) = 2$ and $\Delta f^{-} = \tfrac12(0 - 2) = -1$. So $a$ gets $3 - 2 = 1$ and $b$ gets
# 1.

# %%
zero, rules = np.zeros(2), ("Rescale", "RevealCancel")
smaller = [np.array([[1, 1], [0, -1.0]]), zero, np.array([[0, 1], [0, -1.0]]), zero]
found = [
    deeplift(smaller, np.array([[3, 2.0]]), zero, rule)[0][0] for rule in rules
]
assert np.allclose(found, [[0, 2], [1, 1]], atol=1e-5)
pd.DataFrame(found, rules, ["a", "b"]).round(3)

# %% [markdown]
# Both add up to 2. But Rescale calls $a$ irrelevant, although without it the output would be zero. RevealCancel sees
# that both are needed. It is the package's default and so the first paper's rule, and it is ours.
#
# ## On a connectome
#
# The reference is the mean training control. A node's **salience** is the size of its mean contribution over the $P$
# training patients:
#
# $$c_i = \Big\lvert \frac1P \sum_{k} C_i(x_k) \Big\rvert.$$
#
# The paper's text averages over test samples, which would let them shape the pruned network. Its code uses training
# samples, and so do we.


# %% tags=["plain"]
def salience(weights, X, y):
    parts = deeplift(weights, X[y == 1], X[y == 0].mean(axis=0))
    return [np.abs(layer.mean(axis=0)) for layer in parts]


# %% [markdown]
# leanclip computes DeepLIFT itself, in NumPy. It must agree with the package in every layer, up to the package's
# rounding in single precision.

# %%
from leanclip.pruning import deeplift as fast

patients, controls = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
ours = fast.salience(model.network_, X, patients, controls)
for mine, theirs in zip(ours, salience(weights, X, y), strict=True):
    assert np.allclose(mine, theirs, atol=0.01 * mine.max())
    print(f"{len(mine):,} nodes agree")

# %% [markdown]
# Which edges does it single out? Plot each one's salience against the plain difference between the groups.

# %%
difference = X[patients].mean(axis=0) - X[controls].mean(axis=0)
figure, ax = canvas(chapter.source)
sns.scatterplot(x=difference, y=ours[0], s=8, alpha=0.4, linewidth=0, ax=ax)
ax.set(xlabel="Patients minus controls", ylabel="Salience")
show("Salience against the group difference. Each dot is an edge.")

# %% tags=["remove-input"]
size = np.abs(difference)
assert (
    not chapter.is_demo
    or ours[0][size < np.quantile(size, 0.1)].max() < 0.2 * ours[0].max()
)

# %% [markdown]
# In the demo, salience is large only where the groups differ, and that V is no accident. For a linear model the
# formula reduces to $\lvert w_i\,\Delta \bar x_i\rvert$, a weight times a group difference. The scatter within the V is
# the weight, and after so short a training much of a weight is still its random start. Train again from another seed and
# compare.

# %%
twin = FeedForwardClassifier(**fixed, random_state=seed + 1)
twin.fit(X, y, trial.groups)
again = fast.salience(twin.network_, X, patients, controls)

figure, ax = canvas(chapter.source, 4.4, 3.6)
sns.scatterplot(x=ours[0], y=again[0], s=8, alpha=0.4, linewidth=0, ax=ax)
ax.set(xlabel="Salience, one seed", ylabel="Salience, another")
show("Salience in two networks. Full agreement would be a straight line.")

# %% tags=["remove-input", "nbval-ignore-output"]
tops = [scores[0] > np.quantile(scores[0], 0.95) for scores in (ours, again)]
say(f"""
The two networks saw the same fold. Of the 5% of edges that one finds most salient, about
{round(tops[1][tops[0]].mean(), 1):.0%} are among the other's.
""")

# %% [markdown]
# ## On real brains
#
# Hidden units get a salience too. The table counts the nodes in the upper 5% tail of each layer, as the [next
# chapter](04_lean.ipynb) defines it, averaged over the folds of each real cohort. Layer 0 is the edges.

# %% tags=["hide-input"]
runs = {"ABIDE": real("abide-lean"), "ADHD-200": real("adhd200-lean")}
fits = pd.concat(
    {name: run.detail("lean") for name, run in runs.items()}, names=["cohort"]
)
tails = (
    fits.query("model == 'lean' and protocol == 'nested'")
    .groupby(["cohort", "layer"])[["nodes", "passing"]]
    .mean()
)
tails.astype({"nodes": int}).round(1).rename(columns={"passing": "in the tail"})

# %% [markdown]
# ## What we learned

# %% tags=["remove-input"]
say(f"""
- DeepLIFT shares the change in the output among each layer's nodes, and ours agrees with the package.
- The rule matters: Rescale and RevealCancel can disagree even on two inputs.
- Few hidden units stand out: on average, at most {tails.query("layer > 0")["passing"].max():.1f} in a layer.
- Salience describes one trained network, including its luck. That is good enough for pruning that network. It is
  not yet evidence about the brain, which needs the tests of the [last chapter](08_decoding.ipynb).
""")

# %% [markdown]
# ## Exercises
#
# **1.** Check the sum rule: in every layer, a patient's contributions add up to their log-odds minus the reference's.

# %% tags=["hide-cell"]
reference = X[controls].mean(axis=0)
change = model.network_.decision(X[patients]) - model.network_.decision(
    reference[None]
)
for layer in fast.contributions(model.network_, X[patients], reference):
    assert np.allclose(layer.sum(axis=1), change, atol=1e-3)
print("Every layer adds up.")

# %% [markdown]
# **2.** A network with no hidden layer is linear. Show that its salience is a weight times a group difference.

# %% tags=["hide-cell"]
w = np.random.default_rng(0).standard_normal((X.shape[1], 2))
(linear,) = salience([w, np.zeros(2)], X, y)
assert np.allclose(linear, np.abs((w[:, 1] - w[:, 0]) * difference), atol=1e-5)
print("They are equal, even for these weights, which are random and know nothing.")

# %% [markdown]
# **3.** In the toy, move the reference from $(0, 0)$ to $(3, 0)$. What does $a$ get now, and why?

# %% tags=["hide-cell"]
# Nothing. A contribution is a multiple of the change from the reference, so an edge
# on which patients match the mean control has no salience, however large its weight.
a, b = deeplift(smaller, np.array([[3, 2.0]]), np.array([3, 0.0]))[0][0]
print(f"a gets {abs(a):.0f}, and b gets {b:.0f}")
