"""The `features` section of a study."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from leanclip.errors import some
from leanclip.fields import OneOrMany
from leanclip.io.options import Reading
from leanclip.io.stacks import InMemory
from leanclip.study.participant_keys import Codes, Regions, Table

KINDS = ("timeseries", "matrices", "edges", "images", "tables", "union")  # what a feature set is made from


def _path_or_arrays(given: object) -> str | InMemory:
    if isinstance(given, str | Path):
        return str(given)
    return given if isinstance(given, InMemory) else InMemory(given)


Scans = Annotated[str | InMemory, PlainValidator(_path_or_arrays), PlainSerializer(str, when_used="json")]


class FeatureSet(Reading):
    timeseries: Scans | None = None
    matrices: Scans | None = None
    edges: Scans | None = None
    images: str | None = None
    tables: OneOrMany[Table] = ()
    union: OneOrMany[str] = ()
    regions: Regions | None = None
    regions_in_order: bool = False
    names: str | None = None
    space: str | None = None
    connectivity: Literal["pearson", "tangent"] = "pearson"
    shrinkage: Annotated[float, Field(gt=0, lt=1)] = 0.7
    harmonize: Literal["combat"] | None = None
    remove: OneOrMany[str] = ()
    id: str | None = None
    missing: Codes = ()
    drop: OneOrMany[str] = ()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in KINDS if getattr(self, key)]
        if len(given) != 1:
            raise ValueError(f"give one of {some(KINDS)}; got {some(given) or 'none'}.")
        scans = {"regions", "names", "space", "connectivity", "shrinkage", "header", "index", "variable", "columns"}
        scans.add("regions_in_order")
        allowed = {
            "timeseries": scans | {"orientation", "smooth"},
            "matrices": scans | {"values"},
            "edges": scans | {"values", "order", "diagonal"},
            "images": {"regions", "names", "space", "connectivity", "shrinkage", "radius", "confounds", "smooth"},
            "tables": {"id", "missing", "drop"},
            "union": set(),
        }[given[0]]
        if idle := set(self.model_dump(exclude_defaults=True)) - allowed - {given[0], "harmonize", "remove"}:
            raise ValueError(f"{some(sorted(idle))} does not apply to {given[0]}.")
        if self.images and not self.regions:
            raise ValueError("images need regions: power264, a table with x, y, z, or a label image.")
        if self.values == "as_is" and self.connectivity == "tangent":
            raise ValueError("connectivity: tangent needs correlations, so it cannot take values: as_is.")
        if self.columns and self.columns[0] >= self.columns[1]:
            raise ValueError("columns is [first, last], counted from 1, and last must come after first.")
        return self

    @property
    def kind(self) -> str:
        return next(key for key in KINDS if getattr(self, key))

    @property
    def pattern(self) -> str | InMemory | None:
        """Where a connectome's scans are."""
        return self.timeseries or self.matrices or self.edges or self.images

    @property
    def placeholders(self) -> list[str]:
        """The columns in its pattern."""
        return re.findall(r"(?<!\$)\{([^{}]+)\}", str(self.pattern))
