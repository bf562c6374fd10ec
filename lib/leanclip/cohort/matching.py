"""Patients paired one to one with controls who are like them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

TOLERANCE = 0.25  # standard deviations
AT_ONCE = 4000  # people who are paired together; memory grows with the square of this


def tolerances(people: pd.DataFrame, given: Mapping[str, float]) -> dict[str, float]:
    """For each column of numbers, how far a pair may differ in it, in its own units."""
    numbers = people.select_dtypes(float)
    return {str(name): float(limit) for name, limit in (TOLERANCE * numbers.std().fillna(0)).items()} | dict(given)


def _blocks(scaled: pd.DataFrame) -> list[pd.DataFrame]:
    """Halve a large crowd along its widest column, again and again."""
    if len(scaled) <= AT_ONCE:
        return [scaled]
    ordered = scaled.sort_values(list(scaled.std().nlargest(1).index), kind="stable")
    return _blocks(ordered[: len(scaled) // 2]) + _blocks(ordered[len(scaled) // 2 :])


def _best_pairs(patients: pd.DataFrame, controls: pd.DataFrame) -> list[tuple[str, str]]:
    """The columns are in units of their tolerance."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    allowed = cdist(patients, controls, "chebyshev") <= 1 + 1e-9
    worth = allowed * (1 - cdist(patients, controls, "sqeuclidean") / (patients.shape[1] + 1e-6))
    rows, columns = linear_sum_assignment(worth, maximize=True)
    kept = allowed[rows, columns]
    return list(zip(patients.index[rows[kept]], controls.index[columns[kept]], strict=True))


def match(people: pd.DataFrame, is_patient: pd.Series, tolerance: Mapping[str, float]) -> pd.DataFrame:
    """The ids (the index of `people`) of each `patient` and `control` who are paired.

    A pair is within `tolerance` on the columns that have one, and equal on the others. Among such pairings, this
    has the most pairs less their squared distances, as shares of the greatest allowed. Whoever lacks a value
    stays unmatched, and ties go by id, so the order of the rows does not matter.
    """
    people, near = people.dropna().sort_index(), {name: limit for name, limit in tolerance.items() if limit > 0}
    exact = [name for name in people if name not in near]
    pairs: list[tuple[str, str]] = []
    for _, alike in people.groupby(exact or np.zeros(len(people))):
        # The two groups take turns, so that a cut through equal values leaves both on each side.
        group = is_patient[alike.index]
        turn = group.groupby(group).rank(method="first", pct=True)
        for block in _blocks(alike[list(near)].iloc[turn.argsort()] / pd.Series(near, dtype=float)):
            pairs += _best_pairs(block[is_patient[block.index]], block[~is_patient[block.index]])
    return pd.DataFrame(sorted(pairs), columns=["patient", "control"])
