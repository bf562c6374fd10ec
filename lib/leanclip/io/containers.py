"""The variables in NumPy, MATLAB and HDF5 files. Each file's size is known before it is unpacked."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from leanclip.errors import LeanclipError
from leanclip.io.limits import check_expansion

Variables = dict[str, Any]  # arrays, and for MATLAB's cells lists of whatever they hold


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except LeanclipError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise LeanclipError(f"Cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise LeanclipError(f"{path.name} does not fit in memory.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        cause = str(error).partition("\n")[0][:100] or type(error).__name__
        raise LeanclipError(f"{path.name} is empty, cut short or not a {path.suffix} file ({cause}).") from None


def _npy_bytes(file: IO[bytes], path: Path) -> int:
    old = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise LeanclipError(f"{path.name} holds Python objects. Pickled objects are never read.")
    return prod(shape) * max(8, dtype.itemsize)


def _npy(path: Path) -> Variables:
    with path.open("rb") as file:
        check_expansion(path, _npy_bytes(file, path))
        file.seek(0)
        return {"": np.load(file, allow_pickle=False)}


def _npz(path: Path) -> Variables:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        check_expansion(path, sum(_npy_bytes(archive.open(name), path) for name in members))
        return {name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in members}


def _datasets(file: Any, path: Path) -> Variables:
    import h5py

    found: Variables = {}
    file.visititems(lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {}))
    check_expansion(path, sum((item.size or 0) * max(8, item.dtype.itemsize) for item in found.values()))
    return found


def _hdf5(path: Path) -> Variables:
    import h5py

    with h5py.File(path) as file:
        if any("pandas_type" in item.attrs for item in file.values()):
            raise LeanclipError(f"{path.name} is pandas' own kind of HDF5, which is not read. Save it as text.")
        return {name: item[()] for name, item in _datasets(file, path).items()}


def _compressed_bytes(path: Path) -> int:
    """What the variables of a version 7 MAT-file unpack to: each begins with its type and its size."""
    total = 0
    with path.open("rb") as file:
        tag = "<II" if file.read(128).endswith(b"IM") else ">II"
        while len(start := file.read(8)) == 8:
            kind, size = struct.unpack(tag, start)
            following = file.tell() + size
            if kind == 15:  # miCOMPRESSED
                total += struct.unpack(tag, zlib.decompressobj().decompress(file.read(1024), 8))[1]
            file.seek(following)
    return total


def _flat(variables: Variables, prefix: str = "") -> Variables:
    """The fields of structures as `structure/field`."""
    flat: Variables = {}
    for name, value in variables.items():
        flat |= _flat(value, f"{prefix}{name}/") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _mat(path: Path) -> Variables:
    import h5py
    import pymatreader

    if h5py.is_hdf5(path):  # version 7.3
        with h5py.File(path) as file:
            _datasets(file, path)
    else:
        numbers = sum(prod(shape) for _, shape, _ in pymatreader.whosmat(path))
        check_expansion(path, max(8 * numbers, _compressed_bytes(path)))
    return _flat({name: value for name, value in pymatreader.read_mat(path).items() if not name.startswith("__")})


READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".h5": _hdf5, ".hdf5": _hdf5, ".hdf": _hdf5}


def contents(path: Path) -> Variables:
    """Each variable by name; the one array of a .npy file has none."""
    with refusing_damage(path):
        return READERS[path.suffix.casefold()](path)
