"""The target, numbers, intervals and p-values as they are written in a sentence or a cell."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from leanclip.saved.results import Results


class Words(NamedTuple):
    question: str
    outcome: str
    a_score: str
    effect: str
    side: str  # where a connection is higher or lower
    across: str  # how a connection differs
    given: str  # with the target held still
    regression: str


def words(results: Results) -> Words:
    if name := results.manifest["study"]["participants"].get("target"):
        question = f"How well can {name} be predicted?"
        return Words(question, name, "an r", "r", f"with higher {name}", f"with {name}", f"Given {name}", "regression")
    return Words(
        "How well can the groups be told apart?",
        "diagnosis",
        "an AUC",
        "Cohen's d",
        "in patients",
        "between the groups",
        "Within the diagnostic groups",
        "logistic regression",
    )


def number(value: float | None, form: str = "z.2f") -> str:
    return "–" if pd.isna(value) else format(value, form)


def summarised(row: pd.Series, group: str) -> str:
    """A cell of Table 1: a count, a level's share, or a mean with its standard deviation."""
    n, missing, count, mean, sd = (row[f"{group}_{part}"] for part in ("n", "missing", "count", "mean", "sd"))
    if pd.isna(count):
        text = f"{number(mean, '.3g' if abs(mean) < 100 else ',.0f')} ({number(sd, '.2g' if sd < 10 else ',.0f')})"
    else:
        text = str(n) if pd.isna(row["level"]) else f"{count:.0f}/{n} ({number(mean, '.0%')})"
    return f"{text}; {missing} missing" if missing else text


def interval(row: pd.Series, key: str | None = None) -> str:
    """Without `key`, of the row's main score."""
    key = key or ("auc" if "auc" in row else "r")
    if pd.isna(row[key]):
        return "undefined"
    ends = "" if pd.isna(row[f"{key}_low"]) else f" ({row[f'{key}_low']:.2f} to {row[f'{key}_high']:.2f})"
    return f"{row[key]:z.2f}{ends}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def too_few(permutations: int) -> str:
    """A warning, if so many permutations cannot give a p of 0.05."""
    if not 0 < permutations < 19:
        return ""
    return f"Too few permutations to show anything: {permutations} cannot give a p below {1 / (permutations + 1):.2f}."


def permutation_p_text(p: float, permutations: int) -> str:
    """A p at the floor of its permutations is only a bound."""
    return f"p ≤ {math.ceil(1000 / (permutations + 1)) / 1000:g}" if p * (permutations + 1) < 1.5 else p_text(p)


def p_cell(p: float, permutations: int = 0) -> str:
    """For a table."""
    if math.isnan(p):
        return "–"
    text = permutation_p_text(p, permutations) if permutations else p_text(p)
    return text.removeprefix("p ").removeprefix("= ")


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
