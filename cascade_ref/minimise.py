"""L-BFGS, for the small convex problems behind class probabilities."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

Objective: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]  # (value, gradient)

MEMORY, MAX_STEPS, MAX_HALVINGS = 8, 100, 30


def minimise(objective: Objective, x: np.ndarray, tolerance: float) -> np.ndarray:
    """Descend from x until a step promises less than `tolerance`. Curvature should be near 1."""
    value, gradient = objective(x)
    pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    for _ in range(MAX_STEPS):
        step = -_newton_step(gradient, pairs)
        if -np.vdot(gradient, step) < tolerance:
            break
        for _ in range(MAX_HALVINGS):
            new_value, new_gradient = objective(x + step)
            if new_value <= value + 1e-4 * np.vdot(gradient, step):
                break
            step /= 2
        else:
            break
        if np.vdot(step, change := new_gradient - gradient) > 0:
            pairs.append((step, change))
        x, value, gradient = x + step, new_value, new_gradient
    return x


def _newton_step(
    gradient: np.ndarray, pairs: Sequence[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The gradient times the inverse Hessian that the past (step, change of gradient) imply."""
    q, shares = gradient.copy(), []
    for step, change in reversed(pairs):
        shares.append(np.vdot(step, q) / np.vdot(step, change))
        q -= shares[-1] * change
    if pairs:
        step, change = pairs[-1]
        q *= np.vdot(step, change) / np.vdot(change, change)
    for step, change in pairs:
        q += (shares.pop() - np.vdot(change, q) / np.vdot(step, change)) * step
    return q
