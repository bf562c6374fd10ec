"""Hand-tuned code beside the plain way to do the same, on one core and by CPU time. Each must gain 1.5 times."""

import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import inputs
import leanclip
import numpy as np
from leanclip.cohort.target import Groups
from leanclip.connectome import unit_columns
from leanclip.execution import parallel
from leanclip.execution.sharing import sharing
from leanclip.features import tangent
from leanclip.models import lasso
from leanclip.models.estimator import Classifier
from leanclip.models.forests import RandomForest
from leanclip.models.samples import Samples
from leanclip.models.search import Range, Searched
from leanclip.pruning.sparse_tiles import LEVELS, add_product, find_links
from leanclip.study.pipelines import recipe
from scipy import sparse
from timing import row


def cpu_seconds(call, repeats=1):
    with parallel.limit(1), sharing():
        start = time.process_time()
        for _ in range(repeats):
            call()
        return (time.process_time() - start) / repeats


def compared(stage, size, call, plain, *replacement):
    ours = cpu_seconds(call)
    with patch.object(*replacement):
        return row(stage, size, {"seconds": ours}, plain, cpu_seconds(call), note="CPU time on one core")


def tile_products(X):
    unit = np.ascontiguousarray(unit_columns(X[:, :2048])[0].T)
    tile, vectors = np.abs(unit[:1024] @ unit[1024:].T), np.ones((2048, 32), np.float32)
    ours = partial(add_product, find_links(tile, np.float32(0.3), False), 0, 1024, vectors, np.zeros_like(vectors))
    ours()
    levels = np.where(tile < 0.3, 0, tile * LEVELS).astype(np.uint16)
    links = sparse.csr_array(levels.astype(np.float32))

    def both_ways(matrix):
        return matrix @ vectors[1024:], matrix.T @ vectors[:1024]

    plain = {"BLAS": lambda: both_ways(levels.astype(np.float32)), "scipy.sparse": lambda: both_ways(links)}
    for name, call in plain.items():
        measured = {"seconds": cpu_seconds(ours, 50)}
        yield row("a tile of CLIP", "ABIDE", measured, name, cpu_seconds(call, 50), note="CPU time on one core")


def cases():
    X, y = inputs.arrays("ABIDE")
    yield from tile_products(X)
    project = partial(tangent.project, X[:200], tangent.fit_whitening(X[:200], 0.7), 0.7)
    yield compared("200 tangent projections", "ABIDE", project, "eigenvalues", tangent, "WELL_CONDITIONED", np.inf)
    samples = Samples(np.ascontiguousarray(X[:400, :200]), np.arange(400), 0)
    forests = Searched(
        RandomForest(), ranges={"n_estimators": Range(50, 200), "max_leaf_nodes": Range(5, 50)}, draws=10
    )
    search = partial(forests.choose, samples, Groups(y[:400]))
    yield compared("10 forests", "400 x 200", search, "each alone", RandomForest, "candidates", Classifier.candidates)
    study = leanclip.load_study(Path(__file__).parents[2] / "data/studies/impac-anatomy.yml")
    cohort = leanclip.load_cohort(study)
    samples = Samples(recipe(study, "anatomy").fit(cohort).apply(cohort)[:500], np.arange(500), 0)
    for C in (3, 100):
        solve = partial(lasso.Lasso(C).solve, samples, cohort.target.take(np.arange(500)))
        yield compared(f"lasso, C = {C}", "IMPAC's anatomy", solve, "liblinear", lasso, "WEAK", np.inf)
