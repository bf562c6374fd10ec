"""A study from start to finish."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from leanclip.cohort import description
from leanclip.cohort.data import Cohort
from leanclip.decoding.biomarkers import Decoded, Decoder, Reliance, decode, reliance
from leanclip.errors import LeanclipError
from leanclip.evaluation.comparisons import Comparer
from leanclip.evaluation.cross_validation import evaluation
from leanclip.evaluation.metrics import KEY
from leanclip.evaluation.permutations import permutation_test
from leanclip.evaluation.subgroups import TestedModel
from leanclip.execution import devices, parallel
from leanclip.execution.cluster import cluster
from leanclip.execution.fingerprints import fingerprint, versions
from leanclip.execution.fitting import Session, in_session
from leanclip.execution.planning import Planned, together
from leanclip.files import checksum, code_digest, csv_text, digest, json_bytes, write_atomically
from leanclip.pruning.salience import Opaque
from leanclip.saved.folder import OutputFolder
from leanclip.saved.results import FORMAT, Results
from leanclip.study import pipelines, supplement
from leanclip.study.analysis_keys import Decode
from leanclip.study.assemble import load_cohort
from leanclip.study.demo import study_file
from leanclip.study.final_model import keep
from leanclip.study.loading import load_study
from leanclip.study.preparation import Prepared, prepare
from leanclip.study.schema import Entry, Study


def _fingerprint(study: Study, cohort: Cohort, report: bool) -> str:
    models = [pipelines.pipeline(study, entry) for entry in study.entries]
    hashed = {name: replace(source, values=np.array(source.fingerprint)) for name, source in cohort.sources.items()}
    return fingerprint(
        study.model_dump_json(), models, replace(cohort, sources=hashed), report, code_digest("report/templates/*")
    )


def _is_finished(folder: Path, fingerprint: str) -> bool:
    with suppress(OSError, ValueError, KeyError):
        manifest = json.loads((folder / "manifest.json").read_bytes())
        same = manifest["fingerprint"] == fingerprint
        return same and all(checksum(folder / name) == sha256 for name, sha256 in manifest["outputs"].items())
    return False


def _confounds(study: Study) -> tuple[str, ...]:
    return pipelines.declared(study) if not study.decode or study.decode.adjust else ()


def _reliance(ready: Prepared, entry: Entry, plan: Decode) -> Planned[tuple[Entry, Reliance]]:
    study, salience = ready.study, entry.spec.record.salience
    assert salience is not None
    pipeline = pipelines.pipeline(study, entry, to_decode=True)
    decoder = Decoder(pipeline, salience, _confounds(study), plan.permutations, plan.top, study.evaluation.seed)
    return reliance(ready.cohort, decoder, ready.splits if study.decode else []).then(lambda found: (entry, found))


def _first_reliance(ready: Prepared) -> tuple[Entry, Reliance] | None:
    """For a study that names no model to decode. Only a fit shows whether a user's estimator has weights."""
    for choice in ready.study.decoding:
        with suppress(Opaque):
            return _reliance(ready, *choice).run(ready.cohort)
    return None


def _decode(study: Study, cohort: Cohort, entry: Entry | None = None, model: Reliance | None = None) -> Decoded | None:
    """The decoded model's connectome is tested, or else the first that the primary model or the study reads."""
    read = (source for name in (*study.primary_entry.sets, *study.features) for source in study.sources(name))
    name = entry.features if entry else next((name for name in read if study.features[name].pattern), None)
    if study.decode is False or not name:
        return None
    confounds = pipelines.recipe(study, name).removing(_confounds(study)).remove
    found = decode(cohort, name, confounds, study.evaluation.seed, model)
    return replace(found, summary={"model": entry and entry.name, "features": name} | found.summary)


def _analyse(ready: Prepared) -> tuple[dict[str, pd.DataFrame], dict[str, object]]:
    """Every table by its file's name, and the findings that go in the manifest."""
    study, cohort, splits, plan = ready.study, ready.cohort, ready.splits, ready.study.evaluation
    tested = pipelines.pipeline(study, study.primary_entry)
    relied, found, permuted = together(
        _reliance(ready, *study.decoding[0]) if study.decode else None,
        evaluation(cohort, [pipelines.contender(study, entry) for entry in study.entries], splits, plan.protocol),
        permutation_test(cohort, tested, splits, plan.permutations, plan.seed) if plan.permutations else None,
    ).run(cohort)
    decoded = _decode(study, cohort, *(relied or _first_reliance(ready) or ()))
    comparer = Comparer(cohort, found.scores, found.predictions, plan.split)
    primary = (
        study.primary_entry.name,
        study.primary_entry.features,
        "nested" if "nested" in plan.protocol else "paper",
    )
    tables = {
        "scores": found.scores,
        "summary": comparer.summary(list(pipelines.declared(study))),
        "comparisons": comparer.pairs(primary),
        "predictions": found.predictions.rename(columns={"probability": cohort.target.output}),
        "excluded": cohort.excluded,
    } | ({"sites": comparer.by_site()} if study.participants.site else {})
    tables |= supplement.tables(study, TestedModel(cohort, found, primary, plan.split), splits, ready.subgroups)
    details = found.details | comparer.curves(primary) | {"confounds": description.confounds(cohort)}
    details["following"] = comparer.following(primary)
    facts: dict[str, object] = {"primary": dict(zip(KEY, primary, strict=True))}
    if plan.permutations:
        details["permutations"], scores = permuted, permuted[cohort.target.metric]
        facts["permutation_p"] = float((~(scores < scores[0])).mean())
    if decoded:
        tables, facts["decoding"] = tables | decoded.tables, decoded.summary
    return tables | {f"details/{name}": table for name, table in details.items()}, facts


def _write(ready: Prepared, folder: Path, fingerprint: str, report: bool) -> None:
    study, cohort, splits = ready.study, ready.cohort, ready.splits
    tables, facts = _analyse(ready)
    if study.keep:
        keep(study, cohort, study.choose(study.keep, "keep"), folder / "model")
    for name, table in tables.items():
        if cohort.simulated and "/" not in name:
            table = table.assign(simulated=True)
        write_atomically(folder / f"{name}.csv", csv_text(table).encode())
    manifest = {
        "format_version": FORMAT,
        "title": study.title or study.path.stem,
        "fingerprint": fingerprint,
        "folds_fingerprint": digest(cohort.subjects, *(split.test for split in splits)),
        "cohort": description.counts(cohort),
        **facts,
        "study": study.model_dump(mode="json") | {"simulated": cohort.simulated},
        "versions": versions() | {"python": platform.python_version()},
        "hardware": {
            "system": platform.system(),
            "machine": platform.machine(),
            "cores": parallel.cores(),
            "device": devices.device(),
        },
        "study_file": str(study.path),
        "files": cohort.files.to_dict("records"),
    }
    write_atomically(folder / "manifest.json", json_bytes(manifest))
    if report:
        from leanclip.report.page import write_report

        write_report(Results(folder), folder)
    written = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    manifest["outputs"] = {path.relative_to(folder).as_posix(): checksum(path) for path in written}
    write_atomically(folder / "manifest.json", json_bytes(manifest))


def run_study(
    study: str | Path | Mapping[str, object] | Study,
    out: str | Path = "results",
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = False,
) -> Results:
    """Run a study into the folder `out`, resuming whatever an earlier run finished there.

    Parameters
    ----------
    study
        A study file, ``"demo"``, a dict with a study file's keys, or a loaded study.
    out
        The output folder.
    jobs
        How many cores to use; None or -1 is all of them. The results do not depend on it.
    scheduler
        The address of a Dask scheduler to run the folds on.
    report
        Whether to write ``report.html``.
    progress
        Whether to show a progress bar on standard error.
    """
    if not isinstance(study, Study):
        study = load_study(study if isinstance(study, Mapping) else study_file(study))
    if not study.models:
        raise LeanclipError(f"{study.path.name} lists no models. Add a line such as: models: [ridge]")
    if jobs is not None and jobs < 1 and jobs != -1:
        raise LeanclipError(f"jobs must be 1 or more, or -1 for every core; got {jobs}.")
    output = OutputFolder(Path(out), study.path, study.model_dump_json())
    with parallel.limit(None if jobs == -1 else jobs), output.claim():
        cohort = load_cohort(study)
        if not _is_finished(output.path, name := _fingerprint(study, cohort, report)):
            ready = prepare(study, cohort)
            columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
            with (
                cluster(scheduler),
                Progress(*columns, console=Console(stderr=True), disable=not progress) as bar,
                in_session(Session(output.store, bar, ready.folds_at_once)),
            ):
                _write(ready, output.staging, name, report)
            output.publish()
    return Results(out)
