"""Which measures differ between the groups, or go with a number: a regression of each on the target and the confounds.

With x the target and r a measure, both less their fit on the confounds, a family's weight is w = sum(x x), scaled to
sum to 1, and its share of the slope is sum(x r). What the slope leaves of that share is c. The slope's variance comes
from the spread of c in each group, as in Welch's t, and chance flips the sign of each family's c.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from leanclip.cohort.data import Cohort
from leanclip.cohort.gaps import patterns
from leanclip.cohort.splits import codes
from leanclip.cohort.target import Number
from leanclip.decoding.null import family_wise_p
from leanclip.execution import parallel
from leanclip.features.covariates import Covariates

FLIPS = 999
BAND = 1024  # measures at a time
FEWEST = 2.1  # a variance needs more than two families
STEPS, LARGEST = 50, 100  # squared z-scores are counted in steps of 1/50, up to 100


def membership(groups: np.ndarray) -> sparse.csr_array:
    """(groups, rows), whose product with an array sums its rows by group. Groups are numbered from 0."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def known_means(members: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """(groups, columns) the mean of each group's known values; NaN where it has none."""
    known = ~np.isnan(values)
    counts = members @ known
    return members @ np.where(known, values, 0) / np.where(counts, counts, np.nan)


def _step(z_squared: np.ndarray) -> np.ndarray:
    return (np.minimum(z_squared, LARGEST) * STEPS).astype(np.intp)


class Regression:
    """Of the subjects whose confounds are all known. Each one's scans are averaged."""

    def __init__(self, cohort: Cohort, confounds: tuple[str, ...], seed: int, flips: int = FLIPS) -> None:
        variables = cohort.variables[list(confounds)]
        complete = np.flatnonzero((variables.notna() & (variables != "")).all(axis=1))
        self.rows = complete if len(complete) else np.arange(1)  # in one scan, as in none, nothing can be tested
        known = cohort.take(self.rows, ())
        first = np.flatnonzero(~known.scans["subject"].duplicated())
        self.target, self.subjects = known.target.take(first), membership(codes(known.subjects))
        self.families = membership(codes(known.groups[first]))
        columns = [Covariates.fit(known.variables[list(confounds)]).apply(known)] if confounds else []
        self.design = known_means(self.subjects, np.hstack([np.ones((len(known), 1)), *columns]))
        upper = self.families @ self.target.upper > self.families @ ~self.target.upper
        # Where nearly every family is mixed, there is no group of them to be the noisier.
        self.sides = [upper, ~upper] if FEWEST < upper.sum() < len(upper) - FEWEST else [np.ones_like(upper)]
        self.signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.float32), (flips, len(upper)))
        self.signs_by_side = [self.signs.compress(side, axis=1) for side in self.sides]

    def _fit(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """(families, measures) c and w. Then (measures,) the slope, the share of the degrees of freedom that the
        confounds leave, and the effect, which is NaN if the measure cannot be tested."""
        c, w = np.zeros((2, self.families.shape[0], values.shape[1]), np.float32)
        slope, freedom, effect = np.full((3, values.shape[1]), np.nan)
        for known, columns in patterns(np.isnan(values)):
            design = self.design * known[:, None]
            spreads, axes = np.linalg.eigh(design.T @ design)
            basis = design @ (axes[:, spreads > 1e-7] / np.sqrt(spreads[spreads > 1e-7]))
            both = np.column_stack([self.target.values.astype(np.float64), values.take(columns, axis=1)])
            both[~known] = 0
            left = both - basis @ (basis.T @ both)
            lengths = np.linalg.norm(left, axis=0)
            varies = lengths > 1e-6 * np.linalg.norm(both, axis=0)
            if not varies[0] or not varies[1:].any():
                continue
            (x, r), tested = np.hsplit(left.compress(varies, axis=1) / lengths[varies], [1]), columns[varies[1:]]
            weights = self.families @ x**2
            crowding, leverage = np.sum(weights**2), np.sum((self.families @ (x * basis)) ** 2)
            enough = all(weights[side].sum() ** 2 > FEWEST * np.sum(weights[side] ** 2) + 1e-12 for side in self.sides)
            if enough and 1 - leverage - crowding > 1.5 * crowding:
                slope[tested], effect[tested] = x[:, 0] @ r, self.target.take(known).effect(r[known])
                c[:, tested], w[:, tested] = self.families @ (x * (r - x * slope[tested])), weights
                freedom[tested] = (1 - leverage - crowding) / (1 - 1 / np.sum(weights > 1e-12) - crowding)
        return c, w, slope, freedom, effect

    def _z_squared(
        self, signs: list[np.ndarray], c: np.ndarray, w: np.ndarray, freedom: np.ndarray | int
    ) -> np.ndarray:
        """(flips, measures) t as a z-score, by Wallace's formula: it puts edges with any gaps on one scale."""
        slope, variance = np.zeros((2, len(signs[0]), c.shape[1]), np.float32)
        for side, flips in zip(self.sides, signs, strict=True):
            shares, weights = c[side], w[side]
            weights /= weights.sum(axis=0)
            total, crowding = flips @ shares, np.sum(weights**2, axis=0)
            spread = np.sum(shares**2, axis=0) + total * (total * crowding - 2 * (flips @ (shares * weights)))
            slope += total
            variance += spread / (1 - crowding)
        degrees = 1 / np.sum(w**2, axis=0) - 1
        return (degrees * freedom - 0.5) * np.log1p(slope**2 / (degrees * np.maximum(variance, 1e-12)))

    def _band(self, values: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
        c, w, slope, freedom, effect = self._fit(known_means(self.subjects, values[self.rows, start : start + BAND]))
        tested = ~np.isnan(effect)
        c, w = c.compress(tested, axis=1), w.compress(tested, axis=1)
        unflipped = [np.ones((1, side.sum())) for side in self.sides]
        observed = self._z_squared(unflipped, c + w * slope[tested], w, freedom[tested])[0]
        if isinstance(self.target, Number):
            c = c / (1 - w)  # an extreme number pulls the line towards itself, which hides part of its noise
        chance = self._z_squared(self.signs_by_side, c, w, 1)
        counts = np.bincount(_step(chance).ravel(), minlength=STEPS * LARGEST + 1)
        return effect, observed, chance.max(axis=1, initial=0), counts

    def test(self, values: np.ndarray) -> pd.DataFrame:
        """(scans, measures) -> `effect`, `effect_p_fwer` and `effect_q`. A missing value is left out."""
        from scipy.stats import false_discovery_control

        bands = parallel.threaded(partial(self._band, values), range(0, values.shape[1], BAND))
        effects, scores, maxima, counts = zip(*bands, strict=True)
        table, observed = pd.DataFrame({"effect": np.concatenate(effects)}), np.concatenate(scores)
        # The flips of all measures are pooled, or no p could be small enough to pass among thousands.
        reached = np.cumsum(np.sum(counts, axis=0)[::-1])[::-1]
        found = {
            "effect_p_fwer": family_wise_p(observed, np.max(maxima, axis=0)),
            "effect_q": false_discovery_control((1 + reached[_step(observed)]) / (1 + reached[0])),
        }
        return table.join(pd.DataFrame(found, table.dropna().index))
