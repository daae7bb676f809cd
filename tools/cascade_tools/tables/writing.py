"""Results, written a block at a time: whole or not at all, and never over an input."""

import contextlib
import csv
import io
import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cascade_ref.data.columns import is_number
from cascade_ref.storage.files import PathLike, replacing

FORMULA = re.compile(r"\s*[=+\-@]\s*\S")


def refuse_overwriting(outputs: Sequence[PathLike | None], inputs: Sequence[PathLike]) -> None:
    paths = [Path(path) for path in outputs if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"two outputs cannot both go to {paths[-1]}")
    for output, source in itertools.product(paths, map(Path, inputs)):
        if output.exists() and source.exists() and output.samefile(source):
            raise ValueError(f"the output {output} is also an input: choose another name")


def as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell such as =1+1."""
    return f"'{cell}" if FORMULA.match(cell) and not is_number(cell) else cell


@contextlib.contextmanager
def opened(path: PathLike | None) -> Iterator[BinaryIO]:
    """A file that appears once it is complete, or standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        yield file


def write_npy(file: BinaryIO, count: int, blocks: Iterable[np.ndarray]) -> None:
    """Plain writes, since a memory map would crash on a full disk."""
    for i, block in enumerate(blocks):
        if i == 0:
            header = {"descr": block.dtype.str, "fortran_order": False}
            np.lib.format.write_array_header_1_0(
                file, header | {"shape": (count, *block.shape[1:])}
            )
        file.write(block.tobytes())


def write_text(
    file: BinaryIO,
    path: PathLike | None,
    header: Sequence[str],
    blocks: Iterable[Sequence[np.ndarray]],
) -> None:
    """UTF-8 CSV, or TSV if the path says so. Each block is some arrays, to go side by side."""
    separator = "\t" if Path(path or "").suffix.lower() == ".tsv" else ","
    rows = itertools.chain([map(as_text, header)], _cells(blocks))
    while batch := list(itertools.islice(rows, 256)):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(batch)
        file.write(text.getvalue().encode())


def _cells(blocks: Iterable[Sequence[np.ndarray]]) -> Iterator[Iterable[str]]:
    for arrays in blocks:
        for start in range(0, len(arrays[0]), 256):
            parts = [_texts(array[start : start + 256]) for array in arrays]
            yield from map(itertools.chain.from_iterable, zip(*parts, strict=True))


def _texts(array: np.ndarray) -> list[list[str]]:
    array = array.reshape(len(array), -1)
    if array.dtype.kind in "UO":
        return [list(map(as_text, row)) for row in array.tolist()]
    return array.astype(str).tolist()  # the shortest digits that give the value back
