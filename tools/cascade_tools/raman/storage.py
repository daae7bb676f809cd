"""A baseline model's file: a Cascade's own header and arrays, with the Raman parts beside them."""

from collections.abc import Mapping

import numpy as np

from cascade_ref import Cascade, checks
from cascade_ref.backends import get_backend
from cascade_ref.storage.archive import (
    naming_damage,
    read_archive,
    require_format,
    stored,
    write_archive,
)
from cascade_ref.storage.files import PathLike

from .coding import Coding
from .grid import MIN_POINTS, Grid
from .likeness import CELLS, Likeness

FORMAT, VERSION = "cascade-ref baseline model", 1
Parts = tuple[Cascade, Grid, Coding, Likeness, np.ndarray]


def write(
    path: PathLike,
    cascade: Cascade,
    grid: Grid,
    coding: Coding,
    likeness: Likeness,
    bands: np.ndarray,
) -> None:
    inner, arrays = cascade.to_archive()
    header = {"format": FORMAT, "version": VERSION, "cascade": inner}
    header |= {"stride": grid.stride, "limit": likeness.limit}
    own = {"axis": grid.axis, "basis": coding.basis, "bands": bands}
    own |= {"axes": likeness.axes, "variances": likeness.variances}
    write_archive(path, header, arrays | {f"raman.{k}": a for k, a in own.items() if a is not None})


def read(path: PathLike, backend: str, threads: int | None) -> Parts:
    get_backend(backend)  # a backend that cannot run is not the file's fault
    with naming_damage(path, "baseline model"):
        header, arrays = read_archive(path)
        require_format(header, FORMAT, VERSION)
        cascade = Cascade.from_archive(header["cascade"], arrays, backend, threads)
        config = cascade.stages.config
        if cascade.readout.classes is not None or config.input != "field":
            raise ValueError("its Cascade does not map fields to values")
        grid = _grid(header["stride"], arrays)
        outputs, basis = cascade.readout.architecture.outputs, None
        if "raman.basis" in arrays or outputs != grid.size:
            basis = _array(arrays, "basis", outputs, grid.size)
        likeness = _likeness(header["limit"], arrays, min(CELLS, grid.size))
        bands = _array(arrays, "bands", len(arrays["raman.bands"]), 2)
    return cascade, grid, Coding(grid.positions, config.dim, basis), likeness, bands


def _grid(stride: object, arrays: Mapping[str, np.ndarray]) -> Grid:
    axis = _array(arrays, "axis", arrays["raman.axis"].size)
    if not (np.diff(axis) > 0).all():
        raise ValueError("its axis does not ascend")
    return Grid(axis, checks.integer("its stride", stride, 1, len(axis) // MIN_POINTS))


def _likeness(limit: object, arrays: Mapping[str, np.ndarray], cells: int) -> Likeness:
    variances = _array(arrays, "variances", cells)
    if variances.min() < 0:
        raise ValueError("its variances are negative")
    axes = _array(arrays, "axes", cells, cells)
    return Likeness(axes, variances, checks.number("its limit", limit, 0, above=True))


def _array(arrays: Mapping[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    return stored(arrays, f"raman.{name}", "f", shape)
