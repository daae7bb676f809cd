"""A baseline model's file. Version 1 holds a trained Cascade, and version 2 a band fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cascade_ref import Cascade, checks
from cascade_ref.backends import get_backend
from cascade_ref.storage import archive
from cascade_ref.storage.files import PathLike

from .band_fit import BandFit
from .bands.material import Material
from .coding import FieldCoding
from .grid import MIN_POINTS, Grid
from .likeness import CELLS, Likeness
from .trained import TrainedCascade

FORMAT, CASCADE, BAND_FIT = "cascade-ref baseline model", 1, 2
Arrays = Mapping[str, np.ndarray]


def write(path: PathLike, grid: Grid, method: BandFit | TrainedCascade, bands: np.ndarray) -> None:
    header: dict[str, Any] = {"format": FORMAT, "stride": grid.stride}
    own, others = {"axis": grid.axis, "bands": bands}, dict[str, Any]()
    if isinstance(method, BandFit):
        material = method.material
        header |= {"version": BAND_FIT, "limit": material.limit, "excess": material.excess}
        header |= {"max_width": method.max_width, "lit": method.lit, "flat": method.flat}
        for name in ("background", "signal", "noise", "slack", "usable"):
            own[name] = getattr(material, name)
    else:
        header["cascade"], others = method.cascade.to_archive()
        header |= {"version": CASCADE, "limit": method.likeness.limit}
        own |= {"axes": method.likeness.axes, "variances": method.likeness.variances}
        if method.coding.basis is not None:
            own["basis"] = method.coding.basis
    archive.write_archive(path, header, {**others, **{f"raman.{k}": a for k, a in own.items()}})


def read(
    path: PathLike, backend: str, threads: int | None
) -> tuple[Grid, BandFit | TrainedCascade, np.ndarray]:
    get_backend(backend)  # a backend that cannot run is not the file's fault
    with archive.naming_damage(path, "baseline model"):
        header, arrays = archive.read_archive(path)
        archive.require_format(header, FORMAT, BAND_FIT)
        axis = _array(arrays, "axis", None)
        if not (np.diff(axis) > 0).all():
            raise ValueError("its axis does not ascend")
        grid = Grid(
            axis, checks.integer("its stride", header["stride"], 1, len(axis) // MIN_POINTS)
        )
        bands = _array(arrays, "bands", None, 2)
        if header["version"] == BAND_FIT:
            return grid, _band_fit(header, arrays, grid), bands
        cascade = Cascade.from_archive(header["cascade"], arrays, backend, threads)
        return grid, _trained(header, arrays, grid, cascade), bands


def _band_fit(header: Any, arrays: Arrays, grid: Grid) -> BandFit:
    background, signal = (
        _array(arrays, name, None, grid.size) for name in ("background", "signal")
    )
    noise, slack = (_array(arrays, name, grid.size) for name in ("noise", "slack"))
    usable = archive.stored(arrays, "raman.usable", "b", (grid.size,))
    if noise.min() <= 0 or not usable.any() or not 0 < len(signal) + len(background) < 2**12:
        raise ValueError("its noise, points or curves are impossible")
    excess, limit, width = (_positive(header, name) for name in ("excess", "limit", "max_width"))
    low, high = (checks.number("its lit range", end, *grid.axis[[0, -1]]) for end in header["lit"])
    material = Material(background, signal, noise, slack, usable, excess, limit)
    return BandFit(material, width, (low, high), bool(header["flat"]))


def _trained(header: Any, arrays: Arrays, grid: Grid, cascade: Cascade) -> TrainedCascade:
    config, outputs, basis = cascade.stages.config, cascade.readout.architecture.outputs, None
    if cascade.readout.classes is not None or config.input != "field":
        raise ValueError("its Cascade does not map fields to values")
    if "raman.basis" in arrays or outputs != grid.size:
        basis = _array(arrays, "basis", outputs, grid.size)
    cells = min(CELLS, grid.size)
    variances = _array(arrays, "variances", cells)
    if variances.min() < 0:
        raise ValueError("its variances are negative")
    likeness = Likeness(_array(arrays, "axes", cells, cells), variances, _positive(header, "limit"))
    return TrainedCascade(cascade, FieldCoding(grid.positions, config.dim, basis), likeness)


def _positive(header: Any, name: str) -> float:
    return checks.number(f"its {name}", header[name], 0, above=True)


def _array(arrays: Arrays, name: str, rows: int | None, *columns: int) -> np.ndarray:
    """With any number of rows if `rows` is None."""
    name = f"raman.{name}"
    return archive.stored(arrays, name, "f", (rows or len(arrays[name]), *columns))
