"""Fitted objects as JSON and arrays. Only the classes listed here can be rebuilt, so a file cannot run code.

Their names and fields are the saved format: changing one needs a new format version and a migration.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leanclip.connectome import count_regions
from leanclip.errors import LeanclipError
from leanclip.features import combat, covariates, gaps, transforms
from leanclip.files import checksum, json_bytes, npz_bytes, read_npz, read_text, write_atomically
from leanclip.io.sources import Regions, Trained
from leanclip.models import predictors

FORMAT = 2


@dataclass(frozen=True)
class Expected:
    """What a model knows of one source, to read new scans as it read the training ones, and to compare them."""

    name: str
    kind: str
    reading: dict[str, Any]
    labels: list[str]  # of the regions or columns
    mean: np.ndarray  # (features,)
    scale: str | None
    orientation: str | None
    profile: np.ndarray  # (2, statistics): their mean and spread over the training scans
    sketches: np.ndarray
    atlas: np.ndarray | None  # for images: the spheres' centres, or the bytes of the label image
    atlas_name: str
    names: list[str] | None = None  # of the regions, by their atlas

    def trained(self, kind: str) -> Trained:
        """A new file of this `kind` that does not show its own orientation or scale has that of the training files."""
        owner, names = f"the model's atlas, {self.name}", tuple(self.names or ())
        regions = Regions(count_regions(len(self.mean)), owner, tuple(self.labels), names)
        stored = self.orientation if kind == "timeseries" else self.scale
        return Trained(regions, (stored, "the model's training files") if stored else None)


@dataclass(frozen=True)
class Kept:
    name: str
    features: str
    transform: transforms.Transform
    model: predictors.Predictor
    threshold: float
    sources: list[Expected]
    variables: list[str]
    salient: np.ndarray  # the model's most salient inputs
    directions: np.ndarray  # and whether each was higher (1) or lower (-1) in the training patients
    simulated: bool
    target: str | None = None  # the number that it predicts, whose training mean is `threshold`; None for two groups


CLASSES = {
    cls.__name__: cls
    for cls in (
        Expected, Kept,
        transforms.Filled, transforms.Standardised, transforms.Tangent, transforms.Joined,
        covariates.Covariates, covariates.Adjusted, gaps.Redrawn, combat.Harmonised,
        predictors.Linear, predictors.Network, predictors.MatrixNetwork, predictors.SequenceNetwork,
        predictors.Columns, predictors.Calibrated,
    )
}  # fmt: skip


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if is_dataclass(value):
        return {
            "class": type(value).__name__,
            "fields": {f.name: pack(getattr(value, f.name), arrays) for f in fields(value)},
        }
    if isinstance(value, dict):
        return {"dict": value}
    return [pack(item, arrays) for item in value] if isinstance(value, list | tuple) else value


def unpack(value: Any, arrays: Mapping[str, object]) -> Any:
    if isinstance(value, list):
        return [unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "class" in value:
        return CLASSES[value["class"]](**{key: unpack(item, arrays) for key, item in value["fields"].items()})
    return arrays[value["array"]] if "array" in value else value["dict"]


def write_model(folder: Path, kept: Kept, about: dict[str, Any]) -> None:
    """`about` goes into model.json as it is, for people to read."""
    arrays: dict[str, np.ndarray] = {}
    model = pack(kept, arrays)
    write_atomically(folder / "arrays.npz", npz_bytes(arrays))
    described = {"format_version": FORMAT, **about, "arrays_sha256": checksum(folder / "arrays.npz"), "model": model}
    write_atomically(folder / "model.json", json_bytes(described))


def _listed_checksum(folder: Path) -> str | None:
    """The first release's model.json does not name its arrays, but the manifest of its run does."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        outputs = json.loads((folder.parent / "manifest.json").read_bytes())["outputs"]
        if outputs["model/model.json"] == checksum(folder / "model.json"):
            return outputs["model/arrays.npz"]
    return None


def read_model(folder: Path) -> Kept:
    if not (folder / "model.json").is_file():
        raise LeanclipError(f"{folder} holds no model.json. A study with keep: writes its model to OUT/model.")
    damaged = LeanclipError(f"The model in {folder} is damaged or incomplete. Run its study again.")
    try:
        described, arrays = json.loads(read_text(folder / "model.json")), read_npz(folder / "arrays.npz")
        found = int(described["format_version"])
        kept = unpack(described["model"], arrays or {}) if found <= FORMAT else None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged from None
    if found > FORMAT:
        raise LeanclipError(
            f"{folder} has model format {found}, and this release reads up to {FORMAT}. Upgrade leanclip."
        )
    if not isinstance(kept, Kept):
        raise damaged
    if (described.get("arrays_sha256") or _listed_checksum(folder)) not in (None, checksum(folder / "arrays.npz")):
        raise LeanclipError(
            f"In {folder}, arrays.npz and model.json do not belong together. Copy both from the same run."
        )
    return kept
