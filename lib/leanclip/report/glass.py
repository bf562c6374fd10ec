"""nilearn's glass brain, from behind, from the side and from above, as axes in MNI millimetres.

Its own plots make an artist of each of the outline's 800 strokes, and take three times as long to draw and save.
"""

from collections import defaultdict
from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from leanclip.report.style import canvas

VIEWS = {"y": [0, 2], "x": [1, 2], "z": [0, 1]}  # the axis looked along, and the two that are seen


@cache
def _outline(view: str) -> tuple[tuple[float, ...], dict[tuple[str, float], Path]]:
    """Its limits, and a path for each colour and width of line."""
    from nilearn.plotting.glass_brain import plot_brain_schematics

    axes, strokes = Figure().subplots(), defaultdict(list)

    def collect(patch: PathPatch) -> None:
        in_millimetres = patch.get_path().transformed(patch.get_transform() - axes.transData)
        strokes[patch.get_edgecolor(), patch.get_linewidth()].append(in_millimetres)

    axes.add_patch = collect  # type: ignore[method-assign, assignment]
    limits = plot_brain_schematics(axes, view)
    return limits, {pen: Path.make_compound_path(*paths) for pen, paths in strokes.items()}  # type: ignore[misc]


def glass_brain(source: str) -> tuple[Figure, list[tuple[Axes, list[int]]]]:
    """A figure, and each view's axes with the columns of (x, y, z) that it shows."""
    widths = [_outline(view)[0][1] - _outline(view)[0][0] for view in VIEWS]
    figure, panels = canvas(source, 7, 3.2, columns=3, width_ratios=widths)
    for axes, view in zip(panels, VIEWS, strict=True):
        limits, paths = _outline(view)
        for (shade, width), path in paths.items():
            axes.add_artist(PathPatch(path, fill=False, edgecolor=shade, linewidth=width, alpha=0.5))
        axes.set(xlim=limits[:2], ylim=limits[2:], aspect="equal", xticks=[], yticks=[], frame_on=False)
        if view != "x":
            axes.text(0.05, 0.95, "L", transform=axes.transAxes)
            axes.text(0.9, 0.95, "R", transform=axes.transAxes)
    return figure, list(zip(panels, VIEWS.values(), strict=True))
