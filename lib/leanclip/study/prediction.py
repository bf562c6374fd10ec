"""A saved model: load it, and predict for scan files or a study."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort, Source
from leanclip.cohort.target import Groups, Number, Target
from leanclip.errors import LeanclipError, Problems, some
from leanclip.execution import parallel
from leanclip.features.transforms import inputs_of
from leanclip.io.options import Reading
from leanclip.io.reader import Reader
from leanclip.io.sources import read_connectomes
from leanclip.saved.model_files import Kept, read_model
from leanclip.study.oddities import oddities

Inputs = str | Path | Sequence[str | Path] | Mapping[str, object]


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame  # subject, scan, probability, subject_probability, above_threshold, warning
    excluded: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class SavedModel:
    """A model from `keep:`, with its preprocessing."""

    kept: Kept

    @property
    def kind(self) -> type[Target]:
        return Number if self.kept.target else Groups

    def read_files(self, paths: list[Path]) -> Cohort:
        """Scan files as a cohort of one subject each."""
        expected = self.kept.sources[0]
        if len(self.kept.sources) > 1 or self.kept.variables or expected.kind == "tables":
            needs = some([source.name for source in self.kept.sources] + self.kept.variables)
            raise LeanclipError(
                f"This model needs {needs} for each subject, so give it a study file in place of scans."
            )
        trained = expected.trained(expected.kind)
        with tempfile.TemporaryDirectory() as folder:
            atlas: Path | np.ndarray | None = expected.atlas
            if expected.atlas is not None and expected.atlas.dtype == np.uint8:
                atlas = Path(folder, Path(expected.atlas_name).name)
                atlas.write_bytes(expected.atlas.tobytes())
            reader = Reader(expected.kind, Reading(**expected.reading), atlas, trained.assumed)
            read = read_connectomes(reader, paths, trained.regions)
        Problems(f"{path.name}: {fault}." for path, fault in zip(paths, read.faults, strict=True) if fault).raise_any()
        names, blank = [str(path) for path in paths], pd.DataFrame(index=range(len(paths)))
        table = blank.assign(subject=names, scan=[path.name for path in paths], label=-1, family=names, site="")
        return Cohort(table, blank, blank, {expected.name: Source(read.source.values)}, warnings=read.warnings)

    def _read(self, inputs: Inputs) -> Cohort:
        if not isinstance(inputs, Mapping):
            paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(item) for item in inputs]
            if not paths:
                raise LeanclipError("Expected scan files or a study file; got none.")
            if len(paths) > 1 or (paths[0].suffix.casefold() not in (".yml", ".yaml") and str(paths[0]) != "demo"):
                return self.read_files(paths)
            inputs = paths[0]
        from leanclip.study.new_cohort import read_study  # a third of the start, which scan files do not need

        return read_study(self.kept, inputs)

    def inputs(self, cohort: Cohort) -> np.ndarray:
        """The model's inputs. One scan at a time, so that no bit of a result depends on the other scans."""
        rows = (inputs_of(self.kept.transform, cohort.take(np.array([row]))) for row in range(len(cohort)))
        return np.vstack(list(rows))

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Or the predicted numbers."""
        with parallel.limit():
            return self.kind.response(np.array([self.kept.model.decision(row[None].copy())[0] for row in X]))

    def predict(self, inputs: Inputs) -> Predictions:
        """The probability of the patient class, or the number, for scan files or for a study's file or dict."""
        cohort = self._read(inputs)
        table, output = cohort.scans[["subject", "scan"]].copy(), self.kind.output
        table[output] = self.probabilities(self.inputs(cohort))
        table[f"subject_{output}"] = table.groupby("subject")[output].transform("mean")
        if self.kind is Groups:
            table["above_threshold"] = table["subject_probability"] > self.kept.threshold
        table["warning"], warnings = oddities(self.kept, cohort)
        return Predictions(table, cohort.excluded, warnings)


def load_model(folder: str | Path) -> SavedModel:
    """Open the `model` folder of a run."""
    return SavedModel(read_model(Path(folder)))
