"""Finding one spectrum's bands, filter edges and wings.

Bands are added greedily, while they explain more than the background could. After each addition
every band is refitted together with the background, whose stiffness is then chosen again.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage, sparse

from cascade_ref.data.rows import Progress

from . import background, shapes
from .fitting import (
    TOLL,
    USUAL_TAIL,
    Decomposition,
    Problem,
    prices,
    pruned,
    refined,
    retuned,
    score,
)
from .grid import MAD, noise_excess, noise_level
from .shapes import CENTRE, HEIGHT, PARAMETERS, TAIL, WIDTH

MAX_BANDS = 90
STIFF_ROUNDS, ROUNDS, RIVAL_ROUNDS = 3, 11, 4
# The search starts again without the bands that may be background in disguise: those past a half
# width, and those that at this width would be fainter than a share of the tallest.
RIVALS = ((0.02, 0), (0.008, 0.03))
NOISE_FLOOR = 1e-4  # of the spectrum's range
EDGE_ZONE = 0.1  # filter edges lie this near an end
EDGE_SIGNIFICANCE = 9  # standard errors


def decompose(
    t: np.ndarray, y: np.ndarray, known: np.ndarray, widest: float, progress: Progress | None
) -> Decomposition:
    """`y` spans about 1. `known` is a table of bands to start from; `widest` is a half width."""
    report, steps = progress or (lambda done, total: None), 3 + len(RIVALS)
    report(0, steps)
    white, trials = _point_noise(y), _Trials.of(t, widest)
    sharp = ndimage.white_tophat(ndimage.uniform_filter1d(y, 3), max(int(2.4 * widest * len(y)), 3))
    # A stiff background at first, or it would take the broad bands before they were found.
    stiff = 0.1 * background.wave_sizes(0.25, 30)
    state = Decomposition(t, y, white, sharp, known, known, widest, np.empty((0, 2)), stiff)
    state = _with_edges(refined(state, 8))
    for _ in range(STIFF_ROUNDS):
        state = _renoised(state, white)
        state = pruned(_extended(state, trials.best(state)))
    report(1, steps)
    state = _grown(state, trials, ROUNDS, white)
    for done, (cap, faint) in enumerate(RIVALS, 2):
        report(done, steps)
        heights, widths = state.bands[:, HEIGHT], np.exp(state.bands[:, WIDTH]) / cap
        rival = _keeping(state, (widths < 1) & (heights >= faint * widths * heights.max(initial=0)))
        if len(rival.bands) < len(state.bands):
            state = min(state, _grown(retuned(rival), trials, RIVAL_ROUNDS), key=score)
    report(steps - 1, steps)
    if len(state.edges):  # bands that were found early can hold an edge in the wrong place
        kept = np.abs(state.bands[:, CENTRE, None] - state.edges[:, 0]).min(axis=1) > EDGE_ZONE / 2
        rival = _with_edges(_keeping(state, kept))
        state = min(state, _grown(retuned(rival), trials, RIVAL_ROUNDS), key=score)
    for end in (0, 1):
        state = min(state, _winged(state, trials, end), key=score)
    state = min(state, _stiffened(state, trials), key=score)
    state = retuned(refined(pruned(state), 10))
    report(steps, steps)
    return state


@dataclass(frozen=True)
class _Trials:
    """Gaussian bands of every width, all along the axis."""

    table: np.ndarray
    curves: sparse.csr_array

    @classmethod
    def of(cls, t: np.ndarray, widest: float) -> Self:
        step, tables, curves = np.diff(t).mean(), [], []
        for width in np.geomspace(min(step, widest), widest, 9):
            centres = t[:: max(1, int(0.6 * width / step))]
            tables.append([(0, centre, np.log(width), 0, 0) for centre in centres])
            u = (t - centres[:, None]) / width
            at = np.nonzero(np.abs(u) < 3.5)
            curves.append(sparse.csr_array((np.exp2(-(u[at] ** 2)), at), u.shape))
        return cls(np.vstack(tables), sparse.vstack(curves, format="csr"))

    def best(self, state: Decomposition) -> np.ndarray:
        """The bands most worth adding, no two of which overlap."""
        problem, table = Problem(state), self.table
        heights, scores = _significance(problem, self.curves)
        scores[scores < 1.1 * np.sqrt(prices(table))] = 0
        tail = problem.mean[0, TAIL] if len(state.bands) else USUAL_TAIL
        least, reach = 0.2 * scores.max(), 1.5 * np.exp(table[:, WIDTH])
        room = min(MAX_BANDS, len(state.t) // 4) - len(state.bands)
        found: list[list[float]] = []
        while scores.max() > least and len(found) < room:
            best = scores.argmax()
            found.append([heights[best], *table[best, CENTRE:TAIL], tail])
            scores[np.abs(table[:, CENTRE] - table[best, CENTRE]) < reach + reach[best]] = 0
        return np.reshape(found, (-1, PARAMETERS))


def _extended(state: Decomposition, new: np.ndarray) -> Decomposition:
    return _with_edges(refined(replace(state, bands=np.vstack([state.bands, new])), 5))


def _grown(
    state: Decomposition, trials: _Trials, rounds: int, white: np.ndarray | None = None
) -> Decomposition:
    """Add bands until none is worth it. Given the `white` noise, keep revising the noise too."""
    for turn in range(rounds):
        state = state if white is None else _renoised(state, white)
        new = trials.best(state)
        if turn and not len(new):
            break
        state = pruned(retuned(_extended(state, new)))
    return retuned(refined(state, 8))


def _keeping(state: Decomposition, kept: np.ndarray) -> Decomposition:
    """With these bands and the known ones alone."""
    return replace(state, bands=state.bands[kept | (np.arange(len(kept)) < len(state.known))])


def _winged(state: Decomposition, trials: _Trials, end: int) -> Decomposition:
    """Start again with a wing at one end, in place of its edge and the bands that it cuts off."""
    inside = state.bands[:, CENTRE] if end == 0 else 1 - state.bands[:, CENTRE]
    edges = state.edges[np.abs(state.edges[:, 0] - end) > 0.5]
    rival = _keeping(state, inside > 1.5 * np.exp(state.bands[:, WIDTH]))
    rival = retuned(replace(rival, edges=edges, wings=(*state.wings, end)))
    had_edge = len(edges) < len(state.edges)
    if len(rival.bands) == len(state.bands) and not had_edge:
        return refined(rival, 8)
    rival = _grown(rival, trials, RIVAL_ROUNDS)
    # If a wing needs more bands to stand in for the edge, the edge was real.
    return state if had_edge and len(rival.bands) > len(state.bands) else rival


def _stiffened(state: Decomposition, trials: _Trials) -> Decomposition:
    """Start again from a stiffer background, in case it has taken what were bands."""
    rival = retuned(state, 20 * TOLL)
    if np.array_equal(rival.sizes, state.sizes):
        return state
    for _ in range(STIFF_ROUNDS):
        rival = refined(rival, 5)
        rival = pruned(_extended(rival, trials.best(rival)))
    return _grown(rival, trials, 2)


def _significance(problem: Problem, curves: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The height that each curve would take if it were added, and that over its standard error."""
    misfit = problem.unexplained()
    weight, absorbed = problem.weight[: len(misfit)], problem.absorbed[:, : len(misfit)]
    whole = curves**2 @ weight**2
    own = np.maximum(whole - np.square(curves @ (absorbed * weight).T).sum(axis=1), 1e-9 * whole)
    heights = curves @ (misfit * weight) / own
    return heights, heights * np.sqrt(own)


def _with_edges(state: Decomposition) -> Decomposition:
    """Look afresh, near each end, for a step beyond which the light is blocked."""
    t, step = state.t, np.diff(state.t).mean()
    problem = Problem(replace(state, edges=np.empty((0, 2))))
    smooth, edges = ndimage.median_filter(state.y, 5), []
    for end in sorted({0, 1} - set(state.wings)):
        sign, depth = 1 - 2 * end, np.abs(t - end)
        near = np.flatnonzero(depth < EDGE_ZONE)
        floors = [
            smooth[np.abs(depth - d) <= max(0.05, np.diff(t).max())].min() for d in (0.15, 0.25)
        ]
        level = smooth + depth * max(floors[0] - floors[1], 0) / 0.1  # as if it did not fall inward
        # Unlike the flank of a band, an edge leads to a level that lasts.
        inward = depth - depth[near, None]
        lit = np.where((inward > 0.015) & (inward < 0.12), level, np.inf).min(axis=1)
        rise = lit - np.where(inward <= 0, level, np.inf).min(axis=1)
        real = np.isfinite(rise) & (rise > 2 * state.noise[near])
        if real.any():
            widths = sign * np.geomspace(0.5 * step, max(0.012, step), 8)
            table = np.stack(np.meshgrid(t[near[real]], widths), axis=-1).reshape(-1, 2)
            heights, scores = _significance(problem, sparse.csr_array(shapes.blocked(t, table)))
            scores[np.tile(rise[real], len(widths)) < 0.5 * heights] = 0
            edges += [table[scores.argmax()]] * bool(scores.max() > EDGE_SIGNIFICANCE)
    return replace(state, edges=np.reshape(edges, (-1, 2)))


def _point_noise(y: np.ndarray) -> np.ndarray:
    """Noise grows with the light, so it is measured locally, within limits that bands obey."""
    excess = noise_excess(y[None])
    overall = max(excess * noise_level(y[None])[0], NOISE_FLOOR)
    steps, window = np.pad(np.abs(np.diff(y, 3)), (2, 1), mode="edge"), max(len(y) // 6, 7)
    local = ndimage.gaussian_filter1d(ndimage.median_filter(steps, window), window / 4)
    return np.clip(excess * MAD * local / np.sqrt(20), 0.5 * overall, 3 * overall)


def _renoised(state: Decomposition, white: np.ndarray) -> Decomposition:
    """Patterned noise is larger than its differences say; the misfit shows by what."""
    problem = Problem(replace(state, sizes=background.wave_sizes(0.06, 2.5), noise=white))
    blurred = 2 * ndimage.uniform_filter1d(problem.unexplained(), 4)  # as large, if it is white
    return replace(state, noise=white * np.clip(MAD * np.median(np.abs(blurred)), 1, 4))
