"""What the commands print."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from leanclip.cohort import description
from leanclip.cohort.data import Cohort
from leanclip.cohort.description import Reason
from leanclip.cohort.target import Groups, Target
from leanclip.errors import some
from leanclip.report.answers import answers
from leanclip.report.wording import counted, interval, p_text, permutation_p_text, too_few
from leanclip.saved.results import Results

FORMS = {"accuracy": "{:.1%}", "r2": "{:.2f}", "mae": "{:.3g}"}
SIMULATED = "SIMULATED DATA: these figures say nothing about real brains."


@dataclass(frozen=True)
class Validation:
    """A saved model's results on another cohort."""

    target: type[Target]
    scores: dict[str, float]
    calibration: pd.DataFrame
    excluded: list[Reason]
    warnings: list[str]


def _exclusions(reasons: list[Reason]) -> list[str]:
    totals: Counter[str] = Counter()
    for reason in reasons:
        totals[reason["unit"]] += reason["count"]
    summary = ", ".join(counted(count, unit) for unit, count in sorted(totals.items(), reverse=True))
    return [f"Excluded: {summary or 'none'}", *("  {count} x {reason}: {examples}".format(**r) for r in reasons)]


def _warnings(warnings: list[str]) -> list[str]:
    return [f"\nWarning: {warning}" for warning in warnings]


def _confounds(cohort: Cohort) -> Iterator[str]:
    if len(confounds := description.confounds(cohort)):
        yield "\nConfounds"
    for row in confounds.itertuples():
        verdict = "PREDICTS the label" if row.p < 0.05 else "shows no clear tie to the label"
        missing = f"; missing for {row.missing}" if row.missing else ""
        yield f"  {row.variable} {verdict} ({p_text(row.p)}): {row.detail}{missing}"
    classes = cohort.scans.groupby("site")["label"].nunique()
    if isinstance(cohort.target, Groups) and (classes < 2).any():
        yield f"  Sites with one class, and so no AUC of their own: {some(classes.index[classes < 2])}"


def cohort_text(cohort: Cohort, permutations: dict[str, int]) -> str:
    """`permutations` holds how many each section of the study asks for."""
    n = description.counts(cohort)
    lines = [SIMULATED] * cohort.simulated + [
        f"{n['subjects']} subjects"
        + (f" ({n['patients']} patients, {n['controls']} controls)" if "patients" in n else "")
        + f", {n['scans']} scans"
        + (f", {n['families']} families" if n["families"] < n["subjects"] else "")
        + (f", {n['sites']} sites" if n["sites"] else "")
    ]
    for name, facts in n["features"].items():
        size = "{regions} regions, {features:,} edges" if "regions" in facts else "{features} columns"
        lines.append(f"  {name}: {size.format(**facts)}; {facts['incomplete_scans']} scans have missing values")
        lines += [f"    {note}" for note in facts["notes"]]
    if cohort.notes:
        lines += ["", "Participants", *(f"  {note}" for note in cohort.notes)]
    warnings = [*cohort.warnings, *cohort.cautions]
    for section, count in permutations.items():
        if warning := too_few(count):
            warnings.append(f"{warning} Raise {section}.permutations to 19 or more; 199 is usual.")
    return "\n".join([*lines, "", *_exclusions(n["excluded"]), *_confounds(cohort), *_warnings(warnings)])


def run_text(results: Results) -> str:
    summary, width = results.summary, min(100, shutil.get_terminal_size().columns)
    table = summary[["model", "features"]].assign(
        protocol=summary["protocol"].replace("paper", "paper (optimistic)"),
        **{results.target.metric_name: summary.apply(interval, axis=1)},
        **{name: summary[name].map(form.format) for name, form in FORMS.items() if name in summary},
        inputs=summary["n_features"].map("{:,.0f}".format),
    )
    lines = [SIMULATED, ""] * results.simulated + [table.to_string(index=False)]
    for question, sentences in answers(results).items():
        lines += ["", question, textwrap.indent(textwrap.fill(" ".join(sentences), width - 2), "  ")]
    lines += _warnings(results.manifest["cohort"].get("warnings", []))
    page = results.folder / "report.html"
    return "\n".join([*lines, "", f"Report: {page}" if page.exists() else f"Results: {results.folder}"])


def _validation_lines(found: Validation) -> Iterator[str]:
    s, metric, name = pd.Series(found.scores), found.target.metric, found.target.metric_name
    grouped, within = found.target is Groups, s[f"{metric}_within_site"]
    yield from (f"Warning: {warning}" for warning in found.warnings)
    patients = f" ({s['patients']:.0f} patients)" if grouped else ""
    yield f"{s['subjects']:.0f} subjects{patients}. No scan was in the training set."
    yield from _exclusions(found.excluded)
    yield f"{name} {interval(s)}, with a 95% interval" + (f"; within sites {within:.2f}" if pd.notna(within) else "")
    if "baseline_direction" in s:
        way = "higher" if s["baseline_direction"] > 0 else "lower"
        yield (
            f"Baseline: mean connectivity alone, {way} {'in these patients' if grouped else 'with the target'}, "
            f"has {name} {interval(s, f'baseline_{metric}')}; the model's gain on it is {interval(s, 'gain')}"
        )
    yield (
        f"Direction: {s['edges_agreeing']:.0f} of the {s['edges']:.0f} most salient inputs differ in the direction "
        f"that they did in training; chance gives {s['edges_by_chance']:.1f} "
        f"({permutation_p_text(s['edges_p'], s['permutations'])})"
    )
    if grouped:
        yield f"Sensitivity {s['sensitivity']:.2f} and specificity {s['specificity']:.2f} at the model's threshold"
        yield (
            f"Calibration: mean probability {s['mean_probability']:.2f} for a patient share of {s['mean_label']:.2f}; "
            f"Brier score {s['brier']:.3f}"
        )
    else:
        yield f"Mean absolute error {s['mae']:.3g}; R² {s['r2']:.2f} against the training mean"
        yield f"Calibration: mean prediction {s['mean_prediction']:.3g} for a true mean of {s['mean_label']:.3g}"
    yield found.calibration.astype({"subjects": int}).round(2).to_string(index=False)


def validation_text(found: Validation) -> str:
    return "\n".join(_validation_lines(found))
