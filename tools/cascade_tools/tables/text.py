"""A file's bytes as lines of text."""

import gzip
import math
import zlib
from pathlib import Path

from cascade_ref.base import PathLike, checks

MAX_TEXT_BYTES = 2 * 10**9
PIECE_BYTES = 1 << 24
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # UTF-16 needs its BOM
BYTES_PER_LINE = 120  # a str, its place in two lists and its line number


def read_text(path: PathLike, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    data = _read_bytes(path)
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"cannot read {path} with --encoding {encoding}: {error}") from None
    # A table is not prose, so the library is given none to judge: valid UTF-8 then always wins.
    best = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=ENCODINGS
    ).best()
    if best is None or "\0" in str(best):
        raise ValueError(
            f"{path} holds NUL bytes or is not UTF-8, UTF-16 or Windows-1252 text: "
            "save it as CSV, or give --encoding"
        )
    return str(best).removeprefix("\ufeff")


def _read_bytes(path: PathLike) -> bytes:
    _require_room(path, Path(path).stat().st_size)
    if Path(path).suffix.lower() != ".gz":
        return Path(path).read_bytes()
    pieces: list[bytes] = []
    try:
        with gzip.open(path) as file:
            while piece := file.read(PIECE_BYTES):  # its header may understate its size
                pieces.append(piece)
                _require_room(path, file.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a usable gzip file: {error}") from error
    return b"".join(pieces)


def _require_room(path: PathLike, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path} holds more than the {MAX_TEXT_BYTES / 1e9:g} GB that a text file may: "
            "save it as Parquet, or as .npy, which has no limit"
        )
    checks.require_memory(5 * size, f"reading {path}")


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    text = read_text(path, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    checks.require_memory(2 * len(text) + BYTES_PER_LINE * text.count("\n"), f"the rows of {path}")
    return text.split("\n")
