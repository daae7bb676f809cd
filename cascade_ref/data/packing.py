"""Packing images into fields."""

import math
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from .. import checks
from ..backends import slices
from .arrays import numeric_array, require_finite

Mode: TypeAlias = Literal["pad_low", "pad_low_center", "resize_to_fit", "dual_plane_resize"]


def pack_images(
    images: Any, dim: int, mode: Mode = "pad_low", pad_value: float = -1.0
) -> np.ndarray:
    """Pack (count, height, width) images, or one (height, width), into fields of length 2^dim.

    uint8 pixels become p / 127.5 − 1, and floats are taken as they are. The planes go row by row
    into the low addresses, and `pad_value` fills the rest:

    - pad_low: the image.
    - pad_low_center: the image, then the largest centred crop that fits.
    - resize_to_fit: the image resampled to the largest square that fits.
    - dual_plane_resize: that for half the cube, then its gradient magnitude.
    """
    size = 1 << checks.integer("dim", dim, 1, 24)
    checks.choice("mode", mode, get_args(Mode))
    pad = np.float32(checks.number("pad_value", pad_value))
    images = numeric_array("images", images)
    if images.ndim not in (2, 3) or 0 in images.shape[-2:]:
        raise ValueError(f"images must have shape (count, height, width), got {images.shape}")
    if images.ndim == 2:
        return pack_images(images[None], dim, mode, pad_value)[0]
    count, height, width = images.shape
    if mode.startswith("pad") and height * width > size:
        raise ValueError(
            f"a {height}×{width} image does not fit the {size} vertices of dim {dim}; "
            "raise dim, or use mode 'resize_to_fit'"
        )
    checks.require_memory(4 * count * size, "the packed images")
    fields = np.empty((count, size), np.float32)
    for part in slices(count, max(1, (1 << 16) // max(size, height * width))):
        start = 0
        for plane in _planes(_pixels(images[part], part.start), size, mode, pad):
            end = start + plane[0].size
            fields[part, start:end] = plane.reshape(len(plane), -1)
            start = end
        fields[part, start:] = pad
    return fields


def _pixels(images: np.ndarray, first: int) -> np.ndarray:
    if images.dtype.kind in "iu":
        if images.dtype != np.uint8 and (images.min() < 0 or images.max() > 255):
            raise ValueError("integer pixels must be from 0 to 255; scale others to floats in ±1")
        return images.astype(np.float32) / np.float32(127.5) - 1
    with np.errstate(over="ignore"):
        pixels = images.astype(np.float32, copy=False)
    require_finite("images", pixels.reshape(len(pixels), -1), first)
    return pixels


def _planes(images: np.ndarray, size: int, mode: Mode, pad: np.float32) -> list[np.ndarray]:
    if mode == "pad_low":
        return [images]
    if mode == "pad_low_center":
        return [images, _centre(images, size - images[0].size)]
    if mode == "resize_to_fit":
        return [_resize(images, math.isqrt(size), pad)]
    ink = _resize(images, math.isqrt(size // 2), pad)
    return [ink, _edges(ink, pad)]


def _centre(images: np.ndarray, room: int) -> np.ndarray:
    """The centred crop with the largest area up to `room`; then the squarest, then the widest."""
    _, height, width = images.shape
    shapes = [(rows, min(width, room // rows)) for rows in range(1, height + 1)]
    rows, columns = max(shapes, key=lambda s: (s[0] * s[1], -abs(s[0] - s[1]), s[1]))
    top, left = (height - rows) // 2, (width - columns) // 2
    return images[:, top : top + rows, left : left + columns]


def _resize(images: np.ndarray, side: int, pad: np.float32) -> np.ndarray:
    """Bilinear, with pixel centres at the halves, reading `pad` outside the image."""
    result = np.pad(images, ((0, 0), (1, 1), (1, 1)), constant_values=pad)
    for axis in (1, 2):
        position = (np.arange(side) + 0.5) * (images.shape[axis] / side) + 0.5  # in the padded one
        below = position.astype(np.intp)
        share = (position - below).astype(np.float32).reshape((side,) + (1,) * (2 - axis))
        result = result.take(below, axis) * (1 - share) + result.take(below + 1, axis) * share
    return result


def _edges(ink: np.ndarray, pad: np.float32) -> np.ndarray:
    """Forward-difference gradient magnitude, scaled per image to ±1; `pad` for a blank image."""
    down = np.diff(ink, axis=1, append=ink[:, -1:])
    across = np.diff(ink, axis=2, append=ink[:, :, -1:])
    magnitude = np.sqrt(down * down + across * across)
    peak = magnitude.max(axis=(1, 2), keepdims=True)
    return np.where(peak < 1e-8, pad, 2 * magnitude / np.maximum(peak, 1e-8) - 1)
