"""A baseline model's archive. Version 1 holds a trained Cascade, and later ones a band fit."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from cascade_ref import Cascade
from cascade_ref.base import Archive, Arrays, Axes, Header, Size, checks, pack, unpack

from .band_fit import BandFit
from .coding import FieldCoding
from .grid import MIN_POINTS, Grid
from .likeness import CELLS, Likeness
from .trained import TrainedCascade

CASCADE, BAND_FIT = 1, 3
PREFIX = "raman."


@dataclass(frozen=True)
class _Common:
    """What all versions hold."""

    axis: Annotated[np.ndarray, Axes("axis")]
    stride: Size
    bands: Annotated[np.ndarray, Axes("bands", 2)]

    def check(self) -> None:
        if not (np.diff(self.axis) > 0).all():
            raise ValueError("its axis does not ascend")
        checks.integer("its stride", self.stride, 1, len(self.axis) // MIN_POINTS)


def pack_parts(grid: Grid, method: BandFit | TrainedCascade, bands: np.ndarray) -> Archive:
    header, arrays = pack(_Common(grid.axis, grid.stride, bands), PREFIX)
    more, own = pack(method if isinstance(method, BandFit) else method.likeness, PREFIX)
    if isinstance(method, BandFit):
        return header | more | {"version": BAND_FIT}, arrays | own
    header["cascade"], others = method.cascade.to_archive()
    if method.coding.basis is not None:
        own[PREFIX + "basis"] = method.coding.basis
    return header | more | {"version": CASCADE}, others | arrays | own


def unpack_parts(
    header: Header, arrays: Arrays, backend: Any, threads: int | None
) -> tuple[Grid, BandFit | TrainedCascade, np.ndarray]:
    common = unpack(_Common, header, arrays, PREFIX)
    grid = Grid(common.axis, common.stride)
    if header["version"] != CASCADE:
        fit = unpack(BandFit, header, arrays, PREFIX, {"points": grid.size})
        low, high = (checks.number("its lit range", end, *grid.axis[[0, -1]]) for end in fit.lit)
        return grid, replace(fit, lit=(low, high)), common.bands
    cascade = Cascade.from_archive(header["cascade"], arrays, backend, threads)
    config, outputs, basis = cascade.stages.config, cascade.readout.architecture.outputs, None
    if cascade.readout.classes is not None or config.input != "field":
        raise ValueError("its Cascade does not map fields to values")
    if PREFIX + "basis" in arrays or outputs != grid.size:
        basis = Axes(outputs, grid.size).read(arrays, PREFIX + "basis")
    likeness = unpack(Likeness, header, arrays, PREFIX, {"cells": min(CELLS, grid.size)})
    coding = FieldCoding(grid.positions, config.dim, basis)
    return grid, TrainedCascade(cascade, coding, likeness), common.bands
