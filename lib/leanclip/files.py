"""Reading text, and writing files so that a crash or a full disk leaves none half written."""

import hashlib
import io
import json
import os
import uuid
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leanclip.errors import LeanclipError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

FORMULA = r"^(?='*[=+\-@\t\r])"  # how a cell starts that a spreadsheet would run


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LeanclipError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LeanclipError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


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


def json_bytes(content: Any) -> bytes:
    return json.dumps(content, indent=1, default=lambda value: value.tolist()).encode()


def npz_bytes(arrays: "dict[str, Any]") -> bytes:
    import numpy as np

    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_npz(path: Path) -> "dict[str, np.ndarray] | None":
    """None if the file is absent or damaged."""
    from zipfile import BadZipFile

    import numpy as np

    try:
        with np.load(io.BytesIO(path.read_bytes())) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, BadZipFile):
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


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leanclip"
    return Path(os.environ.get("LEANCLIP_CACHE") or default)
