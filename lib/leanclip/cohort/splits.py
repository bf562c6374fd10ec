"""Outer and inner folds, and permutations. A group (a subject, or a family) is never divided."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.target import Target
from leanclip.errors import LeanclipError, some

Kind = Literal["stratified", "site", "holdout"]


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one purpose, independent of every other purpose's."""
    return int(np.random.SeedSequence([seed, zlib.crc32(repr(purpose).encode())]).generate_state(1)[0] >> 1)


def codes(values: object) -> np.ndarray:
    """Number the distinct values in order of appearance."""
    return pd.factorize(np.asarray(values), use_na_sentinel=False)[0]


def _queue(
    y: np.ndarray, groups: np.ndarray, seed: int, sites: np.ndarray | None, matched: np.ndarray | None = None
) -> np.ndarray:
    """Each row's group's place in a queue: controls, mixed families, then patients; alike together.

    Dealing the queue out balances the folds on label, then on the `matched` strata, then on site.
    """
    groups, rng = codes(groups), np.random.default_rng(seed)
    sizes, first = np.bincount(groups), np.unique(groups, return_index=True)[1]
    keys = [rng.random(len(sizes)), sizes]
    if sites is not None:  # in a new order each time, or a small site would always fall in the same folds
        keys.append(rng.permutation(sites.max() + 1)[sites[first]])
    if matched is not None:
        keys.append(matched[first])
    return np.argsort(np.lexsort((*keys, np.bincount(groups, y) / sizes)))[groups]


def groups_per_class(y: np.ndarray, groups: np.ndarray) -> int:
    """How many groups hold the rarer class."""
    return min(len(pd.unique(groups[y == label])) for label in (0, 1))


def inner_folds(
    y: np.ndarray, groups: np.ndarray, count: int, seed: int, sites: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified (train, validation) rows; fewer than `count` if the rarer class has too few groups."""
    count = min(count, groups_per_class(y, groups))
    if count < 2:
        raise LeanclipError("Choosing settings needs two subjects or families of each class in the training fold.")
    fold = _queue(y, groups, seed, sites) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def hold_out(
    y: np.ndarray,
    groups: np.ndarray,
    share: float,
    seed: int,
    sites: np.ndarray | None = None,
    matched: np.ndarray | None = None,
) -> np.ndarray:
    """True for about `share` of the groups, with both classes on both sides; none if that cannot be."""
    if share == 0 or groups_per_class(y, groups) < 2:
        return np.zeros(len(y), bool)
    place = _queue(y, groups, seed, sites, matched)
    held = np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)
    for label, end in ((0, place.min()), (1, place.max())):
        if label not in y[held]:
            held |= place == end
    return held if len(set(y[~held])) == 2 else np.zeros(len(y), bool)


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    test: np.ndarray  # (scans,) True where held out
    seed: int  # of everything that is fitted in it

    @cached_property
    def train(self) -> np.ndarray:
        return np.flatnonzero(~self.test)


def _site_folds(cohort: Cohort, count: int) -> np.ndarray:
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from sklearn.model_selection import GroupKFold

    site, group = codes(cohort.sites), codes(cohort.groups)
    # Sites that share a subject or a family must be held out together.
    members = sparse.csr_array((np.ones(len(site)), (site, group)))
    n_blocks, block = connected_components(members @ members.T, directed=False)
    if n_blocks < count:
        joined = " that share no subject or family" if n_blocks <= site.max() else ""
        raise LeanclipError(
            f"evaluation.folds is {count}, but there are only {n_blocks} sites{joined} "
            f"({some(pd.unique(cohort.sites))}). Lower folds, or use split: stratified."
        )
    fold = np.empty(len(site), int)
    for k, (_, test) in enumerate(GroupKFold(count).split(site, groups=block[site])):
        fold[test] = k
    return fold


def outer_splits(cohort: Cohort, kind: Kind, folds: int, repeats: int, seed: int) -> list[Split]:
    y, groups = cohort.target.upper, cohort.groups
    fewest = groups_per_class(y, groups)
    needed = {"stratified": max(folds, 3), "holdout": 5, "site": 3}[kind]
    if fewest < needed:
        raise LeanclipError(
            f"The smaller class has {fewest} subjects or families; {kind} evaluation with "
            f"{folds} folds needs at least {needed}. Lower evaluation.folds or add subjects."
        )
    sites = codes(cohort.sites)
    matched = codes(cohort.matched.astype(str).agg("\t".join, axis=1)) if cohort.matched.shape[1] else None
    if kind == "holdout":
        held = hold_out(y, groups, 0.2, derive_seed(seed, "holdout"), sites, matched)
        splits = [Split(0, 0, held, derive_seed(seed, 0, 0))]
    else:
        rounds = [_site_folds(cohort, folds)] if kind == "site" else [
            _queue(y, groups, derive_seed(seed, "repeat", repeat), sites, matched) % folds
            for repeat in range(repeats)
        ]  # fmt: skip
        splits = [
            Split(r, k, fold == k, derive_seed(seed, r, k)) for r, fold in enumerate(rounds) for k in range(folds)
        ]
    for split in splits:
        if groups_per_class(y[~split.test], groups[~split.test]) < 2:
            where = f" (sites {some(pd.unique(cohort.sites[split.test]))})" if kind == "site" else ""
            raise LeanclipError(
                f"Holding out fold {split.fold}{where} leaves fewer than two subjects of one class to train on."
            )
    return splits


def permute(
    y: np.ndarray, subjects: np.ndarray, groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Shuffle labels by subject. Families of one size and stratum swap labels whole, and shuffle them within."""
    subject = codes(subjects)
    first = np.unique(subject, return_index=True)[1]
    family = codes(groups[first])
    head = np.unique(family, return_index=True)[1]
    size, stratum = np.bincount(family)[family], codes(strata[first][head])[family]
    source = np.lexsort((rng.random(len(first)), rng.permutation(len(head))[family], size, stratum))
    labels = np.empty(len(first), y.dtype)
    labels[np.lexsort((family, size, stratum))] = y[first][source]
    return labels[subject]


def permuted(cohort: Cohort, strata: np.ndarray, seeds: Iterable[int]) -> list[Target]:
    y, subjects, groups = cohort.target, codes(cohort.subjects), codes(cohort.groups)
    return [replace(y, values=permute(y.values, subjects, groups, strata, np.random.default_rng(s))) for s in seeds]
