"""Networks side by side on a GPU, beside the same machine's CPU path and plain Keras `fit` on that GPU.

The targets are 20 times plain Keras and 3 times the CPU path, with scores that agree.
"""

import inputs
import numpy as np
import pandas as pd
import plain
from inputs import arrays, fresh
from leanclip.execution import devices
from timing import command, row, seconds

NETWORKS = ["ffn", "lean", "lean_clip"]


def _beside(stage, size, table, plain_seconds, note, **plan):
    path = inputs.study(size, **plan)
    command("check", path)
    folders = fresh(), fresh()
    ours = command("run", path, "--no-report", "--out", folders[0])
    on_cpu = command("run", path, "--no-report", "--out", folders[1], LEANCLIP_DEVICE="cpu")
    found, expected = (pd.read_csv(folder / table)["auc"] for folder in folders)
    agreement = (
        f"mean AUC {found.mean():.4f} (CPU {expected.mean():.4f}); at most {(found - expected).abs().max():.4f} apart"
    )
    yield row(stage, size, ours, "the CPU path", on_cpu["seconds"], note=f"{devices.device()}; {agreement}")
    yield row(stage, size, ours, "Keras fit", plain_seconds, note=note)


def cases(size=inputs.ABIDE, repeats=10, permutations=200, **settings):
    """There are no rows without a GPU, unless LEANCLIP_DEVICE=keras."""
    if devices.device() == "cpu":
        return
    (X, y), models = arrays(size), [{"model": name, **settings} for name in NETWORKS]
    devices.load_keras()
    shuffled = np.random.default_rng(0).permutation(y)
    five_folds = seconds(lambda: plain.ffn_and_lean(X, y))
    note, plan = "plain: ffn and lean only, scaled from 5 folds", {"folds": 5, "repeats": repeats}
    yield from _beside(
        f"{5 * repeats} folds of three networks",
        size,
        "scores.csv",
        repeats * five_folds,
        note,
        models=models,
        evaluation=plan,
    )
    five_folds = seconds(lambda: plain.ffn_and_lean(X, shuffled, prune=False))
    note, plan = "plain: scaled from one permutation", {"folds": 5, "repeats": 1, "permutations": permutations}
    stage, simple = f"{permutations} permutations of ffn", (1 + permutations) * five_folds
    yield from _beside(stage, size, "details/permutations.csv", simple, note, models=models[:1], evaluation=plan)
