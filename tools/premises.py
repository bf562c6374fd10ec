"""What the chapters say about a real cohort beyond its study's tables, worked out from its scans."""

from dataclasses import replace
from time import process_time

import numpy as np
import pandas as pd
from leanclip import FeedForwardClassifier, Results
from leanclip.cohort.data import Cohort
from leanclip.decoding.differences import Regression
from leanclip.features.covariates import Covariates
from scipy import linalg, sparse, stats

MOTION = "func_mean_fd"
RESAMPLES = 100
EPOCHS, TIMINGS = 10, 10


def _filled(cohort: Cohort) -> np.ndarray:
    """(scans, edges) of the cohort's one connectome, with each gap at its edge's mean."""
    (source,) = cohort.sources.values()
    return np.where(np.isnan(source.values), np.nanmean(source.values, axis=0), source.values)


def mean_correlation(z: np.ndarray, blocks: np.ndarray) -> float:
    """Over the pairs of standardised columns that are in one block. Block -1 is left out."""
    columns = np.flatnonzero(blocks >= 0)
    members = sparse.csr_array(
        (np.ones(len(columns), z.dtype), (blocks[columns], columns)), (blocks.max() + 1, z.shape[1])
    )
    sizes = np.bincount(blocks[columns])
    return float(((members @ z.T).var(axis=1).sum() - sizes.sum()) / (sizes @ (sizes - 1)))


def modules(results: Results, cohort: Cohort) -> pd.DataFrame:
    """The premise of the first paper's Figure 1: how edges correlate over subjects, within and between networks."""
    X, networks = _filled(cohort), pd.factorize(results.regions.sort_values("region")["network"])[0]
    a, b = np.sort(networks[np.stack(np.triu_indices(len(networks), 1))], axis=0)
    within, between = (a >= 0) & (a == b), (a >= 0) & (a < b)
    kinds = {
        "within one network": np.where(within, a, -1),
        "between the same two networks": np.where(between, a * (networks.max() + 1) + b, -1),
        "between any networks": np.where(between, 0, -1),
    }

    def correlations(sample: np.ndarray) -> pd.Series:
        z = np.asfortranarray(stats.zscore(sample))
        found = pd.Series({kind: mean_correlation(z, blocks) for kind, blocks in kinds.items()})
        return pd.concat([found, (found.iloc[0] - found.iloc[1:]).add_prefix("within - ")])

    rng, value = np.random.default_rng(0), correlations(X)
    reach = 1.96 * pd.DataFrame(correlations(rng.choice(X, len(X))) for _ in range(RESAMPLES)).std()
    table = pd.DataFrame({"measure": "correlation", "value": value, "low": value - reach, "high": value + reach})
    return table.rename_axis("contrast").reset_index()


def epochs(results: Results, cohort: Cohort) -> pd.DataFrame:
    """The test of the first paper's Table 6: CPU seconds of an epoch, full against LEAN + CLIP's size, in turns."""
    X, rows = _filled(cohort), np.arange(len(cohort)) % 5 > 0
    layers = results.detail("lean").query("model == 'lean_clip'").groupby("layer")[["nodes", "kept"]].median()

    def seconds(inputs: int, *hidden: int) -> float:
        network, part = FeedForwardClassifier(hidden, max_epochs=EPOCHS, validation_fraction=0), X[rows, :inputs]
        start = process_time()
        network.fit(part, cohort.y[rows])
        return (process_time() - start) / EPOCHS

    turns = [[seconds(*widths) for widths in layers.T.to_numpy(int).tolist()] for _ in range(1 + TIMINGS)]
    full, pruned = np.transpose(turns[1:])  # the first turn loads the code
    samples = {"epoch, full": full, "epoch, pruned": pruned, "epoch, full - pruned": full - pruned}
    tests = {name: (sample.mean(), stats.ttest_1samp(sample, 0)) for name, sample in samples.items()}
    return pd.DataFrame(
        [(name, "seconds", mean, *test.confidence_interval(), test.pvalue) for name, (mean, test) in tests.items()],
        columns=["contrast", "measure", "value", "low", "high", "p"],
    )


def _bonferroni(X: np.ndarray, y: np.ndarray, confounds: np.ndarray) -> np.ndarray:
    """The partial correlations with y of the columns that pass an ordinary t test, with Bonferroni's correction."""
    both, basis = np.column_stack([y, X]), linalg.orth(np.column_stack([np.ones(len(y)), confounds]), rcond=1e-6)
    left = stats.zscore(both - basis @ (basis.T @ both))
    r, freedom = left[:, 0] @ left[:, 1:] / len(y), len(y) - basis.shape[1] - 1
    return r[2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom) * len(r) <= 0.05]


def edge_counts(results: Results, cohort: Cohort) -> pd.DataFrame:
    """How many of ABIDE's edges differ, and how many of those are lower in patients, by our test and by others."""
    X, edges, moved = _filled(cohort), results.edges, cohort.variables[MOTION]
    curves, others = (
        Covariates.fit(v).apply(cohort) for v in (cohort.variables, cohort.variables.drop(columns=MOTION))
    )
    with_mean = replace(cohort, variables=cohort.variables.assign(mean=X.mean(axis=1, dtype=float)))
    beyond = Regression(with_mean, tuple(with_mean.variables), seed=0).test(X)
    effects = {
        "none": edges["effect"].dropna(),
        "family-wise": edges["effect"][edges["effect_p_fwer"] <= 0.05],
        "family-wise, given the mean": beyond["effect"][beyond["effect_p_fwer"] <= 0.05],
        "Bonferroni": _bonferroni(X, cohort.y, curves),
        "Bonferroni, motion as a line": _bonferroni(X, cohort.y, np.c_[others, moved.fillna(moved.mean())]),
        "Bonferroni, without motion": _bonferroni(X, cohort.y, others),
    }
    return pd.DataFrame({"test": test, "edges": len(d), "lower": (d < 0).sum()} for test, d in effects.items())


def motion(cohort: Cohort) -> pd.DataFrame:
    """Rank correlations with motion: the two ways by which it can hide a difference."""
    measures = {"patient": cohort.y, "mean edge": _filled(cohort).mean(axis=1)}
    found = pd.DataFrame(measures).corrwith(cohort.variables[MOTION], method="spearman")
    return found.rename_axis("measure").reset_index(name="r")
