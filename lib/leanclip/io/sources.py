"""Many scans as one array: the same regions in the same order, and nothing left open about any of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from leanclip.cohort import quality
from leanclip.cohort.data import Source
from leanclip.connectome import count_regions
from leanclip.errors import LeanclipError, Problems, some
from leanclip.execution.memory import check_memory
from leanclip.io.arrays import Array
from leanclip.io.labels import Labels, aligned, are_positions, axis_of, label_key
from leanclip.io.limits import MAX_SCANS, check_limit
from leanclip.io.matrices import CHOICES
from leanclip.io.reader import Reader
from leanclip.io.scans import Scan
from leanclip.io.series import CLOCK, layout_note

MOST_PROBLEMS = 20  # a whole cohort may share one fault
SIDEWAYS = ("regions_by_time", "the files, which differ in their columns alone")  # this may refuse, but not decide


@dataclass(frozen=True)
class Regions:
    """The regions that the scans should have."""

    count: int
    owner: str  # who says so: an atlas, a saved model
    labels: Labels | None = None  # if set, the scans take this order
    names: Labels = ()  # without `labels`, the order of any scans that go by these


@dataclass(frozen=True)
class Trained:
    """What a saved model knows of the scans that it needs."""

    regions: Regions
    assumed: tuple[str, str] | None  # as in a Reader


@dataclass(frozen=True)
class Connectomes:
    source: Source  # its regions have only what coordinates the files give
    faults: list[str]  # why each scan cannot be used; empty if it can
    checksums: list[str]
    warnings: tuple[str, ...]


@dataclass
class _Gathered:
    """Scans, with their edges kept in the rows of one array, so that a cohort is in memory only once."""

    items: Sequence[Path | Array]
    scans: dict[int, Scan] = field(default_factory=dict)
    room: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    problems: Problems = field(default_factory=Problems)

    def make_room(self, size: int) -> None:
        if self.room.shape != (len(self.items), size):
            work = f"Reading {len(self.items):,} scans of {count_regions(size)} regions"
            check_memory(12 * size * len(self.items), work)
            self.room = np.empty((len(self.items), size), np.float32)

    def read(self, reader: Reader, rows: Sequence[int]) -> None:
        for row in rows:
            self.scans.pop(row, None)
        spellings: dict[Labels, Labels] = {}  # so that scans with the same labels share one copy of them
        for row, scan in zip(rows, reader.read([self.items[row] for row in rows]), strict=True):
            if isinstance(scan, LeanclipError):
                self.problems.extend(scan.args)
                continue
            if not self.scans:
                self.make_room(len(scan.edges))
            if len(scan.edges) == self.room.shape[1]:
                self.room[row] = scan.edges
                scan = replace(scan, edges=self.room[row], labels=spellings.setdefault(scan.labels, scan.labels))
            self.scans[row] = scan
        self.scans = dict(sorted(self.scans.items()))


def _shown_by_shapes(scans: list[Scan], regions: Regions | None) -> tuple[str, str] | None:
    """The orientation that the shapes of these time series point to, and why."""
    rows, columns = (Counter(scan.shape[axis] for scan in scans) for axis in (0, 1))
    if len(rows) >= 3 and len(columns) == 1:
        return "time_by_regions", "the files, which differ in their rows alone"
    n_rows, n_columns = rows.most_common(1)[0][0], columns.most_common(1)[0][0]
    if regions and (n_rows == regions.count) != (n_columns == regions.count):
        witness = f"the {regions.count} regions of {regions.owner}"
        return "regions_by_time" if n_rows == regions.count else "time_by_regions", witness
    return SIDEWAYS if len(columns) >= 3 and len(rows) == 1 else None


def _check_way_round(found: _Gathered, regions: Regions | None) -> None:
    """A file can be saved sideways under a name that says otherwise."""
    bare = {row: scan for row, scan in found.scans.items() if scan.shape and not scan.labels}
    if bare and (shown := _shown_by_shapes(list(bare.values()), regions)):
        for row, scan in bare.items():
            count, expected = count_regions(len(scan.edges)), scan.shape[1 if shown[0] == "time_by_regions" else 0]
            if count != expected and not (regions and count == regions.count):
                raise LeanclipError(
                    f"{found.items[row].name} has {count} regions, but is the other way round according to "
                    f"{shown[1]}. If so, add `orientation: {shown[0]}`."
                )


def _settle(found: _Gathered, reader: Reader, regions: Regions | None) -> tuple[str, str] | None:
    """Finish the drafts from what the whole cohort shows, or stop. Returns the orientation that they were given."""
    clocks = [row for row, scan in found.scans.items() if scan.doubt == CLOCK]
    if clocks := [row for row in clocks if regions and found.scans[row].shape[1] == regions.count + 1]:
        reader = replace(reader, how=reader.how.model_copy(update={"index": True}))
        found.read(reader, clocks)
    if not (drafts := {row: scan for row, scan in found.scans.items() if scan.draft}):
        if not (reader.how.orientation or reader.how.columns):
            _check_way_round(found, regions)
        return None
    name, shape = found.items[min(drafts)].name, drafts[min(drafts)].shape
    if reader.kind != "timeseries":
        lines = ", or ".join(CHOICES.values())
        raise LeanclipError(f"Nothing in {name} shows what its values are. Add to its feature set {lines}.")
    if finished := next((scan for scan in found.scans.values() if not scan.draft), None):
        regions = Regions(count_regions(len(finished.edges)), "the other files")
    known = _shown_by_shapes(list(drafts.values()), regions)
    if known is None or known == SIDEWAYS:
        neither = f" ({regions.owner} has {regions.count})" if regions else ""
        raise LeanclipError(
            f"{name} has {shape[0]} rows and {shape[1]} columns, and nothing shows which of them are "
            f"regions{neither}. Add `orientation: time_by_regions` to its feature set if each row is a time point, "
            "or `orientation: regions_by_time` if each row is a region."
        )
    for row, scan in drafts.items():
        found.scans[row] = replace(scan, notes=(*scan.notes, layout_note(*known)))
    again = [row for row, scan in drafts.items() if known[0] == "regions_by_time" or not len(scan.edges)]
    found.read(replace(reader, assumed=known), again)
    return known


def _unlabelled(scans: dict[str, Scan]) -> list[str]:
    """Scans without labels among scans with them can only be taken in order. Stop where that is in doubt."""
    bare = [name for name, scan in scans.items() if not scan.labels]
    spellings = {scan.labels: name for name, scan in scans.items() if not are_positions(scan.labels)}
    if not bare or not spellings:
        return []
    labels, labelled = next(iter(spellings.items()))
    if len({tuple(map(label_key, spelling)) for spelling in spellings}) > 1:
        raise LeanclipError(f"{some(bare, 3)}: no labels, and the other scans differ in their regions' order.")
    if re.fullmatch(r"[\d.eE+ -]+", " ".join(labels)):
        raise LeanclipError(
            f"{labelled} starts with whole numbers that could be labels, but {bare[0]} does not. "
            "Add `header: false` and `index: false` if they are values; otherwise label every file."
        )
    return [f"{some(bare, 3)}: no labels, so the regions are taken to be in the order of {labelled}."]


def _align(found: _Gathered, regions: Regions | None) -> Labels:
    size, agreeing = Counter(len(scan.edges) for scan in found.scans.values()).most_common(1)[0]
    if regions and regions.labels is not None:
        labels, count, others = regions.labels, regions.count, f"{regions.owner}, has"
    else:
        spellings = Counter(scan.labels for scan in found.scans.values() if scan.labels and len(scan.edges) == size)
        labels = spellings.most_common(1)[0][0] if spellings else ()
        count, others = count_regions(size), f"the other {agreeing} scans have"
    names = regions.names if regions and not labels else ()
    keys = set(map(label_key, names))
    found.make_room(count * (count - 1) // 2)
    for row, scan in found.scans.items():
        with found.problems.collect():
            alike = others.replace(f" {agreeing} scans", " scans") if len(scan.edges) == size else others
            wanted = names if keys and 2 * len(keys.intersection(map(label_key, scan.labels))) > count else labels
            found.room[row] = aligned(scan.edges, scan.labels, wanted, count, found.items[row].name, alike)
    return labels


def read_connectomes(reader: Reader, items: Sequence[Path | Array], regions: Regions | None = None) -> Connectomes:
    check_limit("The study", len(items), MAX_SCANS, "scans", "Narrow it with include:.")
    found, known, labels, warnings = _Gathered(items), None, Labels(), []
    found.read(reader, range(len(items)))
    with found.problems.collect():
        known = _settle(found, reader, regions)
        labels = _align(found, regions) if found.scans else ()
        warnings = _unlabelled({items[row].name: scan for row, scan in found.scans.items()})
    if len(found.problems) > MOST_PROBLEMS:
        found.problems[MOST_PROBLEMS:] = [f"{len(found.problems) - MOST_PROBLEMS} more faults are not listed."]
    found.problems.raise_any()
    scans = [found.scans[row] for row in range(len(items))]
    for doubt in sorted({scan.doubt for scan in scans} - {""}):
        doubted = (item.name for item, scan in zip(items, scans, strict=True) if scan.doubt == doubt)
        warnings.append(f"{some(doubted, 3)}: {doubt}")
    counts = Counter(note for scan in scans for note in scan.notes)
    notes = [f"{note} ({n} of {len(scans)} scans)." if n < len(scans) else f"{note}." for note, n in counts.items()]
    identify = not are_positions(labels) and (len(set(labels)) == len(labels) or axis_of(labels) == "regions")
    notes.append(f"From scan to scan, regions are matched by {'their labels' if identify else 'their order'}.")
    known = known or (reader.assumed if reader.kind == "timeseries" else None)
    orientation = reader.how.orientation or (known[0] if known else None)
    scale = Counter(scan.scale for scan in scans).most_common(1)[0][0]
    xyz = next((scan.xyz for scan in scans if scan.labels == labels), None)
    places = pd.DataFrame(xyz, range(count_regions(found.room.shape[1])), ["x", "y", "z"] if xyz else None)
    source = Source(found.room, labels if identify else (), places, orientation, scale, tuple(notes))
    faults = [quality.fault(edges, scan.volumes) for edges, scan in zip(found.room, scans, strict=True)]
    return Connectomes(source, faults, [scan.sha256 for scan in scans], tuple(warnings))
