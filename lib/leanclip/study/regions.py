"""The atlas that a feature set names."""

from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort.data import Source
from leanclip.cohort.power import power264
from leanclip.errors import LeanclipError
from leanclip.io import atlases
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.participant_keys import GivenTable
from leanclip.study.schema import Study


def atlas_of(study: Study, spec: FeatureSet) -> tuple[pd.DataFrame | None, Path | np.ndarray | None]:
    """`regions` as a table and, for images, as what a masker needs."""
    if spec.regions is None:
        return None, None
    path = study.file(spec.regions)
    if spec.regions.casefold() == "power264":
        table = atlases.from_source(power264(), "Power et al. (2011)")
    else:
        table = atlases.read_regions(spec.regions.frame if isinstance(spec.regions, GivenTable) else path)
    if not spec.images:
        return table, None
    if "x" not in table:
        raise LeanclipError(f"{path.name} needs the columns x, y and z, to place spheres in the images.")
    return table, path if atlases.is_image(path) else table[atlases.XYZ].to_numpy(float)


def scans_regions(study: Study, spec: FeatureSet, atlas: pd.DataFrame | None, read: Source) -> pd.DataFrame:
    """One row for each of the scans' regions."""
    regions, name = pd.DataFrame(read.regions), Path(str(spec.regions)).name
    if atlas is not None:
        regions = atlases.align_regions(atlas, read.names, len(regions), name, spec.regions_in_order)
    if spec.names:
        regions = atlases.named_by(regions, atlases.read_regions(study.file(spec.names)), spec.names, read.names)
    return regions.assign(space=spec.space) if spec.space else regions
