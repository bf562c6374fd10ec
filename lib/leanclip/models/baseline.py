"""The model without imaging."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from leanclip.cohort.target import Target
from leanclip.features.parameters import parameters
from leanclip.models.estimator import Classifier, Solution
from leanclip.models.ridge import RidgeClassifier
from leanclip.models.samples import Samples


def _sites_differ(samples: Samples, y: Target) -> bool:
    """Whether the sites' mean targets differ at p < 0.1, by the F test with one row for each group."""
    people = pd.DataFrame({"y": y.values, "site": samples.sites}).groupby(samples.groups).first()
    within, count = people["y"] - people.groupby("site")["y"].transform("mean"), people["site"].nunique()
    unexplained = min(within.var() / max(people["y"].var(), 1e-24), 1)
    return bool(special.betainc((len(people) - count) / 2, (count - 1) / 2, unexplained) < 0.1)


@parameters
class Baseline(RidgeClassifier):
    """Ridge, blind to the site unless the sites clearly differ.

    Folds that are balanced on site carry even a chance difference between sites from training to test, and
    no penalty changes a ranking. On random labels, the site alone would score well above chance.
    """

    solves_jointly, train_each = False, Classifier.train_each

    def train(self, samples: Samples, y: Target) -> Solution:
        if samples.sites is not None and samples.sites.any() and not _sites_differ(samples, y):
            varies_in_a_site = pd.DataFrame(samples.X).groupby(samples.sites).std().max().to_numpy() > 0
            samples = replace(samples, X=np.where(varies_in_a_site, samples.X, 0), within=None)
        return super().train(samples, y)
