"""The live half of a chapter: the reader's study, its first fold, and runs of other models on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from leanclip.catalogue import CATALOGUE
from leanclip.cohort.data import Cohort
from leanclip.errors import LeanclipError
from leanclip.execution import devices
from leanclip.files import digest
from leanclip.models.feedforward import Layered
from leanclip.report.style import theme
from leanclip.saved.results import Results
from leanclip.study.assemble import load_cohort
from leanclip.study.demo import study_file
from leanclip.study.loading import load_study
from leanclip.study.pipelines import recipe, splits_of
from leanclip.study.run import run_study
from leanclip.study.schema import Study


@dataclass(frozen=True)
class Trial:
    """One fold's Pearson edges. y is 1 for a patient."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Chapter:
    def __init__(self, study: str, seed: int, out: str) -> None:
        plt.rcParams.update(theme())
        pd.set_option(
            "display.max_rows", 200, "display.max_colwidth", 120, "display.max_columns", 30, "display.width", 200
        )
        loaded = load_study(study_file(study))
        if loaded.participants.target:
            raise LeanclipError(f"The chapters need patients and controls, and {loaded.path.name} has a target.")
        self.study = loaded.model_copy(update={"evaluation": loaded.evaluation.model_copy(update={"seed": seed})})
        self.is_demo = study == "demo" and seed == 0  # the only live run about which the text makes claims
        self.out = Path(out) / ("demo" if study == "demo" else f"{loaded.path.stem}-{digest(loaded.path)[:6]}")
        self.source = f"{'Simulated' if self.cohort.simulated else 'Real'} data: {loaded.title or loaded.path.stem}"
        connectomes = [name for name, spec in loaded.features.items() if spec.pattern]
        if not connectomes:
            raise LeanclipError(f"The chapters need a connectome, and {loaded.path.name} has only tables.")
        self.features = connectomes[0]
        networks = [
            model.fixed["hidden"] for model in loaded.models if model.model == "ffn" and "hidden" in model.fixed
        ]
        self.hidden = networks[0] if networks else (50, 10)
        where = {"cpu": "the CPU", "gpu": "the GPU", "keras": "Keras's default device"}[devices.device()]
        print(f"{self.source}. Networks and CLIP run on {where}.")

    @cached_property
    def cohort(self) -> Cohort:
        return load_cohort(self.study)

    @property
    def demo(self) -> Path:
        """The demo's study file, whatever the study."""
        return study_file("demo")

    @property
    def people(self) -> pd.DataFrame:
        """A row for each scan: `id`, `label` and `family`."""
        return pd.DataFrame({"id": self.cohort.subjects, "label": self.cohort.y, "family": self.cohort.groups})

    @property
    def edges(self) -> np.ndarray:
        """(scans, edges) of the first connectome as it was read, with 0 for a missing value."""
        return np.nan_to_num(self.cohort.sources[self.features].values)

    @cached_property
    def trial(self) -> Trial:
        split = splits_of(self.study, self.cohort)[0]
        train, test = self.cohort.take(split.train), self.cohort.take(np.flatnonzero(split.test))
        transform = recipe(self.study, self.features, pearson=True).fit(train)
        return Trial(transform.apply(train), train.y, train.groups, transform.apply(test), test.y)

    def run(
        self,
        name: str,
        models: Sequence[str | dict[str, object]],
        decode: object = False,
        connectomes: dict[str, dict[str, object]] | None = None,
        **evaluation: object,
    ) -> Results:
        """One repeat of the study's folds with other models, on its first connectome unless they say otherwise.

        `connectomes` puts variants of that connectome, each a name and its changed keys, in place of the features.
        """
        kept = {"title", "simulated", "participants", "features", "clip"}
        content = self.study.model_dump(exclude_unset=True, include=kept)
        if connectomes:
            first = content["features"][self.features]
            source = {key: first[key] for key in first.keys() - {"connectivity", "shrinkage", "harmonize"}}
            content["features"] = {label: source | changes for label, changes in connectomes.items()}
        layered = {model for model, record in CATALOGUE.items() if isinstance(record.estimator, Layered)}
        content["models"] = []
        for model in models:
            spec = {"model": model} if isinstance(model, str) else model
            shape = {"hidden": self.hidden} if spec["model"] in layered else {}
            content["models"].append({"features": list(connectomes or [self.features])} | shape | spec)
        once = {"repeats": 1, "permutations": 0, "protocol": "nested", "learning_curve": False}
        content["evaluation"] = self.study.evaluation.model_dump() | once | evaluation
        variant = Study.model_validate(content | {"decode": decode})
        variant._path = self.study.path
        return run_study(variant, self.out / name, report=False)
