"""One spectrum as bands and a smooth background, and the least squares that fits it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from . import background, shapes
from .shapes import CENTRE, HEIGHT, SKEW, TAIL, WIDTH

# What is expected of a band before it is seen.
USUAL_TAIL = 0.6
DEVIATIONS = {HEIGHT: 10, WIDTH: 0.7, SKEW: 0.07, TAIL: 0.12}  # about the clear bands' shape
CLEAR = 100  # the height, over the noise, from which a band's own shape can be trusted
MAX_SKEW = 0.6
NAMED_STRETCH = 3  # how much wider than its first width a named band may prove
NARROWEST = 0.4  # half width, in points

PRICE = 18  # of any band
WIDE_PRICE, CUT_OFF_PRICE = 40, 200  # more for a wide band, or for one that an end also cuts off
PEDESTAL_PRICE = 60  # of bands that never fall below their own mean level
END_SHARE = 0.5  # of that price, for each end
VALLEY_SPACING = 7  # in the widest half widths; each end has a valley within half of one
CLEAR_OF_BAND, FAR_TAIL = 0.01, 0.15  # of its height

# Levenberg–Marquardt.
STEPS, ATTEMPTS, FIRST_DAMPING, DAMPING_FACTOR = 6, 6, 1e-3, 8
ROUNDING = 1e-12


@dataclass(frozen=True)
class Decomposition:
    t: np.ndarray
    y: np.ndarray  # spans about 1
    noise: np.ndarray  # each point's deviation
    slack: np.ndarray  # how far the bands' shapes may be off at each point; infinite if masked
    level: float  # about the mean of the bands' sum
    bands: np.ndarray  # (bands, PARAMETERS)
    known: np.ndarray  # the first bands as they were given; they are never dropped
    widest: float  # the limit on the other bands' half widths
    sizes: np.ndarray  # the prior deviations of the background's waves
    shown: np.ndarray  # the least deviations, which the set has shown
    smooth: np.ndarray  # the background's basis
    firmness: float = 1  # on the price of a pedestal, away from the ends


class Problem:
    """Weighted least squares about one decomposition, with the background solved out."""

    def __init__(self, state: Decomposition) -> None:
        self.state = state
        # The valleys follow the points, as observations that the bands add up to their floors.
        valleys, floors, pull = _valleys(state)
        self.t, self.y = np.append(state.t, state.t[valleys]), np.append(state.y, floors)
        self.weight = np.append(1 / np.hypot(state.noise, state.slack), pull)
        self.smooth = np.pad(state.smooth, ((0, 0), (0, len(valleys)))) * self.weight
        self.smooth_precision = background.precision(state.sizes, len(state.smooth))
        self.factor = np.linalg.cholesky(normal_matrix(self.smooth, self.smooth_precision))
        self.absorbed = linalg.solve_triangular(self.factor, self.smooth, lower=True)
        self.mean, self.precision = _band_prior(state)

    def misfit(self, bands: np.ndarray) -> np.ndarray:
        return (self.y - shapes.total(self.t, bands)) * self.weight

    def remainder(self, rows: np.ndarray) -> np.ndarray:
        """What is left of weighted rows once the background has taken its share."""
        return rows - (rows @ self.absorbed.T) @ self.absorbed

    def unexplained(self) -> np.ndarray:
        """The weighted misfit at the spectrum's own points, less the background."""
        return self.remainder(self.misfit(self.state.bands))[: len(self.state.t)]

    def weights(self) -> np.ndarray:
        """Of the background's basis."""
        shares = self.absorbed @ self.misfit(self.state.bands)
        return linalg.solve_triangular(self.factor.T, shares)

    def cost(self, bands: np.ndarray) -> float:
        misfit = self.misfit(bands)
        return misfit @ self.remainder(misfit) + (self.precision * (bands - self.mean) ** 2).sum()

    def slopes(self, bands: np.ndarray) -> np.ndarray:
        return shapes.slopes(self.t, bands).reshape(-1, len(self.t)) * self.weight

    def curvature(self, slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
        shared = slopes @ self.absorbed.T
        return normal_matrix(slopes, precision) - shared @ shared.T


def normal_matrix(rows: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The normal equations' matrix, kept positive through rounding."""
    gram = rows @ rows.T
    return gram + np.diag(precision + ROUNDING * gram.diagonal())


def _valleys(state: Decomposition) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the bands' sum is lowest in each stretch and near each end, its floor and its pull.

    Without this, overlapping bands can stand on a pedestal of any height, or a baseline plunge.
    """
    total = shapes.total(state.t, state.bands)
    end = max(int(state.widest * len(total)), 1)
    length = min(VALLEY_SPACING * end, len(total))
    windows = sliding_window_view(total, length)
    valleys, counts = np.unique(
        windows.argmin(axis=1) + np.arange(len(windows)), return_counts=True
    )
    fitted = np.flatnonzero(np.isfinite(state.slack))
    ends = [
        part[total[part].argmin()] for part in (fitted[: 1 + end // 2], fitted[-1 - end // 2 :])
    ]
    valleys, shares = (
        np.append(valleys, ends),
        np.append(state.firmness * counts / len(windows), [END_SHARE, END_SHARE]),
    )
    named = shapes.profiles(state.t[valleys], state.bands[: len(state.known)]).sum(axis=0)
    pull = np.sqrt(PEDESTAL_PRICE * shares) / state.level
    # A floor is 0, but at an end it is the tails of the bands that a crop has left well inside.
    tails = shapes.profiles(state.t[ends], state.bands)
    floors = np.zeros(len(valleys))
    floors[-2:] = state.bands[:, HEIGHT] @ np.where(tails < FAR_TAIL, tails, 0)
    free = named < CLEAR_OF_BAND
    return valleys[free], floors[free], pull[free]


def _band_prior(state: Decomposition) -> tuple[np.ndarray, np.ndarray]:
    """Each parameter's mean and precision. Weak bands borrow their shape from the clear ones."""
    bands = state.bands
    mean, deviation = bands.copy(), np.ones_like(bands)
    if len(bands):
        clarity = bands[:, HEIGHT] / np.interp(bands[:, CENTRE], state.t, state.noise)
        trust = clarity**2 / (clarity**2 + CLEAR**2) + ROUNDING
        doubt = DEVIATIONS[TAIL]
        mean[:, TAIL] = (trust @ bands[:, TAIL] + doubt * USUAL_TAIL) / (trust.sum() + doubt)
        mean[:, WIDTH] = np.average(bands[:, WIDTH], weights=np.sqrt(trust))
        mean[:, SKEW] = trust @ bands[:, SKEW] / (trust.sum() + 1)
        deviation[:, list(DEVIATIONS)] = list(DEVIATIONS.values())
        deviation[:, CENTRE] = np.exp(bands[:, WIDTH])
        mean[: len(state.known), [CENTRE, WIDTH]] = state.known[:, [CENTRE, WIDTH]]
    return mean, deviation**-2


def prices(bands: np.ndarray, widest: float) -> np.ndarray:
    """A band that could pass for background, being wide or cut off by an end, costs more."""
    width = np.exp(bands[:, WIDTH])
    cut_off = np.minimum(bands[:, CENTRE], 1 - bands[:, CENTRE]) < width
    wide_price = np.where(cut_off, CUT_OFF_PRICE, WIDE_PRICE)
    return PRICE + wide_price * np.minimum(2 * width / widest, 1) ** 2


def score(state: Decomposition) -> float:
    """−2 log of the posterior, for comparing two decompositions under the same noise."""
    problem = Problem(state)
    spread = 2 * np.log(problem.factor.diagonal()).sum() - np.log(problem.smooth_precision).sum()
    freedom = background.FREEDOM_PRICE * np.square(problem.absorbed).sum()
    return problem.cost(state.bands) + spread + freedom + prices(state.bands, state.widest).sum()


def refined(state: Decomposition) -> Decomposition:
    """Levenberg–Marquardt, with a parameter held still while it presses on a bound."""
    if not len(state.bands):
        return state
    problem, bands, damping = Problem(state), state.bands, FIRST_DAMPING
    (low, high), cost = _bounds(state), problem.cost(bands)
    for _ in range(STEPS):
        slopes = problem.slopes(bands)
        pull = (slopes @ problem.remainder(problem.misfit(bands))).reshape(bands.shape)
        pull -= problem.precision * (bands - problem.mean)
        free = ~((bands <= low) & (pull < 0) | (bands >= high) & (pull > 0))
        curvature = problem.curvature(slopes[free.ravel()], problem.precision[free])
        for _ in range(ATTEMPTS):
            trial, damped = bands.copy(), curvature + damping * np.diag(curvature.diagonal())
            trial[free] += np.linalg.solve(damped, pull[free])
            trial = np.clip(trial, low, high)
            if (gain := cost - problem.cost(trial)) > 0:
                bands, cost, damping = trial, cost - gain, damping / DAMPING_FACTOR
                break
            damping *= DAMPING_FACTOR
        if gain < 1:
            break
    return replace(state, bands=bands)


def _bounds(state: Decomposition) -> tuple[np.ndarray, np.ndarray]:
    widest, narrowest = state.widest, min(NARROWEST / len(state.t), state.widest)
    low = np.tile([0, 0, np.log(narrowest), -MAX_SKEW, 0], (len(state.bands), 1))
    high = np.tile([np.inf, 1, np.log(widest), MAX_SKEW, 1], (len(state.bands), 1))
    named, reach = slice(len(state.known)), np.exp(state.known[:, WIDTH])
    low[named, CENTRE] = state.known[:, CENTRE] - reach
    high[named, CENTRE] = state.known[:, CENTRE] + reach
    high[named, WIDTH] = np.log(np.maximum(widest, NAMED_STRETCH * reach))
    return low, high


def pruned(state: Decomposition) -> Decomposition:
    """Drop, one at a time, the bands that explain less than their price."""
    problem, heights = Problem(state), state.bands[:, HEIGHT].copy()
    curves = shapes.profiles(problem.t, state.bands) * problem.weight
    covariance = np.linalg.inv(problem.curvature(curves, problem.precision[:, HEIGHT]))
    kept, price = np.ones(len(heights), bool), prices(state.bands, state.widest)
    while (optional := np.flatnonzero(kept)[len(state.known) :]).size:
        worth = heights[optional] / np.sqrt(np.abs(covariance.diagonal() * price)[optional])
        if worth.min() >= 1:
            break
        worst = optional[worth.argmin()]
        share = covariance[worst] / covariance[worst, worst]
        heights -= share * heights[worst]
        covariance -= np.outer(share, covariance[worst])
        kept[worst] = False
    bands = np.column_stack([np.maximum(heights, 0), state.bands[:, CENTRE:]])
    return replace(state, bands=bands[kept])


def retuned(state: Decomposition, limit: background.Limit) -> Decomposition:
    """Choose the background's stiffness again, allowing for all that the bands could still do."""
    problem = Problem(state)
    design = np.vstack([problem.smooth, problem.slopes(state.bands)])
    prior = np.append(problem.smooth_precision, problem.precision)
    misfit = problem.misfit(state.bands)[None]
    sizes = background.likeliest_sizes(design, misfit, prior, background.FREEDOM_PRICE, limit)
    return replace(state, sizes=np.maximum(sizes, state.shown))
