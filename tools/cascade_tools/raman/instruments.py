"""Renishaw, Galactic and JCAMP-DX files, through the readers of the extra `spectra`."""

import contextlib
import importlib
import io
import re
import struct
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref.data import parse_number, parse_numbers

from ..tables.text import read_lines

Spectrum = tuple[np.ndarray, np.ndarray, str]  # its axis, values and name
Reader = Callable[[Any, Path], Iterator[Spectrum]]
# What the readers raise on a file that is cut short, or of another kind.
DAMAGE = ValueError, LookupError, TypeError, AttributeError, EOFError, struct.error
JCAMP = re.compile(rb"^\s*##JCAMP-?DX\s*=", re.I | re.M)
TABLES = "XYDATA", "XYPOINTS", "DATATABLE"
OTHER_INSTRUMENTS = re.compile(r"\.(l6[sm]|ngs|spe|sif|spa|sp|wi[pd]|wxd|\d+)")
HEAD = 4096  # bytes, within which a JCAMP-DX file says that it is one


def read_instrument(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]] | None:
    """The axis, spectra and names; or None if the file is of none of these kinds."""
    kind = path.suffix.lower()
    if OTHER_INSTRUMENTS.fullmatch(kind) and b"\0" in _head(path):
        raise ValueError(f"{path} is in a format that is not read: export it as text, .spc or .jdx")
    if kind not in READERS and JCAMP.search(_head(path).replace(b"\r", b"\n")):
        kind = ".jdx"
    if kind not in READERS:
        return None
    package, reader = READERS[kind]
    try:
        module = importlib.import_module(package)
    except ImportError as error:
        raise ValueError(f"reading {path} needs {error.name}, from the extra `spectra`") from error
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            found = list(reader(module, path))
        if not found:
            raise ValueError("it holds no spectrum")
        axes, spectra, names = zip(*found, strict=True)
        if not all(np.array_equal(axis, axes[0]) for axis in axes):
            raise ValueError("its spectra have different axes: save each in a file of its own")
    except DAMAGE as error:
        raise ValueError(f"{path} is not a usable {kind} file: {error}") from error
    return axes[0].astype(np.float64), np.array(spectra, np.float64), list(names)


def _head(path: Path) -> bytes:
    if not path.is_file():  # a pipe can be read only once
        return b""
    with path.open("rb") as file:
        return file.read(HEAD)


def _wdf(module: Any, path: Path) -> Iterator[Spectrum]:
    class WithoutMapShape(module.WDFReader):
        def _parse_wmap(self) -> None:
            """It would refuse a map whose stated origin is not its first position."""

    with contextlib.closing(WithoutMapShape(path)) as file:
        spectra = file.spectra.reshape(-1, len(file.xdata))[: file.count]
    places = {name: getattr(file, f"{name.lower()}pos", ()) for name in "XYZ"}
    places = {name: values for name, values in places.items() if np.any(values)}
    for i, spectrum in enumerate(spectra):
        place = " ".join(f"{name}={values[i]:g}" for name, values in places.items())
        yield file.xdata, spectrum, place or f"spectrum {i}"


def _spc(module: Any, path: Path) -> Iterator[Spectrum]:
    for i, part in enumerate(module.SPCFile(path)):
        yield part.x, part.y, f"spectrum {i}"


def _jcamp(module: Any, path: Path) -> Iterator[Spectrum]:
    """The library splits the blocks and unpacks the values. It leaves the axis to its caller."""
    # It hands a block over whole only if the block has a type, and one that is not NMR's.
    text = re.sub(r"(?im)^\s*##DATA ?TYPE.*", "", "\n".join(read_lines(path)))
    with tempfile.TemporaryDirectory() as folder:
        typed = Path(folder, "typed.jdx")
        typed.write_text(re.sub(r"(?m)^\s*##TITLE.*", r"\g<0>\n##DATATYPE=ANY", text), "utf-8")
        blocks = module.read(str(typed))[0].get("_datatype_ANY", [])
    if any("PEAKTABLE" in b for b in blocks) and not any(k in b for b in blocks for k in TABLES):
        raise ValueError("it is a list of peaks, which has no baseline")
    for block in blocks:
        if "DATATABLE" in block:  # NTUPLES has a list of settings for its variables, X and Y first
            for key in ("FIRST", "LAST", "FACTOR"):
                x, y = block.get(key, ["1,1"])[0].split(",")[:2]
                block |= {f"{key}X": [x], f"X{key}": [x], f"Y{key}": [y]}
            block["NPOINTS"] = block["VARDIM"][0].split(",")
        tables = [table for key in TABLES for table in block.get(key, [])]
        for table, page in zip(tables, block.get("PAGE", [""] * len(tables)), strict=True):
            name = f"{block.get('TITLE', ['spectrum'])[0]} {page}".strip()
            yield *_jcamp_table(module, block, table), name


def _jcamp_table(module: Any, block: Any, table: str) -> tuple[np.ndarray, np.ndarray]:
    form, _, rows = table.partition("\n")
    y = module.getdataarray({"XYDATA": [table]}) if "++" in form else None
    if y is None or len(y) == len(rows.splitlines()):  # each value has its own x
        x, y = parse_numbers(re.findall(r"[^\s,;]+", rows)).reshape(-1, 2).T
        x = x * _field(block, "XFACTOR", "1")
    else:
        x = np.linspace(_field(block, "FIRSTX"), _field(block, "LASTX"), len(y))
    if _field(block, "NPOINTS", str(len(y))) != len(y):
        raise ValueError(f"it promises {block['NPOINTS'][0]} points, but holds {len(y)}")
    return x, y * _field(block, "YFACTOR", "1")


def _field(block: Any, key: str, default: str = "") -> float:
    value = parse_number(block.get(key, [default])[0].strip().replace(",", "."))
    if np.isnan(value):
        raise ValueError(f"it has no number for ##{key}")
    return value


READERS: dict[str, tuple[str, Reader]] = {
    ".wdf": ("renishawWiRE", _wdf),
    ".spc": ("spcfile", _spc),
    ".jdx": ("nmrglue.fileio.jcampdx", _jcamp),
}
