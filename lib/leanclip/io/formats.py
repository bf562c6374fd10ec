"""One file, in any format that is read, as an Array."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from leanclip.errors import LeanclipError, some, suggest
from leanclip.files import read_text
from leanclip.io import containers, workbooks
from leanclip.io.arrays import VARIABLES, Array
from leanclip.io.containers import Variables
from leanclip.io.limits import MAX_SCANS, check_expansion
from leanclip.io.numeric_text import read_numbers
from leanclip.io.options import Reading

CONN_NUISANCE = re.compile(r"gr[ae]y matter|white matter|csf|realignment|scrubbing|effect of .*|q[ac]_.*", re.I)


def _cifti(path: Path) -> Array:
    import nibabel
    from nibabel.cifti2 import Cifti2Image, ParcelsAxis, SeriesAxis

    with containers.refusing_damage(path):
        image: Any = nibabel.load(path)
        axes = [image.header.get_axis(i) for i in range(len(image.shape))] if isinstance(image, Cifti2Image) else []
        if list(map(type, axes)) not in ([SeriesAxis, ParcelsAxis], [ParcelsAxis, ParcelsAxis]):
            raise LeanclipError(
                f"{path.name} is no parcellated CIFTI file (.ptseries.nii, .pconn.nii). Give a NIfTI image as images:, "
                "with regions:, and parcellate a dense CIFTI file with wb_command -cifti-parcellate."
            )
        check_expansion(path, 8 * np.prod(image.shape, dtype=float))
        index = tuple(map(str, axes[0].name)) if isinstance(axes[0], ParcelsAxis) else ()
        return Array(path.name, image.get_fdata(), tuple(map(str, axes[1].name)), index, format="CIFTI")


def _netcc(path: Path, how: Reading) -> Array:
    """AFNI 3dNetCorr: the regions' names, their numbers, and then matrices, each under a title such as `# CC`."""
    top, *rest = re.split(r"(?m)^#\s*(CC|FZ|PC|PCB)\s*$", read_text(path))
    blocks, title = dict(zip(rest[::2], rest[1::2], strict=True)), how.variable or "CC"
    if title not in blocks:
        raise LeanclipError(f"{path.name} has no matrix '{title}'. It has {some(blocks) or 'none'}.")
    rows = [line.split() for line in top.splitlines() if line.strip() and not line.startswith("#")]
    with containers.refusing_damage(path):
        values = np.loadtxt(blocks[title].strip().splitlines(), ndmin=2)
        labels = next(row for row in rows if len(row) == values.shape[1])
    return Array(path.name, values, tuple(labels), format="AFNI", scale="z" if title == "FZ" else "r")


def _conn_regions(name: str, values: np.ndarray, held: Variables, kept: list[int]) -> Array:
    centres = [np.ravel(centre) for centre in held.get("xyz", ())]
    placed = all(i < len(centres) and len(centres[i]) == 3 for i in kept)
    xyz = np.array([centres[i] for i in kept], float) if placed else None
    return Array(name, values, tuple(str(held["names"][i]).strip() for i in kept), format="CONN", xyz=xyz)


def _conn_series(name: str, held: Variables) -> Array:
    """A cell for each region or confound, over all sessions; the condition's volumes have a positive weight."""
    names, cells = held["names"], held["data"]
    kept = [i for i, cell in enumerate(cells) if np.ndim(cell) == 1 and not CONN_NUISANCE.fullmatch(names[i].strip())]
    values = np.column_stack([cells[i] for i in kept]).astype(float)
    if len(weights := held.get("conditionweights", ())):
        values[np.asarray(weights[0] if np.ndim(weights[0]) else weights) <= 0] = np.nan
    others = [label for i, label in enumerate(names) if i not in kept]
    notes = (f"CONN's signals that are no single region are left out: {some(others)}",) if others else ()
    return replace(_conn_regions(name, values, held, kept), notes=notes)


def _is_numbers(value: object, fewest_axes: int) -> bool:
    if isinstance(value, list):  # MATLAB's cells
        return bool(value) and all(_is_numbers(cell, 2) for cell in value)
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.squeeze().ndim >= fewest_axes


def _candidates(held: Variables, name: str, how: Reading) -> list[str]:
    """The variables that could be the data."""
    if "" in held:
        return [""]
    if how.variable:
        if how.variable not in held:
            raise LeanclipError(f"{name} has no variable '{how.variable}'. {suggest(how.variable, held)}")
        return [how.variable]
    tables, vectors = ([key for key, value in held.items() if _is_numbers(value, axes)] for axes in (2, 1))
    outermost = [key for key in tables if "/" not in key and not isinstance(held[key], list)]
    return [key for key in tables if key in ("ROISignals", "Z")] or outermost or tables or vectors


def _lists(held: Variables) -> dict[str, tuple[str, ...]]:
    """The vectors that are short enough to label scans or regions, as text."""
    flat = {key: value for key, value in held.items() if isinstance(value, list) and not any(map(np.ndim, value))}
    flat |= {key: v.ravel().tolist() for key, v in held.items() if isinstance(v, np.ndarray) and v.size in v.shape}
    return {key: tuple(map(workbooks.text, items)) for key, items in flat.items() if 2 < len(items) <= MAX_SCANS}


def _from_container(path: Path, how: Reading, is_stack: bool) -> Array:
    held, name = containers.contents(path), path.name
    with containers.refusing_damage(path):
        cells = all(isinstance(held.get(key), list) for key in ("data", "names"))
        if cells and how.variable in (None, "data") and any(np.ndim(cell) == 1 for cell in held["data"]):
            return _conn_series(name, held)
        found = _candidates(held, name, how)
        if is_stack and len(found) > 1:  # a variable for each subject
            return Array(name, np.fromiter(map(held.get, found), object), index=tuple(found), index_name=VARIABLES)
        if len(found) != 1:
            advice = f" Add a line such as `variable: {found[0]}`." if found else ""
            raise LeanclipError(f"{name} holds {len(found)} arrays of numbers ({some(found or held)}).{advice}")
        data = held.pop(key := found[0])
        if not _is_numbers(data, 1):
            raise LeanclipError(f"{name}: {key or 'its content'} is not an array of real numbers.")
        if key == "Z" and "names" in held:  # CONN's: sources by targets, the sources first; then any subjects
            return replace(_conn_regions(name, data[:, : len(data)], held, list(range(len(data)))), scale="z")
        values = np.fromiter(data, object) if isinstance(data, list) else data.squeeze()
        return Array(name, values, variable=key, lists=_lists(held))


def read_array(path: Path, how: Reading, known: tuple[str, ...] = ()) -> Array:
    """For a file of everyone's scans, `known` are the columns of the participants' table, the ids first."""
    suffix = path.suffix.casefold()
    if suffix in containers.READERS:
        return _from_container(path, how, bool(known))
    if path.name.casefold().endswith((".nii", ".nii.gz")):
        return _cifti(path)
    if suffix == ".netcc":
        return _netcc(path, how)
    return read_numbers(path, how, known)
