"""Spectra of about one range, brought onto one grid and sorted into materials.

Nothing here depends on the order in which they come.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage, sparse

from cascade_ref.backends import slices
from cascade_ref.base import checks

from .band_fit import BandFit, Bands
from .coding import scaled, trend_and_scale
from .faults import RUN, Fault, Inspection
from .grid import NOTCH, Grid, ascending, default_width, pooled
from .noise import noise_excess, noise_level

Links = list[tuple[np.ndarray, np.ndarray]]  # rows, and the rows that they are joined to

POINTS = 1280  # a longer spectrum is averaged down to this
BLOCK, STUDIED = 256, 256  # spectra that are handled at a time, and that a material is learnt from
# Spectra are compared by what stands above a running median of so many cells. Its window is half
# the widest band, up to this share of the axis.
CELLS, WINDOW = 512, 0.08
# The correlation from which two spectra are kin: among many, and where there are few.
KIN, CLOSE_KIN = 0.5, 0.85
DOUBT = 5  # standard errors
USUAL_BAND = 0.9  # the quantile of the cells that gives its height
DYNAMIC_RANGE = 10  # what is weaker than the usual band by this factor counts as noise
# A file is a series, unless it holds more materials than this, or fewer spectra of each.
PHASES, SPECTRA_PER_PHASE = 8, 3
MANY = 8  # spectra, and points on either side of a narrow line
DAMAGE = 0.02  # a spectrum is not learnt from if so much more of it is lost than is usual
NEARLY_ALL = 0.95  # files are one series too, if so many of their spectra are of one material
BY_CHANCE = 12  # times their mean number: more cosmic rays than that never fall on one point
STRAY = 0.1  # a phase is odd if it is under this share of a series


@dataclass(frozen=True)
class SpectrumBatch:
    """Spectra on one axis. Those with one number in `series` came in one file."""

    axis: np.ndarray
    spectra: np.ndarray
    series: np.ndarray


@dataclass(frozen=True)
class Survey:
    grid: Grid
    max_width: float
    lines: tuple[float, ...]  # where many spectra have a sharp peak, which is then a band
    rows: np.ndarray  # mended, of like strength, and in an order of their own
    sound: np.ndarray
    ranks: np.ndarray  # where each given spectrum is in that order
    labels: np.ndarray  # each row's material; the commonest is 0
    strays: np.ndarray  # the rows that belong to theirs only by coming in its file

    @classmethod
    def of(cls, batches: Sequence[SpectrumBatch], max_width: float | None) -> Self:
        grid = Grid.of(_shared_axis(batches), POINTS)
        max_width = default_width(grid.axis) if max_width is None else max_width
        max_width = checks.number("max_width", max_width, 0, np.inf, above=True)
        rows, sound, spikes = _inspected(batches, grid, max_width, ())
        repeated = spikes >= np.clip(len(rows), 2, RUN + 1) + int(BY_CHANCE * spikes.mean())
        if lines := tuple(grid.axis[repeated].tolist()):
            rows, sound, _ = _inspected(batches, grid, max_width, lines)
        varies = np.ptp(rows, axis=1) > 0  # an empty pixel of a map tells nothing of its material
        order = np.lexsort([(rows * grid.positions).sum(axis=1), rows.sum(axis=1)])
        order, ranks = order[varies[order] | ~varies.any()], np.zeros(len(rows), int)
        ranks[order] = np.arange(len(order))
        rows, series = rows[order], np.concatenate([batch.series for batch in batches])[order]
        detail, strength = _detail(grid, rows, max_width)
        labels, strays = _materials(detail, series)
        for label in range(labels.max() + 1):
            own = strength[labels == label]
            strength[labels == label] = np.maximum(own, np.median(own) / 2)
        rows = scaled(rows, strength)
        return cls(grid, max_width, lines, rows, sound[order], ranks, labels, strays)

    def fit(self, label: int, known: Bands) -> tuple[BandFit, np.ndarray]:
        own = np.flatnonzero(self.labels == label)
        damage = np.mean(~self.sound[own], axis=1)
        chosen = _spread(own[damage <= np.median(damage) + DAMAGE])
        rows = _without_lone_lines(self.rows[chosen])
        return BandFit.of(self.grid, rows, self.sound[chosen], known, self.max_width, self.lines)


def _inspected(
    batches: Sequence[SpectrumBatch], grid: Grid, max_width: float, lines: Sequence[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mended rows and their sound points on the grid, and the spikes at each of its axis."""
    blocks, spikes = [], np.zeros(len(grid.axis))
    for batch in batches:
        for part in slices(len(batch.spectra), BLOCK):
            axis, rows = ascending(batch.axis, batch.spectra[part])
            seen = Inspection.of(axis, rows, max_width, lines)
            blocks.append((grid.values(axis, seen.mended), grid.where(axis, seen.sound)))
            peaks = (seen.marks == Fault.SPIKE) & (rows - seen.steps > seen.mended)
            np.add.at(spikes, np.searchsorted(grid.axis[:-1], axis), peaks.sum(axis=0))
    rows, sound = map(np.concatenate, zip(*blocks, strict=True))
    return rows, sound, spikes


def _without_lone_lines(rows: np.ndarray) -> np.ndarray:
    """A narrow line in just one of many spectra is a spike, whatever its shape."""
    if len(rows) < MANY:
        return rows
    lines = _above_median(rows, MANY)
    others = np.abs(np.partition(lines, -2, axis=0)[-2]) + noise_level(rows)[:, None]
    return np.where(lines > DOUBT * others, rows - lines, rows)


def _above_median(rows: np.ndarray, reach: int) -> np.ndarray:
    """Less a running median. SciPy's is far quicker along one line than along many."""
    padded = np.pad(rows, ((0, 0), (reach, reach)), mode="edge")
    medians = ndimage.median_filter(padded.ravel(), 2 * reach + 1).reshape(padded.shape)
    return rows - medians[:, reach:-reach]


def _spread(items: np.ndarray) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(len(items), STUDIED)).astype(int)]


def _shared_axis(batches: Sequence[SpectrumBatch]) -> np.ndarray:
    """The commonest axis, drawn out to cover the others."""
    ranked = max(batches, key=lambda b: (len(b.spectra), len(b.axis), sorted(b.axis)))
    axis = np.unique(ranked.axis)
    step = np.diff(axis).mean()
    before = round((axis[0] - min(batch.axis.min() for batch in batches)) / step)
    after = round((max(batch.axis.max() for batch in batches) - axis[-1]) / step)
    beyond = step * np.arange(1, max(before, after) + 1)
    return np.concatenate([axis[0] - beyond[:before][::-1], axis, axis[-1] + beyond[:after]])


def _detail(grid: Grid, rows: np.ndarray, max_width: float) -> tuple[np.ndarray, np.ndarray]:
    """The bands, in units of their noise, and each row's strength as a column."""
    # The laser line and a filter's edge are the same for every material.
    start = min(np.searchsorted(grid.shifts, NOTCH), grid.size // 2)
    rows = rows[:, start:]
    cells = pooled(rows - trend_and_scale(grid.positions[start:], rows)[0], CELLS)
    reach = int(min(max_width / grid.span / 2, WINDOW) * cells.shape[1] / 2) + 1
    peaks = _above_median(cells, reach)
    strength = np.sqrt(np.mean(peaks**2, axis=1, keepdims=True))
    usual = np.sort(np.abs(peaks))[:, int(USUAL_BAND * peaks.shape[1]), None]
    noise = np.maximum(
        noise_excess(_spread(cells)) * noise_level(cells)[:, None], usual / DYNAMIC_RANGE
    )
    peaks = DOUBT * np.arcsinh(scaled(peaks, DOUBT * noise))  # so that no one line decides
    return peaks - peaks.mean(axis=1, keepdims=True), strength


def _materials(detail: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's material, and the strays."""
    links = _kinship(detail)
    phases = _connected(len(detail), links)
    if np.bincount(phases).max() >= NEARLY_ALL * len(phases):
        series = np.zeros_like(series)
    order = np.argsort(series, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(series[order])) + 1):
        sizes = np.unique(phases[members], return_counts=True)[1]
        few = len(sizes) <= min(PHASES, len(members) / SPECTRA_PER_PHASE)
        if few or 2 * sizes.max() > len(members):
            links.append((members[1:], members[:-1]))
    labels = _connected(len(detail), links)
    strays = np.bincount(phases)[phases] < STRAY * np.bincount(labels)[labels]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels], strays


def _kinship(detail: np.ndarray) -> Links:
    """Pairs of rows that share their bands. A chain of them is one material, as in a reaction."""
    count, cells = detail.shape
    energy = np.maximum(np.square(detail).sum(axis=1) - cells, 0)
    clear = energy > cells / 2
    if not clear.any():
        return [(np.arange(count), np.zeros(count, int))]
    # A spectrum that is mostly noise is like any other, so it must not join two materials.
    leaders = _spread(np.flatnonzero(clear))
    products, expected = detail @ detail[leaders].T, np.sqrt(np.outer(energy, energy[leaders]))

    def pairs(least: np.ndarray | float) -> Links:
        rows, columns = np.nonzero((products >= least * expected) & clear[:, None])
        return [(rows, leaders[columns])]

    phases = _connected(count, pairs(KIN))
    among_many = (np.bincount(phases)[phases] >= MANY)[leaders]
    least = np.where(among_many, KIN, CLOSE_KIN)
    # Allowing for noise, each goes with its nearest. Faint ones that go with none go together.
    shown = scaled(products, np.sqrt(energy[leaders]))
    nearest = shown.argmax(axis=1)
    at, doubt = (
        (np.arange(count), nearest),
        DOUBT * np.sqrt(cells + energy + energy[leaders][nearest]),
    )
    joins = products[at] + doubt >= least[nearest] * expected[at]
    joins &= among_many[nearest] | (shown[at] > DOUBT)
    rest = np.flatnonzero(~joins & ~clear)
    return [*pairs(least), (np.flatnonzero(joins), leaders[nearest[joins]]), (rest[1:], rest[:-1])]


def _connected(count: int, links: Links) -> np.ndarray:
    ends = np.hstack(links)
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]
