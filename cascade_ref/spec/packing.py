"""Packing (count, height, width) images into fields: one or two planes, and then padding."""

import math
from typing import Literal, TypeAlias

from .arrays import Array, array_namespace, device

Mode: TypeAlias = Literal["pad_low", "pad_low_center", "resize_to_fit", "dual_plane_resize"]
BLANK = 1e-8  # the original's limit on the largest gradient of an image with no edges


def from_bytes(pixels: Array) -> Array:
    """0 … 255 to −1 … 1."""
    xp = array_namespace(pixels)
    return xp.astype(pixels, xp.float32) / 127.5 - 1


def pack(images: Array, dim: int, mode: Mode, pad: float) -> Array:
    """The planes go row by row into the lowest vertices, and `pad` fills the rest."""
    xp, N, (count, height, width) = array_namespace(images), 1 << dim, images.shape
    if mode == "pad_low":
        planes = [images]
    elif mode == "pad_low_center":
        planes = [images, images[:, *crop(height, width, N - height * width)]]
    elif mode == "resize_to_fit":
        planes = [resize(images, math.isqrt(N), pad)]
    else:
        plane = resize(images, math.isqrt(N // 2), pad)
        planes = [plane, edges(plane, pad)]
    values = xp.concat([xp.reshape(plane, (count, -1)) for plane in planes], axis=1)
    rest = xp.full((count, N - values.shape[1]), pad, dtype=images.dtype, device=device(images))
    return xp.concat([values, rest], axis=1)


def crop(height: int, width: int, room: int) -> tuple[slice, slice]:
    """The centred crop with the largest area up to `room`; then the squarest, then the widest."""
    shapes = [(rows, min(width, room // rows)) for rows in range(1, height + 1)]
    rows, columns = max(shapes, key=lambda s: (s[0] * s[1], -abs(s[0] - s[1]), s[1]))
    top, left = (height - rows) // 2, (width - columns) // 2
    return slice(top, top + rows), slice(left, left + columns)


def resize(images: Array, side: int, pad: float) -> Array:
    """Bilinear: the rows, and then the columns."""
    return _resize_rows(_resize_rows(images, side, pad).mT, side, pad).mT


def _resize_rows(images: Array, side: int, pad: float) -> Array:
    """Row i is read at (i + 0.5) · height / side − 0.5. Rows outside the image are `pad`."""
    xp, height = array_namespace(images), images.shape[1]

    def row(y: int) -> Array:
        return images[:, y, :] if 0 <= y < height else xp.full_like(images[:, 0, :], pad)

    def between(y: float) -> Array:
        above = math.floor(y)
        return (1 - (y - above)) * row(above) + (y - above) * row(above + 1)

    return xp.stack([between((i + 0.5) * height / side - 0.5) for i in range(side)], axis=1)


def edges(plane: Array, pad: float) -> Array:
    """2 g / peak − 1, where g = √(dx² + dy²) and peak is each image's largest g."""
    xp = array_namespace(plane)
    dx = xp.concat([plane[:, :, 1:], plane[:, :, -1:]], axis=2) - plane
    dy = xp.concat([plane[:, 1:, :], plane[:, -1:, :]], axis=1) - plane
    g = xp.sqrt(dx * dx + dy * dy)
    peak = xp.max(g, axis=(1, 2), keepdims=True)
    return xp.where(peak < BLANK, pad, 2 * g / xp.clip(peak, min=BLANK) - 1)
