"""Run the chapters with papermill and build the book.

python tools/book.py [STUDY]   builds in _build/, from copies, so tracked files stay as they are
python tools/book.py --update  also stores the executed notebooks beside their scripts
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jupytext
import nbformat
import papermill
from traitlets.config import Config

ROOT = Path(__file__).parent.parent
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
FOLDED = {  # what each of the book's tags means to Jupyter
    "hide-input": {"jupyter": {"source_hidden": True}},
    "remove-input": {"jupyter": {"source_hidden": True}},
    "hide-cell": {
        "jupyter": {"source_hidden": True, "outputs_hidden": True},
        "mystnb": {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"},
    },
}


def execute(script: Path, target: Path, parameters: dict[str, str]) -> None:
    """Run a chapter from its script, and keep only what does not change from run to run."""
    notebook = jupytext.read(script)
    notebook.metadata.kernelspec = KERNEL
    nbformat.write(notebook, target)
    with tempfile.TemporaryDirectory() as sockets:  # the kernel listens on private files, not on a TCP port
        config = Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"})
        done = papermill.execute_notebook(target, target, parameters, cwd=ROOT, progress_bar=False, config=config)
    done.cells = [cell for cell in done.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
    done.metadata = {
        "kernelspec": KERNEL,
        "language_info": {"name": "python"},
        "jupytext": {"formats": "ipynb,py:percent", "cell_metadata_filter": "tags,-all"},
    }
    for number, cell in enumerate(done.cells):
        cell.id = f"cell-{number}"
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        for tag in tags:
            cell.metadata.update(FOLDED.get(tag, {}))
        for output in cell.get("outputs", ()):  # the book takes a figure's alternative text only from its cell
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = cell.metadata.get("mystnb", {}) | {"image": {"alt": alt}}
    nbformat.write(nbformat.from_dict(done), target)


def copy_sources(source: Path) -> None:
    """The pages and the stored notebooks."""
    shutil.rmtree(source, ignore_errors=True)
    unread = shutil.ignore_patterns("*.py", "*.toml", ".*", "results", "companion")
    for folder in ("book", "notebooks"):
        shutil.copytree(ROOT / folder, source / folder, ignore=unread)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, source)


def render(source: Path, html: Path) -> None:
    command = [Path(sys.executable).with_name("jupyter-book"), "build", source, "-W", "-n", "--keep-going", "-q"]
    # Warnings go to standard error. Standard output only names a folder that is about to be moved.
    if subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL).returncode:
        sys.exit("The book did not build.")
    shutil.rmtree(html, ignore_errors=True)
    shutil.move(source / "_build/html", html)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", nargs="?", default="demo")
    parser.add_argument("--update", action="store_true")
    parser.add_argument("--only", default="", help="run only chapters whose name starts so")
    parser.add_argument("--no-html", action="store_true", help="stop once the chapters have run")
    options = parser.parse_args()
    own = options.study != "demo"
    if own and options.update:
        parser.error("the stored notebooks are those of the demo")
    if own and subprocess.run([sys.executable, "-m", "leanclip", "check", options.study]).returncode:
        sys.exit(1)
    build = ROOT / "_build" / "studies" / Path(options.study).stem if own else ROOT / "_build"
    source = build / "source"
    copy_sources(source)
    parameters = {"study": str(Path(options.study).resolve()) if own else "demo", "out": str(build / "results")}
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "notebooks"), *sys.path[1:]])  # the kernel imports companion
    for script in sorted((ROOT / "notebooks").glob(f"{options.only}*.py")):
        print(f"Running {script.stem}", flush=True)
        execute(script, target := source / "notebooks" / f"{script.stem}.ipynb", parameters)
        if options.update:
            shutil.copy(target, script.with_suffix(".ipynb"))
    if not options.no_html:
        render(source, build / "html")
        print(f"The book: {build / 'html/index.html'}")


if __name__ == "__main__":
    main()
