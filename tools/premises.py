"""What the chapters say about a real cohort beyond its study's tables, worked out from its scans."""

from time import process_time

import numpy as np
import pandas as pd
from leanclip import FeedForwardClassifier, Results
from leanclip.cohort.data import Cohort
from scipy import sparse, stats

RESAMPLES = 100
EPOCHS, TIMINGS = 10, 10


def _filled(cohort: Cohort) -> np.ndarray:
    """(scans, edges) of the cohort's one connectome, with each gap at its edge's mean."""
    (source,) = cohort.sources.values()
    return np.where(np.isnan(source.values), np.nanmean(source.values, axis=0), source.values)


def _mean_correlation(z: np.ndarray, blocks: np.ndarray) -> float:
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
        found = pd.Series({kind: _mean_correlation(z, blocks) for kind, blocks in kinds.items()})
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
