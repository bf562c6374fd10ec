"""A study's keys as the folds, recipes and estimators that they stand for."""

from dataclasses import replace

from leanclip.cohort.data import SITE, Cohort
from leanclip.cohort.splits import Split, outer_splits
from leanclip.evaluation.cross_validation import Contender
from leanclip.features.recipes import Recipe
from leanclip.models.estimator import Classifier
from leanclip.models.pipeline import Pipeline
from leanclip.models.search import Range, Searched
from leanclip.pruning.clip import ClipSelector
from leanclip.pruning.selection import Preselected, TopWeights
from leanclip.study.model_keys import Model, Search, Select
from leanclip.study.participants import variable_name
from leanclip.study.schema import Entry, Study


def splits_of(study: Study, cohort: Cohort) -> list[Split]:
    plan = study.evaluation
    return outer_splits(cohort, plan.split, plan.folds, plan.repeats, plan.seed)


def declared(study: Study) -> tuple[str, ...]:
    """The site and the covariates, as the cohort's variables name them."""
    people = study.participants
    return tuple(dict.fromkeys([SITE] * bool(people.site) + [variable_name(study, c) for c in people.covariates]))


def recipe(study: Study, name: str, pearson: bool = False) -> Recipe:
    """A feature set. `pearson` skips its tangent projection."""
    spec = study.features[name]
    if spec.union:
        made = Recipe(parts=tuple(recipe(study, part) for part in spec.union))
    elif spec.connectivity == "tangent" and not pearson:
        made = Recipe(name, tangent=spec.shrinkage)
    else:
        made = Recipe(name, standardise=spec.kind == "tables")
    made = replace(made, harmonise=bool(spec.harmonize))
    return made.removing(tuple(variable_name(study, column) for column in spec.remove))


def _searched(estimator: Classifier, spec: Model) -> Searched:
    search, ranges = spec.search or Search(), dict(spec.record.ranges)
    for key, (low, high) in search.ranges.items():
        kind = type(ranges[key].low)
        ranges[key] = Range(kind(low), kind(high), ranges[key].log)
    stream = spec.model if isinstance(spec.model, str) else ""
    return Searched(estimator, spec.grid, ranges, spec.fixed, search.draws, search.folds, stream)


def estimator(study: Study, spec: Model, to_decode: bool = False) -> Classifier:
    record, clip = spec.record, ClipSelector().set_params(**study.clip)
    settings = (record.to_decode if to_decode else {}) | spec.fixed
    if getattr(record.estimator, "clip", None) is True:
        settings["clip"] = clip
    made = replace(record.estimator, **settings)
    if isinstance(spec.select, Select) and spec.select.top:
        made = TopWeights(made, spec.select.top)
    if spec.search or record.search == "always":
        made = _searched(made, spec)
    if isinstance(spec.select, Select):
        return Preselected(made, spec.select.random) if spec.select.random else made
    return Preselected(made, clip) if spec.select else made


def pipeline(study: Study, entry: Entry, to_decode: bool = False) -> Pipeline:
    features = {name: recipe(study, name, entry.spec.record.reads == "Pearson edges") for name in entry.sets}
    return Pipeline(features or {"none": Recipe(variables=declared(study))}, estimator(study, entry.spec, to_decode))


def contender(study: Study, entry: Entry) -> Contender:
    return Contender(entry.name, entry.features, pipeline(study, entry), entry.spec.repeats)
