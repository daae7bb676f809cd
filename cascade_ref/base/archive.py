"""An .npz of plain arrays and one JSON header. Nothing in it is run, and no size is trusted."""

import contextlib
import io
import json
import math
import pickle
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from .errors import BackendUnavailableError
from .files import PathLike, replacing

# What the zip, .npy and JSON parsers raise on damaged bytes, and what a wrong field does.
DAMAGE = (
    ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, OverflowError,
    RuntimeError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
PICKLE_HEAD = 64  # bytes, in which a pickle names the class of its object


def write_archive(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    if objects := [name for name, array in arrays.items() if np.asarray(array).dtype.hasobject]:
        raise ValueError(f"{objects[0]} holds objects, which an archive cannot")
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=text, **arrays)


def read_archive(path: PathLike) -> tuple[Any, dict[str, np.ndarray]]:
    """The header and the read-only arrays. A damaged file raises one of DAMAGE."""
    content = Path(path).read_bytes()
    if content.startswith(pickle.PROTO) and b"hypercube_cascade" in content[:PICKLE_HEAD]:
        raise ValueError(
            "it is in the format of the original, hypercube_cascade. Open it with "
            "cascade_ref.compat.Cascade.load(path).to_cascade(), and save that"
        )
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed")
        if sum(member.file_size for member in members) > len(content):
            raise ValueError("it claims to hold more than its own size")
        arrays = {m.filename.removesuffix(".npy"): parse_npy(archive.read(m)) for m in members}
    return json.loads(arrays.pop("header").tobytes()), arrays


def stored_format(path: PathLike) -> Any:
    """The format that a file claims, or None if it is no archive. Loading it would say why."""
    try:
        return read_archive(path)[0]["format"]
    except DAMAGE:
        return None


@contextlib.contextmanager
def naming_damage(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever reading a damaged file raises into one ValueError that names it."""
    try:
        yield
    except BackendUnavailableError:
        raise
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a usable {kind}: {cause}") from error


def parse_npy(content: bytes) -> np.ndarray:
    """An .npy file's array. Unlike np.load, it allocates nothing on the word of the header."""
    stream = io.BytesIO(content)
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    size = math.prod(shape) * dtype.itemsize
    if dtype.kind not in "biufU" or size != len(content) - stream.tell():
        raise ValueError(f"an array of {dtype} and shape {shape} does not match its data")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if fortran else "C")
