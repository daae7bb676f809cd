"""Packing images into fields."""

import math
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from ..backends import serial_blas, slices, threads
from ..base import checks
from ..spec.packing import BLANK, Mode, crop
from .arrays import numeric_array, require_finite

PART_VALUES = 1 << 18  # packed at a time: about one core's second-level cache
BAND = 64  # resampled rows in one product, so that its cost stays in proportion to the image
CHANNELS = (1, 3, 4)  # grey, RGB and RGBA
LEAST_SIDE, MOST_ASPECT = 8, 4  # of a picture: from the smallest icons to panoramas

_centre = lru_cache(maxsize=1)(crop)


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
    images = _without_channels(numeric_array("images", images))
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

    def pack(part: slice) -> None:
        start = 0
        for plane in _planes(_pixels(images[part], part.start), size, mode, pad):
            end = start + plane[0].size
            fields[part, start:end].reshape(plane.shape, copy=False)[...] = plane
            start = end
        fields[part, start:] = pad

    parts = slices(count, max(1, PART_VALUES // max(size, height * width)))
    with serial_blas():
        threads.run(pack, parts, threads.cores())
    return fields


def _without_channels(images: np.ndarray) -> np.ndarray:
    if images.ndim == 4 and images.shape[-1] == 1:
        return images[..., 0]
    if images.ndim == 3 and _is_like_one_image(*images.shape):
        raise ValueError(
            f"images of shape {images.shape} look like one image with its channels last, and only "
            "grey ones are packed: give (height, width), as from image.mean(axis=-1) scaled to ±1. "
            f"If these are {len(images)} narrow images, give images[..., None]"
        )
    return images


def _is_like_one_image(height: int, width: int, channels: int) -> bool:
    short, long = sorted((height, width))
    return channels in CHANNELS and short >= LEAST_SIDE and long <= MOST_ASPECT * short


def _pixels(images: np.ndarray, first: int) -> np.ndarray:
    if images.dtype.kind in "iu":
        if images.dtype != np.uint8 and (images.min() < 0 or images.max() > 255):
            raise ValueError("integer pixels must be from 0 to 255; scale others to floats in ±1")
        pixels = np.divide(images, 127.5, dtype=np.float32)
        pixels -= 1
        return pixels
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(images, np.float32)
    if not math.isfinite(np.vdot(pixels, pixels)):  # a far quicker first look
        require_finite("images", pixels.reshape(len(pixels), -1), first)
    return pixels


def _planes(images: np.ndarray, size: int, mode: Mode, pad: np.float32) -> list[np.ndarray]:
    if mode == "pad_low":
        return [images]
    if mode == "pad_low_center":
        return [images, images[:, *_centre(*images.shape[1:], size - images[0].size)]]
    if mode == "resize_to_fit":
        return [_resize(images, math.isqrt(size), pad)]
    ink = _resize(images, math.isqrt(size // 2), pad)
    return [ink, _edges(ink, pad)]


def _resize(images: np.ndarray, side: int, pad: np.float32) -> np.ndarray:
    """Bilinear, reading `pad` outside the image.

    Each image has products of its own, so its bits do not depend on the batch.
    """
    count, height, width = images.shape
    margin = 1 if side > min(height, width) else 0  # only an enlargement reads outside
    if margin:
        images = np.pad(images, ((0, 0), (1, 1), (1, 1)), constant_values=pad)
    tall = np.empty((count, side, images.shape[2]), np.float32)
    square = np.empty((count, side, side), np.float32)
    for band, pixels, shares in _bands(height, margin, side):
        np.matmul(shares.T, images[:, pixels], out=tall[:, band])
    for band, pixels, shares in _bands(width, margin, side):
        np.matmul(tall[:, :, pixels], shares, out=square[:, :, band])
    return square


@lru_cache(maxsize=2)
def _bands(length: int, margin: int, side: int) -> list[tuple[slice, slice, np.ndarray]]:
    """Each band of new pixels, the old ones that it reads, and their (old, new) shares."""
    centres = (np.arange(side) + 0.5) * (length / side) - 0.5 + margin
    bands = []
    for band in slices(side, BAND):
        below = centres[band].astype(np.intp)
        share = (centres[band] - below).astype(np.float32)
        old = np.arange(below[0], min(below[-1] + 2, length + 2 * margin))[:, None]
        shares = np.where(old == below, 1 - share, np.where(old == below + 1, share, 0))
        bands.append((band, slice(below[0], below[0] + len(old)), shares))
    return bands


def _edges(ink: np.ndarray, pad: np.float32) -> np.ndarray:
    """Forward-difference gradient magnitude, scaled per image to ±1; `pad` for a blank image."""
    magnitude, across = _squared_steps(ink, ink.shape[2]), _squared_steps(ink, 1)
    magnitude[:, -1, :] = across[:, :, -1] = 0  # these steps left the image
    magnitude += across
    np.sqrt(magnitude, out=magnitude)
    peak = magnitude.max(axis=(1, 2))
    magnitude /= np.maximum(peak, BLANK)[:, None, None] / 2
    magnitude -= 1
    magnitude[peak < BLANK] = pad
    return magnitude


def _squared_steps(ink: np.ndarray, distance: int) -> np.ndarray:
    """To the value `distance` further on in memory, as NumPy is slow along short rows."""
    values, steps = ink.ravel(), np.zeros(ink.size, np.float32)
    np.subtract(values[distance:], values[:-distance], out=steps[:-distance])
    return np.square(steps, out=steps).reshape(ink.shape)
