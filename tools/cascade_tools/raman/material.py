"""What a set of spectra says about its material, and labelled spectra generated to match."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from cascade_ref.data.rows import Progress

from . import background, shapes
from .background import WAVES
from .decompose import NOISE_FLOOR, decompose
from .fitting import MISFIT, TOLL, USUAL_TAIL, Decomposition, steadied
from .grid import noise_excess, noise_level
from .shapes import CENTRE, HEIGHT, PARAMETERS, SKEW, TAIL, WIDTH

FITTED = 128  # spectra that are fitted one by one
VARIANTS = 24  # jittered copies of each band
# How generated bands vary: centre (in half widths), log width, skew, Lorentzian share, log height.
SHIFT, STRETCH, LEAN, TAILS, SPREAD = 0.15, 0.08, 0.02, 0.03, 0.3


@dataclass(frozen=True)
class Material:
    """`mean` is the mean spectrum taken apart. The next three have a row for each spectrum."""

    mean: Decomposition
    heights: np.ndarray  # of each band
    terms: np.ndarray  # of the background, in the order of `Decomposition.smooth_terms`
    noise: np.ndarray
    sizes: np.ndarray  # the deviations of the backgrounds' waves
    shifts: np.ndarray  # the deviation of each band's centre
    slack: np.ndarray  # how far the spectra stray from the fitted shapes, at each point

    @classmethod
    def of(
        cls,
        t: np.ndarray,
        rows: np.ndarray,
        known: np.ndarray,
        widest: float,
        progress: Progress | None = None,
    ) -> Self:
        """`rows` are spectra of like strength. `known` holds centres and half widths."""
        rows = rows - rows.min(axis=1, keepdims=True)
        rows = rows / (np.ptp(rows.mean(axis=0)) or 1)
        table = np.zeros((len(known), PARAMETERS))
        table[:, CENTRE], table[:, WIDTH], table[:, TAIL] = (
            known[:, 0],
            np.log(known[:, 1]),
            USUAL_TAIL,
        )
        mean = decompose(t, rows.mean(axis=0), table, widest, progress)
        rows = rows[:FITTED]
        noise = np.maximum(noise_excess(rows) * noise_level(rows), NOISE_FLOOR)
        return cls(mean, *_fit_each(mean, rows, noise))

    def generate(self, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Signals (bands and other structure), baselines, and the noise to go on top."""
        like = rng.integers(len(self.noise), size=count)
        signals = self._bands(like, rng) + rng.normal(0, 0.5, (count, 1)) * self.mean.residual
        profile = self.mean.noise / np.median(self.mean.noise)
        level = self.noise[like, None] * rng.lognormal(0, 0.3, (count, 1)) * profile
        noise = np.hypot(level, self.slack) * rng.standard_normal(signals.shape, np.float32)
        return signals, self._baselines(count, rng), noise

    def _bands(self, like: np.ndarray, rng: Generator) -> np.ndarray:
        t, bands = self.mean.t, self.mean.bands
        heights = np.maximum(self.heights[like], 0.1 * bands[:, HEIGHT])
        # A known band must be allowed for, even if these spectra happen to lack it.
        absent = np.flatnonzero(bands[: len(self.mean.known), HEIGHT] < 3 * self.noise.mean())
        heights[:, absent] = rng.uniform(0, heights.max(initial=0), (len(like), len(absent)))
        heights *= rng.lognormal(0, 0.3, (len(like), 1)) * rng.lognormal(0, SPREAD, heights.shape)
        total = np.zeros((len(like), len(t)), np.float32)
        for band, shift, height in zip(bands, self.shifts, heights.T, strict=True):
            jitter = np.zeros(PARAMETERS)
            jitter[[CENTRE, WIDTH, SKEW, TAIL]] = shift, STRETCH, LEAN, TAILS
            draws = rng.standard_normal((VARIANTS // 2, PARAMETERS))
            curves = shapes.profiles(t, band + jitter * np.vstack([draws, -draws]))
            weights = np.zeros((len(like), VARIANTS), np.float32)
            weights[np.arange(len(like)), rng.integers(VARIANTS, size=len(like))] = height
            total += weights @ curves.astype(np.float32)
        return total

    def _baselines(self, count: int, rng: Generator) -> np.ndarray:
        """Mixtures of the backgrounds seen, fresh ones as rough, and large smooth ones."""
        rows, _ = self.mean.smooth_terms()
        seen = len(self.terms)
        terms = rng.standard_normal((count, seen)) @ self.terms / np.sqrt(seen)
        terms[:, WAVES:] *= rng.normal(1, 0.3, (count, len(rows) - WAVES))
        sizes = np.hypot(0.6 * self.sizes, background.wave_sizes(0.4, 30))
        terms[:, :WAVES] += sizes * rng.standard_normal((count, WAVES))
        return terms @ rows


def roughened(signals: np.ndarray, rng: Generator) -> np.ndarray:
    """With the errors that resampling, or another day's focus, leaves on a band."""
    return signals * (1 + 3 * MISFIT * rng.standard_normal(signals.shape, np.float32))


def _fit_each(mean: Decomposition, rows: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit every spectrum with the mean's bands, each free to grow, move and widen a little."""
    bands, (smooth, smooth_precision) = mean.bands, mean.smooth_terms()
    count, half_widths = len(bands), np.exp(bands[:, WIDTH])
    slopes = shapes.slopes(mean.t, bands)[:, [HEIGHT, CENTRE, WIDTH]]
    deviations = [bands[:, HEIGHT] + noise.mean(), 0.5 * half_widths, np.full(count, 0.15)]
    precision = np.concatenate([smooth_precision, np.column_stack(deviations).ravel() ** -2])
    curves, data = np.vstack([smooth, slopes.reshape(-1, len(mean.t))]), rows - mean.signal
    level = np.sqrt(np.mean(noise**2)) * mean.noise / np.median(mean.noise)
    level, slack, sizes = np.maximum(level, mean.noise), MISFIT * mean.signal, mean.sizes
    for _ in range(2):  # the second time, knowing where the bands fit badly
        error = np.hypot(level, slack)
        design, scaled = curves / error, data / error
        if len(rows) > 1:
            sizes = background.likeliest_sizes(design, scaled, precision[WAVES:], TOLL / 3)
        precision[:WAVES] = np.maximum(np.maximum(sizes, mean.sizes), 1e-12) ** -2
        solved = np.linalg.solve(steadied(design, precision), design @ scaled.T).T
        misfit = ndimage.gaussian_filter1d(np.mean((data - solved @ curves) ** 2, axis=0), 5)
        slack = np.maximum(slack, 3 * np.sqrt(np.maximum(misfit - 2 * level**2, 0)))
    terms, changes = solved[:, : len(smooth)], solved[:, len(smooth) :].reshape(len(rows), count, 3)
    shifts = np.hypot(SHIFT * half_widths, np.sqrt(np.mean(changes[..., 1] ** 2, axis=0)))
    heights = bands[:, HEIGHT] + changes[..., 0]
    return heights, terms, noise, precision[:WAVES] ** -0.5, shifts, slack
