"""Another study's cohort, read as a saved model's training scans were."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from leanclip.cohort.data import SITE, Cohort, Source
from leanclip.errors import LeanclipError, some
from leanclip.io.options import Reading
from leanclip.saved.model_files import Expected, Kept
from leanclip.study.assemble import load_cohort
from leanclip.study.demo import study_file
from leanclip.study.feature_keys import FeatureSet
from leanclip.study.loading import load_study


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


def read_study(kept: Kept, path: str | Path | Mapping[str, object], labelled: bool = False) -> Cohort:
    """A study's scans. Its feature sets must be named as the model's are, unless each has only one."""
    study = load_study(path if isinstance(path, Mapping) else study_file(path), inputs_only=True)
    if labelled and bool(study.participants.target) != bool(kept.target):
        keys = "target" if kept.target else "label, patient and control"
        raise LeanclipError(f"The model predicts {kept.target or 'two groups'}, so participants needs {keys}.")
    names = {source.name: source.name for source in kept.sources}
    if len(names) == len(study.features) == 1:
        names = dict(zip(names, study.features, strict=True))
    if absent := [name for name in names.values() if name not in study.features]:
        raise LeanclipError(
            f"The model needs the feature sets {some(absent)}; {study.path.name} has {some(study.features)}."
        )
    wanted = tuple(name for name in kept.variables if name != SITE or not study.participants.site)
    features, trained, warnings = dict(study.features), {}, []
    for e in kept.sources:
        name = names[e.name]
        features[name], overruled = _as_trained(features[name], e, name)
        trained[name] = None if e.kind == "tables" else e.trained(features[name].kind)
        warnings += overruled
    people = study.participants.model_copy(update={"covariates": wanted})
    cohort = load_cohort(study.model_copy(update={"participants": people, "features": features}), labelled, trained)
    sources = {e.name: cohort.sources[names[e.name]] for e in kept.sources}
    for e in (source for source in kept.sources if source.kind == "tables"):
        sources[e.name] = _same_columns(sources[e.name], e, f"'{names[e.name]}' of {study.path.name}")
    return replace(cohort, sources=sources, warnings=(*warnings, *cohort.warnings))
