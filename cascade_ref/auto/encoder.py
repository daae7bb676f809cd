"""Turning a table of any width into fields: standardise the columns and tile them over the cube."""

from dataclasses import dataclass

import numpy as np

from ..backends import Backend
from ..backends.tuned.twister import stream
from ..config import CascadeConfig
from ..data.column_summary import ColumnSummary
from ..spec.arrays import Array, array_namespace
from ..spec.random import shuffle
from ..spec.twister import MT64
from .survey import Survey

LIMIT = 1e6  # standard deviations; keeps a wild value finite in float32
SPARSE_SPAN = 4  # a mostly zero column spans at most this many units


@dataclass(frozen=True)
class TableEncoder:
    """field[v] = gain[v] · Σ_layer source[column[layer, v]]

    The sources are z = (row − mean) · scale, held within `bounds`; then a constant 1; then the
    row's radius, (√Σ z² − radius[0]) · radius[1]. There is one layer, unless the columns outnumber
    the vertices.
    """

    mean: np.ndarray  # (width,)
    scale: np.ndarray  # (width,); 0 for a column that never varied
    bounds: np.ndarray  # (2, width)
    radius: np.ndarray  # (2,)
    column: np.ndarray  # (layers, N)
    gain: np.ndarray  # (N,)

    @classmethod
    def fit(cls, survey: Survey, config: CascadeConfig) -> "TableEncoder":
        mean, scale = survey.summary.mean, column_scale(survey.summary)
        seen = standardise(np.stack([survey.summary.low, survey.summary.high]), mean, scale)
        bounds = seen if config.table.clamp else np.full_like(seen, LIMIT) * [[-1], [1]]
        radii = _radii(standardise(survey.x, mean, scale))
        spread = radii.std()
        radius = np.array([radii.mean(), 1 / spread if spread > 1e-6 else 0.0])
        return cls(mean, scale, bounds, radius, *_layout(config, scale))

    @property
    def width(self) -> int:
        return len(self.mean)

    def fields(self, backend: Backend, rows: Array) -> Array:
        xp, place, (centre, unit) = backend.xp, backend.memory.asarray, self.radius.tolist()
        z = standardise(place(rows, xp.float64), *map(place, (self.mean, self.scale, *self.bounds)))
        radius = (_radii(z) - centre) * unit
        sources = xp.astype(xp.concat([z, xp.ones_like(radius), radius], axis=1), xp.float32)
        fields = xp.take(sources, place(self.column.ravel()), axis=1)
        if len(self.column) > 1:
            fields = xp.sum(xp.reshape(fields, (-1, *self.column.shape)), axis=1)
        fields *= place(self.gain)
        return fields


def column_scale(summary: ColumnSummary) -> np.ndarray:
    """1 / deviation, but a rare flag is not blown up into a value that swamps its row."""
    sparse = 2 * summary.zeros > summary.count
    least = sparse * (summary.high - summary.low) / SPARSE_SPAN
    return summary.varies / np.maximum(summary.deviation, least)


def standardise(
    x: Array, mean: Array, scale: Array, low: Array = -LIMIT, high: Array = LIMIT
) -> Array:
    xp = array_namespace(x)
    with np.errstate(over="ignore"):
        return xp.minimum(xp.maximum((x - mean) * scale, low), high)


def _radii(z: Array) -> Array:
    xp = array_namespace(z)
    return xp.sqrt(xp.sum(z * z, axis=1, keepdims=True))


def _layout(config: CascadeConfig, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(column, gain): the sources that each vertex takes, shuffled by the exciter's seed."""
    size, width = config.N, len(scale)
    used = np.flatnonzero(scale) if scale.any() else np.arange(width)
    counts = [int(size * share) for share in (config.table.constants, config.table.radius)]
    extras = np.repeat([width, width + 1], counts)
    room = size - len(extras)
    layers = -(-len(used) // room)
    tiles = np.resize(used, (layers, room))
    # Every column gets the same power, though some have one more copy than others.
    copies = np.bincount(tiles.ravel())[tiles].mean(axis=0)
    gain = np.concatenate(
        [np.sqrt(copies.mean() / copies / layers), np.full(len(extras), 1 / layers)]
    )
    column = np.concatenate([tiles, np.tile(extras, (layers, 1))], axis=1)
    order = shuffle(stream(MT64, config.exciter.seed), MT64.bits, size)
    return np.ascontiguousarray(column[:, order]), gain[order].astype(np.float32)
