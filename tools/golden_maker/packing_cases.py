"""Recipes for the image packings."""

from collections.abc import Iterator

import numpy as np

from .recipe import Recipe, uniform

LOW, CENTRE, RESIZE, DUAL = "pad_low", "pad_low_center", "resize_to_fit", "dual_plane_resize"


def packing_case(
    name: str, catches: str, dim: int, mode: str, pad: float, images: np.ndarray
) -> Recipe:
    config = {"dim": dim, "mode": mode, "pad_value": pad}
    return Recipe("packing", name, catches, config, {"images": images}, name.startswith("rejects"))


def packing_cases() -> Iterator[Recipe]:
    for name, catches, dim, mode, pad, height, width in [
        ("low", "an image stored by columns, or padded with 0", 6, LOW, -1.0, 5, 7),
        ("mnist", "a crop that is not 15×16 at (6, 6)", 10, CENTRE, -1.0, 28, 28),
        ("crop", "a crop's offset rounded up", 8, CENTRE, 0.25, 14, 15),
        ("full", "a crop where there is no room", 6, CENTRE, -1.0, 8, 8),
        ("shrink", "corner-aligned resampling", 7, RESIZE, -1.0, 17, 23),
        ("enlarge", "the edge repeated in place of the pad", 7, RESIZE, 0.5, 4, 6),
        ("dual", "central differences, or one scale a batch", 8, DUAL, -1.0, 13, 9),
        ("rejects-large", "an image cut to fit", 5, LOW, -1.0, 6, 6),
        ("low-full", "an image of exactly N pixels refused", 5, LOW, 0.5, 4, 8),
        ("low-pixel", "a pad_value of 0 replaced", 5, LOW, 0.0, 1, 1),
        ("crop-whole", "a crop larger than the image", 6, CENTRE, 0.5, 3, 5),
        ("crop-pixel", "no crop where one pixel fits", 6, CENTRE, 0.5, 7, 9),
        ("crop-row", "a square crop of less area, or the tallest", 6, CENTRE, 0.5, 6, 10),
        ("crop-prime", "a column taken where a row also fits", 7, CENTRE, 0.5, 11, 11),
        ("crop-column", "a crop wider than the image", 5, CENTRE, 0.5, 9, 3),
        ("crop-flat", "a crop taller than the image", 6, CENTRE, 0.5, 2, 20),
        ("crop-tall", "a crop that follows the image's shape", 7, CENTRE, 0.5, 18, 6),
        ("crop-spare", "a crop that must fill all the room", 6, CENTRE, 0.5, 5, 9),
        ("side-5", "a side of 5.66 rounded to 6", 5, RESIZE, 2.0, 7, 6),
        ("side-8", "a side one short of an exact root", 6, RESIZE, -1.0, 11, 3),
        ("same-size", "an image of the right size resampled", 5, RESIZE, 0.5, 5, 5),
        ("one-pixel", "a pixel on the pad's side read from the image", 5, RESIZE, 0.25, 1, 1),
        ("far-shrink", "an average over the area, not four pixels", 5, RESIZE, -1.0, 24, 19),
        ("dim-13", "a side over 64 cut short", 13, RESIZE, 0.5, 45, 180),
        ("dual-side-5", "a side of 5.66 rounded to 6", 6, DUAL, 0.5, 7, 6),
        ("dual-enlarge", "edges of the image, not of its plane", 5, DUAL, 0.5, 2, 3),
        ("rejects-one-over", "an image of N + 1 pixels accepted", 5, LOW, -1.0, 3, 11),
        ("rejects-large-crop", "an image of N + 1 pixels accepted", 5, CENTRE, -1.0, 11, 3),
    ]:
        yield packing_case(name, catches, dim, mode, pad, uniform(name, 3, height, width))
    blank = np.zeros((1, 16, 16), np.float32)
    yield packing_case("blank", "0 / 0 for an image with no gradient", 7, DUAL, 0.25, blank)
    for mode in (LOW, CENTRE, RESIZE, DUAL):
        bright = 255 * np.abs(uniform(mode, 2, 4, 6))
        yield packing_case(
            f"bright-{mode}", "float pixels scaled or clamped", 5, mode, -3.0, bright
        )
    # These need no resizing, so that their edges are exact. Each peak is its one bright pixel.
    faint = np.zeros((4, 4, 4), np.float32)
    faint[:, 0, 3] = 0.9e-8, 1.1e-8, 0.5, 0
    yield packing_case("faint", "a limit other than 1e-8 for a blank image", 5, DUAL, 0.25, faint)
