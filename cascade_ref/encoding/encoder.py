"""Turning the numbers of a table's row into a field."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..backends import Backend
from ..base import INLINE, Axes
from ..spec.arrays import Array, array_namespace

LIMIT = 1e6  # standard deviations; keeps a wild value finite in float32
FAR = 0.25  # a value is far outside a column's range if it is past it by this share of that range


@dataclass(frozen=True)
class Scaling:
    """z = (row − mean) · scale, and then along the `basis` if there is one."""

    mean: Annotated[np.ndarray, Axes("width")]
    scale: Annotated[np.ndarray, Axes("width")]  # 0 for a column that never varied
    basis: Annotated[np.ndarray | None, Axes("width", "columns")] = None  # columns are those of z

    def z(self, backend: Backend, rows: Array) -> Array:
        place = backend.memory.asarray
        with np.errstate(over="ignore"):
            z = (place(rows, backend.xp.float64) - place(self.mean)) * place(self.scale)
        z = _held(z, -LIMIT, LIMIT)
        return z if self.basis is None else z @ place(self.basis)


@dataclass(frozen=True)
class TableEncoder:
    """field[v] = gain[v] · Σ_layer source[column[layer, v]]

    Each source is less its `centre`, and times its `weight`. In order, they are: z held within
    `bounds`; a constant 1; the row's radius, (√Σ z² − radius[0]) · radius[1]; the ramps, each of
    which rises from 0 to 1 over a part of one column's range; and how far z is past its bounds.
    There is one layer, unless the sources outnumber the vertices.
    """

    scaling: Annotated[Scaling, INLINE]
    bounds: Annotated[np.ndarray, Axes(2, "columns")]
    radius: Annotated[np.ndarray, Axes(2)]
    ramp_columns: Annotated[np.ndarray, Axes("ramps", kinds="i")]
    ramps: Annotated[np.ndarray, Axes(2, "ramps")]  # each one's start and slope
    centre: Annotated[np.ndarray, Axes("sources")]
    weight: Annotated[np.ndarray, Axes("sources")]
    column: Annotated[np.ndarray, Axes("layers", "N", kinds="i")]
    gain: Annotated[np.ndarray, Axes("N", dtype=np.float32)]
    # Each column's range in training, with its tails.
    seen: Annotated[np.ndarray | None, Axes(2, "width")] = None

    def check(self) -> None:
        columns, sources = self.bounds.shape[1], len(self.weight)
        is_whole = self.column.size and sources == 2 * columns + 2 + len(self.ramp_columns)
        if not is_whole or (self.scaling.basis is None and columns != self.width):
            raise ValueError("its table layout does not match its scaling")
        for index, size in ((self.column, sources), (self.ramp_columns, columns)):
            if ((index < 0) | (index >= size)).any():
                raise ValueError("its table layout is out of range")

    @property
    def width(self) -> int:
        return len(self.scaling.mean)

    def sources(self, backend: Backend, z: Array) -> Array:
        """Before their centre and weight."""
        xp, place, (middle, unit) = backend.xp, backend.memory.asarray, self.radius.tolist()
        held = _held(z, *map(place, self.bounds))
        radius = (radii(held) - middle) * unit
        start, slope = map(place, self.ramps)
        ramps = _held((xp.take(z, place(self.ramp_columns), axis=1) - start) * slope, 0.0, 1.0)
        return xp.concat([held, xp.ones_like(radius), radius, ramps, z - held], axis=1)

    def fields(self, backend: Backend, rows: Array) -> Array:
        xp, place = backend.xp, backend.memory.asarray
        column, gain = place(self.column.ravel()), place(self.gain)

        def encode(shard: Array) -> Array:
            sources = self.sources(backend, self.scaling.z(backend, shard))
            sources = xp.astype((sources - place(self.centre)) * place(self.weight), xp.float32)
            fields = xp.take(sources, column, axis=1)
            if len(self.column) > 1:
                fields = xp.sum(xp.reshape(fields, (-1, *self.column.shape)), axis=1)
            fields *= gain
            return fields

        shard_rows = backend.scheduler.network_rows(rows.shape[0], self.column.size)
        return backend.map_rows(encode, rows, shard_rows)

    def far_values(self, backend: Backend, rows: Array) -> Array:
        """For each column, how many of the rows lie far outside its range in training."""
        assert self.seen is not None
        xp, place, (low, high) = backend.xp, backend.memory.asarray, self.seen
        margin, x = FAR * (high - low), place(rows, backend.xp.float64)
        far = (x < place(low - margin)) | (x > place(high + margin))
        return backend.memory.to_host(xp.sum(xp.astype(far, xp.float32), axis=0))


def radii(z: Array) -> Array:
    xp = array_namespace(z)
    return xp.sqrt(xp.sum(z * z, axis=1, keepdims=True))


def _held(values: Array, low: Array, high: Array) -> Array:
    xp = array_namespace(values)
    return xp.minimum(xp.maximum(values, low), high)
