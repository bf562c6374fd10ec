"""A saved model: load it, read new scans as the training ones were read, and predict."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort.data import SITE, Cohort, Source
from leanclip.cohort.target import Groups, Number, Target
from leanclip.connectome import count_regions
from leanclip.errors import LeanclipError, Problems, some
from leanclip.execution import parallel
from leanclip.features.transforms import inputs_of
from leanclip.io.options import Reading
from leanclip.io.reader import Reader
from leanclip.io.sources import Regions, read_connectomes
from leanclip.saved.model_files import Expected, Kept, read_model
from leanclip.study.assemble import load_cohort
from leanclip.study.connectomes import Trained
from leanclip.study.demo import study_file
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.loading import load_study
from leanclip.study.oddities import oddities


def _trained(expected: Expected, kind: str) -> Trained:
    """A file that does not show its own orientation or scale has that of the training files."""
    owner, names = f"the model's atlas, {expected.name}", tuple(expected.names or ())
    regions = Regions(count_regions(len(expected.mean)), owner, tuple(expected.labels), names)
    stored = expected.orientation if kind == "timeseries" else expected.scale
    return Trained(regions, (stored, "the model's training files") if stored else None)


def _as_trained(spec: FeatureSet, expected: Expected, name: str) -> tuple[FeatureSet, list[str]]:
    """A new study's feature set with the model's settings. It may only say that its files are stored otherwise."""
    if bool(spec.pattern) == (expected.kind == "tables"):
        raise LeanclipError(f"'{name}' is {spec.kind}, but the model needs {expected.kind} for '{expected.name}'.")
    trained = Reading(**expected.reading)
    keys = set(Reading.model_fields) if spec.kind == expected.kind else {"smooth"}
    keys -= spec.model_fields_set - {"smooth", "radius"}
    warnings = [
        f"'{name}' is read with the model's {key}: {getattr(trained, key)}, not the study's {getattr(spec, key)}."
        for key in sorted(keys & spec.model_fields_set)
        if getattr(spec, key) != getattr(trained, key)
    ]
    spec = spec.model_copy(update={key: getattr(trained, key) for key in keys})
    if (spec.values == "as_is") != (trained.values == "as_is"):
        raise LeanclipError(
            f"values: as_is must be set for both '{name}' and the model's '{expected.name}', or neither."
        )
    return spec, warnings


def _same_columns(source: Source, expected: Expected, name: str) -> Source:
    if absent := [label for label in expected.labels if label not in source.names]:
        raise LeanclipError(f"{name} lacks the columns {some(absent)}, which the model needs.")
    return Source(source.values[:, [source.names.index(label) for label in expected.labels]])


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame  # subject, scan, probability, subject_probability, above_threshold, warning
    excluded: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class SavedModel:
    """A model from `keep:`, with its preprocessing."""

    kept: Kept

    @property
    def kind(self) -> type[Target]:
        return Number if self.kept.target else Groups

    def read_files(self, paths: list[Path]) -> Cohort:
        """Scan files as a cohort of one subject each."""
        expected = self.kept.sources[0]
        if len(self.kept.sources) > 1 or self.kept.variables or expected.kind == "tables":
            needs = some([source.name for source in self.kept.sources] + self.kept.variables)
            raise LeanclipError(
                f"This model needs {needs} for each subject, so give it a study file in place of scans."
            )
        trained = _trained(expected, expected.kind)
        with tempfile.TemporaryDirectory() as folder:
            atlas: Path | np.ndarray | None = expected.atlas
            if expected.atlas is not None and expected.atlas.dtype == np.uint8:
                atlas = Path(folder, Path(expected.atlas_name).name)
                atlas.write_bytes(expected.atlas.tobytes())
            reader = Reader(expected.kind, Reading(**expected.reading), atlas, trained.assumed)
            read = read_connectomes(reader, paths, trained.regions)
        Problems(f"{path.name}: {fault}." for path, fault in zip(paths, read.faults, strict=True) if fault).raise_any()
        names, blank = [str(path) for path in paths], pd.DataFrame(index=range(len(paths)))
        table = blank.assign(subject=names, scan=[path.name for path in paths], label=-1, family=names, site="")
        return Cohort(table, blank, blank, {expected.name: Source(read.source.values)}, warnings=read.warnings)

    def read_study(self, path: str | Path | Mapping[str, object], labelled: bool = False) -> Cohort:
        """A study's scans. Its feature sets must be named as the model's are, unless each has only one."""
        study = load_study(path if isinstance(path, Mapping) else study_file(path), inputs_only=True)
        if labelled and bool(study.participants.target) != bool(self.kept.target):
            keys = "target" if self.kept.target else "label, patient and control"
            raise LeanclipError(f"The model predicts {self.kept.target or 'two groups'}, so participants needs {keys}.")
        names = {source.name: source.name for source in self.kept.sources}
        if len(names) == len(study.features) == 1:
            names = dict(zip(names, study.features, strict=True))
        if absent := [name for name in names.values() if name not in study.features]:
            raise LeanclipError(
                f"The model needs the feature sets {some(absent)}; {study.path.name} has {some(study.features)}."
            )
        wanted = tuple(name for name in self.kept.variables if name != SITE or not study.participants.site)
        features, trained, warnings = dict(study.features), {}, []
        for e in self.kept.sources:
            name = names[e.name]
            features[name], overruled = _as_trained(features[name], e, name)
            trained[name] = None if e.kind == "tables" else _trained(e, features[name].kind)
            warnings += overruled
        people = study.participants.model_copy(update={"covariates": wanted})
        cohort = load_cohort(study.model_copy(update={"participants": people, "features": features}), labelled, trained)
        sources = {e.name: cohort.sources[names[e.name]] for e in self.kept.sources}
        for e in (source for source in self.kept.sources if source.kind == "tables"):
            sources[e.name] = _same_columns(sources[e.name], e, f"'{names[e.name]}' of {study.path.name}")
        return replace(cohort, sources=sources, warnings=(*warnings, *cohort.warnings))

    def inputs(self, cohort: Cohort) -> np.ndarray:
        """The model's inputs. One scan at a time, so that no bit of a result depends on the other scans."""
        rows = (inputs_of(self.kept.transform, cohort.take(np.array([row]))) for row in range(len(cohort)))
        return np.vstack(list(rows))

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Or the predicted numbers."""
        with parallel.limit():
            return self.kind.response(np.array([self.kept.model.decision(row[None].copy())[0] for row in X]))

    def predict(self, inputs: str | Path | Sequence[str | Path] | Mapping[str, object]) -> Predictions:
        """The probability of the patient class, or the number, for scan files or for a study's file or dict."""
        if isinstance(inputs, Mapping):
            return self._predictions(self.read_study(inputs))
        paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(item) for item in inputs]
        if not paths:
            raise LeanclipError("Expected scan files or a study file; got none.")
        is_study = len(paths) == 1 and (paths[0].suffix.casefold() in (".yml", ".yaml") or str(paths[0]) == "demo")
        return self._predictions(self.read_study(paths[0]) if is_study else self.read_files(paths))

    def _predictions(self, cohort: Cohort) -> Predictions:
        table, output = cohort.scans[["subject", "scan"]].copy(), self.kind.output
        table[output] = self.probabilities(self.inputs(cohort))
        table[f"subject_{output}"] = table.groupby("subject")[output].transform("mean")
        if self.kind is Groups:
            table["above_threshold"] = table["subject_probability"] > self.kept.threshold
        table["warning"], warnings = oddities(self.kept, cohort)
        return Predictions(table, cohort.excluded, warnings)


def load_model(folder: str | Path) -> SavedModel:
    """Open the `model` folder of a run."""
    return SavedModel(read_model(Path(folder)))
