"""Files and arrays as scans. A file is parsed once, and then cached by its content."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leanclip.errors import LeanclipError
from leanclip.execution import parallel
from leanclip.files import cache_folder, checksum, code_digest, digest, write_atomically
from leanclip.io.arrays import Array
from leanclip.io.file_names import confounds_file, outliers_file
from leanclip.io.formats import read_array
from leanclip.io.images import extract
from leanclip.io.labels import with_listed_names
from leanclip.io.matrices import from_matrix, from_vector
from leanclip.io.options import Reading
from leanclip.io.scans import Scan
from leanclip.io.series import from_series, without_outliers

PARALLEL_FROM = 150e6  # bytes of text; with fewer, starting worker processes costs more than it saves
TUPLES = ("labels", "notes", "shape")  # the fields of a scan that JSON turns into lists
CONVERTERS = {"timeseries": from_series, "images": from_series, "matrices": from_matrix, "edges": from_vector}


class _Job(NamedTuple):
    item: Path | Array
    sha256: str
    entry: Path | None  # where it is cached, or will be


def _store(entry: Path, scan: Scan) -> None:
    """A CRC, a line of JSON and the edges. With np.savez, a cached read of ABIDE takes 1.8 times as long."""
    facts = json.dumps({key: value for key, value in vars(scan).items() if key != "edges"})
    content = f"{facts}\n".encode() + scan.edges.astype("<f4").tobytes()
    with suppress(OSError):  # a cache that cannot be written only costs time
        write_atomically(entry, zlib.crc32(content).to_bytes(4) + content, durable=False)
        entry.chmod(0o600)


def _load(entry: Path) -> Scan | None:
    """None if the entry is absent or damaged."""
    with suppress(OSError, ValueError):
        stored = entry.read_bytes()
        if zlib.crc32(stored[4:]).to_bytes(4) == stored[:4]:
            line, edges = stored[4:].split(b"\n", 1)
            facts = json.loads(line)
            return Scan(np.frombuffer(edges, "<f4"), **facts | {key: tuple(facts[key]) for key in TUPLES})
    return None


@dataclass(frozen=True)
class Reader:
    """Turns the files or arrays of one feature set into scans."""

    kind: str  # a key of CONVERTERS
    how: Reading
    atlas: "Path | np.ndarray | None" = None  # for images: a label image, or the spheres' centres
    assumed: tuple[str, str] | None = None  # the orientation or scale of a file that does not say, and what shows it

    def _parse(self, item: Path | Array) -> Scan:
        if isinstance(item, Array):
            array = item
        else:
            array = read_array(item, self.how) if self.atlas is None else extract(item, self.atlas, self.how)
            if self.kind in ("timeseries", "images") and (outliers := outliers_file(item)):
                array = without_outliers(array, outliers)
        return CONVERTERS[self.kind](with_listed_names(array), self.how, self.assumed)

    def _job(self, item: Path | Array, folder: Path, settings: str) -> _Job:
        if isinstance(item, Array):
            return _Job(item, digest(item.values.shape, item.values, item.header, item.index), None)
        sha256 = checksum(item)
        if self.kind != "timeseries" and item.suffix == ".npy":  # as quick to read as its cache would be
            return _Job(item, sha256, None)
        beside = [table and checksum(table) for table in (outliers_file(item), confounds_file(item))]
        return _Job(item, sha256, folder / f"{digest((settings, sha256, item.name, beside))}.scan")

    def _run(self, job: _Job) -> Scan | LeanclipError:
        if job.entry and (scan := _load(job.entry)):
            return scan
        try:
            scan = replace(self._parse(job.item), sha256=job.sha256)
        except LeanclipError as error:
            return error
        if job.entry:
            _store(job.entry, scan)
        return scan

    def _run_batch(self, jobs: list[_Job]) -> list[Scan | LeanclipError]:
        return [self._run(job) for job in jobs]

    def read(self, items: Sequence[Path | Array]) -> Iterator[Scan | LeanclipError]:
        """Each scan in turn, or what is wrong with it."""
        atlas = checksum(self.atlas) if isinstance(self.atlas, Path) else self.atlas
        keys = [getattr(self.how, key) for key in Reading.model_fields]
        settings = digest(code_digest("io/*.py", "connectome.py", "files.py"), self.kind, keys, self.assumed, atlas)
        folder = cache_folder("scans")
        jobs = parallel.threaded(lambda item: self._job(item, folder, settings), items)
        new = {i: job for i, job in enumerate(jobs) if job.entry and not job.entry.exists()}
        waiting, size = list(new.values()), 1 if self.kind == "images" else 32
        batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
        to_parse = sum(job.item.stat().st_size for job in waiting if isinstance(job.item, Path))
        with parallel.limit(None if to_parse > PARALLEL_FROM else 1):
            parsed = chain.from_iterable(parallel.spread(Reader._run_batch, self, batches))
            for i, job in enumerate(jobs):
                yield next(parsed) if i in new else self._run(job)
