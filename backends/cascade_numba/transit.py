"""The transit kernel."""

from typing import Any

import numpy as np

from cascade_ref.spec.exciter import Exciter
from cascade_ref.spec.stages import FieldMap

from .jit import kernel
from .layout import Layout, field_map
from .tanh import tanh
from .vectors import LANES, Index, Pointer, Vector, constant, lesser, loop

STARTS = 8  # walks that advance together, to hide the latency of each one's chain of steps


def transit(exciter: Exciter) -> FieldMap:
    k = exciter.subcube_dim
    scaling = np.full((1, 1), exciter.input_scaling, np.float32)

    def prepare(layout: Layout) -> Any:
        size = 3 * layout.floats + (STARTS * LANES << k)
        return _transit(layout=layout, k=k), size, [layout.arrange(exciter.weights), scaling]

    return field_map(exciter.weights.shape[1], prepare)


@kernel
def _transit(
    fields: Pointer,
    out: Pointer,
    count: Index,
    memory: Pointer,
    weights: Pointer,
    scaling: Pointer,
    *,
    layout: Layout,
    k: int,
) -> None:
    x, off_face, ends, faces = (memory + i * layout.floats for i in range(4))
    starts = min(STARTS, layout.units)
    for first in layout.groups(count):
        layout.read(fields.row(first), x)
        for u in loop(layout.units):
            x.store(u * LANES, x.load(u * LANES) * scaling.splat())
        for u in loop(layout.units):
            own, total = layout.entries(weights, u * layout.dim), constant(0)
            for j in range(k, layout.dim):
                total = layout.weight(own, j).times_plus(layout.neighbour(x, u, j), total)
            off_face.store(u * LANES, total)
        for r in loop(0, layout.units, starts):
            _walk(layout, k, [r + i for i in range(starts)], x, off_face, weights, faces)
            for i in range(starts):
                ends.store((r + i) * LANES, faces.load(i * LANES))
        layout.write(ends, out.row(first))


def _walk(
    layout: Layout,
    k: int,
    starts: list[Index],
    x: Pointer,
    off_face: Pointer,
    weights: Pointer,
    faces: Pointer,
) -> None:
    """faces[p][i] is the unit of vertices that starts[i] reach at position p, in vertex order."""
    last, row = (1 << k) - 1, len(starts) * LANES
    for p in loop(last + 1):
        for i, start in enumerate(starts):
            unit = start ^ (p // (1 << layout.inner))
            faces.store(p * row + i * LANES, x.load(unit * LANES))
    for step in loop(2 * last + 1):
        p = lesser(step, step * -1 + 2 * last)
        sums: list[Vector] = []
        for i, start in enumerate(starts):
            unit = start ^ (p // (1 << layout.inner))
            own, total = layout.entries(weights, unit * layout.dim), off_face.load(unit * LANES)
            for j in reversed(range(k)):  # tap 0 often reads the newest value, so it goes last
                other = layout.across((faces + (p ^ (1 << j)) * row).load(i * LANES), j)
                total = layout.weight(own, j).times_plus(other, total)
            sums.append(total)
            if len(sums) == 2:
                for back, value in enumerate(tanh(*sums)):
                    faces.store(p * row + (i - 1 + back) * LANES, value)
                sums = []
