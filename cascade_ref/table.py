"""Turning a table of any width into fields: standardise the columns and tile them over the cube."""

from dataclasses import dataclass

import numpy as np

from .backend import Backend
from .config import CascadeConfig
from .moments import Moments
from .rows import Rows
from .spec.arrays import Array, array_namespace
from .spec.random import shuffle
from .spec.twister import MT64, Stream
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
        mean, scale = survey.moments.mean, column_scale(survey.moments)
        seen = standardise(np.stack([survey.moments.low, survey.moments.high]), mean, scale)
        bounds = seen if config.table.clamp else np.full_like(seen, LIMIT) * [[-1], [1]]
        radii = _radii(standardise(survey.x, mean, scale))
        spread = radii.std()
        radius = np.array([radii.mean(), 1 / spread if spread > 1e-6 else 0.0])
        return cls(mean, scale, bounds, radius, *_layout(config, scale))

    @property
    def width(self) -> int:
        return len(self.mean)

    def fields(self, rows: Rows, backend: Backend) -> Rows:
        xp, (centre, unit) = backend.xp, self.radius.tolist()
        mean, scale, gain = map(backend.asarray, (self.mean, self.scale, self.gain))
        low, high, column = map(backend.asarray, (*self.bounds, self.column.ravel()))

        def encode(chunk: Array) -> Array:
            z = standardise(backend.asarray(chunk, xp.float64), mean, scale, low, high)
            radius = (_radii(z) - centre) * unit
            sources = xp.astype(xp.concat([z, xp.ones_like(radius), radius], axis=1), xp.float32)
            fields = xp.take(sources, column, axis=1)
            if len(self.column) > 1:
                fields = xp.sum(xp.reshape(fields, (-1, *self.column.shape)), axis=1)
            fields *= gain
            return fields

        return rows.map(encode, len(self.gain), backend)


def column_scale(moments: Moments) -> np.ndarray:
    """1 / deviation, but a rare flag is not blown up into a value that swamps its row."""
    sparse = 2 * moments.zeros > moments.count
    least = sparse * (moments.high - moments.low) / SPARSE_SPAN
    return moments.varies / np.maximum(moments.deviation, least)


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
    order = shuffle(Stream(MT64, config.exciter.seed, np), size)
    return np.ascontiguousarray(column[:, order]), gain[order].astype(np.float32)
