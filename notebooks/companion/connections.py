"""The connections that differ in a study, by name and network, as chapter 8 lists them and its readers download."""

import pandas as pd
from leanclip import Results
from leanclip.io.atlases import BORROWED


def named(table: pd.DataFrame) -> pd.DataFrame:
    """Without the mark on each borrowed name, for a page that says so once."""
    columns = table.filter(regex="^(name|network)(_a|_b)?$").fillna("no network")
    return table.assign(**{str(key): names.str.removesuffix(BORROWED) for key, names in columns.items()})


def differing(results: Results) -> pd.DataFrame:
    """Those that pass the family-wise test, the largest difference first. A region is its column, from 0."""
    edges = results.edges.query("effect_p_fwer <= 0.05").sort_values("effect", key=abs, ascending=False, kind="stable")
    regions = named(results.regions).set_index("region")[["name", "network", "x", "y", "z"]]
    table = edges[["region_a", "region_b"]]
    for end in ("_a", "_b"):
        table = table.join(regions.add_suffix(end), on=f"region{end}")
    return table.assign(d=edges["effect"], p_fwer=edges["effect_p_fwer"], q=edges["effect_q"]).reset_index(drop=True)
