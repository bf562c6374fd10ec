"""Run the public studies on $LEANCLIP_DATA and copy their group-level tables to data/results.

python tools/results.py [NAME ...]    Each study resumes from results/NAME.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import premises
from contrasts import contrasts
from leanclip import LeanclipError, Results, load_cohort, load_study, run_study

ROOT = Path(__file__).parent.parent
STUDIES = (
    "abide-lean", "adhd200-lean", "abide-distilled-sites", "abide-baselines", "adhd200-baselines", "abide-stack",
    "abide-stack-sites", "abide-age", "abide-models-cv", "impac-anatomy", "abide-models",
)  # fmt: skip
# The last has cells of one subject.
PER_SUBJECT = "predictions.csv", "excluded.csv", "details/pairs.csv", "demographics.csv"
MOST_SALIENT = 100


def study_file(name: str) -> Path:
    return ROOT / f"data/studies/{name}.yml"


def _shareable(results: Results) -> dict[str, pd.DataFrame]:
    """The run's own tables, but for those about single subjects. Of the edges, the most salient and all that differ."""
    names = (name for name in results.manifest["outputs"] if name.endswith(".csv") and name not in PER_SUBJECT)
    tables = {name: pd.read_csv(results.folder / name) for name in names}
    if (edges := tables.get("edges.csv")) is not None:
        differ = (edges["effect_p_fwer"] <= 0.05) & (results.target.metric == "auc")  # thousands go with age
        tables["edges.csv"] = edges[(edges.index < MOST_SALIENT) | differ]
    return tables


def _further(name: str, results: Results) -> dict[str, pd.DataFrame]:
    """The tables that only the book needs."""
    if not name.endswith("-lean"):
        return {}
    cohort = load_cohort(load_study(study_file(name)))
    found = [contrasts(results, cohort), premises.modules(results, cohort)]
    if name != "abide-lean":
        return {"details/contrasts.csv": pd.concat(found)}
    return {
        "details/contrasts.csv": pd.concat([*found, premises.epochs(results, cohort)]),
        "details/edge_counts.csv": premises.edge_counts(results, cohort),
        "details/motion.csv": premises.motion(cohort),
    }


def export(name: str, results: Results, target: Path) -> None:
    """Nothing about single subjects or this machine's folders is copied."""
    tables = _shareable(results) | _further(name, results)
    shutil.rmtree(target, ignore_errors=True)
    for file, table in tables.items():
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(
            target / file, index=False, float_format="%.7g" if file in ("scores.csv", "summary.csv") else "%.4g"
        )
    private = ("files", "study_file", "outputs", "fingerprint")
    manifest = {key: value for key, value in results.manifest.items() if key not in private}
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=STUDIES)
    parser.add_argument("--export-only", action="store_true", help="take results/NAME as it is, and fit nothing")
    options, failed = parser.parse_args(), []
    for name in options.names:
        print(name, flush=True)
        folder = ROOT / "results" / name
        try:
            if not options.export_only:
                run_study(study_file(name), folder, report=False, progress=True)
            export(name, Results(folder), ROOT / "data/results" / name)
        except LeanclipError as error:
            print(error, file=sys.stderr)
            failed.append(name)
    sys.exit(f"Not regenerated: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
