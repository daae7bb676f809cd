"""Gathering neighbours. Fields are (N, samples) here, so that a gather copies whole rows."""

import numpy as np

from ...spec.cube import neighbours
from ...spec.stages import FieldMap


def neighbour_table(dim: int) -> np.ndarray:
    """table[v, j] = v_j"""
    return neighbours(np.arange(1 << dim))


def neighbour_sums(weights: np.ndarray, samples: int) -> FieldMap:
    """The map from fields to sums[v, a, sample] = Σ_j weights[v, a, j] · fields[v_j, sample]."""
    table = neighbour_table(weights.shape[2])
    if samples > 1:
        return lambda fields: weights @ fields.take(table, axis=0)
    # One sample makes those products too small to be quick. This is the same sum, vertices last.
    by_tap, taps = np.ascontiguousarray(weights.T), np.ascontiguousarray(table.T)
    return lambda field: (by_tap * field.take(taps, axis=0).mT).sum(axis=0).T[:, :, None]
