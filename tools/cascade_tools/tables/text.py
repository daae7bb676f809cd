"""A file's bytes as lines of text."""

import math
from pathlib import Path

from cascade_ref.checks import require_memory
from cascade_ref.storage.files import PathLike

MAX_TEXT_BYTES = 2 * 10**9
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # UTF-16 needs its BOM
BYTES_PER_LINE = 120  # a str, its place in two lists and its line number


def read_text(path: PathLike, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    size = Path(path).stat().st_size
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path} holds {size / 1e9:,.1f} GB, and a text file may hold "
            f"{MAX_TEXT_BYTES / 1e9:g} GB: save it as Parquet, or as .npy, which has no limit"
        )
    require_memory(5 * size, f"reading {path}")
    data = Path(path).read_bytes()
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


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    text = read_text(path, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    require_memory(2 * len(text) + BYTES_PER_LINE * text.count("\n"), f"the rows of {path}")
    return text.split("\n")
