"""Everyone's scans in one array or one table, in a file or in memory, as an Array for each scan."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.io.arrays import VARIABLES, Array, Listing
from leanclip.io.labels import are_positions
from leanclip.io.scans import is_symmetric
from leanclip.io.tables import key_function, token

AXES = {"timeseries": [3], "matrices": [2, 3], "edges": [2]}  # of a stack
ID_VARIABLE = re.compile(r"(.*/)?((sub|subj|subject|participant)s?_?(ids?|list|names?)?|ids?)", re.IGNORECASE)


def _from_memory(name: str, given: Any) -> Array:
    """Through a view that cannot be written to."""
    masked = np.ma.isMaskedArray(given)
    values = given.astype(float).filled(np.nan) if masked else np.asarray(given).view()
    if values.dtype.kind not in "fiu":
        raise LeanclipError(f"{name} must hold real numbers only; got {values.dtype}.")
    values.flags.writeable = False
    labels = [tuple(map(str, axis)) for axis in getattr(given, "axes", ())]  # of a DataFrame or a Series
    return Array(name, values, labels[-1] if labels else (), labels[0] if len(labels) == 2 else ())


class InMemory:
    """A list of arrays, a stack or a DataFrame that the user holds: a scan for each row of the participants table."""

    def __init__(self, given: Any) -> None:
        if isinstance(given, Mapping) and all(hasattr(item, "shape") for item in given.values()):
            given = pd.Series(np.fromiter(given.values(), object), pd.Index(list(given), name="id"))
        is_list = isinstance(given, list | tuple) and given and all(hasattr(item, "shape") for item in given)
        if not is_list and not getattr(given, "shape", ()):
            raise ValueError(f"expected a pattern of files or, in Python, arrays; got {str(given)[:60]}.")
        self.given = given

    def __repr__(self) -> str:
        return f"<{len(self.given)} scans in memory>"

    def stack(self, name: str, id_column: str) -> Array:
        given = self.given
        if isinstance(given, pd.DataFrame):
            ids = [column for column in given if token(str(column)) == token(id_column)]
            stack = _from_memory(name, given := given.set_index(ids[0]) if ids else given)
        else:
            scans = (_from_memory(f"{name} (row {place})", scan) for place, scan in enumerate(given, 1))
            stack = Array(name, np.fromiter(scans, object))
        index = given.index if isinstance(given, pd.DataFrame | pd.Series) else pd.RangeIndex(0)
        has_ids = index.name is not None or index.dtype.kind not in "iu"
        return replace(stack, index=tuple(map(str, index)) if has_ids else (), index_name=id_column)


def _with_listed_ids(stack: Array, key: Callable[[str], str], subjects: set[str]) -> Array:
    """With its scans' ids, if the file has a variable that is named for them, or holds them and is no mere count."""
    for variable, words in stack.lists.items():
        holds_ids = 2 * len(subjects.intersection(map(key, words))) > len(words) and not {"1", "2", "3"} <= set(words)
        if len(words) in stack.values.shape and (holds_ids or ID_VARIABLE.fullmatch(variable)):
            others = {name: other for name, other in stack.lists.items() if name != variable}
            return replace(stack, index=words, lists=others)
    return stack


def _scans_first(stack: Array, kind: str, count: int) -> np.ndarray:
    """NumPy's habit is to put the scans on the first axis, and MATLAB's on the last."""
    values = stack.values
    views = [values, np.moveaxis(values, -1, 0)]
    if values.ndim == 3 and stack.format:
        views = views[1:]
    elif values.ndim < 3 and (values.dtype == object or stack.header or stack.index or stack.format):
        views = views[:1] if len(values) == count or not stack.variable else views
    is_stack = values.dtype == object or values.ndim in AXES[kind]
    views = [view for view in views if is_stack and len(view) == count]
    if kind == "matrices" and len(views) > 1:
        views = [view for view in views if view.ndim == 3 and is_symmetric(view[0])][:1]
    if len(views) != 1:
        raise LeanclipError(
            f"{stack.name} has the shape {values.shape}, and the participants table has {count} rows. A stack of "
            f"{kind} needs a scan for each, on either its first axis or, in a file, its last, but not both. For a file "
            "per scan, put a column in braces in the pattern, such as {participant_id}."
        )
    return views[0]


def match_stack(stack: Array, kind: str, subjects: Sequence[str]) -> Listing:
    """Scans with ids are matched by them. Any others follow the table's rows, whose `subjects` these are."""
    key = key_function(subjects)
    known = set(map(key, subjects))
    stack = _with_listed_ids(stack, key, known)
    ids = [key(value) for value in stack.index]
    counts = not stack.index_name and ids == [str(i + 1) for i in range(len(ids))] and set(ids) != known
    no_ids = stack.format or counts or (are_positions(stack.index) and not (stack.index_name and known & set(ids)))
    by_order = no_ids or (len(known) < len(subjects) and ids == list(map(key, subjects)))  # a row for each visit
    if not by_order and not known & set(ids):
        advice = f" If one of them is everyone's, add a line such as `variable: {stack.index[0]}`."
        problem = f"{stack.name} has the ids {some(stack.index, 2)}, but the subjects {some(subjects, 2)}."
        raise LeanclipError(problem + advice if stack.index_name == VARIABLES else problem)
    owners, scans, owned = subjects if by_order else stack.index, dict[str, Path | Array](), defaultdict(list)
    for row, values in enumerate(_scans_first(stack, kind, len(owners))):
        scan = values if isinstance(values, Array) else replace(stack, values=values, index=())
        if kind == "matrices" and scan.values.ndim == 1 and (side := isqrt(scan.values.size)) ** 2 == scan.values.size:
            scan = replace(scan, values=scan.values.reshape(side, side), header=())  # it was flattened into a row
        name = f"{stack.name} (row {row + 1}, {owners[row]})"
        scans[name] = replace(scan, name=name)
        owned[key(owners[row])].append(name)
    by_row = [[name] for name in scans] if by_order else [owned[key(subject)] for subject in subjects]
    strays = [name for owner in owned.keys() - known for name in owned[owner]]
    how = "in the order of the participants table's rows" if by_order else "matched by their ids"
    return Listing(scans, list(map(tuple, by_row)), strays, notes=(f"The scans are {how}.",))
