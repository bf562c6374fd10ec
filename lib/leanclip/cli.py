"""The command line. Each command imports what it needs when it runs, so that starting is quick."""

import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from leanclip.errors import LeanclipError
from leanclip.startup import collect_rarely

app = typer.Typer(
    help="Classify, prune and decode resting-state connectomes. Try: leanclip run demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
StudyFile = Annotated[str, typer.Argument(metavar="STUDY", help="A study file, or demo for the simulated one.")]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="The model folder of a run whose study has keep:.")]


def _say(*lines: str) -> None:
    typer.echo("\n".join(lines), err=True)


@contextmanager
def _plain_errors(most: int | None = 8) -> Iterator[None]:
    try:
        yield
    except LeanclipError as error:
        _say(*(f"Error: {line}" for line in error.args[:most]))
        if most and len(error.args) > most:
            _say(f"And {len(error.args) - most} more; leanclip check lists them all.")
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _say(f"Error: {error.strerror or error}{where}. Finished work is kept.")
    except (MemoryError, BrokenExecutor):
        _say("Error: memory ran out, or a worker was stopped. Finished work is kept: run again with fewer --jobs.")
    else:
        return
    raise typer.Exit(1)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("leanclip"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    collect_rarely()


@app.command()
@_plain_errors()
def run(
    study: StudyFile,
    out: Annotated[
        Path | None, typer.Option(help="The output folder. [default: results/NAME of the study file]")
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use. [default: all]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the folds on.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write report.html and figures/.")] = True,
) -> None:
    """Run a study. An interrupted run resumes where it stopped."""
    from leanclip.report.console import run_text
    from leanclip.study.run import run_study

    results = run_study(study, out or Path("results", Path(study).stem), jobs, scheduler, report, progress=True)
    typer.echo(run_text(results))


@app.command()
@_plain_errors(most=None)
def check(study: StudyFile) -> None:
    """Read everything and train nothing: counts, exclusions and confounds."""
    from leanclip.report.console import cohort_text
    from leanclip.study.assemble import load_cohort
    from leanclip.study.demo import study_file
    from leanclip.study.loading import load_study
    from leanclip.study.preparation import prepare

    loaded = load_study(study_file(study))
    cohort = load_cohort(loaded)
    plans = {"evaluation": loaded.evaluation, "decode": loaded.decode}
    typer.echo(cohort_text(cohort, {section: plan.permutations for section, plan in plans.items() if plan}))
    ready = prepare(loaded, cohort)
    typer.echo(f"\nReady: {len(ready.study.entries)} models x {len(ready.splits)} folds.")


@app.command()
@_plain_errors()
def predict(
    model: ModelFolder,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Scan files, or one study file, which may lack labels.")
    ],
) -> None:
    """Print a CSV of probabilities of the patient class, or of the target. They are research scores, not diagnoses."""
    from leanclip.files import csv_text
    from leanclip.study.prediction import load_model

    found = load_model(model).predict(inputs)
    sys.stdout.write(csv_text(found.table))
    for row in found.excluded.itertuples():
        _say(f"Left out: {row.subject or row.scan}: {row.reason}")
    for warning in found.warnings:
        _say(f"Warning: {warning}")


@app.command()
@_plain_errors()
def validate(model: ModelFolder, study: StudyFile) -> None:
    """Score a saved model on an independent cohort."""
    from leanclip.report.console import validation_text
    from leanclip.study import prediction, validation

    typer.echo(validation_text(validation.validate(prediction.load_model(model), study)))


@app.command()
@_plain_errors()
def fetch(
    cohort: Annotated[Literal["abide", "impac"], typer.Argument(help="The public cohort.")],
    data: Annotated[Path, typer.Option(envvar="LEANCLIP_DATA", help="Where to put it.")],
    atlas: Annotated[list[str] | None, typer.Option(help="Only this atlas; may be repeated. [default: all]")] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server that holds the files as URL/HOST/PATH.")
    ] = None,
) -> None:
    """Download a public cohort. An interrupted download resumes."""
    from leanclip.io import downloads

    (downloads.fetch_abide if cohort == "abide" else downloads.fetch_impac)(data, atlas, mirror)
    typer.echo(f"{cohort} is in {data}.")


@app.command()
@_plain_errors()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    subjects: int = 240,
    regions: int = 60,
    edges: Annotated[int, typer.Option(help="Planted disease edges.")] = 12,
    effect: Annotated[float, typer.Option(help="Their Cohen's d.")] = 0.65,
    confounding: Annotated[float, typer.Option(min=0, max=1, help="How far site and motion go with the label.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a simulated cohort as ordinary files, with a study file to copy."""
    from leanclip.cohort import simulation
    from leanclip.study import demo

    path = demo.write(simulation.simulate(subjects, regions, edges, effect, seed, confounding), folder)
    typer.echo(f"Wrote a simulated cohort. Next: leanclip run {path}")
