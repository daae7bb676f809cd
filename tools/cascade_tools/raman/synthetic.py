"""Spectra with known baselines, for the demo, the studies and the tests.

This module and the band fit share no code, and must not: these are the exam.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import interpolate, special

from .labelled import Labelled

Curve = Callable[[np.ndarray, Generator], np.ndarray]


def rmse(found: np.ndarray, truth: np.ndarray) -> float:
    """Over every point of every spectrum, in counts."""
    return float(np.sqrt(np.mean(np.square(found - truth))))


def _voigt(u: np.ndarray) -> np.ndarray:
    return special.voigt_profile(u, 0.52, 0.61) / special.voigt_profile(0, 0.52, 0.61)


def _skewed(u: np.ndarray) -> np.ndarray:
    """A Pearson VII band whose width changes along a sigmoid."""
    return (1 + 0.587 * (u / (2 * special.expit(0.45 * np.clip(u, -2, 2)))) ** 2) ** -1.5


# Of the distance from the centre in half widths.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": lambda u: np.exp2(-np.minimum(u * u, 100)),
    "lorentzian": lambda u: 1 / (1 + u * u),
    "voigt": _voigt,
    "asymmetric": _skewed,
}


def _polynomial(t: np.ndarray, rng: Generator) -> np.ndarray:
    terms = rng.normal(size=rng.integers(3, 8))
    return np.polynomial.chebyshev.chebval(2 * t - 1, terms / (1 + np.arange(len(terms))))


def _exponential(t: np.ndarray, rng: Generator) -> np.ndarray:
    return np.exp(-t * rng.uniform(1, 8)) + rng.uniform(0, 0.5) * np.exp(
        (t - 1) * rng.uniform(1, 6)
    )


def _sigmoid(t: np.ndarray, rng: Generator) -> np.ndarray:
    steepness = rng.choice([-1, 1]) / rng.uniform(0.04, 0.15)
    return special.expit((t - rng.uniform(0.2, 0.8)) * steepness) + rng.normal(0, 0.3) * t


def _humps(t: np.ndarray, rng: Generator) -> np.ndarray:
    centre, width, height = rng.uniform((0, 0.1, 0.3), (1, 0.35, 1), (rng.integers(1, 3), 3)).T
    humps = height * np.exp(-0.5 * ((t[:, None] - centre) / width) ** 2)
    return humps.sum(axis=1) + rng.normal(0, 0.3) * t


def _ripples(t: np.ndarray, rng: Generator) -> np.ndarray:
    ripple = np.sin(2 * np.pi * (rng.uniform(2, 5) * t + rng.random()))
    return np.exp(-t * rng.uniform(0.5, 2)) * (1 + rng.uniform(0.02, 0.08) * ripple)


def _spline(t: np.ndarray, rng: Generator) -> np.ndarray:
    knots = np.linspace(0, 1, rng.integers(4, 9))
    return interpolate.CubicSpline(knots, rng.normal(size=len(knots)))(t)


FAMILIES: dict[str, Curve] = {
    "polynomial": _polynomial,
    "exponential": _exponential,
    "sigmoid": _sigmoid,
    "humps": _humps,
    "ripples": _ripples,
    "spline": _spline,
    "power law": lambda t, rng: (t + rng.uniform(0.03, 0.3)) ** -rng.uniform(0.5, 2),
    "onset": lambda t, rng: (t + 0.02) ** rng.uniform(1, 3) * np.exp(-t * rng.uniform(3, 10)),
    "kink": lambda t, rng: np.hypot(t - rng.uniform(0.2, 0.8), 0.04) + rng.normal(0, 0.5) * t,
}


@dataclass(frozen=True)
class Substance:
    axis: np.ndarray
    bands: np.ndarray  # rows of centre, FWHM and height
    shape: str

    def measure(self, family: str, count: int, seed: int) -> Labelled:
        """Spectra with their own backgrounds, band jitter, read noise and shot noise."""
        rng = np.random.default_rng([2, seed])
        t = (self.axis - self.axis.min()) / np.ptp(self.axis)
        curves = np.array([FAMILIES[family](t, rng) for _ in range(count)])
        curves = (curves - curves.min(axis=1, keepdims=True)) / np.ptp(curves, axis=1)[:, None]
        baselines = rng.uniform(20, 200, (count, 1)) + rng.uniform(200, 1200, (count, 1)) * curves
        clean = baselines.copy()
        drift, strength = rng.uniform(-1, 1, (count, 1)), rng.uniform(0.4, 1.3, (count, 1))
        for centre, width, height in self.bands:
            shift, stretch, gain = rng.uniform(-1, 1, (3, count, 1))
            distance = self.axis - centre - drift - 0.08 * width * shift
            profile = SHAPES[self.shape](2 * distance / (width * (1 + 0.12 * stretch)))
            clean += height * strength * (1 + 0.35 * gain) * profile
        shot = rng.poisson(clean * 40) / 40  # 40 electrons a count
        read = rng.uniform(0, 6, (count, 1)) * rng.standard_normal(clean.shape)
        return Labelled(self.axis, shot + read, baselines)


def lithium_cobalt_oxide(points: int = 2048) -> Substance:
    """Seven bands where the original's write-up shows them."""
    centres = [198, 485, 499, 524, 595, 627, 694]
    widths, heights = [6, 9, 8, 10, 13, 12, 15], [60, 260, 70, 80, 400, 50, 140]
    bands = np.column_stack([centres, widths, heights]).astype(float)
    return Substance(np.linspace(121, 797, points), bands, "lorentzian")


def random_substance(shape: str, seed: int) -> Substance:
    """5 to 25 bands, 6 to 40 cm⁻¹ wide, on a spectrometer's uneven axis of 700 to 2,000 points."""
    rng = np.random.default_rng([1, seed])
    count, pixel = rng.integers(5, 26), np.linspace(0, 1, rng.integers(700, 2001))
    axis = rng.uniform(100, 400) + rng.uniform(1200, 1800) * (1.15 * pixel - 0.15 * pixel**2)
    centres = rng.uniform(axis[0] + 30, axis[-1] - 30, count)
    widths, heights = np.exp(rng.uniform(np.log([6, 25]), np.log([40, 800]), (count, 2))).T
    return Substance(axis, np.column_stack([centres, widths, heights]), shape)
