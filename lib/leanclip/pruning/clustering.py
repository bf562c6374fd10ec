"""CLIP: keep the best-connected members of each cluster of correlated features."""

from dataclasses import dataclass

import numpy as np
from kneed import KneeLocator
from sklearn.cluster._spectral import discretize

from leanclip.connectome import unit_columns
from leanclip.execution import parallel
from leanclip.execution.sharing import shared
from leanclip.pruning import spectrum
from leanclip.pruning.similarity import Similarity, similarity_of


@dataclass(frozen=True)
class Clusters:
    labels: np.ndarray  # (features,) cluster of each; -1 for a constant feature
    degree: np.ndarray  # (features,) summed similarity to the rest of its cluster
    scree: np.ndarray  # largest absolute eigenvalues of S
    density: float  # share of pairs of features that are linked

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def support(self, share: float = 0.05, at_least: int = 5) -> np.ndarray:
        """(features,) True for each cluster's `share` of highest degree, and `at_least` that many."""
        keep = np.zeros(len(self.labels), bool)
        for label in range(self.count):
            members = np.flatnonzero(self.labels == label)
            ranked = members[np.argsort(-self.degree[members], kind="stable")]
            keep[ranked[: max(at_least, int(share * len(members)))]] = True
        return keep


def knee(scree: np.ndarray) -> int:
    """Kneedle's knee of the scree, smoothed by a polynomial; 1 if it has none."""
    if len(scree) < 3 or np.ptp(scree) < 1e-6:
        return 1
    found = KneeLocator(
        np.arange(1, len(scree) + 1),
        scree.astype(np.float64),
        S=1,
        curve="convex",
        direction="decreasing",
        interp_method="polynomial",
        polynomial_degree=min(7, len(scree) - 1),
    ).knee
    return int(found or 1)


def _normalised_cut(similarity: Similarity, count: int, rng: np.random.Generator) -> np.ndarray:
    """Yu and Shi's clusters. Features without any link have no place in the cut, and form one cluster."""
    degree = (similarity @ np.ones((similarity.size, 1)))[:, 0]
    linked = np.flatnonzero(degree > 0)
    labels = np.full(similarity.size, count)
    count = min(count - (len(linked) < similarity.size), len(linked))
    if count < 2:
        labels[linked] = 0
        return labels
    scale = 1 / np.sqrt(degree[linked, None])

    def product(vectors: np.ndarray) -> np.ndarray:
        padded = np.zeros((similarity.size, vectors.shape[1]), np.float32)
        padded[linked] = scale * vectors
        return scale * (similarity @ padded)[linked]

    # A sparse graph's leading eigenvalues crowd near 1, so it needs more steps; they are cheap.
    steps = 16 if similarity.density > 0.05 else 32
    embedding = scale * spectrum.leading_vectors(product, len(linked), count, steps, rng)
    # With more components than clusters some rows are zero, and have no direction to discretise.
    embedding[:, 0] += 1e-12 * ~embedding.any(axis=1)
    labels[linked] = discretize(embedding.astype(np.float64), random_state=int(rng.integers(2**31)))
    return labels


@shared
def cluster_features(
    X: np.ndarray, threshold: float, n_clusters: int | None, n_eigenvalues: int, memory_gb: float | None, seed: int
) -> Clusters:
    """Cluster the columns of X (samples, features) by the normalised cut of their similarity."""
    rng = np.random.default_rng(seed)
    unit, constant = unit_columns(X)
    unit = np.ascontiguousarray(unit.T[~constant], np.float32)
    labels, degree = np.full(X.shape[1], -1), np.zeros(X.shape[1])
    if not len(unit):
        return Clusters(labels, degree, np.empty(0), 0.0)
    with parallel.limit():
        similarity = similarity_of(unit, threshold, memory_gb)
        scree = spectrum.scree(lambda vectors: similarity @ vectors + vectors, len(unit), n_eigenvalues, rng)
        _, found = np.unique(_normalised_cut(similarity, n_clusters or knee(scree), rng), return_inverse=True)
        members = found[:, None] == np.arange(found.max() + 1)
        labels[~constant], degree[~constant] = found, (similarity @ members)[members]
    return Clusters(labels, degree, scree, similarity.density)
