"""Names for the places in an array: the layer and block of a weight, or a sample and a vertex."""

import math
from typing import NamedTuple

import numpy as np

from cascade_ref import ReadoutConfig
from cascade_ref.spec.layers import HEAD, Architecture

from .manifest import Case

FLAT_WEIGHTS = "weight"  # the axis of a flat weight vector
OUTPUT_AXES = {
    "features": ("sample", "vertex"),
    "fields": ("sample", "vertex"),
    "outputs": ("sample", "output"),
    "states": ("step", "vertex"),
    "weights": (FLAT_WEIGHTS,),
}
BLOCK_AXES = {"kernel": ("out", "in", "tap"), "weights": ("output", "feature")}
BLOCK_NAMES = {"mean": "running mean", "variance": "running variance"}


class WeightBlock(NamedTuple):
    """One parameter's run of the flat weight vector."""

    name: str  # such as "layers[2] kernel"
    part: slice
    shape: tuple[int, ...]
    axes: tuple[str, ...]


def blocks(case: Case) -> list[WeightBlock]:
    """Those of the case's network; none if it has no valid one."""
    try:
        c, readout = case.config, ReadoutConfig.from_dict(case.config["readout"])
        channels, outputs = c.get("input_channels", 1), readout.num_outputs or 0
        shapes = Architecture(c["dim"], channels, readout.layers, outputs).shapes()
    except (KeyError, TypeError, ValueError):
        return []
    found, start = [], 0
    for (i, name), shape in shapes.items():
        layer, single = ("head", "output") if i == HEAD else (f"layers[{i}]", "channel")
        part = slice(start, start + math.prod(shape))
        label = f"{layer} {BLOCK_NAMES.get(name, name)}"
        found.append(WeightBlock(label, part, shape, BLOCK_AXES.get(name, (single,))))
        start = part.stop
    return found


def place(case: Case, axes: tuple[str, ...], index: tuple[int, ...]) -> str:
    """Such as "sample 2, vertex 17", or "layers[0] kernel, out 1, in 0, tap 5"."""
    return ", ".join(
        _weight(case, i) if axis == FLAT_WEIGHTS else f"{axis} {i}"
        for axis, i in zip(axes, index, strict=False)
    )


def _weight(case: Case, i: int) -> str:
    for block in blocks(case):
        if i < block.part.stop:
            index = tuple(map(int, np.unravel_index(i - block.part.start, block.shape)))
            return f"{block.name}, {place(case, block.axes, index)}"
    return f"weight {i}"
