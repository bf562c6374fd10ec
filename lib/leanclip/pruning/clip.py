"""CLIP as a scikit-learn feature selector."""

from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leanclip.cohort.splits import derive_seed
from leanclip.errors import LeanclipError
from leanclip.features.parameters import Seed, checked, parameters, seed_of
from leanclip.fields import Count, OpenShare
from leanclip.models.estimator import Details, Memory
from leanclip.models.samples import Samples

if TYPE_CHECKING:
    from leanclip.pruning.clustering import Clusters

MOST_FEATURES = 250_000


@parameters
class ClipSelector(SelectorMixin, BaseEstimator):
    """Correlation-based elimination of inputs. It does not use the labels.

    Parameters
    ----------
    share : float
        The share of each cluster to keep.
    min_per_cluster : int
        The fewest to keep from a cluster that has that many.
    threshold : float
        Absolute correlations below this count as zero.
    n_clusters : int or None
        None takes the knee of the scree.
    n_eigenvalues : int
        The length of the scree.
    memory_gb : float or None
        Memory for the similarity matrix; what does not fit is recomputed, with the same result.
        None allows a third of the free memory, up to 8 GB, or half of a GPU's.
    random_state : int, RandomState or None
        Seeds the eigensolver and the discretisation.

    Attributes
    ----------
    labels_ : ndarray (features,)
        Each feature's cluster; -1 for a constant feature, which is never kept.
    n_clusters_ : int
        The number of clusters that have members.
    eigenvalues_ : ndarray
        The scree.
    degree_ : ndarray (features,)
        Intra-cluster degree.
    density_ : float
        The share of pairs of features at or above `threshold`.
    """

    share: Annotated[float, Field(ge=0, le=1)] = 0.05
    min_per_cluster: Count = 5
    threshold: OpenShare = 0.3
    n_clusters: Annotated[int, Field(gt=0, le=10_000)] | None = None
    n_eigenvalues: PositiveInt = 1000
    memory_gb: PositiveFloat | None = None
    random_state: Seed = 0

    def _clusters(self, X: np.ndarray, seed: int) -> "Clusters":
        from leanclip.pruning.clustering import cluster_features  # numba, which most models do without

        seed = derive_seed(seed, "clip")
        return cluster_features(X, self.threshold, self.n_clusters, self.n_eigenvalues, self.memory_gb, seed)

    def select(self, samples: Samples) -> tuple[np.ndarray, Details]:
        """For a model that builds on CLIP: the mask of kept features, and what to record."""
        found = self._clusters(samples.X, samples.seed)
        kept = found.support(self.share, self.min_per_cluster)
        return kept, {
            "clip": [{"clusters": found.count, "density": found.density, "kept": int(kept.sum())}],
            "scree": [{"rank": rank, "eigenvalue": value} for rank, value in enumerate(found.scree.tolist(), 1)],
        }

    def beside(self, other: Memory, n_features: int) -> Memory:
        """The memory of CLIP and of the model that builds on it."""
        if n_features > MOST_FEATURES:
            raise LeanclipError(f"CLIP would run on {n_features:,} features; the limit is {MOST_FEATURES:,}.")
        similarity = min(1.5 * n_features**2, (self.memory_gb or 8) * 1e9)
        return Memory(other.least + 4 * 2000 * n_features, other.more + similarity)

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the columns of X (samples, features)."""
        values = validate_data(self, X, dtype=[np.float32, np.float64], ensure_min_samples=2)
        found = checked(self)._clusters(values, seed_of(self.random_state))
        self.labels_, self.n_clusters_, self.degree_ = found.labels, found.count, found.degree
        self.eigenvalues_, self.density_ = found.scree, found.density
        self.support_ = found.support(self.share, self.min_per_cluster)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_
