"""A Gaussian prior over smooth backgrounds, and its choice by the evidence.

A background is a quadratic plus sine waves whose variances follow a Matérn spectrum.
"""

import itertools
from typing import NamedTuple

import numpy as np

WAVES, TRENDS = 72, 3
FREQUENCIES = np.pi / 2 * np.arange(1, WAVES + 1)  # over twice the axis, so that its ends are free
# The priors to choose from: correlation lengths, Matérn orders, and variances.
LENGTHS = np.geomspace(0.06, 0.42, 5)
ORDERS = (2.5, 5, 30)
VARIANCES = np.logspace(-10, 3, 53)[:, None]
WING_LENGTHS = np.geomspace(0.012, 0.1, 3)[:, None]
FREE = 1e4  # the deviation of a term that has no prior, in units of the data's own
FREEDOM_PRICE = 18  # what each of the waves' degrees of freedom must explain


class Limit(NamedTuple):
    """How rough a background may be."""

    freedom: float = np.inf
    lengths: np.ndarray = LENGTHS
    orders: tuple[float, ...] = ORDERS


def basis(t: np.ndarray) -> np.ndarray:
    """(WAVES + TRENDS, points)"""
    trends = np.polynomial.legendre.legvander(2 * t - 1, TRENDS - 1).T
    return np.vstack([np.sin(FREQUENCIES[:, None] * (t + 0.5)), trends])


def wing(t: np.ndarray) -> np.ndarray:
    """Decays from the first point, which add up to a wing such as the laser line's."""
    return np.exp(-np.maximum(t, 0) / WING_LENGTHS)


def precision(sizes: np.ndarray, rows: int) -> np.ndarray:
    """The prior precisions of the waves, the trends, and so many rows' rest, whose own is 1."""
    deviations = np.append(np.maximum(sizes, FREE**-3), np.full(TRENDS, FREE))
    return np.pad(deviations**-2, (0, rows - len(deviations)), constant_values=1)


def wave_sizes(length: float, order: float) -> np.ndarray:
    """Each wave's deviation, for a background whose own is 1."""
    power = (1 + (FREQUENCIES * length) ** 2 / (2 * order)) ** -(order + 0.5)
    return np.sqrt(2 * power / power.sum())


def likeliest_sizes(
    design: np.ndarray, data: np.ndarray, prior: np.ndarray, price: float, limit: Limit
) -> np.ndarray:
    """The waves' deviations that make the rows of `data` likeliest, within the `limit`.

    Data and design are in units of the noise. The design's first WAVES rows are the waves; the
    others are integrated out, under zero-mean priors with the precisions that `prior` has for them.
    Each degree of freedom that the waves use costs `price`.
    """
    gram, projections = design @ design.T, design @ data.T
    others = gram[WAVES:, WAVES:] + np.diag(prior[WAVES:])
    through = np.linalg.solve(others, gram[WAVES:, :WAVES]).T
    gram = gram[:WAVES, :WAVES] - through @ gram[WAVES:, :WAVES]
    projections = projections[:WAVES] - through @ projections[WAVES:]
    best, result = -np.inf, np.zeros(WAVES)
    for length, order in itertools.product(limit.lengths, limit.orders):
        sizes = wave_sizes(length, order)
        values, vectors = np.linalg.eigh(sizes[:, None] * gram * sizes)
        power = np.square(vectors.T @ (sizes[:, None] * projections)).mean(axis=1)
        gain = VARIANCES * np.maximum(values, 0)
        used = (gain / (1 + gain)).sum(axis=1)
        evidence = (VARIANCES * power / (1 + gain) - np.log1p(gain)).sum(axis=1)
        evidence = np.where(used <= limit.freedom, evidence - price * used, -np.inf)
        if evidence.max() > best:
            best, result = evidence.max(), sizes * np.sqrt(VARIANCES[evidence.argmax()])
    return result
