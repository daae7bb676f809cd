"""The calibration's iteration. Its stop rule is sensitive to rounding, so this has NumPy's bits."""

import numpy as np

from cascade_ref.backends.tuned.reservoir import pending_shares
from cascade_ref.spec.calibration import VANISHED, Iterates

from .jit import REGISTER, empty, kernel
from .layout import Layout, alone
from .vectors import Index, Pointer, Sum, constant, loop

CHAINS = 32  # sums of squares that grow side by side: the size of the smallest field


def power_iteration(recurrent: np.ndarray, line: np.ndarray) -> Iterates:
    """Every line that it yields is the same array."""
    size, depth, dim = recurrent.shape
    layout, growth = alone(dim), np.empty((1, 1), np.float32)
    weights = layout.arrange(recurrent.reshape(size, -1))
    lines, sums = empty(depth, size), empty(depth + 1, size)
    lines[...], sums[1:-1], sums[-1] = line, pending_shares(recurrent, line).T, 0
    compiled, arguments = _iterate(layout=layout), (weights, lines, sums, growth, depth)
    while True:
        compiled(arguments)
        yield growth.item(), lines


@kernel
def _iterate(
    weights: Pointer, line: Pointer, sums: Pointer, growth: Pointer, depth: Index, *, layout: Layout
) -> None:
    """Row a + 1 of `sums` holds what is pending for a steps ahead. No multiply-add is fused."""
    dim, size = layout.dim, 1 << layout.dim
    for u in loop(layout.units):
        taps = [layout.neighbour(line, u, j) for j in range(dim)]
        for age in loop(depth):
            own = layout.entries(weights, (u * depth + age) * dim)
            first, *rest = (layout.weight(own, j) * tap for j, tap in enumerate(taps))
            layout.store(sums.row(age), u, sum(rest, first) + layout.load(sums.row(age + 1), u))

    # The new line is the first row of sums, then all but the last row of the old line.
    squares = Sum(constant(0, CHAINS).as_float64())
    for rows, count in ((sums, 1), (line, depth - 1)):
        for i in loop(0, count * size, CHAINS):
            value = rows.load(i, CHAINS).as_float64()
            squares.add(value, value)
    growth.store(0, squares.value.total().sqrt().as_float32())
    length = growth.splat(0, REGISTER)
    divisor = length.choose(">", VANISHED, length, 1)
    for back in loop(0, (depth - 1) * size, REGISTER):
        i = (depth - 1) * size - REGISTER - back
        line.store(i + size, line.load(i, REGISTER) / divisor)
        sums.store(i + size, sums.load(i + size, REGISTER) / divisor)
    for i in loop(0, size, REGISTER):
        line.store(i, sums.load(i, REGISTER) / divisor)
