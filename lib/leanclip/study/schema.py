"""A study: its sections, and how they refer to each other."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from leanclip.cohort.target import Groups, Number
from leanclip.errors import LeanclipError, Problems, some, suggest
from leanclip.fields import OneOrMany, Section, refuse_unknown
from leanclip.study.analysis_keys import Choice, Decode, Evaluation
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.model_keys import Model
from leanclip.study.participant_keys import Participants, Subgroup


def _able(trait: str) -> str:
    from leanclip.catalogue import CATALOGUE

    return some((name for name, record in CATALOGUE.items() if getattr(record, trait)), 30)


class Entry(Section):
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
    subgroups: dict[str, Subgroup] = {}
    clip: dict[str, object] = {}
    primary: Choice | None = None
    decode: Decode | Literal[False] | None = None
    keep: Choice | None = None
    _path: Path = Path("study.yml")

    @field_validator("clip")
    @classmethod
    def _clip_settings(cls, settings: dict[str, object]) -> dict[str, object]:
        if not settings:
            return settings
        from leanclip.features.parameters import schema, validated
        from leanclip.pruning.clip import ClipSelector

        refuse_unknown(settings, list(schema(ClipSelector).model_fields))
        return validated(ClipSelector, settings)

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

    def without(self, variables: Collection[str]) -> "Study":
        """The study as if it had not named these covariates and confounds."""

        def others(section: Participants | FeatureSet, key: str) -> Section:
            return section.model_copy(update={key: tuple(v for v in getattr(section, key) if v not in variables)})

        features = {name: others(spec, "remove") for name, spec in self.features.items()}
        study = self.model_copy(update={"participants": others(self.participants, "covariates"), "features": features})
        study.check_references()
        return study

    def _suitable(self, spec: Model) -> list[str]:
        if spec.record.reads == "several sets":
            return [name for name, features in self.features.items() if not features.union]
        connectomes = spec.record.reads in ("a connectome", "Pearson edges")
        return [name for name, features in self.features.items() if features.pattern or not connectomes]

    def _entries_of(self, spec: Model) -> list[Entry]:
        if spec.record.reads == "the covariates":
            return [Entry(spec=spec, sets=())]
        sets = spec.features or tuple(self._suitable(spec))
        if spec.record.reads == "several sets":
            return [Entry(spec=spec, sets=sets)]
        return [Entry(spec=spec, sets=(name,)) for name in sets]

    @property
    def entries(self) -> list[Entry]:
        """Every model on every feature set that it runs on; `covariates` joins when it has inputs."""
        specs = list(self.models)
        listed = any(spec.record.reads == "the covariates" for spec in specs)
        if (self.participants.site or self.participants.covariates) and specs and not listed:
            specs.append(Model(model="covariates"))
        return [entry for spec in specs for entry in self._entries_of(spec)]

    def choose(self, choice: Choice, key: str) -> Entry:
        entries = self.entries
        named = [entry for entry in entries if entry.name == choice.model]
        if not named:
            raise LeanclipError(
                f"{key}: '{choice.model}' is not in models. {suggest(choice.model, [e.name for e in entries])}"
            )
        found = [entry for entry in named if choice.features in (None, entry.features)]
        if key == "decode" and choice.features is None:
            found = [entry for entry in found if self._has_edges(entry)] or found
        if len(found) != 1 and not (key == "primary" and found):
            raise LeanclipError(
                f"{key}: '{choice.model}' runs on {some(entry.features for entry in named)}. "
                f"Say which, as in {{model: {choice.model}, features: {named[0].features}}}."
            )
        return found[0]

    def _has_edges(self, entry: Entry) -> bool:
        return entry.spec.record.salience is not None and bool(self.features[entry.sets[0]].pattern)

    @property
    def primary_entry(self) -> Entry:
        if self.primary:
            return self.choose(self.primary, "primary")
        return next((entry for entry in self.entries if entry.sets), self.entries[0])

    @property
    def decoding(self) -> list[tuple[Entry, Decode]]:
        """What to try in turn. Without `decode`, edges are ranked by the primary model, or the first that can."""
        if self.decode is False:
            return []
        if self.decode:
            return [(self.choose(self.decode, "decode"), self.decode)]
        able = [entry for entry in (self.primary_entry, *self.entries) if self._has_edges(entry)]
        return [(entry, Decode(model=entry.name, permutations=0)) for entry in able]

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
            for name in spec.features or self._suitable(spec):
                if name not in self.features:
                    problems.append(f"{spec.name}: no feature set '{name}'. {suggest(name, self.features)}")
                elif spec.record.reads != "several sets" and name not in self._suitable(spec):
                    problems.append(f"{spec.name} needs a connectome, and '{name}' is not one.")
                elif spec.record.reads == "Pearson edges" and self.features[name].values == "as_is":
                    problems.append(
                        f"{spec.name} draws time series from correlations, and '{name}' has values: as_is. "
                        "Give it other features:, or leave it out."
                    )
            if (Number if people.target else Groups) not in spec.record.predicts:
                problems.append(f"{spec.name} cannot predict {'a number' if people.target else 'two groups'}.")
            if not self._entries_of(spec):
                problems.append(f"{spec.name} needs a connectome, and the study has none.")
            if spec.record.reads == "the covariates" and not (people.site or people.covariates):
                problems.append("The covariates model needs participants.site or participants.covariates.")
        if people.target and (people.patient or people.control or people.label != "label"):
            problems.append("participants.target replaces label, patient and control. To keep one group, use include.")
        if people.target and "paper" in self.evaluation.protocol:
            problems.append("protocol: paper chooses the most accurate epoch, so it needs two groups and not a target.")
        if not people.site and (self.evaluation.split == "site" or people.merge_sites):
            problems.append("split: site and merge_sites need participants.site, the column that holds the site.")
        if not people.site and any(features.harmonize for features in self.features.values()):
            problems.append("harmonize needs participants.site, the column that holds the site.")
        inputs = [*people.covariates, *(column for f in self.features.values() for column in f.remove)]
        if (outcome := people.target or people.label).casefold() in [column.casefold() for column in inputs]:
            problems.append(f"'{outcome}' is what is predicted, so it cannot also be a covariate or be removed.")
        if people.target and any(subgroup.match for subgroup in self.subgroups.values()):
            problems.append("A subgroup's match pairs patients with controls, so it needs two groups and not a target.")
        problems.raise_any()
        rows = [(entry.name, entry.features) for entry in self.entries]
        for name, sets in {row for row in rows if rows.count(row) > 1}:
            problems.append(f"models lists '{name}' on '{sets}' twice. Give one of them another name:.")
        with problems.collect():
            if self.primary:
                self.choose(self.primary, "primary")
        with problems.collect():
            if self.decode and not self._has_edges(self.choose(self.decode, "decode")):
                problems.append(f"decode needs one connectome and one of these models: {_able('salience')}.")
        with problems.collect():
            if self.keep and not (kept := self.choose(self.keep, "keep")).spec.record.savable:
                problems.append(
                    f"keep: {kept.name} cannot be saved without a pickle, and nothing stored is one. "
                    f"keep can save these models: {_able('savable')}."
                )
        problems.raise_any()
