"""A study: its sections, how they refer to each other, and reading it from YAML."""

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError

from leanclip import settings as known
from leanclip.errors import LeanclipError, Problems, some, suggest
from leanclip.files import read_text
from leanclip.sections import (
    Choice,
    Decode,
    Evaluation,
    FeatureSet,
    Model,
    Participants,
    Section,
)
from leanclip.settings import OneOrMany, Strict


class Entry(Strict):
    """A row of the results: one model on one feature set (`stack`: on several)."""

    spec: Model
    sets: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def features(self) -> str:
        return "+".join(self.sets) or "none"


class Study(Section):
    title: str | None = None
    simulated: bool = False
    participants: Participants
    features: Annotated[dict[str, FeatureSet], Field(min_length=1)]
    models: OneOrMany[Model] = ()
    evaluation: Evaluation = Evaluation()
    clip: known.Clip = known.Clip()
    primary: Choice | None = None
    decode: Decode | Literal[False] | None = None
    keep: Choice | None = None
    _path: Path = Path("study.yml")

    @property
    def path(self) -> Path:
        return self._path

    def locate(self, text: str) -> tuple[Path, str]:
        """A path of the study as (a folder, the rest), so that only the rest can hold a pattern."""
        variables = re.findall(r"\$\{?(\w+)", text)
        if unset := [name for name in variables if not os.environ.get(name)]:
            raise LeanclipError(f"The path '{text}' uses ${unset[0]}, which is not set.")
        if start := re.match(r"(\$\w+|\$\{\w+\}|~)[/\\]", text):
            # A variable is set in a shell, so a relative one starts from the working folder.
            return Path(os.path.expandvars(start[1])).expanduser().resolve(), os.path.expandvars(text[start.end() :])
        return self.path.parent, os.path.expandvars(text)

    def file(self, text: str) -> Path:
        return Path(*self.locate(text))

    def sources(self, name: str) -> tuple[str, ...]:
        """The feature sets read from files that `name` is made of."""
        parts = self.features[name].union
        return tuple(dict.fromkeys(source for part in parts for source in self.sources(part))) or (name,)

    def _suitable(self, spec: Model) -> list[str]:
        if spec.model == "stack":
            return [name for name, features in self.features.items() if not features.union]
        connectomes = spec.model in known.NEED_CONNECTOME
        return [name for name, features in self.features.items() if features.pattern or not connectomes]

    def _entries_of(self, spec: Model) -> list[Entry]:
        if spec.model == "covariates":
            return [Entry(spec=spec, sets=())]
        sets = spec.features or tuple(self._suitable(spec))
        if spec.model == "stack":
            return [Entry(spec=spec, sets=sets)]
        return [Entry(spec=spec, sets=(name,)) for name in sets]

    @property
    def entries(self) -> list[Entry]:
        """Every model on every feature set that it runs on; `covariates` joins when it has inputs."""
        specs = list(self.models)
        if (self.participants.site or self.participants.covariates) and "covariates" not in [m.model for m in specs]:
            specs.append(Model(model="covariates"))
        return [entry for spec in specs for entry in self._entries_of(spec)]

    def choose(self, choice: Choice, key: str, first: bool = False) -> Entry:
        entries = self.entries
        named = [entry for entry in entries if entry.name == choice.model]
        if not named:
            raise LeanclipError(
                f"{key}: '{choice.model}' is not in models. {suggest(choice.model, [e.name for e in entries])}"
            )
        found = [entry for entry in named if choice.features in (None, entry.features)]
        if key == "decode" and choice.features is None:
            found = [entry for entry in found if self._has_edges(entry)] or found
        if len(found) != 1 and not (first and found):
            raise LeanclipError(
                f"{key}: '{choice.model}' runs on {some(entry.features for entry in named)}. "
                f"Say which, as in {{model: {choice.model}, features: {named[0].features}}}."
            )
        return found[0]

    def _has_edges(self, entry: Entry) -> bool:
        return entry.spec.model in known.DECODABLE and bool(self.features[entry.sets[0]].pattern)

    @property
    def primary_entry(self) -> Entry:
        if self.primary:
            return self.choose(self.primary, "primary", first=True)
        return next((entry for entry in self.entries if entry.sets), self.entries[0])

    @property
    def decoding(self) -> tuple[Entry, Decode] | None:
        """Without `decode`, edges are ranked but not tested: by the primary model, or the first that can."""
        if self.decode is False:
            return None
        if self.decode:
            return self.choose(self.decode, "decode"), self.decode
        able = [entry for entry in (self.primary_entry, *self.entries) if self._has_edges(entry)]
        return (able[0], Decode(model=able[0].name, permutations=0)) if able else None

    def check_references(self) -> None:
        """Every name that points at another part of the study must find it."""
        problems, people = Problems(), self.participants
        earlier: list[str] = []
        for name, features in self.features.items():
            problems += [
                f"features.{name}.union: '{part}' is not a feature set above it. {suggest(part, earlier)}"
                for part in features.union
                if part not in earlier
            ]
            earlier.append(name)
        for spec in self.models:
            for name in spec.features:
                if name not in self.features:
                    problems.append(f"{spec.name}: no feature set '{name}'. {suggest(name, self.features)}")
                elif spec.model != "stack" and name not in self._suitable(spec):
                    problems.append(f"{spec.name} needs a connectome, and '{name}' is not one.")
            if not self._entries_of(spec):
                problems.append(f"{spec.name} needs a connectome, and the study has none.")
            if spec.model == "covariates" and not (people.site or people.covariates):
                problems.append("The covariates model needs participants.site or participants.covariates.")
        if not people.site and (self.evaluation.split == "site" or people.merge_sites):
            problems.append("split: site and merge_sites need participants.site, the column that holds the site.")
        inputs = [*people.covariates, *(column for f in self.features.values() for column in f.remove)]
        if people.label.casefold() in [column.casefold() for column in inputs]:
            problems.append(f"The label '{people.label}' cannot also be a covariate or a confound to remove.")
        problems.raise_any()
        rows = [(entry.name, entry.features) for entry in self.entries]
        for name, sets in {row for row in rows if rows.count(row) > 1}:
            problems.append(f"models lists '{name}' on '{sets}' twice. Give one of them another name:.")
        with problems.collect():
            if self.primary:
                self.choose(self.primary, "primary", first=True)
        with problems.collect():
            if self.decode and not self._has_edges(self.choose(self.decode, "decode")):
                problems.append(f"decode needs one connectome and one of these models: {some(known.DECODABLE, 20)}.")
        with problems.collect():
            if self.keep and self.choose(self.keep, "keep").spec.model not in known.SAVABLE:
                problems.append(f"keep can save these models: {some(known.SAVABLE, 20)}.")
        problems.raise_any()


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `no`, `010` and `1e-4` mean what the schema says they mean."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Hashable, Any]:
        keys = [str(key.value) for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if keys[position] in keys[:position]:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' appears twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _describe(error: ValidationError) -> list[str]:
    """One line for each key at fault. Of a union's alternatives, the one with a message of ours is the best."""
    lines: dict[tuple[Any, ...], str] = {}
    for item in sorted(error.errors(), key=lambda item: item["type"] != "value_error"):
        keys = [part for part in item["loc"] if re.fullmatch(r"[^\[\]]+", str(part)) and part not in ("bool", "Bounds")]
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in keys)
        message = item["msg"].removeprefix("Value error, ")
        if item["type"] == "missing":
            message = "this key is required."
        elif item["type"] == "extra_forbidden":
            message = f"unknown key. {suggest(keys[-1], known.Clip.model_fields)}"
        elif item["type"] != "value_error":
            message = f"{message[0].lower()}{message[1:]}; got {str(item['input'])[:60]!r}."
        lines.setdefault(tuple(keys[:3]), f"{where}: {message}" if where else message)
    return list(lines.values())


def load_study(path: str | Path) -> Study:
    """Read and validate a study file."""
    path = Path(path)
    try:
        content = yaml.load(read_text(path), _Loader)
    except yaml.YAMLError as error:
        mark, problem = (getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable characters"))
        raise LeanclipError(
            f"{path.name}{f', line {mark.line + 1}' if mark else ''}: {problem}. This is not valid YAML: "
            "indent with spaces, start a comment with #, and quote a path that holds { or *."
        ) from None
    if not isinstance(content, dict):
        raise LeanclipError(f"{path.name} is not a study file: expected the keys participants, features and models.")
    if str(content.get("decode")).casefold() in ("false", "no", "off"):
        content["decode"] = False
    try:
        study = Study.model_validate(content)
        study.check_references()
    except ValidationError as error:
        raise LeanclipError(*(f"{path.name}: {line}" for line in _describe(error))) from None
    except LeanclipError as error:
        raise LeanclipError(*(f"{path.name}: {line}" for line in error.args)) from None
    study._path = path.resolve()
    return study
