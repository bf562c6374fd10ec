"""CLIP as a scikit-learn feature selector."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from leanclip import settings
from leanclip.pruning.clustering import cluster_features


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
        None allows a third of the free memory, up to 8 GB, or 2 GB on a GPU.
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

    def __init__(
        self,
        share: float = 0.05,
        min_per_cluster: int = 5,
        threshold: float = 0.3,
        n_clusters: int | None = None,
        n_eigenvalues: int = 1000,
        memory_gb: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.share = share
        self.min_per_cluster = min_per_cluster
        self.threshold = threshold
        self.n_clusters = n_clusters
        self.n_eigenvalues = n_eigenvalues
        self.memory_gb = memory_gb
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "ClipSelector":
        """Cluster the columns of X (samples, features)."""
        X = validate_data(self, X, dtype=[np.float32, np.float64], ensure_min_samples=2)
        chosen = settings.Clip(**{key: getattr(self, key) for key in settings.Clip.model_fields})
        found = cluster_features(X, chosen, check_random_state(self.random_state).randint(2**31))
        self.labels_, self.n_clusters_, self.degree_ = found.labels, found.count, found.degree
        self.eigenvalues_, self.density_ = found.scree, found.density
        self.support_ = found.support(self.share, self.min_per_cluster)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_
