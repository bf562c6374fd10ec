"""The committed results, the papers' figures, and the one rule that turns an interval into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from leanclip import Results

DATA = Path(__file__).parents[2] / "data"
NEARLY = -0.03  # the bound for "does nearly as well": the most AUC that may be lost


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. It prints as `+0.012 (-0.004 to +0.028)`, or by another format's rules."""

    value: float
    low: float
    high: float
    style: str = "+.3f"

    def __format__(self, style: str) -> str:
        value, low, high = (format(x, style or self.style).replace("-", "−") for x in (self.value, self.low, self.high))
        return f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)

    def __neg__(self) -> "Interval":
        return Interval(-self.value, -self.high, -self.low, self.style)

    def side(self, bound: float = 0) -> int:
        """The rule: 1 if the whole interval is above `bound`, -1 if it is below, and 0 if it holds `bound`."""
        if not self.low <= self.high:
            raise ValueError(f"{self} is no interval.")
        return int(self.low > bound) - int(self.high < bound)

    def says(self, above: str, across: str, below: str, bound: float = 0) -> str:
        return {1: above, 0: across, -1: below}[self.side(bound)]

    def verdict(self, bound: float = 0) -> str:
        """On the claim that the true value is above `bound`."""
        return self.says("reproduced", "inconclusive", "contradicted", bound)


def score(results: Results, *row: str, of: str = "auc", protocol: str = "nested") -> Interval:
    """A column of the summary, for a model and optionally its features."""
    found = results.row(*row, protocol=protocol)  # type: ignore[misc]
    return Interval(found[of], found[f"{of}_low"], found[f"{of}_high"], ".3f")


def gap(results: Results, first: str | tuple[str, ...], second: str | tuple[str, ...]) -> Interval:
    """The paired difference between two rows, each a model's name or the arguments of `Results.row`."""
    rows = [results.row(row) if isinstance(row, str) else results.row(*row) for row in (first, second)]
    found = results.difference(*rows)
    return Interval(found["difference"], found["low"], found["high"])


def contrast(results: Results, name: str, measure: str = "auc") -> Interval:
    """One of the differences that tools/contrasts.py and tools/premises.py work out; in per cent, or in ms."""
    row = results.detail("contrasts").set_index(["contrast", "measure"]).loc[name, measure]
    unit, style = {"accuracy": (100, "+.1f"), "seconds": (1000, ".1f")}.get(measure, (1, "+.3f"))
    return Interval(unit * row["value"], unit * row["low"], unit * row["high"], style)


def real(name: str) -> Results:
    """The committed results of data/studies/NAME.yml."""
    return Results(DATA / "results" / name)


def quoted(name: str) -> pd.DataFrame:
    """A table of one of the papers."""
    return pd.read_csv(DATA / "published" / f"{name}.csv", index_col=0)


def benchmark(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "results/benchmarks" / f"{name}.csv", keep_default_na=False, na_values=[""])


def beside(
    paper: pd.DataFrame, ours: dict[str, Results], protocols: Sequence[str] = ("paper", "nested")
) -> pd.DataFrame:
    """A paper's accuracies (disorders by models) beside ours, in per cent, with our nested AUC."""
    labels = {"paper": "paper protocol", "nested": "nested"}
    rows = {
        (disorder, model): {"quoted": "" if pd.isna(value) else f"{value:.1f}"}
        | {labels[p]: f"{100 * results.row(str(model), protocol=p)['accuracy']:.1f}" for p in protocols}
        | {"nested AUC": f"{results.row(str(model))['auc']:.3f}"}
        for disorder, results in ours.items()
        for model, value in paper.loc[disorder].items()
    }
    return pd.DataFrame(rows).T
