"""report.html, one file that opens offline, and its figures as files.

Each section is a template that takes what it shows from `results`.
"""

import base64
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from leanclip.files import write_atomically
from leanclip.report import answers, brains, connections, edge_table, figures, methods, style, supplement
from leanclip.report.wording import counted, interval, listed, number, p_cell, summarised, words
from leanclip.saved.results import Results, about


def _drawn(results: Results, folder: Path, draw: Callable[[Results], Figure | None]) -> str | None:
    """Save a figure as PDF and SVG under its function's name, and give the SVG as an address for the page."""
    with plt.rc_context(style.theme("paper") | style.VECTOR), plt.ioff():
        if (figure := draw(results)) is None:
            return None
        style.for_print(figure, "" if results.simulated else style.origin(results))
        style.fix_layout(figure)
        folder.mkdir(parents=True, exist_ok=True)
        figure.savefig(folder / f"{draw.__name__}.pdf", metadata={"CreationDate": None})
        figure.savefig(svg := folder / f"{draw.__name__}.svg", metadata={"Date": None})
    plt.close(figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.read_bytes()).decode()}"


def _cells(columns: Mapping[str, Collection[object]]) -> dict[str, list[str]]:
    """A table's columns as text. One without cells is left out, and a fraction shows two decimals."""
    return {
        heading: [number(cell) if isinstance(cell, float) else str(cell) for cell in cells]
        for heading, cells in columns.items()
        if len(cells)
    }


FILTERS: dict[str, Callable[..., object]] = {
    "number": number,
    "counted": counted,
    "listed": listed,
    "cells": _cells,
    "rows": lambda table: table.to_dict("records"),
    # Each of these gives a column of a table.
    "numbers": lambda column, form: [number(value, form) for value in column],
    "intervals": lambda table, key=None: [interval(row, key) for _, row in table.iterrows()],
    "p": lambda column: [p_cell(p) for p in column],
    "summarised": lambda table, group: [summarised(row, group) for _, row in table.iterrows()],
}


def write_report(results: Results, folder: Path) -> None:
    """Write report.html and figures/ into `folder`."""
    environment = Environment(loader=PackageLoader("leanclip.report"), autoescape=True, undefined=StrictUndefined)
    environment.filters |= FILTERS
    page = environment.get_template("page.html").render(
        results=results,
        run=results.manifest,
        words=words(results),
        drawn=partial(_drawn, results, folder / "figures"),
        zip=zip,
        frame=pd.DataFrame,
        counted=counted,
        about=about,
        answers=answers,
        brains=brains,
        connections=connections,
        edge_table=edge_table,
        figures=figures,
        methods=methods,
        supplement=supplement,
    )
    write_atomically(folder / "report.html", page.encode())
