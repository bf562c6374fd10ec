"""The sections of a study file, each valid on its own."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from leanclip import settings as known
from leanclip.errors import some, suggest
from leanclip.settings import SETTINGS, Count, OneOrMany, Share, Strict

KINDS = ("timeseries", "matrices", "images", "tables", "union")  # what a feature set is made from


class Section(Strict):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            _refuse_unknown(data, list(cls.model_fields))
        return data


def _refuse_unknown(given: dict[str, Any], keys: list[str]) -> None:
    if unknown := [key for key in given if key not in keys]:
        raise ValueError(" ".join(f"unknown key '{key}'. {suggest(key, keys)}" for key in unknown))


class Bounds(Section):
    min: float = float("-inf")
    max: float = float("inf")


class Participants(Section):
    table: str | None = None  # None: the id and label come from the scans' paths
    sheet: OneOrMany[str] = ()
    join: OneOrMany[str] = ()
    id: str = "id"
    label: str = "label"
    patient: OneOrMany[str] = ()
    control: OneOrMany[str] = ()
    family: str | None = None
    site: str | None = None
    merge_sites: dict[str, OneOrMany[str]] = {}
    covariates: OneOrMany[str] = ()
    include: dict[str, Bounds | OneOrMany[str]] = {}


class Reading(Section):
    """How a file becomes a connectome. A saved model reads new scans the same way."""

    orientation: Literal["time_by_regions", "regions_by_time"] | None = None
    header: bool | None = None
    index: bool | None = None
    values: Literal["r", "z"] | None = None
    variable: str | None = None
    columns: Annotated[
        tuple[PositiveInt, PositiveInt] | None,
        BeforeValidator(lambda value: re.split(r"\s*[-:]\s*", value) if isinstance(value, str) else value),
    ] = None
    smooth: PositiveInt = 1  # volumes in a moving average
    radius: PositiveFloat = 2.5
    confounds: OneOrMany[str] = ()


class FeatureSet(Reading):
    timeseries: str | None = None
    matrices: str | None = None
    images: str | None = None
    tables: OneOrMany[str] = ()
    union: OneOrMany[str] = ()
    regions: str | None = None
    names: str | None = None
    connectivity: Literal["pearson", "tangent"] = "pearson"
    shrinkage: Annotated[float, Field(gt=0, lt=1)] = 0.7
    remove: OneOrMany[str] = ()
    id: str | None = None
    missing: OneOrMany[float] = ()
    drop: OneOrMany[str] = ()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in KINDS if getattr(self, key)]
        if len(given) != 1:
            raise ValueError(f"give one of timeseries, matrices, images, tables or union; got {some(given) or 'none'}.")
        scans = {"regions", "names", "connectivity", "shrinkage", "header", "index", "variable", "columns"}
        allowed = {
            "timeseries": scans | {"orientation", "smooth"},
            "matrices": scans | {"values"},
            "images": {"regions", "names", "connectivity", "shrinkage", "radius", "confounds", "smooth"},
            "tables": {"id", "missing", "drop"},
            "union": set(),
        }[given[0]]
        if idle := set(self.model_dump(exclude_defaults=True)) - allowed - {given[0], "remove"}:
            raise ValueError(f"{some(sorted(idle))} does not apply to {given[0]}.")
        if self.images and not self.regions:
            raise ValueError("images need regions: power264, a table with x, y, z, or a label image.")
        if self.columns and self.columns[0] >= self.columns[1]:
            raise ValueError("columns is [first, last], counted from 1, and last must come after first.")
        return self

    @property
    def kind(self) -> str:
        return next(key for key in KINDS if getattr(self, key))

    @property
    def pattern(self) -> str | None:
        """The scans' paths, for a connectome."""
        return self.timeseries or self.matrices or self.images


class Select(Section):
    top: Share | None = None
    random: Share | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.top is None) == (self.random is None):
            raise ValueError("select is clip, {top: SHARE} or {random: SHARE}.")
        return self


class Search(Section):
    draws: PositiveInt = 50
    folds: Annotated[int, Field(ge=2)] = 3
    ranges: dict[str, tuple[float, float]] = {}
    grid: bool | dict[str, list[Any]] = False


class Model(Section):
    """A model's name and options. Every other key is one of its settings."""

    model_config = ConfigDict(extra="allow")
    model: str
    name: str = ""
    features: OneOrMany[str] = ()
    repeats: PositiveInt | None = None  # only the study's first so many
    select: Select | Literal["clip"] | None = None
    search: Annotated[Search | None, BeforeValidator(lambda v: {"grid": True} if v == "grid" else v)] = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        data = {"model": data} if isinstance(data, str) else data
        if not isinstance(data, dict) or not isinstance(model := data.get("model"), str):
            raise ValueError("expected a model's name, or {model: NAME, ...}.")
        if model not in SETTINGS:
            raise ValueError(f"unknown model '{model}'. {suggest(model, SETTINGS)}")
        _refuse_unknown(data, [*cls.model_fields, *SETTINGS[model].model_fields])
        given = SETTINGS[model](**{key: value for key, value in data.items() if key not in cls.model_fields})
        return data | given.model_dump(exclude_unset=True) | {"name": data.get("name") or model}

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        schema = SETTINGS[self.model]
        if self.select and self.model in (*known.NEED_CONNECTOME, "stack", "covariates"):
            raise ValueError(f"select does not apply to {self.model}.")
        if self.search:
            if self.model in ("stack", "covariates", "distilled"):
                raise ValueError(f"search does not apply to {self.model}.")
            _refuse_unknown(self.search.ranges, list(schema.ranges))
            for key, (low, high) in self.search.ranges.items():
                if low > high or (schema.ranges[key].log and low <= 0):
                    raise ValueError(f"search.ranges.{key} must be [low, high], and positive on a log scale.")
                for end in (low, high) if key in schema.model_fields else ():
                    schema(**{key: end})
            if self.search.grid is True and not schema.grid:
                raise ValueError(f"{self.model} has no grid of its own: give search.grid its values, or use draws.")
            for key, values in self.search.grid.items() if isinstance(self.search.grid, dict) else ():
                _refuse_unknown({key: None}, list(schema.model_fields))
                for value in values or [None]:
                    schema(**{key: value})
        return self

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings given in the study file. A search leaves these alone."""
        return dict(self.model_extra or {})


class Evaluation(Section):
    split: Literal["stratified", "site", "holdout"] = "stratified"
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: PositiveInt = 10
    protocol: Annotated[OneOrMany[Literal["nested", "paper"]], Field(min_length=1)] = ("nested",)
    seed: Count = 0
    match: OneOrMany[str] | None = None  # None: for holdout, a covariate called sex or gender
    permutations: Count = 0


class Choice(Section):
    """One of the study's models, on one feature set."""

    model: str
    features: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"model": data} if isinstance(data, str) else data


class Decode(Choice):
    permutations: Count = 200
    adjust: bool = True
    top: Share = 0.05
