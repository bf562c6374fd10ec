"""Time every stage beside the plain-library way and the floor set by this machine's matrix-product rate.

python tests/benchmarks/speed.py [--only TEXT ...] [--out TABLE.csv]

Each case runs in a process of its own, whose peak memory includes its workers'. Cases on ABIDE need
$LEANCLIP_DATA. With --out, the rows of cases that are not run stay as they are.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

sys.path += [str(Path(__file__).parents[2] / folder) for folder in ("tests", "tools", "notebooks")]
import fits
import gpu
import hand_tuned
import inputs
import many_fits
import runs
import stages
import supplement
from inputs import LARGE, SIZES

AT_EVERY_SIZE = {
    "reading": stages.reading,
    "Pearson": stages.pearson_connectomes,
    "connectomes": stages.connectomes,
    "network stages": stages.network_stages,
    "decoding": stages.decoding,
    "supplement": supplement.parts,
    "CLIP command": stages.clip_command,
    "model fits": fits.through_python,
    "model commands": fits.through_the_command_line,
}
CASES = {
    "commands on demo": runs.commands,
    "chapters on demo": runs.chapters,
    "end to end": runs.end_to_end,
    "workers, networks": partial(runs.workers, "10 folds, networks", ["ffn", "lean", "ridge"]),
    "workers, tangent": partial(runs.workers, "10 folds, tangent", ["ridge", "svm_rbf"], connectivity="tangent"),
    "workers, CLIP": partial(runs.workers, "10 folds, with CLIP", ["ridge", "ffn", "lean", "lean_clip"]),
    "permutations": many_fits.permutations,
    "largest": many_fits.largest,
    "scaling": many_fits.scaling,
    "hand-tuned": hand_tuned.cases,
    "epochs": stages.epochs,
    "GPU": gpu.cases,
    "searches": stages.searches,
    **{f"{name} on {size}": partial(case, size) for name, case in AT_EVERY_SIZE.items() for size in SIZES},
    **{f"clip on {size}": partial(stages.clip, size, size != LARGE) for size in SIZES},
    **{f"clip on {size}": partial(stages.clip, size) for size in ("Power", "CC400")},
    "clip, dense and large": partial(stages.clip, "dense, 76,636 simulated edges"),
}


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    return f"{name}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of these names:\n" + "\n".join(CASES))
    parser.add_argument("--out", type=Path)
    parser.add_argument("--work", type=Path, help="keep the generated inputs (about 8 GB) in this folder")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        inputs.WORK = options.work
        (options.work / "scratch").mkdir(exist_ok=True)
        rows = list(CASES[options.case]())
        shutil.rmtree(options.work / "scratch")
        (options.work / "rows.json").write_text(json.dumps(rows, default=float))
        sys.exit()
    table = pd.read_csv(options.out) if options.out and options.out.exists() else pd.DataFrame({"case": []})
    with tempfile.TemporaryDirectory() as scratch:
        (work := (options.work or Path(scratch)).resolve()).mkdir(exist_ok=True)
        for name in (name for name in CASES if any(text in name for text in options.only)):
            if "demo" not in name and "LEANCLIP_DATA" not in os.environ:
                print(f"{name}: skipped, as LEANCLIP_DATA is not set")
                continue
            environment = os.environ | {"LEANCLIP_CACHE": str(work / "cache"), "TF_CPP_MIN_LOG_LEVEL": "3"}
            subprocess.run([sys.executable, __file__, "--case", name, "--work", work], env=environment, check=True)
            rows = pd.DataFrame(json.loads((work / "rows.json").read_text())).assign(case=name, machine=machine())
            print(name, rows.drop(columns=["case", "machine"]).round(4).to_string(index=False), sep="\n", flush=True)
            table = pd.concat([table[table["case"].isin(CASES.keys() - {name})], rows], ignore_index=True)
            if options.out:
                options.out.parent.mkdir(parents=True, exist_ok=True)
                table.to_csv(options.out, index=False, float_format="%.4g")
