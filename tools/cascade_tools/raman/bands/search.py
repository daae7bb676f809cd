"""Finding one spectrum's bands.

Bands are added greedily, while they explain more than the background could. After each addition
every band is refitted together with the background, whose stiffness is then chosen again.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage, sparse

from ..noise import MAD, local_noise
from . import background, shapes
from .fitting import USUAL_TAIL, Decomposition, Problem, prices, pruned, refined, retuned, score
from .shapes import CENTRE, HEIGHT, PARAMETERS, WIDTH

MAX_BANDS = 90
STIFF_ROUNDS, ROUNDS = 3, 6
# The background's degrees of freedom, beyond a quadratic, for each FWHM of the widest band.
STIFF, SUPPLE, LOOSE = 0.3, 0.8, 2.5
# The priors that rival backgrounds start from: correlation lengths in those FWHM, and an order.
# A Gaussian hump of twice that width has a length of 1.2.
HUMPS = ((1.6, 2.2), 30), ((1.1,), 30), ((2.5,), 5)
FIRM, FAIR = 50, 4  # their firmness while they grow, and that of all when they are compared
# How far a hump must be concave, in those FWHM, and how much further for each range of the spectrum
# that it takes. A Gaussian twice as wide as a band has 1.7, and the band of liquid water has 1.3.
CREST, CREST_PER_GAIN = 1.1, 0.35
LEFT = 0.25  # of the bands' sum: if it stays so high for twice the widest FWHM, that is a hump
MISFIT = 0.015  # real bands differ from their fitted shape by about this share of their height
HALO = 0.02  # the reach of a misfit in a band's tails
TRIAL_WIDTHS = 10
TRIAL_REACH, SPACING = 3.5, 1.5  # in half widths: of a trial band, and between new ones
RUNNER_UP = 0.2  # bands are added together down to this share of the best one's significance
PATTERN, MAX_PATTERN = 4, 4  # patterned noise: its length in points, and its size over the white
NARROW = 0.3  # of the widest band; no background looks like a band that is narrower


def start(
    t: np.ndarray, y: np.ndarray, usable: np.ndarray, known: np.ndarray, widest: float
) -> Decomposition:
    """No bands yet but the `known` ones: centres, and half widths or NaN. `y` spans about 1."""
    sharp = ndimage.white_tophat(
        ndimage.uniform_filter1d(y, PATTERN), max(int(2 * widest * len(y)), PATTERN)
    )
    slack = MISFIT * np.hypot(sharp, ndimage.gaussian_filter1d(sharp, HALO * len(t)))
    noise, none = local_noise(y), np.empty((0, PARAMETERS))
    state = Decomposition(
        t=t,
        y=y,
        noise=noise,
        slack=np.where(usable, slack, np.inf),
        level=np.mean(sharp + noise),
        bands=none,
        known=none,
        widest=widest,
        sizes=np.zeros(background.WAVES),
        shown=np.zeros(background.WAVES),
        smooth=background.basis(t),
    )
    if not len(known):
        return state
    rough = _grown(state, _Trials.of(t, widest), STIFF_ROUNDS, freedom(state, STIFF)).bands
    named = np.array([_named_band(rough, centre, width) for centre, width in known])
    return replace(state, bands=named, known=named)


def _named_band(rough: np.ndarray, centre: float, width: float) -> np.ndarray:
    """With the height, and unless it is given the width, of the highest rough band there."""
    bands = np.vstack([[0, centre, np.log(HALO), 0, USUAL_TAIL], rough])
    heights = bands[:, HEIGHT] * shapes.profiles(np.array([centre]), bands)[:, 0]
    log_width = bands[heights.argmax(), WIDTH] if np.isnan(width) else np.log(width)
    return np.array([heights.max(), centre, log_width, 0, USUAL_TAIL])


def decompose(state: Decomposition, near_laser: bool) -> Decomposition:
    """If the axis starts `near_laser`, the background may have a wing there."""
    trials, white = _Trials.of(state.t, state.widest), state.noise
    stiff, supple = freedom(state, STIFF), freedom(state, SUPPLE)
    # A stiff background at first, or it would take the broad bands before they were found.
    state = _grown(state, trials, STIFF_ROUNDS, stiff, white)
    state = _grown(state, trials, ROUNDS, supple, white)
    if wide_bands(state).any():  # several may be adding up to one hump
        state = _without_humps(state, trials)
    if near_laser:
        rival = _grown(_winged(state), trials, STIFF_ROUNDS, supple)
        if _has_true_wing(rival):
            state = min(state, rival, key=score)
    return state


def _without_humps(state: Decomposition, trials: "_Trials") -> Decomposition:
    """Or a better rival, whose background takes a wide hump or leaves no wide band at all."""
    narrow = _keeping(state, ~wide_bands(state))
    loose = _grown(narrow, trials, STIFF_ROUNDS, freedom(state, LOOSE))
    rivals = [state] if wide_bands(loose).any() else [state, loose]
    for lengths, order in HUMPS:
        limit = background.Limit(np.inf, np.multiply(lengths, _widest_fwhm(state)), (order,))
        rival = _grown(replace(narrow, firmness=FIRM), trials, STIFF_ROUNDS, limit)
        rivals += [rival] if _takes_a_hump(state, rival) else []
    return min(rivals, key=lambda r: (_leaves_a_hump(r), score(refined(replace(r, firmness=FAIR)))))


def _leaves_a_hump(state: Decomposition) -> bool:
    total = shapes.total(state.t, state.bands)
    width = int(2 * _widest_fwhm(state) * len(total)) + 1
    return bool(ndimage.minimum_filter1d(total, width, mode="constant").max() > LEFT * total.max())


def freedom(state: Decomposition, rate: float) -> background.Limit:
    """So many degrees of freedom for each FWHM of the widest band, known or allowed."""
    return background.Limit(rate / _widest_fwhm(state))


def _widest_fwhm(state: Decomposition) -> float:
    return 2 * np.exp(state.known[:, WIDTH]).max(initial=state.widest)


def wide_bands(state: Decomposition) -> np.ndarray:
    unknown = np.arange(len(state.bands)) >= len(state.known)
    return unknown & (np.exp(state.bands[:, WIDTH]) > NARROW * state.widest)


def _takes_a_hump(state: Decomposition, rival: Decomposition) -> bool:
    """Whether the rival's background is concave for a wide stretch where it gains the most."""
    old, new = (Problem(own).weights() @ own.smooth for own in (state, rival))
    stretches, _ = ndimage.label(np.gradient(np.gradient(new, state.t), state.t) < 0)
    crest = np.ptp(state.t[stretches == stretches[np.argmax(new - old)]]) / _widest_fwhm(state)
    return bool(crest > CREST + CREST_PER_GAIN * np.max(new - old))


def _keeping(state: Decomposition, kept: np.ndarray) -> Decomposition:
    """With these bands and the known ones alone."""
    return replace(state, bands=state.bands[kept | (np.arange(len(kept)) < len(state.known))])


def _winged(state: Decomposition) -> Decomposition:
    """With a wing in place of the bands that the start of the axis cuts off."""
    t = state.t - state.t[np.isfinite(state.slack)][0]
    inside = state.bands[:, CENTRE] + t[0] > 2 * np.exp(state.bands[:, WIDTH])
    return replace(_keeping(state, inside), smooth=np.vstack([state.smooth, background.wing(t)]))


def _has_true_wing(state: Decomposition) -> bool:
    """A wing falls all the way from the laser. Anything else is standing in for bands."""
    last = slice(-len(background.WING_LENGTHS), None)
    wing = (Problem(state).weights()[last] @ state.smooth[last])[np.isfinite(state.slack)]
    return bool(np.all(wing - np.minimum.accumulate(wing) < MISFIT * (wing[0] - wing[-1])))


@dataclass(frozen=True)
class _Trials:
    """Gaussian bands that might be added."""

    bands: np.ndarray
    curves: sparse.csr_array

    @classmethod
    def of(cls, t: np.ndarray, widest: float) -> Self:
        """Of every width, all along the axis."""
        tables, curves = [], []
        for width in np.geomspace(min(1 / len(t), widest), widest, TRIAL_WIDTHS):
            centres = t[:: max(1, int(width * len(t) / 2))]
            tables.append([(0, centre, np.log(width), 0, USUAL_TAIL) for centre in centres])
            u = (t - centres[:, None]) / width
            near = np.nonzero(np.abs(u) < TRIAL_REACH)
            curves.append(sparse.csr_array((np.exp2(-(u[near] ** 2)), near), u.shape))
        return cls(np.vstack(tables), sparse.vstack(curves, format="csr"))

    def tried(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """The height that each would take if it were added, and that over its standard error."""
        misfit = problem.unexplained()
        weight, absorbed = problem.weight[: len(misfit)], problem.absorbed[:, : len(misfit)]
        shared = np.square(self.curves @ (absorbed * weight).T).sum(axis=1)
        own = np.maximum(self.curves**2 @ weight**2 - shared, 1)
        heights = self.curves @ (misfit * weight) / own
        return heights, heights * np.sqrt(own)

    def best(self, state: Decomposition) -> np.ndarray:
        """The bands most worth adding, no two of which overlap."""
        heights, significance = self.tried(Problem(state))
        significance[significance < np.sqrt(prices(self.bands, state.widest))] = 0
        centres, reach = self.bands[:, CENTRE], SPACING * np.exp(self.bands[:, WIDTH])
        room = min(MAX_BANDS, len(state.t) // PARAMETERS) - len(state.bands)
        least, chosen = RUNNER_UP * significance.max(), list[int]()
        while significance.max() > least and len(chosen) < room:
            chosen.append(best := int(significance.argmax()))
            significance[np.abs(centres - centres[best]) < reach + reach[best]] = 0
        return np.column_stack([heights[chosen], self.bands[chosen, CENTRE:]])


def _grown(
    state: Decomposition,
    trials: _Trials,
    rounds: int,
    limit: background.Limit,
    white: np.ndarray | None = None,
) -> Decomposition:
    """Add bands until none is worth it. Given the `white` noise, keep revising the noise too."""
    for turn in range(rounds):
        if white is not None:
            state = _with_patterned_noise(state, white)
        state = retuned(state, limit)
        new = trials.best(state)
        if turn and not len(new):
            break
        state = pruned(refined(replace(state, bands=np.vstack([state.bands, new]))))
    return refined(state)


def _with_patterned_noise(state: Decomposition, white: np.ndarray) -> Decomposition:
    """Patterned noise is larger than its differences say; the misfit shows by what."""
    supplest = background.wave_sizes(background.LENGTHS[0], background.ORDERS[0])
    misfit = Problem(replace(state, sizes=supplest, noise=white)).unexplained()
    blurred = np.sqrt(PATTERN) * ndimage.uniform_filter1d(
        misfit, PATTERN
    )  # as large, if it is white
    ratio = MAD * np.median(np.abs(blurred[np.isfinite(state.slack)]))
    return replace(state, noise=white * np.clip(ratio, 1, MAX_PATTERN))
