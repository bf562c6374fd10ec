"""A column of the participants' table as a variable: numbers or categories, and one value for each scan."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leanclip.errors import LeanclipError, some
from leanclip.io import tables

FEW = 12  # so many whole numbers, with three subjects each on average, are categories


@dataclass(frozen=True)
class Variables:
    """Reads columns for one table's rows, and records how."""

    subjects: np.ndarray
    visits: np.ndarray  # equal for the rows of a subject that point at the same files
    kept: np.ndarray  # the rows that are in the study
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def _settle(self, values: pd.Series, name: str) -> pd.Series:
        """A visit has one value, whichever of its rows comes first; a visit without one takes the subject's.

        Numbers that disagree are averaged, and categories that disagree are missing.
        """
        if len(set(self.subjects)) == len(values):
            return values

        def agreed(known: pd.Series, groups: np.ndarray) -> tuple[pd.Series, pd.Series]:
            grouped = known.groupby(groups)
            clash = grouped.transform("nunique") > 1
            return grouped.transform("first").mask(clash, grouped.transform("mean") if numeric else np.nan), clash

        numeric, own = values.dtype.kind == "f", values.where(self.kept)
        settled, clash = agreed(own, self.visits)
        of_subject, changes = agreed(own, self.subjects)
        of_any_row, clash_outside = agreed(values, self.subjects)
        clash |= clash_outside & of_subject.isna() & ~changes
        filled = settled.mask(settled.isna(), of_subject).mask(of_subject.isna() & ~changes, of_any_row)
        if count := len(set(self.subjects[self.kept & own.isna() & filled.notna()])):
            self.notes.append(f"{name} is taken from another row of the same subject, for {count} subjects.")
        if who := sorted(set(self.subjects[self.kept & clash])):
            outcome = "Their mean is used" if numeric else "It counts as missing"
            self.warnings.append(f"Rows disagree on {name} for {some(who)}. {outcome}.")
        if who := sorted(set(self.subjects[self.kept & changes & ~clash])):
            said = self.notes if numeric else self.warnings
            said.append(f"{name} differs between the scans of {some(who, 3)}. Each scan keeps its own value.")
        return filled

    def categories(self, values: pd.Series) -> np.ndarray:
        """Empty text where it is missing."""
        words = tables.categories(values).reset_index(drop=True)
        settled = self._settle(words.mask(words == ""), str(values.name))
        return np.where(settled.isna(), "", settled).astype(object)

    def numbers(self, values: pd.Series) -> np.ndarray:
        """Floats, however few values there are."""
        parsed = tables.numbers(values.where(self.kept | ~np.isinf(tables.parse(values)), "")).reset_index(drop=True)
        return self._settle(parsed, str(values.name)).to_numpy(float)

    def read(self, values: pd.Series, to_fit: bool) -> np.ndarray:
        """Floats, or text for categories. `to_fit` refuses a column that nothing could be fitted to."""
        where, count = f"{values.attrs['name']}: the column '{values.name}'", len(set(self.subjects[self.kept]))
        parsed = tables.parse(values)
        # A row that is left out can lend its subject a value, but cannot stop the study.
        used = self.kept | (pd.Index(self.subjects).isin(self.subjects[self.kept]) & ~np.isinf(parsed))
        text = values[used & np.isinf(parsed)]
        is_number = np.isfinite(parsed[used]).sum() > len(text)
        is_number |= text.nunique() > FEW and all(map(tables.ALMOST_A_NUMBER.fullmatch, text))
        if is_number:
            parsed = tables.numbers(values.where(used, "")).to_numpy()
            levels = np.unique(parsed[~np.isnan(parsed)])
            if capped := sorted({value for value in values[used] if re.fullmatch(r"\d+ ?\+", value)}):
                self.notes.append(f"{values.name}: {some(capped)} is read without its +.")
            if len(levels) > min(FEW, count / 3) or (levels % 1).any():
                codes = "" if (levels % 1).any() else " If its values are codes, write them as words."
                self.notes.append(f"{values.name} is a number.{codes}")
                return self._settle(pd.Series(parsed), str(values.name)).where(self.kept).to_numpy(float)
            values = pd.Series(["" if np.isnan(v) else f"{v:.0f}" for v in parsed], name=values.name, dtype=object)
        words = np.where(self.kept, self.categories(values), "").astype(object)
        found = sorted(set(words) - {""})
        if to_fit and count and not found:
            raise LeanclipError(f"{where} is empty, so nothing can allow for it.")
        if to_fit and len(found) > max(5, len(set(self.subjects[words != ""])) / 2) and not is_number:
            raise LeanclipError(
                f"{where} is text that differs for nearly everyone ({some(found, 3)}), so allowing for it would "
                "remove every difference between subjects. Write it as a plain number (a date as a year, say), "
                "group it into a few categories, or leave it out."
            )
        self.notes.append(f"{values.name} is read as categories: {some(found)}.")
        return words
