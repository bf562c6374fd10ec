"""Where the connections, regions and networks are that differ, or are salient."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from leanclip.io.atlases import BORROWED
from leanclip.report.connections import SHOWN, passing, salient
from leanclip.report.glass import glass_brain
from leanclip.report.style import HIGHER, INK, LOWER, canvas, origin, plain, short
from leanclip.report.wording import words
from leanclip.saved.results import Results

SIGNED = LinearSegmentedColormap.from_list("signed", [(0, LOWER), (0.49, LOWER), (0.51, HIGHER), (1, HIGHER)])


def has_coordinates(results: Results) -> bool:
    """In MNI. Results of format 1 do not say, and were all drawn as if they were."""
    regions = results.regions
    return bool(len(regions) and regions[["x", "y", "z"]].notna().all().all() and np.all(regions.get("mni", True)))


def _places(results: Results, regions: np.ndarray) -> np.ndarray:
    return results.regions.set_index("region").loc[regions, ["x", "y", "z"]].to_numpy(float)


def _source(results: Results, of_model: bool = True) -> str:
    subject = "Salience to {model} on {features}" if of_model else "Connections of {features}, without a model"
    return origin(results, subject.format(**results.manifest["decoding"]))


def _legend(figure: Figure, results: Results, significant: pd.Series) -> None:
    side = plain(words(results).side)
    keys = {f"higher {side}": HIGHER, f"lower {side}": LOWER} | ({} if significant.all() else {"not significant": INK})
    handles = [Line2D([], [], color=shade, linestyle=":" if shade == INK else "-") for shade in keys.values()]
    figure.legend(handles, keys, loc="outside lower center", ncols=3)


def _glass(results: Results, edges: pd.DataFrame, of_model: bool) -> Figure:
    figure, views = glass_brain(_source(results, of_model))
    significant = edges["p_fwer" if of_model else "effect_p_fwer"] <= 0.05
    lines = _places(results, edges[["region_a", "region_b"]].to_numpy().ravel()).reshape(-1, 2, 3)
    shades, dashes = np.where(edges["direction"] > 0, HIGHER, LOWER), np.where(significant, "-", ":")
    for axes, seen in views:
        axes.add_collection(LineCollection(list(lines[..., seen]), colors=shades, linestyles=dashes.tolist()))
        axes.scatter(lines[..., seen[0]], lines[..., seen[1]], 14, INK, zorder=3)
    _legend(figure, results, significant)
    return figure


def glass_connections(results: Results) -> Figure:
    return _glass(results, salient(results), of_model=True)


def glass_differences(results: Results) -> Figure:
    return _glass(results, passing(results.edges).head(SHOWN), of_model=False)


def glass_regions(results: Results) -> Figure:
    figure, views = glass_brain(_source(results))
    top = results.regions[results.regions["top"]]
    places = _places(results, top["region"].to_numpy())
    for axes, (across, up) in views:
        marks = axes.scatter(places[:, across], places[:, up], 70, top["salience"], cmap="viridis_r", zorder=3)
    figure.colorbar(marks, label="Summed salience", shrink=0.8)
    return figure


def connection_chart(results: Results) -> Figure:
    """The top edges as chords between named regions, the left hemisphere on the left. Dotted if not significant."""
    edges = salient(results)
    nodes = results.regions[results.regions["region"].isin(edges[["region_a", "region_b"]].to_numpy().ravel())]
    left = (nodes["x"] < 0) & has_coordinates(results)
    nodes = nodes.assign(left=left, along=np.where(left, nodes["y"], -nodes["y"])).sort_values(
        ["left", "along", "region"]
    )
    borrowed = bool(nodes["name"].str.endswith(BORROWED).any())
    nodes["name"] = nodes["name"].str.removesuffix(BORROWED).apply(short, most=28) + nodes["region"].map(" [{}]".format)
    angles = dict(zip(nodes["region"], np.pi / 2 - 2 * np.pi * (np.arange(len(nodes)) + 0.5) / len(nodes), strict=True))
    place = {region: np.array([np.cos(angle), np.sin(angle)]) for region, angle in angles.items()}
    figure, axes = canvas(_source(results) + ", with borrowed names" * borrowed, 5.5, 5.9)
    for edge in edges.itertuples():
        a, b = place[edge.region_a], place[edge.region_b]
        axes.add_patch(
            PathPatch(
                Path([a, (a + b) / 6, b], [Path.MOVETO, Path.CURVE3, Path.CURVE3]),
                fill=False,
                color=HIGHER if edge.direction > 0 else LOWER,
                linewidth=3.5 * edge.salience / edges["salience"].max(),
                linestyle="-" if edge.p_fwer <= 0.05 else ":",
            )
        )
    for node in nodes.itertuples():
        flipped = bool(place[node.region][0] < 0)
        axes.plot(*place[node.region], "o", color=INK, markersize=4)
        axes.text(
            *1.05 * place[node.region], plain(node.name), fontsize=7, va="center", rotation_mode="anchor",
            ha="right" if flipped else "left", rotation=np.degrees(angles[node.region]) + 180 * flipped,
        )  # fmt: skip
    reach = 1.1 + 0.05 * nodes["name"].str.len().max()
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.axis("off")
    _legend(figure, results, edges["p_fwer"] <= 0.05)
    return figure


def _network_matrix(results: Results, pairs: pd.DataFrame, key: str, label: str, **scale: object) -> Figure:
    names = sorted({*pairs["network_a"], *pairs["network_b"]})
    table = pairs.pivot(index="network_b", columns="network_a", values=key).reindex(index=names, columns=names)
    figure, axes = canvas(_source(results, key == "salience"), 5.5, 4.8)
    ticks = [plain(short(name.removesuffix(BORROWED), 24)) for name in names]
    sns.heatmap(table, ax=axes, linewidths=1, cbar_kws={"label": label}, xticklabels=ticks, yticklabels=ticks, **scale)
    for pair in passing(pairs).itertuples() if key == "effect" else ():
        axes.plot(names.index(pair.network_a) + 0.5, names.index(pair.network_b) + 0.5, "o", color=INK, mec="white")
    title = "Network" + BORROWED * any(name.endswith(BORROWED) for name in names)
    axes.set(xlabel=title, ylabel=title)
    axes.tick_params(axis="y", rotation=0)
    axes.tick_params(axis="x", rotation=90)
    return figure


def network_differences(results: Results) -> Figure | None:
    if results.networks.empty or not (most := results.networks["effect"].abs().max()) > 0:
        return None
    return _network_matrix(
        results, results.networks, "effect", words(results).effect, cmap="RdBu_r", vmin=-most, vmax=most
    )


def network_summary(results: Results) -> Figure | None:
    """Mean salience of the edges within and between networks."""
    pairs = results.detail("networks")
    return _network_matrix(results, pairs, "salience", "Mean salience", cmap="viridis") if len(pairs) else None


def rotatable(results: Results) -> str:
    """A self-contained page with the top edges in a brain that can be turned."""
    from nilearn.plotting import view_connectome

    edges = salient(results)
    nodes, ends = np.unique(edges[["region_a", "region_b"]].to_numpy().ravel(), return_inverse=True)
    matrix = np.zeros((len(nodes), len(nodes)))
    matrix[ends[::2], ends[1::2]] = edges["salience"] * np.where(edges["direction"] > 0, 1, -1)
    graph = matrix + matrix.T, _places(results, nodes)
    mark = {"title": "Simulated data", "title_fontsize": 14} if results.simulated else {}
    return str(view_connectome(*graph, edge_cmap=SIGNED, colorbar=False, node_color=INK, linewidth=7, **mark).html)
