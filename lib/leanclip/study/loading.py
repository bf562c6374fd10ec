"""A study from YAML or a dict, with its mistakes named."""

import os
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from leanclip.errors import LeanclipError
from leanclip.files import read_text
from leanclip.saved.folder import DICT_STUDY
from leanclip.study.schema import Study

FITTING = ("models", "primary", "decode", "keep", "clip", "subgroups")
MAX_CHARACTERS = 500_000  # with every alias written out


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `no`, `010` and `1e-4` mean what the schema says they mean."""

    size = 0

    def construct_object(self, node: yaml.Node, deep: bool = False) -> object:
        self.size += 5 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self.size > MAX_CHARACTERS or node in self.recursive_objects:
            problem = f"with its aliases (*name) written out, the study is over {MAX_CHARACTERS:,} characters long"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        self.constructed_objects.clear()  # so that an alias is built, and counted, at each use
        return super().construct_object(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' appears twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _describe(error: ValidationError) -> list[str]:
    """One line for each key at fault. Of a union's alternatives, the one with a message of ours is the best."""
    lines: dict[tuple[int | str, ...], str] = {}
    for item in sorted(error.errors(), key=lambda item: item["type"] != "value_error"):
        keys = [part for part in item["loc"] if re.fullmatch(r"[^\[\]]+", str(part)) and part not in ("bool", "Bounds")]
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in keys)
        message = item["msg"].removeprefix("Value error, ")
        if item["type"] == "missing":
            message = "this key is required."
        elif item["type"] != "value_error":
            message = f"{message[0].lower()}{message[1:]}; got {str(item['input'])[:60]!r}."
        lines.setdefault(tuple(keys[:3]), f"{where}: {message}" if where else message)
    return list(lines.values())


def _read(path: Path) -> dict[str, object]:
    try:
        loader = _Loader(read_text(path))
        content = loader.get_single_data()
    except RecursionError:
        raise LeanclipError(f"{path.name}, line {loader.line + 1}: lists or keys nest too deep.") from None
    except yaml.YAMLError as error:
        mark, problem = (getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable characters"))
        raise LeanclipError(
            f"{path.name}{f', line {mark.line + 1}' if mark else ''}: {problem}. In YAML, "
            "indent with spaces, start a comment with #, and quote a path that holds { or *."
        ) from None
    if not isinstance(content, dict):
        raise LeanclipError(f"{path.name} is not a study file: expected the keys participants, features and models.")
    return content


def _plain(value: Any) -> Any:
    """A copy in which paths are text, and NumPy's numbers are Python's."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def load_study(path: str | Path | Mapping[str, object], inputs_only: bool = False) -> Study:
    """Read and validate a study file, or a dict with the same keys, whose paths start from the working folder.

    `inputs_only` leaves out what is to be fitted, for a model that already has been.
    """
    if isinstance(path, Mapping):
        content, path, name = _plain(path), Path(DICT_STUDY), "The study"
    else:
        content, path, name = _read(Path(path)), Path(path), Path(path).name
    if inputs_only:
        content = {key: value for key, value in content.items() if key not in FITTING}
    if str(content.get("decode")).casefold() in ("false", "no", "off"):
        content["decode"] = False
    try:
        study = Study.model_validate(content)
        study.check_references()
    except ValidationError as error:
        raise LeanclipError(*(f"{name}: {line}" for line in _describe(error))) from None
    except LeanclipError as error:
        raise LeanclipError(*(f"{name}: {line}" for line in error.args)) from None
    study._path = path.resolve()
    return study
