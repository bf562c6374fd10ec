"""How much a selection of edges changes from fold to fold."""

import numpy as np


def select(salience: np.ndarray, share: float) -> np.ndarray:
    """Indices of the top `share`. A model that reads only some edges has made its own selection."""
    used = np.count_nonzero(salience)
    count = used if used < len(salience) / 2 else max(1, round(share * len(salience)))
    return np.argsort(-salience, kind="stable")[:count]


def frequency(selections: list[np.ndarray], n_edges: int) -> np.ndarray:
    return np.bincount(np.concatenate(selections), minlength=n_edges) / len(selections)


def stability(selections: list[np.ndarray], n_edges: int) -> float:
    """Nogueira et al. (2018): 1 if every fold selects the same edges, 0 if each draws them at random."""
    p, folds = frequency(selections, n_edges), len(selections)
    if folds < 2 or not 0 < p.mean() < 1:
        return float("nan")
    return float(1 - folds / (folds - 1) * np.mean(p * (1 - p)) / (p.mean() * (1 - p.mean())))
