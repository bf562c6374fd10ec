"""Refit one model on everyone, with all that it needs to score new scans."""

from functools import partial
from pathlib import Path

import numpy as np

from leanclip.cohort import quality
from leanclip.cohort.data import Cohort
from leanclip.cohort.splits import derive_seed
from leanclip.cohort.target import Target
from leanclip.execution.fingerprints import versions
from leanclip.execution.fitting import Fit, Fold, fit_many
from leanclip.execution.store import Record
from leanclip.features.transforms import Filled
from leanclip.files import read_bytes
from leanclip.io.options import Reading
from leanclip.models.pipeline import Fitted
from leanclip.pruning.salience import Salience
from leanclip.saved.model_files import Expected, Kept, pack, unpack, write_model
from leanclip.study.oddities import profile
from leanclip.study.pipelines import pipeline
from leanclip.study.regions import atlas_of
from leanclip.study.schema import Entry, Study


def _expected(study: Study, cohort: Cohort, name: str) -> Expected:
    spec, source = study.features[name], cohort.sources[name]
    mean, atlas = Filled.fit(name, source.values).mean, atlas_of(study, spec)[1] if spec.images else None
    statistics = profile(source.values, mean) if spec.pattern else np.zeros((1, 0))
    return Expected(
        name,
        spec.kind,
        spec.model_dump(mode="json", include=set(Reading.model_fields)),
        list(source.names),
        mean,
        source.scale,
        source.orientation,
        np.array([statistics.mean(axis=0), statistics.std(axis=0)]),
        quality.sketch(source.values),
        np.frombuffer(read_bytes(atlas), np.uint8) if isinstance(atlas, Path) else atlas,
        Path(spec.regions or "").name,
        list(map(str, source.regions.get("name", ()))) if source.regions is not None else None,
    )


def _summarise(salience_of: Salience | None, fitted: Fitted, fold: Fold[Cohort, Target]) -> Record:
    """The fitted model, with its most salient inputs or else those that differ most."""
    X = fitted.inputs(fold.train)
    effect = fold.y_train.effect(X)
    salience = salience_of(fitted.model, X, fold.y_train, fold.y_train.difference(X)) if salience_of else np.abs(effect)
    count = min(np.count_nonzero(salience), np.clip(len(salience) // 50, 10, 100))
    salient = np.argsort(-salience, kind="stable")[:count]
    arrays: dict[str, np.ndarray] = {}
    return {
        "parts": pack([fitted.transform, fitted.model, fitted.threshold, salient, np.sign(effect[salient])], arrays),
        **arrays,
    }


def keep(study: Study, cohort: Cohort, entry: Entry, folder: Path) -> None:
    model = pipeline(study, entry).seeded(derive_seed(study.evaluation.seed, "everyone"))
    fit = Fit(model, np.arange(len(cohort)), cohort.target, partial(_summarise, entry.spec.record.salience))
    (record,) = fit_many(cohort, [fit], "Refitting on everyone")
    transform, predictor, threshold, salient, directions = unpack(record["parts"], record)
    kept = Kept(
        entry.name,
        entry.features,
        transform,
        predictor,
        threshold,
        [_expected(study, cohort, source) for source in model.sources],
        list(dict.fromkeys(name for recipe in model.features.values() for name in recipe.confounds)),
        salient,
        directions,
        cohort.simulated,
        study.participants.target,
    )
    classes = {"patient": study.participants.patient, "control": study.participants.control}
    write_model(folder, kept, {"versions": versions(), **classes})
