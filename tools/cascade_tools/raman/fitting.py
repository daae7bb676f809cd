"""A spectrum as bands, filter edges and a smooth background, and the least squares that fits it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, ndimage

from . import background, shapes
from .shapes import CENTRE, HEIGHT, SKEW, TAIL, WIDTH

MISFIT = 0.015  # real bands differ from their fitted shape by about this share of their height
USUAL_TAIL = 0.6
# What each part must explain to be worth having, in χ².
TOLL = 18  # a degree of freedom of the background
PRICE, WIDE_PRICE = 12, 40  # any band, and on top of that a wide one
PEDESTAL = 60  # bands that never fall below their own mean level


@dataclass(frozen=True)
class Decomposition:
    t: np.ndarray
    y: np.ndarray  # spans about 1
    noise: np.ndarray  # each point's deviation
    sharp: np.ndarray  # a first guess at the sum of the bands
    bands: np.ndarray  # (bands, PARAMETERS)
    known: np.ndarray  # the first bands as they were given; they are never dropped
    widest: float  # the limit on a half width
    edges: np.ndarray  # (edges, 2)
    sizes: np.ndarray  # the prior deviations of the background's waves
    wings: tuple[int, ...] = ()  # the ends, 0 or 1, at which the background may bend steeply

    @property
    def signal(self) -> np.ndarray:
        return self.bands[:, HEIGHT] @ shapes.profiles(self.t, self.bands)

    @property
    def slack(self) -> np.ndarray:
        """How far the bands' shapes, and their tails, may be off at each point."""
        halo = ndimage.gaussian_filter1d(self.sharp, 0.02 * len(self.t))
        return MISFIT * np.hypot(self.sharp, halo)

    @property
    def residual(self) -> np.ndarray:
        """What neither the bands nor the background explain."""
        return Problem(self).unexplained() * np.hypot(self.noise, self.slack)

    def smooth_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The background's rows (waves, trends, edges, wings) and their prior precisions."""
        at_ends = shapes.edge_terms(self.t, self.edges), shapes.wing_terms(self.t, self.wings)
        rows = np.vstack([background.basis(self.t), *at_ends])
        sizes = np.append(np.maximum(self.sizes, 1e-12), [background.FREE] * background.TRENDS)
        return rows, np.pad(sizes**-2, (0, len(rows) - len(sizes)), constant_values=1)


class Problem:
    """Weighted least squares about one decomposition, with the background solved out."""

    def __init__(self, state: Decomposition) -> None:
        self.state = state
        # The valleys follow the points, as observations that the bands add up to 0 there.
        valleys, pull = _valleys(state)
        self.t, self.y = np.append(state.t, state.t[valleys]), np.pad(state.y, (0, len(valleys)))
        self.weight = np.append(1 / np.hypot(state.noise, state.slack), pull)
        rows, self.smooth_precision = state.smooth_terms()
        self.smooth = np.pad(rows, ((0, 0), (0, len(valleys)))) * self.weight
        self.factor = np.linalg.cholesky(steadied(self.smooth, self.smooth_precision))
        self.absorbed = linalg.solve_triangular(self.factor, self.smooth, lower=True)
        self.mean, self.precision = _band_prior(state)

    def misfit(self, bands: np.ndarray) -> np.ndarray:
        return (self.y - bands[:, HEIGHT] @ shapes.profiles(self.t, bands)) * self.weight

    def remainder(self, rows: np.ndarray) -> np.ndarray:
        """What is left of weighted rows once the background has taken its share."""
        return rows - (rows @ self.absorbed.T) @ self.absorbed

    def unexplained(self) -> np.ndarray:
        """The weighted misfit at the spectrum's own points, less the background."""
        return self.remainder(self.misfit(self.state.bands))[: len(self.state.t)]

    def cost(self, bands: np.ndarray) -> float:
        misfit = self.misfit(bands)
        return misfit @ self.remainder(misfit) + (self.precision * (bands - self.mean) ** 2).sum()

    def slopes(self, bands: np.ndarray) -> np.ndarray:
        return shapes.slopes(self.t, bands).reshape(-1, len(self.t)) * self.weight

    def curvature(self, slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
        shared = slopes @ self.absorbed.T
        return steadied(slopes, precision) - shared @ shared.T


def steadied(rows: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The normal equations' matrix, kept positive through rounding."""
    gram = rows @ rows.T
    return gram + np.diag(precision + 1e-12 * gram.diagonal())


def _valleys(state: Decomposition) -> tuple[np.ndarray, np.ndarray]:
    """Where the bands' sum is lowest within three of the widest bands, and its pull towards 0.

    Without this, overlapping bands can stand on a pedestal of any height.
    """
    step = max(len(state.t) // 80, 1)
    length = max(int(min(6 * state.widest, 1) * len(state.t)), 2)
    windows = sliding_window_view(state.signal, length)[::step]
    lowest = windows.argmin(axis=1) + step * np.arange(len(windows))
    clear = shapes.profiles(state.t[lowest], state.known).sum(axis=0) < 0.01  # of known bands
    valleys, counts = np.unique(lowest[clear], return_counts=True)
    return valleys, np.sqrt(PEDESTAL * counts / len(lowest)) / np.mean(state.sharp + state.noise)


def _band_prior(state: Decomposition) -> tuple[np.ndarray, np.ndarray]:
    """Each parameter's mean and precision. Weak bands borrow their shape from the clear ones."""
    bands = state.bands
    mean, deviation = bands.copy(), np.ones_like(bands)
    if len(bands):
        clarity = bands[:, HEIGHT] / np.interp(bands[:, CENTRE], state.t, state.noise)
        say = clarity**2 / (clarity**2 + 100**2) + 1e-9
        mean[:, TAIL] = (say @ bands[:, TAIL] + 0.1 * USUAL_TAIL) / (say.sum() + 0.1)
        mean[:, WIDTH] = np.average(bands[:, WIDTH], weights=np.sqrt(say))
        mean[:, SKEW] = say @ bands[:, SKEW] / (say.sum() + 1)
        deviation[:, [HEIGHT, WIDTH, SKEW, TAIL]] = 10, 0.7, 0.07, 0.12
        deviation[:, CENTRE] = np.exp(bands[:, WIDTH])
        mean[: len(state.known), [CENTRE, WIDTH]] = state.known[:, [CENTRE, WIDTH]]
    return mean, deviation**-2


def prices(bands: np.ndarray) -> np.ndarray:
    """A band that could pass for background, being wide or cut off by an end, costs more."""
    width = np.exp(bands[:, WIDTH])
    cut_off = np.minimum(bands[:, CENTRE], 1 - bands[:, CENTRE]) < 1.5 * width
    return PRICE + WIDE_PRICE * np.minimum(width / 0.03, 1) ** 2 * (1 + 4 * cut_off)


def score(state: Decomposition) -> float:
    """−2 log of the posterior, for comparing two decompositions under the same noise."""
    problem = Problem(state)
    spread = 2 * np.log(problem.factor.diagonal()).sum() - np.log(problem.smooth_precision).sum()
    freedom = np.square(problem.absorbed).sum()
    return problem.cost(state.bands) + spread + TOLL * freedom + prices(state.bands).sum()


def refined(state: Decomposition, steps: int) -> Decomposition:
    """Levenberg–Marquardt, with a parameter held still while it presses on a bound."""
    if not len(state.bands):
        return state
    problem, bands, damping = Problem(state), state.bands, 1e-3
    (low, high), cost = _bounds(state), problem.cost(bands)
    for _ in range(steps):
        slopes = problem.slopes(bands)
        pull = (slopes @ problem.remainder(problem.misfit(bands))).reshape(bands.shape)
        pull -= problem.precision * (bands - problem.mean)
        free = ~((bands <= low) & (pull < 0) | (bands >= high) & (pull > 0))
        curvature = problem.curvature(slopes[free.ravel()], problem.precision[free])
        for _ in range(6):
            trial, damped = bands.copy(), curvature + damping * np.diag(curvature.diagonal())
            trial[free] += np.linalg.solve(damped, pull[free])
            trial = np.clip(trial, low, high)
            if (gain := cost - problem.cost(trial)) > 0:
                bands, cost, damping = trial, cost - gain, damping / 8
                break
            damping *= 8
        if gain < 0.5:
            break
    return replace(state, bands=bands)


def _bounds(state: Decomposition) -> tuple[np.ndarray, np.ndarray]:
    narrowest = min(0.4 * np.median(np.diff(state.t)), state.widest)
    low = np.tile([0, -0.02, np.log(narrowest), -0.6, 0], (len(state.bands), 1))
    high = np.tile([np.inf, 1.02, np.log(state.widest), 0.6, 1], (len(state.bands), 1))
    given = slice(len(state.known))
    high[given, WIDTH] = np.maximum(high[given, WIDTH], state.known[:, WIDTH] + 0.3)
    return low, high


def pruned(state: Decomposition) -> Decomposition:
    """Drop, one at a time, the bands that explain less than their price."""
    problem, heights = Problem(state), state.bands[:, HEIGHT].copy()
    curves = shapes.profiles(problem.t, state.bands) * problem.weight
    covariance = np.linalg.inv(problem.curvature(curves, problem.precision[:, HEIGHT]))
    kept, price = np.ones(len(heights), bool), prices(state.bands)
    while (open_ := np.flatnonzero(kept)[len(state.known) :]).size:
        worth = heights[open_] / np.sqrt(np.abs(covariance.diagonal() * price)[open_])
        if worth.min() >= 1:
            break
        worst = open_[worth.argmin()]
        share = covariance[worst] / covariance[worst, worst]
        heights -= share * heights[worst]
        covariance -= np.outer(share, covariance[worst])
        kept[worst] = False
    bands = np.column_stack([np.maximum(heights, 0), state.bands[:, CENTRE:]])
    return replace(state, bands=bands[kept])


def retuned(state: Decomposition, toll: float = TOLL) -> Decomposition:
    """Choose the background's stiffness again, allowing for all that the bands could still do."""
    problem = Problem(state)
    design = np.vstack([problem.smooth, problem.slopes(state.bands)])
    precision = np.append(problem.smooth_precision[background.WAVES :], problem.precision)
    misfit = problem.misfit(state.bands)[None]
    return replace(state, sizes=background.likeliest_sizes(design, misfit, precision, toll))
