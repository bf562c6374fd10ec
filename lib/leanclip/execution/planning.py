"""Fits that are planned apart and run together, so that a fold is prepared once for all that use it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from leanclip.execution.fitting import Fit, Rows, fit_many

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Planned(Generic[T]):
    fits: Sequence[Fit]
    finish: Callable[[list[Any]], T]  # given the fits' results

    def then(self, step: Callable[[T], U]) -> "Planned[U]":
        return Planned(self.fits, lambda results: step(self.finish(results)))

    def run(self, data: Rows) -> T:
        return self.finish(fit_many(data, self.fits))


def together(*plans: Planned | None) -> Planned[list[Any]]:
    """One plan that gives each one's answer, and None for None."""

    def finish(results: list[Any]) -> list[Any]:
        found = iter(results)
        return [plan and plan.finish([next(found) for _ in plan.fits]) for plan in plans]

    return Planned([fit for plan in plans if plan for fit in plan.fits], finish)
