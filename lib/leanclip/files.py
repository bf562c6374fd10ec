"""Reading text, and writing files so that a crash or a full disk leaves none half written."""

import hashlib
import io
import json
import os
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np

from leanclip.errors import LeanclipError

if TYPE_CHECKING:
    import pandas as pd

CACHE_PARTS = ("scans", "demo", "numba")
FORMULA = r"^(?='*[=+\-@\t\r])"  # how a cell starts that a spreadsheet would run
NOT_TEXT = {  # its suffixes, and how it starts under another name
    "a MATLAB file": (".mat", b"MATLAB "),
    "an HDF5 file": (".h5 .hdf5 .nc", b"\x89HDF"),
    "a NumPy file": (".npy .npz", b"\x93NUMPY"),
    "an R data file": (".rds .rda .rdata", b"RDX3"),
    "an image": (".nii .gii .mgz .mgh .brik .head .img .hdr .mnc .dcm .annot", b"\x5c\x01\0\0"),
    "compressed, as with gzip": (".gz .bz2 .xz .zst .tar .7z", b"\x1f\x8b"),
    "a workbook or a zip archive": (".xlsx .xlsm .ods .zip", b"PK\x03\x04"),
    "an old Office file": (".xls .doc", b"\xd0\xcf\x11\xe0"),
    "an SPSS or Stata file": (".sav .dta", b"$FL2"),
    "an Arrow or Parquet table": (".parquet .feather .arrow", b"PAR1\x15"),
    "a PDF": (".pdf", b"%PDF-"),
    "XML": (".xml .graphml", b"<?xml"),
    "a pickle": (".pkl .pickle .p .joblib .pt .pth", b"\x80\x04\x95"),
}


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LeanclipError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    data = read_bytes(path)
    # The first encoding that decodes wins. Left to judge how the text looks, the library misreads tables.
    options: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": 10.0, "preemptive_behaviour": False}
    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], **options).best()
    kinds = [kind for kind, (suffixes, _) in NOT_TEXT.items() if path.suffix.casefold() in suffixes.split()]
    kinds += [kind for kind, (_, start) in NOT_TEXT.items() if data.startswith(start)]
    if kinds or decoded is None or "\0" in str(decoded):
        kind = kinds[0] if kinds else "binary, or not UTF-8, UTF-16 or Windows-1252 text"
        raise LeanclipError(f"{path.name} is {kind}, which is not read here. Save it as CSV or other plain text.")
    return str(decoded)


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """`durable` also waits for the disk, which a cache need not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def json_bytes(content: object) -> bytes:
    return json.dumps(content, indent=1, default=lambda value: value.tolist()).encode()


def npz_bytes(arrays: Mapping[str, object]) -> bytes:
    """As numpy.savez, which can refuse to pickle only from NumPy 2.2."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


def read_npz(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is absent or damaged."""
    try:
        data = path.read_bytes()
        with ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            listed = int.from_bytes(data[-12:-10], "little")  # a damaged directory can hide members
            if listed != min(len(members), 0xFFFF) or sum(member.file_size for member in members) > 100 * len(data):
                return None
            # Only a member that is read to its end has its checksum tested.
            return {m.filename.removesuffix(".npy"): np.load(io.BytesIO(archive.read(m))) for m in members}
    except Exception:  # zipfile, zlib and NumPy each have their own errors for a damaged file
        return None


def csv_text(table: "pd.DataFrame") -> str:
    """Text that starts like a formula gets a leading apostrophe, unless it is a plain number."""
    import pandas as pd

    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        values = pd.Series(table[column].dropna().unique(), dtype=object).astype(str).astype(object)
        risky = values[values.str.contains(FORMULA) & pd.to_numeric(values, errors="coerce").isna()]
        if len(risky):
            table[column] = table[column].replace({value: f"'{value}" for value in risky})
    return table.to_csv(index=False, float_format="%.8g", lineterminator="\n")


def digest(*parts: Any) -> str:
    """SHA-256 of bytes, arrays and anything with a stable repr."""
    total = hashlib.sha256()
    for part in parts:
        if hasattr(part, "dtype"):
            part = repr(part.tolist()) if part.dtype.hasobject else part.ravel().data
        total.update(hashlib.sha256(part if isinstance(part, bytes | memoryview) else repr(part).encode()).digest())
    return total.hexdigest()


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise LeanclipError(f"Cannot read {path}: {error.strerror}.") from None


@cache
def code_digest(*patterns: str) -> str:
    """A fingerprint of some of this package's source, so that a cache never outlives the code that filled it."""
    return digest(*(path.read_bytes() for pattern in patterns for path in sorted(Path(__file__).parent.glob(pattern))))


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="leanclip-")


def cache_folder(part: str) -> Path:
    """A folder of the cache that only the user can enter. Where there can be none, one that ends with the process."""
    try:
        named = os.environ.get("LEANCLIP_CACHE")
        root = Path(named or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "leanclip"))
        (root / part).mkdir(0o700, parents=True, exist_ok=True)
        for folder in (root / name for name in CACHE_PARTS if (root / name).exists()):
            folder.chmod(0o700)
        if all(path.name in CACHE_PARTS for path in root.iterdir()):  # else it has other uses
            with suppress(OSError):
                root.chmod(0o700)
        tempfile.TemporaryFile(dir=root / part).close()
        return root / part
    except (OSError, RuntimeError):  # read-only, someone else's, or no home folder
        (scratch := Path(_scratch().name, part)).mkdir(exist_ok=True)
        return scratch
