"""Accuracy and R², from outputs that arrive a chunk at a time."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

Chunks: TypeAlias = Iterable[tuple[slice, np.ndarray]]


def accuracy(outputs: Chunks, labels: np.ndarray) -> float:
    """The share of rows whose largest output is at their class index."""
    right = sum(int((chunk.argmax(axis=1) == labels[part]).sum()) for part, chunk in outputs)
    return right / len(labels)


def r_squared(outputs: Chunks, targets: np.ndarray) -> float:
    """The mean over the outputs of 1 − error / spread. An output that never varies counts 0."""
    mean = targets.mean(axis=0, dtype=np.float64)
    error, spread = np.zeros_like(mean), np.zeros_like(mean)
    for part, chunk in outputs:
        error += np.square(targets[part] - chunk, dtype=np.float64).sum(axis=0)
        spread += np.square(targets[part] - mean).sum(axis=0)
    varies = spread >= 1e-12
    return float((1 - error[varies] / spread[varies]).sum() / len(mean))
