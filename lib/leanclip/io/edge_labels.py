"""Labels that name both regions of an edge, such as `r3_r7` or `Insula--Putamen`."""

import re
from collections import Counter
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from leanclip.errors import some

MARKS = ("--", "__", "_to_", " - ", *"~|:/-_. ")


class NamedEdges(NamedTuple):
    regions: tuple[str, ...]
    ends: np.ndarray  # (2, edges)
    fault: str  # empty if the labels name every pair of the regions once


def _named(labels: tuple[str, ...], parts: list[list[str]]) -> NamedEdges | None:
    """None unless most labels are cut into different pairs of the same few regions, as `edge_1`, `edge_2` are not."""
    pairs = [pair for pair in parts if len(pair) == 2]
    regions = list(dict.fromkeys(end for pair in pairs for end in pair))
    counts = Counter(map(frozenset, pairs))
    if 2 * len(counts) <= len(labels) or len(regions) > max(3, len(counts) - 1):
        return None
    regions.sort(key=lambda region: int(region) if region.isdecimal() else 0)
    places = {region: place for place, region in enumerate(regions)}
    odd = [label for label, pair in zip(labels, parts, strict=True) if counts[frozenset(pair)] != 1 or len(pair) != 2]
    absent = next((pair for pair in combinations(regions, 2) if frozenset(pair) not in counts), None)
    fault = f"none is for {' and '.join(absent)}" if absent else ""
    fault = f"these name no pair, or repeat one: {some(odd, 4)}" if odd else fault
    return NamedEdges(tuple(regions), np.array([[places[end] for end in pair] for pair in pairs]).T, fault)


@lru_cache(maxsize=4)
def named_edges(labels: tuple[str, ...]) -> NamedEdges | None:
    """The first way to cut the labels in two that has no fault, or else the first that gives pairs at all."""
    cuts = [[label.split(mark) for label in labels] for mark in MARKS]
    numbers = [re.findall(r"\d+", label) for label in labels]
    if len({re.sub(r"\d+", "", label) for label in labels}) == 1:  # only their numbers differ
        cuts = []
    readings = [named for parts in (*cuts, numbers) if (named := _named(labels, parts))]
    return min(readings, key=lambda named: bool(named.fault), default=None)
