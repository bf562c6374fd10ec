"""The columns of the report's tables of connections, by their headings."""

import pandas as pd

from leanclip.decoding.biomarkers import OFTEN_MISSING
from leanclip.report.connections import beats_chance, effect_permutations, surest
from leanclip.report.wording import p_cell, words
from leanclip.saved.results import Results

MOST = 100_000  # all those of 447 regions, in about 4 MB
Columns = dict[str, pd.Series]


def regions(results: Results) -> pd.DataFrame:
    """The `label` and the `network` of each region, by its number."""
    table = results.regions.set_index("region").sort_index()
    labels = table["name"] + table.index.map(" [{}]".format)
    labels = labels.mask(table["missing"] > OFTEN_MISSING, labels + " †")
    return pd.DataFrame({"label": labels, "network": table["network"].astype(object).fillna("")})


def _effects(results: Results, edges: pd.DataFrame) -> Columns:
    side, labels = words(results).side, regions(results)["label"]
    return {
        "Region": edges["region_a"].map(labels),
        "Connected to": edges["region_b"].map(labels),
        side[0].upper() + side[1:]: edges["direction"].map({1: "higher", -1: "lower", 0: "–"}),
        words(results).effect: edges["effect"].map("{:z.2f}".format).replace("nan", "–"),
    }


def differing(results: Results, edges: pd.DataFrame) -> Columns:
    p = edges["effect_p_fwer"].apply(p_cell, args=(effect_permutations(results),))
    q = {"q (FDR)": edges["effect_q"].map(p_cell)} if "effect_q" in edges else {}
    return _effects(results, edges) | {"Family-wise p": p} | q


def _salience(results: Results, edges: pd.DataFrame) -> Columns:
    count = results.manifest["decoding"]["permutations"]
    p = {"Its family-wise p": edges["p_fwer"].apply(p_cell, args=(count,))} if count else {}
    return {"Salience": edges["salience"].map("{:.3g}".format)} | p


def salient(results: Results, edges: pd.DataFrame) -> Columns:
    shares = {"Share of folds that select it": edges["frequency"], "By chance, at this rank": edges["frequency_chance"]}
    return _effects(results, edges) | _salience(results, edges) | (shares if edges["frequency"].notna().any() else {})


def searchable(results: Results) -> pd.DataFrame:
    """The MOST that differ most surely, with regions by number. A model has columns only if it beats chance."""
    edges = surest(results.edges).head(MOST)
    columns = {"significant": (edges["effect_p_fwer"] <= 0.05).astype(int)} | differing(results, edges)
    columns |= {"Region": edges["region_a"], "Connected to": edges["region_b"]}
    return pd.DataFrame(columns | (_salience(results, edges) if beats_chance(results) else {}))
