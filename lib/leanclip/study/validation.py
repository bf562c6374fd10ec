"""A saved model on an independent cohort."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from leanclip.cohort.data import Cohort
from leanclip.cohort.description import exclusions, head_counts
from leanclip.cohort.splits import codes, permute
from leanclip.cohort.target import target_of
from leanclip.errors import LeanclipError, some
from leanclip.evaluation import metrics
from leanclip.evaluation.auc import Auc
from leanclip.evaluation.comparisons import calibration
from leanclip.evaluation.correlation import Correlation
from leanclip.evaluation.intervals import Estimate, HeldOut
from leanclip.report.console import Validation
from leanclip.study.new_cohort import read_study
from leanclip.study.oddities import oddities, trained_on
from leanclip.study.prediction import SavedModel

PERMUTATIONS = 999


def _refuse_overlap(model: SavedModel, cohort: Cohort) -> None:
    if (seen := trained_on(model.kept, cohort)).any():
        raise LeanclipError(
            f"{seen.sum()} of the {len(seen)} scans were in the model's training set: "
            f"{some(cohort.scans['scan'][seen], 4)}. Leave their subjects out: the cohort must be independent."
        )


def _with_interval(name: str, found: Estimate) -> dict[str, float]:
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}


def _against_mean_connectivity(model: SavedModel, cohort: Cohort, own: Auc | Correlation) -> dict[str, float]:
    """The score of each subject's mean edge, taken whichever way suits this cohort, and the model's gain on it."""
    connectomes = [source.name for source in model.kept.sources if source.kind != "tables"]
    if not connectomes:
        return {}
    by_scan = np.array([np.nanmean(scan) for scan in cohort.sources[connectomes[0]].values], float)
    mean = metrics.by_subject(cohort.scans, by_scan)["probability"].to_numpy()
    direction = 1 if metrics.scorer(own.held, mean).found.value >= model.kind.chance else -1
    baseline = metrics.scorer(own.held, direction * mean)
    found = _with_interval(f"baseline_{model.kind.metric}", baseline.interval()) | {"baseline_direction": direction}
    return found | _with_interval("gain", own.minus(baseline))


def validate(model: SavedModel, study: str | Path | Mapping[str, object]) -> Validation:
    """The score beside a baseline's, calibration, and whether the most salient inputs keep their direction."""
    kept, cohort = model.kept, read_study(model.kept, study, labelled=True)
    _refuse_overlap(model, cohort)
    X = model.inputs(cohort)
    people = metrics.by_subject(cohort.scans, model.probabilities(X))
    y, p = people["label"].to_numpy(), people["probability"].to_numpy()
    own = metrics.scorer(HeldOut.of(people, np.zeros(len(y), int), "external"), p)

    def agreeing(labels: np.ndarray) -> int:
        return int(np.sum(np.sign(target_of(labels).effect(X[:, kept.salient])) == kept.directions))

    # Edges are correlated, so a sign test would be too sure.
    rng, strata = np.random.default_rng(0), codes(cohort.sites)
    chance = np.array(
        [agreeing(permute(cohort.y, cohort.subjects, cohort.groups, strata, rng)) for _ in range(PERMUTATIONS)]
    )
    scores = metrics.score(people, kept.threshold) | {
        **_with_interval(model.kind.metric, own.interval()),
        **_against_mean_connectivity(model, cohort, own),
        "subjects": len(y),
        **head_counts(people),
        f"mean_{model.kind.output}": float(p.mean()),
        "mean_label": float(y.mean()),
        "mse" if kept.target else "brier": float(np.mean((p - y) ** 2)),
        "edges": len(kept.salient),
        "edges_agreeing": (observed := agreeing(cohort.y)),
        "edges_by_chance": float(chance.mean()),
        "permutations": PERMUTATIONS,
        "edges_p": float((1 + np.sum(chance >= observed)) / (1 + PERMUTATIONS)),
    }
    excluded = exclusions(cohort.excluded, set(cohort.subjects))
    return Validation(model.kind, scores, calibration(y, p), excluded, oddities(kept, cohort)[1])
