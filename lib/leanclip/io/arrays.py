"""Scans before they are connectomes: whose they are, and their numbers with all that the file says about them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

VARIABLES = "variable"  # the `index_name` of a stack whose file has a variable for each scan


@dataclass(frozen=True)
class Array:
    name: str  # of its file, or of its place in a stack
    values: np.ndarray
    header: tuple[str, ...] = ()  # the columns' labels
    index: tuple[str, ...] = ()  # the rows' labels
    index_name: str = ""
    variable: str = ""  # its name inside a file that can hold several arrays
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the file's other vectors, as text
    format: str = ""  # set if the format itself makes the columns regions, and defines `scale` if that is set
    scale: str = ""
    xyz: np.ndarray | None = None
    regressors: int = 0  # how many were regressed out of a time series
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Listing:
    """A feature set's scans by name, matched to the rows of the participants table."""

    items: dict[str, Path | Array]
    by_row: list[tuple[str, ...]]
    strays: list[str]  # those of no row
    wild: dict[str, str] = field(default_factory=dict)  # what a pattern's wildcards stood for
    notes: tuple[str, ...] = ()
