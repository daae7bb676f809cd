"""Turning a table of any width into fields: standardise the columns and tile them over the cube."""

from dataclasses import dataclass, replace

import numpy as np

from .backend import Backend
from .config import CascadeConfig
from .rows import Rows
from .spec.arrays import Array
from .spec.random import shuffle
from .spec.twister import MT64, Stream

LIMIT = 1e6  # standard deviations; keeps a wild value finite in float32


@dataclass(frozen=True)
class TableEncoder:
    """field[v] = (row[column[v]] − mean) / deviation. Index `width` is a constant column of 1."""

    mean: np.ndarray
    deviation: np.ndarray
    column: np.ndarray  # (N,)

    @classmethod
    def fit(cls, rows: Rows, config: CascadeConfig, backend: Backend) -> "TableEncoder":
        if rows.width >= config.N:
            raise ValueError(f"X has {rows.width} columns, too many for dim {config.dim}")
        first = backend.to_host(rows.read(slice(0, 1))).astype(np.float64)
        total, squares = np.zeros(rows.width), np.zeros(rows.width)
        for _, chunk in replace(rows, progress=None).chunks():
            shifted = backend.to_host(chunk) - first
            total += shifted.sum(axis=0)
            squares += np.square(shifted).sum(axis=0)
        shift = total / rows.count
        deviation = np.sqrt(np.maximum(squares / rows.count - shift**2, 0))
        tiles = np.minimum(np.arange(config.N) % (rows.width + 2), rows.width)
        order = shuffle(Stream(MT64, config.exciter.seed, np), config.N)
        return cls(first[0] + shift, np.where(deviation > 0, deviation, 1.0), tiles[order])

    @property
    def width(self) -> int:
        return len(self.mean)

    def fields(self, rows: Rows, backend: Backend) -> Rows:
        xp = backend.xp
        mean, deviation, column = map(backend.asarray, (self.mean, self.deviation, self.column))

        def encode(chunk: Array) -> Array:
            standard = (backend.asarray(chunk, xp.float64) - mean) / deviation
            standard = xp.astype(xp.minimum(xp.maximum(standard, -LIMIT), LIMIT), xp.float32)
            return xp.take(
                xp.concat([standard, xp.ones_like(standard[:, :1])], axis=1), column, axis=1
            )

        return rows.map(encode, len(self.column), backend)
