"""A material's bands and backgrounds, learnt from a set of spectra and then fitted to each.

The set's mean is taken apart into bands and a background. Every spectrum is then a sum of curves:
the background's, and the ways in which the bands can grow, move and widen. All are fitted by one
linear map, so that the members of a series are treated alike.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import ndimage

from cascade_ref.base import Axes, Positive

from ..grid import MIN_POINTS
from ..noise import FLOOR, noise_excess, noise_level
from . import background, search, shapes
from .fitting import Decomposition, Problem, normal_matrix
from .shapes import CENTRE, HEIGHT, TAIL, WIDTH

# How a band may differ between spectra: in height, in centre (half widths) and in log width.
VARIATION = np.array([1, 0.5, 0.15])
NAMED_VARIATION = np.array([1, 0.05, 0.2])  # in height, log width and tail, beside the mean's range
LEARNT_CURVES, LEARNING_ROUNDS = 16, 4  # of the ways in which the bands vary together
UNSEEN = 0.3  # the share of VARIATION that is left beside them, over the root of the set's size
CAUSES, SPECTRA_PER_CAUSE = 5, 4  # ways in which the bands may vary, and take broad tails along
STEADY = 0.1  # of VARIATION; a hump that moves or widens by more is wandering
FAR_BETTER = 2  # times less misfit; measured glasses and carbons gain 1.3 at most
SET_PRICE = 1  # of a degree of freedom that a whole set shows
BLUR = 5  # points over which misfits are averaged
MARGIN = 3  # deviations that a point may be off without remark
PASSES, SETTLED = 16, 0.1  # a fit is repeated until it moves by under this share of a deviation
# A spectrum is unlike the set past both: a misfit, which is about 1 if the curves explain it, and a
# multiple of the set's median one.
LEAST_LIMIT, LIMIT = 2.5, 4


@dataclass(frozen=True, eq=False)
class Material:
    """Each curve has a standard normal weight. Units are those of the mean, which spans 1."""

    background: Annotated[np.ndarray, Axes("backgrounds", "points")]
    signal: Annotated[np.ndarray, Axes("signals", "points")]  # the first is the mean's bands
    noise: Annotated[np.ndarray, Axes("points")]  # each one's deviation
    slack: Annotated[np.ndarray, Axes("points")]  # how far the curves may be off at each
    usable: Annotated[np.ndarray, Axes("points", kinds="b")]  # those that are fitted
    excess: Positive  # the noise, over what neighbouring points show of it
    limit: Positive  # the misfit past which a spectrum is unlike the set

    def check(self) -> None:
        if self.noise.min() <= 0 or not self.usable.any() or not 0 < len(self._curves) < 2**12:
            raise ValueError("its noise, points or curves are impossible")

    @cached_property
    def _curves(self) -> np.ndarray:
        return np.vstack([self.background, self.signal])

    @cached_property
    def _solver(self) -> np.ndarray:
        """(points, curves), which takes a spectrum to its likeliest weights."""
        weight = np.where(self.usable, 1 / np.hypot(self.noise, self.slack), 0)
        design = self._curves * weight
        return np.linalg.solve(normal_matrix(design, np.ones(len(design))), design * weight).T

    def fit(
        self, rows: np.ndarray, sound: np.ndarray, least_noise: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The baselines, fitted to the `sound` points, and each misfit over the limit."""
        offset, sound = rows[:, :1], sound & self.usable
        rows, smooth = rows - offset, len(self.background)
        weights = rows @ self._solver
        fitted = weights @ self._curves
        error = self._error(rows, weights[:, smooth:] @ self.signal, least_noise)
        moving = np.arange(len(rows))
        for _ in range(PASSES):  # a band that the set lacks must not lift the baseline
            last, allowed = fitted[moving], error[moving]
            clipped = np.where(
                sound[moving], np.minimum(rows[moving], last + MARGIN * allowed), last
            )
            weights[moving] = clipped @ self._solver
            fitted[moving] = weights[moving] @ self._curves
            moving = moving[(np.abs(fitted[moving] - last) > SETTLED * allowed).any(axis=1)]
        misfit = np.divide(rows - fitted, error, out=np.zeros_like(rows), where=sound & (error > 0))
        distances = np.sqrt(BLUR * np.mean(ndimage.uniform_filter1d(misfit, BLUR) ** 2, axis=1))
        return offset + weights[:, :smooth] @ self.background, distances / self.limit

    def _error(
        self, rows: np.ndarray, signals: np.ndarray, least_noise: np.ndarray | float
    ) -> np.ndarray:
        """Each point's deviation, by its own spectrum's noise and strength."""
        level = np.maximum(self.excess * noise_level(rows), FLOOR * np.ptp(rows, axis=1))
        level = np.maximum(level, least_noise)
        usual = self.signal[0, self.usable].std() / background.FREE
        strength = signals[:, self.usable].std(axis=1) / (usual or np.inf)
        noise = np.outer(level, self.noise / np.median(self.noise))
        return np.sqrt(noise**2 + np.outer(strength, self.slack) ** 2)

    def adapted(self, deviations: np.ndarray) -> Self:
        """Narrowed to how a set's bands vary, from its members' deviations from their mean.

        Broad bands that are all free to vary can trade with the background, and make it noisy.
        """
        material, smooth, share = self, len(self.background), len(deviations) ** -0.5
        for _ in range(LEARNING_ROUNDS):
            weights = deviations @ material._solver
            misfit = np.mean((deviations - weights @ material._curves) ** 2, axis=0)
            misfit[~self.usable] = 0
            unexplained = ndimage.gaussian_filter1d(misfit, BLUR) - 2 * self.noise**2
            slack = np.maximum(material.slack, MARGIN * np.sqrt(np.maximum(unexplained, 0)))
            changes = share * weights[:, smooth + 1 :] @ material.signal[1:]
            learnt = np.linalg.eigh(changes @ changes.T)[1][:, -LEARNT_CURVES:].T @ changes
            signal = np.vstack([self.signal[0], UNSEEN * share * self.signal[1:], learnt])
            material = replace(self, signal=signal, slack=slack)
        return material


def learn(
    t: np.ndarray,
    rows: np.ndarray,
    sound: np.ndarray,
    known: np.ndarray,
    widest: float,
    near_laser: bool,
) -> tuple[Material, np.ndarray]:
    """The material of spectra of like strength, and its bands. The rest is as for `search`."""
    rows = rows - rows.min(axis=1, keepdims=True)
    rows = rows / (np.ptp(rows.mean(axis=0)) or 1)
    usable = 2 * sound.sum(axis=0) >= len(rows)
    if usable.sum() < MIN_POINTS:
        usable[:] = True
    start = search.start(t, rows.mean(axis=0), usable, known, widest)
    mean = search.decompose(start, near_laser)
    material = _about(mean, rows, search.freedom(mean, search.STIFF))[0]
    if len(rows) > 1:
        # What the set shows to be background is background in its mean too. But broad bands that
        # vary look rough as well, so it must leave no wide band, or else fit far better.
        shown = _about(mean, rows, background.Limit(), STEADY)[1]
        rival = search.decompose(replace(start, shown=shown), near_laser)
        rough = _about(rival, rows, background.Limit())[0]
        stiff_misfit, rough_misfit = (m.fit(rows, sound)[1].mean() for m in (material, rough))
        if not search.wide_bands(rival).any() or stiff_misfit > FAR_BETTER * rough_misfit:
            mean, material = rival, rough
        material = material.adapted(rows - mean.y)
    # A known band may take any height, even if these spectra happen to lack it.
    named = mean.known.copy()
    named[:, HEIGHT] = 1
    changes = shapes.slopes(t, named)[:, [HEIGHT, WIDTH, TAIL]] * NAMED_VARIATION[:, None]
    material = replace(material, signal=np.vstack([material.signal, *changes]))
    typical = float(np.median(material.fit(rows, sound)[1]))
    return replace(material, limit=max(LEAST_LIMIT, LIMIT * typical)), mean.bands


def _about(
    mean: Decomposition, rows: np.ndarray, limit: background.Limit, wander: float = 1
) -> tuple[Material, np.ndarray]:
    """The curves about a set's mean, and the deviations of the backgrounds' waves.

    The waves keep within the `limit`. Wide bands move and widen by `wander` times VARIATION.
    """
    t, bands, usable, excess = mean.t, mean.bands, np.isfinite(mean.slack), noise_excess(rows)
    level = excess * np.sqrt(np.mean(noise_level(rows) ** 2))
    noise = mean.noise * max(level / np.median(mean.noise), 1)
    changes = shapes.slopes(t, bands)[:, [HEIGHT, CENTRE, WIDTH]] * VARIATION[:, None]
    changes[:, HEIGHT] *= bands[:, HEIGHT, None] + level
    changes[:, CENTRE] *= np.exp(bands[:, WIDTH, None])
    changes[search.wide_bands(mean), 1:] *= wander
    baseline, slack = Problem(mean).weights() @ mean.smooth, search.MISFIT * shapes.total(t, bands)
    smooth = np.vstack([mean.smooth, baseline])
    signal = np.vstack([background.FREE * np.where(usable, mean.y - baseline, 0), *changes])
    weight = np.where(usable, 1 / np.hypot(noise, slack), 0)
    design = np.vstack([smooth, signal]) * weight
    data = _apart_from_bands(rows - mean.y, mean) * weight
    prior = background.precision(mean.sizes, len(design))
    shown = background.likeliest_sizes(design, data, prior, SET_PRICE, limit)
    sizes = np.maximum(shown, mean.sizes)
    smooth /= np.sqrt(background.precision(sizes, len(smooth)))[:, None]
    return Material(smooth, signal, noise, slack, usable, excess, 1.0), sizes


def _apart_from_bands(deviations: np.ndarray, mean: Decomposition) -> np.ndarray:
    """Without what rises and falls with the bands, which does not show a background."""
    blur = min(search.NARROW * mean.widest, search.HALO) * len(mean.t)
    sharp = deviations
    for _ in range(2):
        sharp = sharp - ndimage.gaussian_filter1d(sharp, blur)
    inner = np.minimum(mean.t, 1 - mean.t) > MARGIN * search.HALO  # the ends blur badly
    sharp = (sharp / mean.noise)[:, inner]
    causes = np.linalg.eigh(-sharp @ sharp.T)[1][:, : min(CAUSES, len(sharp) // SPECTRA_PER_CAUSE)]
    return deviations - causes @ (causes.T @ deviations)
