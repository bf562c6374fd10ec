"""What is settled between reading a cohort and the first fit. `check` and `run` share it, and so refuse alike."""

from dataclasses import dataclass

from leanclip.cohort.data import Cohort
from leanclip.cohort.splits import Split
from leanclip.study.budget import folds_at_once
from leanclip.study.cautions import unusable
from leanclip.study.pipelines import splits_of
from leanclip.study.schema import Study
from leanclip.study.supplement import Members, subgroups_of


@dataclass(frozen=True)
class Prepared:
    study: Study  # without the covariates that a whole group lacks
    cohort: Cohort
    splits: list[Split]
    subgroups: dict[str, Members]
    folds_at_once: int


def prepare(study: Study, cohort: Cohort) -> Prepared:
    study = study.without(unusable(cohort))
    splits = splits_of(study, cohort)
    return Prepared(study, cohort, splits, subgroups_of(study, cohort, splits), folds_at_once(study, cohort))
