"""Types for validated keys and parameters."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from leanclip.errors import suggest

T = TypeVar("T")
OneOrMany = Annotated[tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            refuse_unknown(data, list(cls.model_fields))
        return data


def refuse_unknown(given: Iterable[str], keys: list[str]) -> None:
    if unknown := [key for key in given if key not in keys]:
        raise ValueError(" ".join(f"unknown key '{key}'. {suggest(key, keys)}" for key in unknown))
