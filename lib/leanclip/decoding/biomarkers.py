"""The tables of edges, regions and networks: which differ between the groups, and which a model relies on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.cohort.gaps import missing_share
from leanclip.cohort.splits import Split, derive_seed, permuted
from leanclip.cohort.target import differences
from leanclip.connectome import edge_ends, sum_by_region
from leanclip.decoding import null, stability
from leanclip.decoding.differences import Regression
from leanclip.decoding.networks import UNKNOWN, by_network
from leanclip.evaluation.permutations import Measured, relabelled
from leanclip.execution.fitting import Fold
from leanclip.execution.planning import Planned, together
from leanclip.io.atlases import with_names, with_networks
from leanclip.models.pipeline import Fitted, Pipeline
from leanclip.pruning.salience import Salience

MOST_FOLDS = 10
CHANCE_RUNS = 5  # permuted labellings that go through the folds as well
OFTEN_MISSING = 0.05


@dataclass(frozen=True)
class Decoder:
    """A model of one connectome, and how to decode it."""

    pipeline: Pipeline
    salience: Salience
    confounds: tuple[str, ...] = ()  # the cohort's variables to allow for
    permutations: int = 0
    top: float = 0.05  # the share of edges that a fold selects
    seed: int = 0


@dataclass(frozen=True)
class Reliance:
    """What a model's fits show."""

    salience: np.ndarray  # (edges,)
    maxima: np.ndarray  # the largest salience under each permuted labelling
    selections: list[list[np.ndarray]]  # each labelling's edges by fold, the true one first


@dataclass(frozen=True)
class Decoded:
    tables: dict[str, pd.DataFrame]  # by their files' names
    summary: dict[str, object]


def _saliences(salience_of: Salience, fitted: list[Fitted], fold: Fold) -> Iterator[np.ndarray]:
    """Salience is a weight times a group difference. On true labels a model trains for longer and all its
    weights grow, which is no evidence about any one edge. So the average weight is scaled to one."""
    X = fitted[0].inputs(fold.train)
    for one, y, difference in zip(fitted, fold.y_train, differences(fold.y_train, X), strict=True):
        salience = salience_of(one.model, X, y, difference)
        yield salience * (np.abs(difference)[salience > 0].sum() / salience.sum() if salience.any() else 1)


def _of_everyone(salience_of: Salience, fitted: list[Fitted], fold: Fold) -> Measured:
    saliences = np.array(list(_saliences(salience_of, fitted, fold)))
    return {"first": saliences[0].copy(), "maxima": saliences.max(axis=1)}


def _selections(salience_of: Salience, top: float, fitted: list[Fitted], fold: Fold) -> Measured:
    return {str(k): stability.select(each, top) for k, each in enumerate(_saliences(salience_of, fitted, fold))}


def reliance(cohort: Cohort, plan: Decoder, splits: Sequence[Split] = ()) -> Planned[Reliance]:
    """Refit on everyone and, given two `splits` or more, by fold."""
    splits = splits[:MOST_FOLDS] if len(splits) > 1 else ()
    strata = null.strata(cohort, plan.confounds) if plan.permutations else np.empty(0)
    seeds = (derive_seed(plan.seed, "decode", n) for n in range(plan.permutations))
    labels, pipeline = [cohort.target, *permuted(cohort, strata, seeds)], plan.pipeline.removing(plan.confounds)
    everyone = Split(0, 0, np.zeros(len(cohort), bool), derive_seed(plan.seed, "everyone"))
    # A labelling that leaves a training fold with one subject of a class cannot be fitted there.
    usable = [
        y for y in labels[: 1 + CHANCE_RUNS] if all(2 <= y.upper[s.train].sum() <= len(s.train) - 2 for s in splits)
    ]
    select = partial(_selections, plan.salience, plan.top)

    def gathered(found: list[list[Measured]]) -> Reliance:
        batches, *by_fold = found
        runs = [[fold[0][str(k)] for fold in by_fold] for k in range(len(usable) if splits else 0)]
        return Reliance(batches[0]["first"], np.concatenate([batch["maxima"] for batch in batches])[1:], runs)

    whole = relabelled(pipeline, everyone, labels, partial(_of_everyone, plan.salience))
    return together(whole, *(relabelled(pipeline, split, usable, select) for split in splits)).then(gathered)


def _edges(tests: pd.DataFrame, regions: pd.DataFrame, model: Reliance) -> pd.DataFrame:
    """Most salient first, and then most different."""
    (a, b), names, missing = edge_ends(len(regions)), regions["name"].to_numpy(), regions["missing"].to_numpy()
    frequencies = [stability.frequency(run, len(a)) for run in model.selections]
    p = null.family_wise_p(model.salience, model.maxima) if len(model.maxima) else np.nan
    edges = pd.DataFrame({
        "region_a": a,
        "region_b": b,
        "name_a": names[a],
        "name_b": names[b],
        "salience": model.salience,
        "direction": np.sign(tests["effect"].fillna(0)).astype(int),
        "effect": tests["effect"],
        "frequency": frequencies[0] if frequencies else np.nan,
        "frequency_chance": np.nan,
        # Permuted labels cannot mimic a smaller group that is only noisier, so the edge must also differ.
        "p_fwer": np.maximum(p, tests["effect_p_fwer"]),
        "effect_p_fwer": tests["effect_p_fwer"],
        "often_missing": np.maximum(missing[a], missing[b]) > OFTEN_MISSING,
        "effect_q": tests["effect_q"],
    })  # fmt: skip
    edges = edges.iloc[np.lexsort((-edges["effect"].abs(), edges["effect_p_fwer"], -edges["salience"]))]
    if frequencies[1:]:  # Folds overlap, so even on random labels some edges are always selected: this often, by rank.
        edges["frequency_chance"] = np.mean([np.sort(run)[::-1] for run in frequencies[1:]], axis=0)
    return edges


def decode(cohort: Cohort, name: str, confounds: tuple[str, ...], seed: int, model: Reliance | None = None) -> Decoded:
    """Test the edges of the source `name` as they were read. Without a `model`, the columns about one are empty."""
    source, regression = cohort.sources[name], Regression(cohort, confounds, derive_seed(seed, "differences"))
    assert source.regions is not None
    count = source.values.shape[1]
    model = model or Reliance(np.full(count, np.nan), np.empty(0), [])
    regions = with_networks(with_names(source.regions, source.names))
    regions = regions.assign(salience=sum_by_region(model.salience), missing=missing_share(source.values))
    tables = {"edges": (edges := _edges(regression.test(source.values), regions, model))}
    if len(model.maxima):
        tables["details/null"] = pd.DataFrame({"largest": model.maxima})
    if regions["network"].notna().any():
        pairs = by_network(source.values, model.salience, regions["network"], regression)
        tables["details/networks"] = pairs[["network_a", "network_b", "edges", "salience"]]
        tables["networks"] = pairs[(pairs["network_a"] != UNKNOWN) & (pairs["network_b"] != UNKNOWN)]
    regions = regions.rename_axis("region").reset_index()
    regions = regions.sort_values("salience", ascending=False, kind="stable", ignore_index=True)
    regions["top"] = (regions.index < max(1, round(0.1 * len(regions)))) & (regions["salience"] > 0)
    stabilities = [stability.stability(run, count) for run in model.selections]
    summary = {
        "edges": count,
        "permutations": len(model.maxima),
        "adjusted_for": list(confounds),
        "significant": int((edges["p_fwer"] <= 0.05).sum()),
        "folds": len(model.selections[0]) if model.selections else 0,
        "stability": stabilities[0] if stabilities else None,
        "stability_chance": float(np.mean(stabilities[1:])) if stabilities[1:] else None,
        "effect_permutations": len(regression.signs),
        "effect_subjects": len(regression.target),
        "significant_effects": int((edges["effect_p_fwer"] <= 0.05).sum()),
    }
    return Decoded(tables | {"regions": regions}, {key: None if x != x else x for key, x in summary.items()})
