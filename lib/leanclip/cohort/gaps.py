"""Where a source's values are missing, and whether that goes with the label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leanclip.cohort.data import Cohort
from leanclip.connectome import edge_ends, missing_regions


def patterns(gaps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each set of columns that have their gaps in the same rows: which rows they do have, and the columns."""
    alike: dict[bytes, list[int]] = {}
    for column, packed in enumerate(np.packbits(gaps[gaps.any(axis=1)].T.copy(), axis=1)):
        alike.setdefault(packed.tobytes(), []).append(column)
    return ((~gaps[:, columns[0]], np.array(columns)) for columns in alike.values())


def missing_share(edges: np.ndarray) -> np.ndarray:
    """(scans, edges) -> (regions,) the share of scans in which each region is missing."""
    return np.mean([missing_regions(scan) for scan in edges], axis=0)


def _fisher(cohort: Cohort, gaps: np.ndarray) -> np.ndarray:
    """(scans, columns) -> (columns,) Fisher's exact p. A subject has the gaps that half their scans have."""
    from scipy.stats import hypergeom

    lacks = pd.DataFrame(gaps).groupby(cohort.subjects, sort=False).mean().to_numpy() >= 0.5
    upper = cohort.target.upper[~cohort.scans["subject"].duplicated()]
    chance, found = hypergeom(len(upper), upper.sum(), lacks.sum(axis=0)), lacks[upper].sum(axis=0)
    return np.fmin(1, 2 * np.minimum(chance.cdf(found), chance.sf(found - 1)))


def gaps_p(cohort: Cohort, gaps: np.ndarray) -> float:
    """The p that neither the number of a scan's gaps nor any one gap goes with the label."""
    if not gaps.any():
        return 1.0
    distinct = {known.tobytes(): ~known for known, _ in patterns(gaps) if not known.all()}
    counts = gaps.sum(axis=1)
    many, *each = _fisher(cohort, np.column_stack([counts > np.median(counts), *distinct.values()]))
    return min(1.0, 2 * many, 2 * len(each) * min(each))


def _telling(cohort: Cohort, gaps: np.ndarray) -> np.ndarray:
    """In a handful of subjects, even a gap in a whole group has no small p."""
    return (_fisher(cohort, gaps) < 0.01) | (np.abs(cohort.target.difference(gaps)).round(9) >= 0.5)


def telling_features(cohort: Cohort, name: str) -> np.ndarray | None:
    """The measures, or the edges of the regions, that one group lacks more often."""
    source = cohort.sources[name]
    if not (gaps := np.isnan(source.values)).any() or len(set(cohort.target.upper)) < 2:
        return None
    if source.regions is None:
        return np.flatnonzero(_telling(cohort, gaps))
    regions = _telling(cohort, np.array([missing_regions(scan) for scan in source.values]))
    first, second = edge_ends(len(regions))
    return np.flatnonzero(regions[first] | regions[second])
