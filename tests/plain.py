"""The papers' recipes written the plain way, with stock libraries: what tests and timings compare against."""

import numpy as np
from kneed import KneeLocator
from scipy import sparse
from scipy.sparse.linalg import eigs
from sklearn.cluster import SpectralClustering


def similarity(X):
    S = np.abs(np.corrcoef(X.T))
    S[S < 0.3] = 0
    return S


def clip(X):
    """Returns the scree, its knee and the clusters."""
    S = similarity(X)
    scree = np.sort(np.abs(eigs(sparse.csr_matrix(S), k=1000, return_eigenvectors=False)))[::-1]
    knee = KneeLocator(
        np.arange(1, 1001), scree, S=1, curve="convex", direction="decreasing", interp_method="polynomial"
    ).knee
    # The dense matrix here: SuperLU runs out of memory on the sparse one.
    clustering = SpectralClustering(knee, affinity="precomputed", assign_labels="discretize", random_state=0)
    return scree, int(knee), clustering.fit_predict(S)


def cut_cost(S, labels):
    """Equation 10 of Gupta et al."""
    members = (labels[:, None] == np.unique(labels)).astype(S.dtype)
    links = S @ members
    return float(np.mean(1 - (members * links).sum(0) / (members.T @ links.sum(1))))
