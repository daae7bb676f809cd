"""Spectra from instrument files, tables and arrays, and the files that a folder holds."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cascade_ref.base import PathLike

from ..tables import Format, Table, is_npy, read_table
from .instruments import read_instrument
from .layouts import HINTS, find_spectra

Column = str | int

SUFFIXES = {
    *(".txt", ".csv", ".tsv", ".dat", ".asc", ".prn", ".dpt", ".xy", ".rruff", ".xlsx", ".parquet"),
    *(".npy", ".wdf", ".spc", ".jdx", ".dx", ".jcm", ".jcamp"),
}
# A list of peaks has steps this large at least, which differ from the next by this factor.
PEAK_SPACING, PEAK_UNEVENNESS = 4, 1.3


@dataclass(frozen=True, eq=False)
class SpectraFile:
    path: Path
    axis: np.ndarray
    spectra: np.ndarray  # (count, points); NaN where nothing was measured
    names: list[str]
    table: Table | None = None
    cells: np.ndarray | None = None  # where in the table each value is
    cube: tuple[int, ...] = ()  # the map's shape, if it came as a 3-D array

    def label(self, row: int | np.integer) -> str:
        return f"{self.path}: {self.names[row]}" if len(self.names) > 1 else str(self.path)


def read_spectra(
    path: PathLike,
    x: Column | None = None,
    y: Column | Sequence[Column] | None = None,
    form: Format | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The axis (points,) and the spectra (count, points), as float64 in the file's order.

    `x` is the axis column and `y` the intensity columns, by name or by number from 0. For a file
    with a spectrum in each row, `x` is "row" if the first row is the axis, or "none" if none is.
    """
    return read_named_spectra(path, x, y, form)[:2]


def read_named_spectra(
    path: PathLike,
    x: Column | None = None,
    y: Column | Sequence[Column] | None = None,
    form: Format | None = None,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """As `read_spectra`, with a name for each spectrum: its column's, or its place on a map."""
    file = read_file(Path(path), x, y, form)
    return file.axis, file.spectra, file.names


def read_file(
    path: Path, x: Column | None, y: Column | Sequence[Column] | None, form: Format | None
) -> SpectraFile:
    if found := read_instrument(path):
        file = SpectraFile(path, *found)
    elif is_npy(path) and (array := _cube(path)) is not None:
        names = [f"row {i} column {j}" for i, j in np.ndindex(array.shape[:2])]
        spectra = np.array(array, np.float64).reshape(len(names), -1)
        axis = np.arange(array.shape[2], dtype=np.float64)
        file = SpectraFile(path, axis, spectra, names, cube=array.shape[:2])
    else:
        table = read_table(path, form, HINTS)
        keys = [y] if isinstance(y, str | int | np.integer) else y or []
        where, spectra = find_spectra(table, x, table.columns.find_all(keys))
        file = SpectraFile(path, where.axis, spectra, where.names, table, where.cells)
    if _is_peak_list(file.axis):
        raise ValueError(
            f"{path} looks like a list of peaks, which has no baseline: "
            f"its {len(file.axis)} positions are far apart and unevenly spaced"
        )
    return file


def _cube(path: Path) -> np.ndarray | None:
    with contextlib.suppress(ValueError, EOFError):  # reading it as a table will name the damage
        array = np.lib.format.open_memmap(path, mode="r")
        if array.ndim == 3 and array.dtype.kind in "iuf" and array.size:
            return array
    return None


def _is_peak_list(axis: np.ndarray) -> bool:
    steps = np.diff(np.unique(axis))
    if len(steps) < 2 or np.median(steps) < PEAK_SPACING:
        return False
    return bool(np.median(np.abs(np.diff(np.log(steps)))) > np.log(PEAK_UNEVENNESS))


def files_in(folder: Path) -> Iterator[Path]:
    """Those of known suffixes, at any depth. Hidden ones are left out."""
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and path.is_file() and not hidden:
            yield path
