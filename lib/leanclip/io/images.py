"""Time series from preprocessed NIfTI images, through nilearn's maskers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.io.arrays import Array
from leanclip.io.containers import refusing_damage
from leanclip.io.file_names import confounds_file
from leanclip.io.limits import SMALL_IMAGE, check_expansion
from leanclip.io.options import Reading
from leanclip.io.series import censored
from leanclip.io.tables import column, numbers, read_table

MOTION = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
PER_VOLUME = ("motion_outlier", "non_steady_state")  # fMRIPrep writes a column for each such volume, so maybe none


def _columns(table: pd.DataFrame, wanted: tuple[str, ...]) -> np.ndarray:
    """A name is a column, `motion` is the six motion parameters, and a final * takes every column so begun."""
    names: list[str] = []
    for name in wanted:
        found = [c for c in table.columns if c.startswith(name[:-1])] if name.endswith("*") else [name]
        if not found and not name.startswith(PER_VOLUME):
            raise LeanclipError(f"{table.attrs['name']} has no column '{name}'. It has {some(table.columns)}.")
        names += MOTION if name == "motion" else found
    columns = [numbers(column(table, name, "confounds")) for name in dict.fromkeys(names)]
    # Derivatives have no first value.
    return np.array([values.fillna(values.mean()).fillna(0) for values in columns]).reshape(-1, len(table)).T


def _cleaned(array: Array, image: Path, wanted: tuple[str, ...]) -> Array:
    """Censor the volumes that fMRIPrep found not to be in a steady state; then regress out a trend and confounds."""
    from nilearn import signal

    if (path := confounds_file(image)) is None:
        if wanted:
            raise LeanclipError(f"{image.name}: confounds are named, but no desc-confounds table lies beside it.")
        return array
    table, values = read_table(path), array.values.copy()
    if len(table) != len(values):
        raise LeanclipError(f"{path.name} has {len(table)} rows, but {image.name} has {len(values)} volumes.")
    unsteady = _columns(table, ("non_steady_state*",)).any(axis=1)
    kept = ~unsteady & ~censored(values)
    values[~kept] = np.nan
    notes = ["The volumes that fMRIPrep marks as not in a steady state are censored"] if unsteady.any() else []
    if not wanted or not kept.any():
        return replace(array, values=values, notes=tuple(notes))
    confounds = np.column_stack([np.arange(len(values)), _columns(table, wanted)])[kept]
    if confounds.shape[1] + 2 >= kept.sum():
        raise LeanclipError(
            f"{image.name} has {kept.sum()} usable volumes, too few for {confounds.shape[1] - 1} confounds: "
            "no signal would be left. Name fewer."
        )
    usable = np.ix_(kept, np.ptp(values[kept], axis=0) > 0)
    values[usable] = signal.clean(values[usable], detrend=False, standardize=None, confounds=confounds)
    notes.append(f"A linear trend and the confounds {some(wanted)} are regressed out")
    return replace(array, values=values, regressors=confounds.shape[1], notes=tuple(notes))


def _load(path: Path) -> Any:
    import nibabel

    scan: Any = nibabel.load(path)
    if len(scan.shape) != 4:
        advice = " Give parcellated CIFTI as timeseries: or matrices:." if isinstance(scan, nibabel.Cifti2Image) else ""
        raise LeanclipError(f"{path.name} has the shape {scan.shape}; expected a 4D image, with time last.{advice}")
    check_expansion(path, 4 * np.prod(scan.shape, dtype=float), SMALL_IMAGE)
    # nilearn gives a sphere's mean the type of the image, which would round it.
    is_whole = scan.get_data_dtype().kind in "iu"
    return nibabel.Nifti1Image(scan.get_fdata(dtype=np.float32), scan.affine) if is_whole else scan


def extract(path: Path, atlas: Path | np.ndarray, how: Reading) -> Array:
    """Each region's mean signal. A region outside the image is blank."""
    import nibabel
    from nilearn import image, maskers

    with refusing_damage(path):
        scan = _load(path)
        if isinstance(atlas, Path):
            labelled = image.math_img("np.nan_to_num(atlas)", atlas=atlas)  # SPM's background is NaN
            labels = np.setdiff1d(image.get_data(labelled), [0]).astype(int)
            fitted = image.resample_to_img(labelled, scan, interpolation="nearest")
            inside = np.isin(labels, image.get_data(fitted))
            masker = maskers.NiftiLabelsMasker(fitted, resampling_target=None, standardize=None, reports=False)
        else:
            labels = np.empty(0, int)
            voxels = nibabel.affines.apply_affine(np.linalg.inv(scan.affine), atlas).round()
            inside = ((voxels >= 0) & (voxels < scan.shape[:3])).all(axis=1)
            masker = maskers.NiftiSpheresMasker(
                atlas[inside], how.radius, allow_overlap=True, standardize=None, reports=False
            )
        if not inside.any():
            raise LeanclipError(f"No region lies inside {path.name}. Is it in the same space as regions:?")
        series = np.asarray(masker.fit_transform(scan), float)
    values = np.full((len(series), len(inside)), np.nan)
    values[:, inside] = series
    array = Array(path.name, values, tuple(f"#{label}" for label in labels), format="NIfTI")
    return _cleaned(array, path, how.confounds)
