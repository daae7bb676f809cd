"""Opening a user's file: as text, as a memory-mapped array, or as one line of numbers."""

import math
from pathlib import Path

import numpy as np

from cascade_ref.checks import require_memory
from cascade_ref.files import PathLike

from .numbers import parse

MAX_TEXT_BYTES = 2 * 10**9
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference; UTF-16 needs its BOM


def read_text(path: PathLike, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    size = Path(path).stat().st_size
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path} holds {size / 1e9:,.1f} GB, and a text file may hold "
            f"{MAX_TEXT_BYTES / 1e9:g} GB: save it as .npy, which has no limit"
        )
    require_memory(5 * size, f"reading {path}")
    data = Path(path).read_bytes()
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"cannot read {path} with --encoding {encoding}: {error}") from None
    # No threshold: numbers look like noise to the library, so the order of preference decides.
    found = from_bytes(data, steps=1, chunk_size=64, threshold=math.inf, cp_isolation=ENCODINGS)
    text = next((str(m) for e in ENCODINGS for m in found if e in m.could_be_from_charset), "\0")
    if "\0" in text:
        raise ValueError(
            f"{path} holds NUL bytes or is not UTF-8, UTF-16 or Windows-1252 text: "
            "save it as CSV, or give --encoding"
        )
    return text.removeprefix("\ufeff")


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    text = read_text(path, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    require_memory(2 * len(text) + 120 * text.count("\n"), f"the rows of {path}")
    return text.split("\n")


def is_npy(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npy"


def read_npy(path: PathLike, *, text: bool = False) -> np.ndarray:
    """A read-only memory map of a 1-D or 2-D array of real numbers, or if `text` of labels."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a usable .npy file: {error}") from error
    if array.dtype.kind not in ("biufUS" if text else "biuf"):
        raise ValueError(f"{path} must hold real numbers, got dtype {array.dtype}")
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{path} must hold a 1-D or 2-D array of values, got shape {array.shape}")
    return array


def read_line(path: PathLike) -> np.ndarray:
    """The float64 values of a file that is one line of comma-separated numbers."""
    line = Path(path).read_text("utf-8-sig", "replace").strip().removesuffix(",")
    try:
        values = np.loadtxt([line or "?"], delimiter=",", comments=None, ndmin=1)
    except ValueError:
        values = np.array([parse(cell.strip(), ".") for cell in line.split(",")])
    if not np.isfinite(values).all():
        column = int(np.argmin(np.isfinite(values)))
        raise ValueError(
            f"{path} must be one line of comma-separated finite numbers, "
            f"but column {column} has {line.split(',')[column][:40]!r}"
        )
    return values
