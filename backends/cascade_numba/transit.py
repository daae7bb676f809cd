"""The transit kernel."""

import numpy as np

from cascade_ref.spec.exciter import Exciter
from cascade_ref.spec.stages import FieldMap

from .jit import AVX512, REGISTER, kernel
from .layout import Layout, Prepared, field_map
from .tanh import tanh
from .vectors import Index, Pointer, Vector, constant, lesser, loop

SAMPLES, INNER = 4, 4 if AVX512 else 2  # the layout of a batch: the quickest of those tried
WALKS = 128 // REGISTER  # registers of walks that advance together, to hide each step's latency
TOGETHER = 8 if AVX512 else 4  # and of those whose tanh is interleaved


def transit(exciter: Exciter) -> FieldMap:
    k = exciter.subcube_dim
    scaling = np.full((1, 1), exciter.input_scaling, np.float32)

    def prepare(layout: Layout) -> Prepared:
        size = 3 * layout.floats + (layout.filling(WALKS) * layout.width << k)
        return _transit(layout=layout, k=k), size, [layout.arrange(exciter.weights), scaling]

    return field_map(Layout(exciter.weights.shape[1], INNER, SAMPLES), prepare)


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
    starts = layout.filling(WALKS)
    for first in layout.groups(count):
        layout.read(fields.row(first), x)
        for u in loop(layout.units):
            layout.store(x, u, layout.load(x, u) * scaling.splat(0, layout.width))
        for u in loop(layout.units):
            own, total = layout.entries(weights, u * layout.dim), constant(0, layout.width)
            for j in range(k, layout.dim):
                total = layout.weight(own, j).times_plus(layout.neighbour(x, u, j), total)
            layout.store(off_face, u, total)
        for r in loop(0, layout.units, starts):
            _walk(layout, k, [r + i for i in range(starts)], x, off_face, weights, faces)
            for i in range(starts):
                layout.store(ends, r + i, layout.load(faces, i))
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
    last, together = (1 << k) - 1, layout.filling(TOGETHER)

    def face(p: Index) -> Pointer:
        return faces + p * (len(starts) * layout.width)

    def total(p: Index, i: int) -> Vector:
        unit = starts[i] ^ (p >> layout.inner)
        own, total = layout.entries(weights, unit * layout.dim), layout.load(off_face, unit)
        for j in reversed(range(k)):  # tap 0 often reads the newest value, so it goes last
            other = layout.across(layout.load(face(p ^ (1 << j)), i), j)
            total = layout.weight(own, j).times_plus(other, total)
        return total

    for p in loop(last + 1):
        for i, start in enumerate(starts):
            layout.store(face(p), i, layout.load(x, start ^ (p >> layout.inner)))
    for step in loop(2 * last + 1):
        p = lesser(step, 2 * last - step)
        for low in range(0, len(starts), together):
            sums = [total(p, low + i) for i in range(together)]
            for i, value in enumerate(tanh(*sums)):
                layout.store(face(p), low + i, value)
