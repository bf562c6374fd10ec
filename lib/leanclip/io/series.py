"""Regional time series as one scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from leanclip.connectome import pearson
from leanclip.errors import LeanclipError
from leanclip.io import file_names
from leanclip.io.arrays import Array
from leanclip.io.labels import axis_of
from leanclip.io.limits import MAX_REGIONS
from leanclip.io.numeric_text import steps_evenly
from leanclip.io.options import Reading
from leanclip.io.scans import Scan, is_symmetric, some_regions
from leanclip.io.tables import column, numbers, read_table

CLOCK = "the first column rises in even steps, and is read as data. If it is the time, add `index: true`."


def layout_note(orientation: str, witness: str) -> str:
    rows, columns = ("time points", "regions") if orientation == "time_by_regions" else ("regions", "time points")
    return f"Rows are {rows} and columns are {columns}, according to {witness}"


def _orientation(array: Array, how: Reading, assumed: tuple[str, str] | None) -> tuple[str, str] | None:
    """Which way round the file is, and what shows it."""
    if array.format:
        return "time_by_regions", array.format
    if how.orientation:
        return how.orientation, "the study"
    across, down = axis_of(array.header), axis_of(array.index)
    if across != down:
        return "time_by_regions" if across == "regions" or down == "time" else "regions_by_time", "the labels"
    if how.columns:
        return "time_by_regions", "the study's columns"
    return assumed or file_names.convention(file_names.ORIENTATIONS, array.name, array.variable)


def censored(series: np.ndarray) -> np.ndarray:
    """(time, regions) -> (time,) True where a volume is blank, or has one value in every region that varies."""
    finite = np.isfinite(series)
    series = series if finite.all() else np.where(finite, series, np.nan)
    varies = np.fmax.reduce(series, axis=0) > np.fmin.reduce(series, axis=0)
    if varies.sum() < 2:
        return ~finite.any(axis=1)
    series = series if varies.all() else series[:, varies]
    return ~(np.fmax.reduce(series, axis=1) > np.fmin.reduce(series, axis=1))


def without_outliers(array: Array, table: Path) -> Array:
    """XCP-D leaves out the volumes with too much motion in its linc mode, and interpolates them in the others."""
    outliers = numbers(column(read_table(table), "framewise_displacement", "XCP-D's outliers")).to_numpy() > 0
    if len(array.values) == np.sum(~outliers):
        return array
    if len(array.values) != len(outliers):
        raise LeanclipError(
            f"{table.name} keeps {np.sum(~outliers)} of {len(outliers)} volumes, but {array.name} has "
            f"{len(array.values)} rows. Are they from the same run of XCP-D?"
        )
    notes = (*array.notes, "The volumes that XCP-D's outliers file marks are censored")
    return replace(array, values=np.where(outliers[:, None], np.nan, array.values), notes=notes)


def from_series(array: Array, how: Reading, assumed: tuple[str, str] | None) -> Scan:
    """If nothing shows the orientation, the scan is a draft that takes the rows for time."""
    name, shape = array.name, array.values.shape
    if len(shape) != 2 or min(shape) < 2:
        raise LeanclipError(f"{name} has the shape {shape}; expected a table of time points and regions.")
    values, labels = np.asarray(array.values, float), array.header
    if is_symmetric(values):
        raise LeanclipError(f"{name} is a symmetric {shape[0]} x {shape[1]} matrix, not a time series. Use matrices:.")
    known, notes = _orientation(array, how, assumed), list(array.notes)
    if known:
        notes.append(layout_note(*known))
    elif not 3 <= shape[1] <= MAX_REGIONS:
        return Scan(np.empty(0, np.float32), shape=shape, draft=True)
    doubt = CLOCK if how.index is None and not array.index and steps_evenly(values[:, 0]) else ""
    if known and known[0] == "regions_by_time":
        values, labels = values.T, array.index
    chosen = some_regions(values.shape[1], how, name)
    values, labels = values[:, chosen], labels[chosen]
    if len(values) < 2 + how.smooth:
        raise LeanclipError(f"{name} has only {len(values)} time points. Is the file cut short?")
    if (blank := censored(values)).any():
        values = np.where(blank[:, None], np.nan, values)
        notes.append("Volumes that are blank, or have one value in every region, are censored")
    if how.smooth > 1:
        values = np.lib.stride_tricks.sliding_window_view(values, how.smooth, axis=0).mean(axis=2)
    xyz = None if array.xyz is None else array.xyz[chosen].tolist()
    volumes = int(np.sum(~blank)) - array.regressors
    return Scan(pearson(values), labels, tuple(notes), xyz, shape=shape, volumes=volumes, draft=not known, doubt=doubt)
