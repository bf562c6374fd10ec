"""How a cohort's values become a model's inputs, before anything is fitted."""

from dataclasses import dataclass, replace

from leanclip.cohort.data import SITE, Cohort
from leanclip.cohort.gaps import gaps_p, telling_features
from leanclip.execution.sharing import shared
from leanclip.features.combat import Harmonised
from leanclip.features.covariates import Adjusted, Covariates
from leanclip.features.gaps import Redrawn, gaps_of
from leanclip.features.tangent import fit_whitening
from leanclip.features.transforms import Filled, Joined, Standardised, Tangent, Transform, inputs_of


@dataclass(frozen=True)
class Recipe:
    """From one `source` of the cohort, from other recipes as `parts`, or from the cohort's `variables`."""

    source: str | None = None
    parts: tuple["Recipe", ...] = ()
    variables: tuple[str, ...] = ()
    standardise: bool = False
    tangent: float | None = None  # the shrinkage
    harmonise: bool = False  # by ComBat
    remove: tuple[str, ...] = ()  # variables to regress out
    redraw: bool = True  # gaps, if they could tell the label or bring back a confound

    def removing(self, confounds: tuple[str, ...]) -> "Recipe":
        return replace(self, remove=tuple(dict.fromkeys((*self.remove, *confounds))))

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,) if self.source else tuple(source for part in self.parts for source in part.sources)

    @property
    def confounds(self) -> tuple[str, ...]:
        """The variables that it needs of every scan."""
        return (*self.remove, *[SITE] * self.harmonise, *(name for part in self.parts for name in part.confounds))

    @shared
    def fit(self, cohort: Cohort) -> Transform:
        """Each step is fitted on the recipe without it, so recipes that begin alike share that much."""
        if self.redraw and self.sources:
            inner = replace(self, redraw=False).fit(cohort)
            gaps = gaps_of(inner, cohort)
            telling = gaps.any() and (self.confounds or gaps_p(cohort, gaps) < 0.2)  # a needless draw costs little
            return Redrawn.fit(inner, inputs_of(inner, cohort), gaps) if telling else inner
        if self.remove:
            inner = replace(self, remove=()).fit(cohort)
            return Adjusted.fit(inner, cohort, list(self.remove))
        if self.harmonise:
            return Harmonised.fit(replace(self, harmonise=False).fit(cohort), cohort)
        if self.tangent is not None:
            inner = replace(self, tangent=None).fit(cohort)
            return Tangent(inner, fit_whitening(inputs_of(inner, cohort), self.tangent), self.tangent)
        if self.parts:
            steps = [part.fit(cohort) for part in self.parts]
            return Joined.fit(steps, [inputs_of(step, cohort) for step in steps])
        if self.source is None:
            return Covariates.fit(cohort.variables[list(self.variables)])
        filled = Filled.fit(self.source, cohort.sources[self.source].values)
        filled = replace(filled, ignored=telling_features(cohort, self.source))
        return Standardised.fit(filled, inputs_of(filled, cohort)) if self.standardise else filled
