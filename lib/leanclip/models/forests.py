"""Random forests and extra trees.

A search reads every draw off one forest as large as any of them, with the predictions that separate fits give.
With 10 draws that is 5 times as fast as growing each, and the gain grows with their number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.base import BaseEstimator

from leanclip.cohort.target import Target
from leanclip.execution import parallel
from leanclip.execution.sharing import shared
from leanclip.features.parameters import PythonOnly, Trees, parameters
from leanclip.models.estimator import Classifier, Solution
from leanclip.models.foreign import Library
from leanclip.models.samples import Samples
from leanclip.models.tuning import Settings


@shared
def _paths(forest: BaseEstimator, X: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """(samples, nodes) the nodes that each sample passes; and each node's tree, number, and vote less its parent's."""
    nodes = []
    for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
        vote, inner = tree.value[:, 0, -1].copy(), np.flatnonzero(tree.children_left >= 0)
        vote[np.stack([tree.children_left, tree.children_right])[:, inner]] -= vote[inner]
        nodes.append([np.full(len(vote), number), np.arange(len(vote)), vote])
    return forest.decision_path(X)[0], np.hstack(nodes)


@dataclass(frozen=True)
class Subforest:
    """Trees take their seeds in turn, so a forest of fewer is a prefix. Each grows its best split first and numbers
    its nodes as they come, so a tree of L leaves is the first 2L - 1 nodes of a larger one."""

    forest: BaseEstimator
    trees: int
    leaves: int
    link: Callable[[np.ndarray], np.ndarray]
    n_parameters = float("nan")

    def decision(self, X: np.ndarray) -> np.ndarray:
        passed, (tree, node, change) = _paths(self.forest, X)
        return self.link(passed @ (change * (tree < self.trees) * (node < 2 * self.leaves - 1)) / self.trees)


@parameters
class RandomForest(Classifier):
    n_estimators: Trees = 300
    max_leaf_nodes: Annotated[int, Field(ge=2, le=1_000_000)] = 50
    read_off: PythonOnly["RandomForest | None"] = None
    cost = "joint"
    kind: ClassVar[str] = "RandomForest"

    @shared
    def _grow(self, samples: Samples, y: Target) -> BaseEstimator:
        from sklearn import ensemble

        forest = getattr(ensemble, self.kind + y.role)(
            self.n_estimators,
            max_leaf_nodes=self.max_leaf_nodes,
            max_features="sqrt",
            random_state=samples.seed,
            n_jobs=parallel.cores(),
        )
        # Trees scan one feature at a time, which column order makes contiguous.
        forest.fit(np.asfortranarray(samples.X), y.values)
        return forest.set_params(n_jobs=None)  # threads would add up the votes in any order

    def solve(self, samples: Samples, y: Target) -> Solution:
        if self.read_off:
            return Solution(Subforest(self.read_off._grow(samples, y), self.n_estimators, self.max_leaf_nodes, y.link))
        forest = self._grow(samples, y)
        return Solution(Library(forest, sum(tree.tree_.node_count for tree in forest.estimators_)))

    def _quicker(self) -> Settings:
        return {"n_estimators": min(self.n_estimators, 100)}

    def candidates(self, settings: list[Settings]) -> list[Classifier]:
        forests = [replace(self, **one) for one in settings]  # type: ignore[arg-type]
        largest = type(self)(max(f.n_estimators for f in forests), max(f.max_leaf_nodes for f in forests))
        return [replace(forest, read_off=largest) for forest in forests]


@parameters
class ExtraTrees(RandomForest):
    kind = "ExtraTrees"
