"""The orbit kernel, in the spec's gather-once form."""

from typing import Any

import numpy as np

from cascade_ref.spec.kernels import FieldMap
from cascade_ref.spec.reservoir import Reservoir, initial_pending

from .jit import kernel
from .layout import Layout, field_map
from .tanh import tanh
from .vectors import LANES, Index, Pointer, constant, loop, tiles

AGES = 5  # sums held in registers at once: ten of AVX2's sixteen
BLOCK = 32  # units whose sums are made before their tanh, which is quicker in a loop of its own


def orbit(reservoir: Reservoir) -> FieldMap:
    size, depth, dim = reservoir.recurrent.shape
    weights = np.hstack([reservoir.input_weights, reservoir.recurrent.reshape(size, -1)])
    start = np.hstack([reservoir.delay_line[0, :, None], initial_pending(reservoir)])
    leak = np.float32(reservoir.leak_rate)
    mix = np.array([[leak, 1 - leak]], np.float32)

    def prepare(layout: Layout) -> Any:
        tables = [layout.arrange(table) for table in (weights, start, reservoir.bias[:, None])]
        compiled = _orbit(layout=layout, depth=depth, leaky=bool(leak != 1))
        return compiled, (depth + 3) * _spacing(layout), [*tables, mix, reservoir.passes]

    return field_map(dim, prepare)


def _spacing(layout: Layout) -> int:
    """Fields are a little more than a power of two apart, so they use different cache sets."""
    return layout.floats + 21 * LANES


@kernel
def _orbit(
    drives: Pointer,
    out: Pointer,
    count: Index,
    memory: Pointer,
    weights: Pointer,
    start: Pointer,
    bias: Pointer,
    mix: Pointer,
    passes: Index,
    *,
    layout: Layout,
    depth: int,
    leaky: bool,
) -> None:
    spacing = _spacing(layout)
    drive, moved, states, pending = (memory + i * spacing for i in (0, 1, 2, 4))
    block = min(BLOCK, layout.units)
    for first in layout.groups(count):
        layout.read(drives.row(first), drive)
        for u in loop(layout.units):
            states.store(u * LANES, layout.weight(start, u * depth))
            for ahead in loop(depth - 1):
                value = layout.weight(start, u * depth + ahead + 1)
                pending.store((u * (depth - 1) + ahead) * LANES, value)
        for c in loop(passes):
            old, new = states + (c & 1) * spacing, states + ((c + 1) & 1) * spacing
            source, shift = _register(layout, drive, moved, c)
            for low in loop(0, layout.units, block):
                for u in loop(low, low + block):
                    own = layout.entries(weights, u * ((depth + 1) * layout.dim))
                    ahead_of = pending + u * ((depth - 1) * LANES)
                    _sums(layout, depth, u, own, source, u ^ shift, old, new, ahead_of)
                _activate(layout, low, block, old, new, bias, mix if leaky else None)
        layout.write(states + (passes & 1) * spacing, out.row(first))


def _register(layout: Layout, drive: Pointer, moved: Pointer, c: Index) -> tuple[Pointer, Index]:
    """The drive with the lane bits of pass c applied, and the rest of c as a mask on units."""
    if not layout.inner:
        return drive, c & (layout.units - 1)
    for u in loop(layout.units):
        value = drive.load(u * LANES)
        for j in range(layout.inner):
            value = value.when(c & (1 << j), layout.across(value, j))
        moved.store(u * LANES, value)
    return moved, (c // LANES) & (layout.units - 1)


def _sums(
    layout: Layout,
    depth: int,
    u: Index,
    weights: Pointer,
    drive: Pointer,
    registered: Index,
    old: Pointer,
    new: Pointer,
    pending: Pointer,
) -> None:
    """One unit's s for this pass into `new`, and the last state's share into the later passes."""
    dim = layout.dim
    driven = constant(0)
    for j in range(dim):
        driven = layout.weight(weights, j).times_plus(
            layout.neighbour(drive, registered, j), driven
        )

    def shares(ages: Any) -> list[Any]:
        is_oldest = [isinstance(age, int) and age == depth - 1 for age in ages]
        sums = [
            constant(0) if oldest else pending.load(age * LANES)
            for age, oldest in zip(ages, is_oldest, strict=True)
        ]
        for j in range(dim):
            state = layout.neighbour(old, u, j)
            for i, age in enumerate(ages):
                sums[i] = layout.weight(weights, (age + 1) * dim + j).times_plus(state, sums[i])
        return sums

    # The first and last tiles hold the two ages that are special, so they stay out of the loop.
    head = depth if depth <= AGES else min(AGES - 1, depth // 2)
    tail = max(head, depth - AGES)
    now, *later = shares(range(head))
    new.store(u * LANES, now + driven)
    for age, total in enumerate(later):
        pending.store(age * LANES, total)

    def defer(ages: Any) -> None:
        for age, total in zip(ages, shares(ages), strict=True):
            pending.store((age - 1) * LANES, total)

    for run in tiles(tail - head, AGES):
        defer([age + head for age in run])
    if tail < depth:
        defer(range(tail, depth))


def _activate(
    layout: Layout,
    low: Index,
    block: int,
    old: Pointer,
    new: Pointer,
    bias: Pointer,
    mix: Pointer | None,
) -> None:
    """Turn a block of sums into states, in place."""
    for u in loop(low, low + block, 2):
        for i, value in enumerate(tanh(new.load(u * LANES), new.load((u + 1) * LANES))):
            state = value + layout.weight(bias, u + i)
            if mix:
                state = state.times_plus(mix.splat(0), mix.splat(1) * old.load((u + i) * LANES))
            new.store((u + i) * LANES, state)
