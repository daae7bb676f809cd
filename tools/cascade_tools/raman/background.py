"""A Gaussian prior over smooth backgrounds, and its choice by the evidence.

A background is a quadratic plus sine waves whose variances follow a Matérn spectrum.
"""

import itertools

import numpy as np

WAVES, TRENDS = 72, 3
FREQUENCIES = np.pi / 2 * np.arange(1, WAVES + 1)  # over twice the axis, so that its ends are free
LENGTHS = (0.06, 0.09, 0.13, 0.19, 0.28, 0.42)  # of correlation, as a share of the axis
ORDERS = (2.5, 5, 30)
FREE = 1e4  # the deviation of a term that has no prior, in units of the data's own


def basis(t: np.ndarray) -> np.ndarray:
    """(WAVES + TRENDS, points)"""
    trends = np.polynomial.legendre.legvander(2 * t - 1, TRENDS - 1).T
    return np.vstack([np.sin(FREQUENCIES[:, None] * (t + 0.5)), trends])


def wave_sizes(length: float, order: float) -> np.ndarray:
    """Each wave's deviation, for a background whose own is 1."""
    power = (1 + (FREQUENCIES * length) ** 2 / (2 * order)) ** -(order + 0.5)
    return np.sqrt(2 * power / power.sum())


def likeliest_sizes(
    design: np.ndarray, data: np.ndarray, precision: np.ndarray, toll: float
) -> np.ndarray:
    """The deviations of the waves under which the rows of `data` are most probable.

    Data and design are in units of the noise. The design's first WAVES rows are the waves; the
    others are integrated out, under zero-mean priors with the given precisions. Each degree of
    freedom that the waves use costs `toll` in χ².
    """
    gram, moments = design @ design.T, design @ data.T
    others = gram[WAVES:, WAVES:] + np.diag(precision)
    through = np.linalg.solve(others, gram[WAVES:, :WAVES]).T
    gram = gram[:WAVES, :WAVES] - through @ gram[WAVES:, :WAVES]
    moments = moments[:WAVES] - through @ moments[WAVES:]
    variances = np.logspace(-8, 3, 45)[:, None]
    best, result = -np.inf, np.zeros(WAVES)
    for length, order in itertools.product(LENGTHS, ORDERS):
        sizes = wave_sizes(length, order)
        values, vectors = np.linalg.eigh(sizes[:, None] * gram * sizes)
        power = np.square(vectors.T @ (sizes[:, None] * moments)).mean(axis=1)
        gain = variances * np.maximum(values, 0)
        evidence = ((variances * power - toll * gain) / (1 + gain) - np.log1p(gain)).sum(axis=1)
        if evidence.max() > best:
            best, result = evidence.max(), sizes * np.sqrt(variances[evidence.argmax()])
    return result
