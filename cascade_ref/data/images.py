"""Batches of images as the rows of a table: (count, height, width), with or without channels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Backend
from ..spec.arrays import Array
from .rows import Rows

MOST_PIXELS = 64 * 64  # larger images are averaged down: a linear head cannot use finer detail
MOST_CHANNELS = 4  # in a 4-D batch, the short axis at either end is the colour


@dataclass(frozen=True)
class Images:
    shape: tuple[int, ...]  # of one image

    def check(self) -> None:
        if len(self.shape) not in (2, 3):
            raise ValueError(f"its images cannot have shape {self.shape}")

    @classmethod
    def of(cls, X: Any) -> "Images | None":
        """None unless X is an array of images, or a list of them."""
        shape = _shape(X)
        return cls(tuple(shape[1:])) if len(shape) in (3, 4) else None

    @property
    def steps(self) -> tuple[int, ...]:
        """How many pixels along each axis are averaged into one."""
        sides = [side for side in self.shape if side > MOST_CHANNELS]
        step = math.ceil((math.prod(sides) / MOST_PIXELS) ** (1 / max(1, len(sides))))
        return tuple(min(step, side) if side > MOST_CHANNELS else 1 for side in self.shape)

    @property
    def width(self) -> int:
        return math.prod(side // step for side, step in zip(self.shape, self.steps, strict=True))

    def flat(self, X: Any) -> Any:
        """A row for each image, or a 1-D one if X is a single image."""
        shape = _shape(X)
        if self.shape not in (shape, shape[1:]):
            raise ValueError(f"X must be images of shape {self.shape}, got shape {shape}")
        X = X if hasattr(X, "reshape") else np.asarray(X)
        return X.reshape(*shape[: -len(self.shape)], math.prod(self.shape))

    def reduced(self, pixels: Rows) -> Rows:
        return pixels if max(self.steps) == 1 else pixels.map(self._averaged, self.width)

    def _averaged(self, backend: Backend, pixels: Array) -> Array:
        xp, pairs = backend.xp, list(zip(self.shape, self.steps, strict=True))
        images = xp.reshape(backend.memory.asarray(pixels, xp.float64), (-1, *self.shape))
        whole = images[:, *(slice(0, side - side % step) for side, step in pairs)]
        blocks = xp.reshape(whole, (-1, *(n for side, step in pairs for n in (side // step, step))))
        return xp.reshape(xp.mean(blocks, axis=tuple(range(2, blocks.ndim, 2))), (-1, self.width))


def _shape(X: Any) -> tuple[int, ...]:
    if isinstance(X, list | tuple):
        return (len(X), *_shape(X[0])) if X else (0,)
    return tuple(getattr(X, "shape", ()))
