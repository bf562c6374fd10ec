"""What the labels of rows and columns say, and matching regions by them."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from leanclip.connectome import count_regions, to_edges, to_matrices
from leanclip.errors import LeanclipError, some
from leanclip.io.arrays import Array
from leanclip.io.tables import token

Labels = tuple[str, ...]
TIME = r"t|tr|tp|time|time[ _]?point|vol|volume|frame|scan|image|img|sample|onset|sec|seconds"
NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?"
NUMBERED = re.compile(rf"((?P<time>{TIME})|v|x|var|col|column|unnamed:|)[ _.-]?(?P<number>{NUMBER}(:{NUMBER})*) ?s?")


@lru_cache(maxsize=8192)
def label_key(label: str) -> str:
    """`#7`, `Mean_7`, `#Mean_7`, `007` and `7.0` all name the region numbered 7."""
    key = token(label.lstrip("# "))
    number = re.fullmatch(rf"(?:(?:nz)?mean_)?({NUMBER})", key)
    return f"{float(number[1]):.15g}" if number else key


@lru_cache(maxsize=64)
def axis_of(labels: Labels) -> str:
    """`regions`, `time`, or empty for labels that could be either: rising numbers, or V1, V2, V3."""
    parts = [part for label in labels if (part := NUMBERED.fullmatch(label.casefold()))]
    if len(parts) < len(labels):
        return "regions" if 2 * len(set(labels)) > len(labels) else ""
    numbers = [[float(n) for n in part["number"].split(":")] for part in parts]
    if any(first > second for first, second in pairwise(numbers)):
        return "regions" if len(set(labels)) == len(labels) else ""
    return "time" if parts and all(part["time"] for part in parts) else ""


@lru_cache(maxsize=64)
def _counted(labels: Labels) -> list[int]:
    """The numbers of labels that a library made up, 0 to n - 1 or V1 to Vn, in any order; else none."""
    parts = [part for label in labels if (part := re.fullmatch(r"(v|x|var|col|column|)[ _]?(\d+)", label_key(label)))]
    numbers = [int(part[2]) for part in parts]
    start = int(bool(parts and parts[0][1] and min(numbers)))
    return numbers if sorted(numbers) == list(range(start, start + len(labels))) else []


def are_positions(labels: Labels) -> bool:
    """Whether the labels say no more than their order does."""
    numbers = _counted(labels)
    return not labels or (bool(numbers) and numbers == sorted(numbers))


def with_listed_names(array: Array) -> Array:
    """With its regions' names, if the file has a variable such as `labels` that holds a word for each."""
    if array.values.ndim != 2:
        return array
    for variable, names in array.lists.items():
        is_named = re.search("label|name|roi|region|parcel|node", variable.casefold())
        if is_named and len(set(names)) == len(names) and all(re.search("[a-zA-Z]", name) for name in names):
            index, header = (names if len(names) == length else () for length in array.values.shape)
            if index or header:
                return replace(array, index=index, header=header)
    return array


def _order(own: Labels, wanted: Labels) -> list[int] | None:
    """Where each wanted region stands among `own`, which are as many. None if they are other regions."""
    have, want = [label_key(label) for label in own], [label_key(label) for label in wanted]
    if not wanted:
        return list(np.argsort(_counted(own)))
    if len(set(have)) == len(have) and set(have) == set(want):
        places = {key: place for place, key in enumerate(have)}
        return [places[key] for key in want]
    counts_words = have == [str(i + 1) for i in range(len(have))] and not all(map(str.isdigit, want))
    return [] if have == want or are_positions(own) or counts_words else None


def aligned(edges: np.ndarray, own: Labels, wanted: Labels, count: int, name: str, others: str) -> np.ndarray:
    """`edges`, whose regions are `own`, in the order of the `count` regions `wanted`, which `others` have."""
    found = count_regions(len(edges))
    if found == count and own == wanted:
        return edges
    if found == count and (order := _order(own, wanted)) is not None:
        return to_edges(to_matrices(edges)[np.ix_(order, order)]) if order else edges
    have, want = ({label_key(label): label.lstrip("# ") for label in labels} for labels in (own, wanted))
    absent = [label for key, label in want.items() if have and key not in have]
    extra = [label for key, label in have.items() if want and key not in want]
    said = [f"{name} has {found} regions; {others} {count}."]
    if found == count:
        said = [f"{name} does not name the regions that {others}."]
    said += [f"{word}: {some(labels)}." for word, labels in (("Missing", absent), ("Unexpected", extra)) if labels]
    if len(have) < len(own):
        said.append("Labels that repeat must be in the same order.")
    raise LeanclipError(" ".join(said))
