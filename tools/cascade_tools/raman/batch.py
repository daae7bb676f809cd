"""Correcting many files at once, and what came of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cascade_ref.data import Progress

from .band_fit import Bands
from .faults import Fault, Inspection, bridged, is_lost, runs
from .grid import ascending, has_values
from .mixtures import correct_batches
from .model import BaselineModel, UnlikeError
from .opinion import Peer, second_opinion
from .reading import SpectraFile
from .survey import SpectrumBatch

OVERLAP = 0.95  # files are of one range if they share this much of it
MUCH_LOST = 0.1  # of a spectrum's points, past which it counts as only partly corrected
LISTED = 6  # places, for each kind of fault
NO_MODEL = -1


@dataclass(eq=False)
class Outcome:
    """A file's spectra, less what the user cropped and masked, and what was found for them."""

    file: SpectraFile
    kept: np.ndarray  # the file's points that are in range
    masked: np.ndarray  # of those
    refusal: str = "its bands or its background are unlike the training set's"
    blank: np.ndarray | float = 0  # what a substrate adds to each spectrum
    max_width: float = field(init=False)  # that of the second opinion
    axis: np.ndarray = field(init=False)
    spectra: np.ndarray = field(init=False)
    baselines: np.ndarray = field(init=False)
    faults: np.ndarray = field(init=False)
    distances: np.ndarray = field(init=False)
    doubts: np.ndarray = field(init=False)
    material: np.ndarray = field(init=False)  # each spectrum's model
    filled: np.ndarray = field(init=False)  # the rows that have enough values

    def __post_init__(self) -> None:
        self.axis, count = self.file.axis[self.kept], len(self.file.spectra)
        self.spectra = np.where(self.masked, np.nan, self.file.spectra[:, self.kept])
        self.filled = np.flatnonzero(has_values(self.spectra) & np.nan_to_num(self.spectra).any(1))
        self.doubts, self.max_width = np.zeros(count), np.inf
        self.baselines = np.full(self.spectra.shape, np.nan)
        self.faults = np.zeros(self.spectra.shape, np.uint8)
        self.distances, self.material = np.zeros(count), np.full(count, NO_MODEL)

    @property
    def corrected(self) -> np.ndarray:
        return np.where(is_lost(self.faults), np.nan, self.spectra - self.baselines)

    def verdict(self, row: int) -> str:
        if self.material[row] == NO_MODEL:
            return "no"
        if is_lost(self.faults[row, ~self.masked]).mean() > MUCH_LOST:
            return "partly"
        return "check" if self.doubts[row] > 1 else "yes"

    def second_baseline(self, row: int) -> np.ndarray:
        y, under, faults = self.spectra[[row]], self.baselines[[row]], self.faults[[row]]
        return second_opinion(self.axis, y, under, faults, self.max_width)[0][0]

    def notes(self, row: int) -> list[str]:
        if self.material[row] == NO_MODEL:
            return [self.refusal if row in self.filled else "it is empty, or has too few values"]
        notes = ["unlike the rest of its series"] if self.distances[row] > 1 else []
        notes += ["background may be left in"] if self.doubts[row] > 1 else []
        marks = np.where(self.masked, Fault.MASKED, self.faults[row])
        for fault in map(Fault, np.unique(marks[marks > 0])):
            places = [_place(self.axis[run]) for run in runs(marks == fault)]
            if len(places) > LISTED:
                places[LISTED:] = [f"and {len(places) - LISTED} more"]
            notes.append(f"{fault.name.lower().replace('_', ' ')} at {', '.join(places)}")
        return notes


def _place(axis: np.ndarray) -> str:
    return f"{axis[0]:.5g}" if len(axis) == 1 else f"{axis.min():.5g} to {axis.max():.5g}"


def by_range(outcomes: Sequence[Outcome]) -> list[list[list[Outcome]]]:
    """Groups that cover about one range, each as its lists of files with the very same axis."""
    groups: list[list[list[Outcome]]] = []
    ends: list[np.ndarray] = []  # each group's least and greatest first and last axis values
    for same in by_axis(outcomes):
        own = np.array([[same[0].axis.min(), same[0].axis.max()]] * 2)
        for i, (least, greatest) in enumerate(ends):
            least, greatest = np.minimum(least, own[0]), np.maximum(greatest, own[0])
            if least[1] - greatest[0] >= OVERLAP * (greatest[1] - least[0]):
                groups[i].append(same)
                ends[i] = np.array([least, greatest])
                break
        else:
            groups.append([same])
            ends.append(own)
    return groups


def by_axis(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    """In an order that does not depend on the one given."""
    groups: dict[tuple[float, float, bytes], list[Outcome]] = {}
    for outcome in outcomes:
        axis = outcome.axis
        groups.setdefault((axis.min(), axis.max(), axis.tobytes()), []).append(outcome)
    return [groups[key] for key in sorted(groups)]


def as_batches(group: Sequence[Sequence[Outcome]]) -> list[SpectrumBatch]:
    batches, first = [], 0
    for same in group:
        series = np.repeat(first + np.arange(len(same)), [len(o.filled) for o in same])
        batches.append(
            SpectrumBatch(
                same[0].axis, np.vstack([(o.spectra - o.blank)[o.filled] for o in same]), series
            )
        )
        first += len(same)
    return batches


def correct_afresh(
    outcomes: Sequence[Outcome], bands: Bands, max_width: float | None, progress: Progress
) -> list[BaselineModel]:
    """Fill in each outcome, fitting a model for each range and material."""
    models: list[BaselineModel] = []
    for group in by_range(outcomes):
        low, high = group[0][0].axis.min(), group[0][0].axis.max()
        inside = [band for band in bands if low <= np.ravel(band)[0] <= high]
        corrections = correct_batches(as_batches(group), inside, max_width, progress)
        for same, done in zip(group, corrections, strict=True):
            found = done.baselines, done.distances, done.faults, done.material + len(models)
            _share_out(same, done.models[0].max_width, *found, done.doubts)
        models += corrections[0].models
    return models


def correct_with(
    model: BaselineModel, outcomes: Sequence[Outcome], progress: Progress | None
) -> None:
    """Fill in what one model can give. It leaves the spectra that are unlike its own."""
    for same in by_axis(outcomes):
        (batch,) = as_batches([same])
        try:
            baselines, distances, faults = model.examine(
                batch.axis, batch.spectra, progress=progress
            )
        except UnlikeError as error:
            for outcome in same:
                outcome.refusal = str(error)
            continue
        _, doubts = second_opinion(batch.axis, batch.spectra, baselines, faults, model.max_width)
        baselines[distances > 1], doubts[distances > 1] = np.nan, 0
        material = np.where(distances > 1, NO_MODEL, 0)
        _share_out(same, model.max_width, baselines, distances, faults, material, doubts)


def correct_by(peer: Peer, outcomes: Sequence[Outcome], progress: Progress) -> None:
    """Fill in a pybaselines method's baselines. Lost points are bridged, and other faults named."""
    for done, o in enumerate(outcomes, 1):
        axis, rows = ascending(o.axis, (o.spectra - o.blank)[o.filled])
        marks, places = Inspection.of(axis, rows, None).marks, np.searchsorted(axis, o.axis)
        try:
            baselines = peer.baselines(axis, bridged(axis, rows, is_lost(marks)))
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"--method {peer.method}: {error}") from error
        none = np.zeros(len(rows), int)
        _share_out([o], np.inf, baselines[:, places], none, marks[:, places], none, none)
        progress(done, len(outcomes))


def _share_out(outcomes: Sequence[Outcome], max_width: float, *found: np.ndarray) -> None:
    start = 0
    for o in outcomes:
        parts = o.baselines, o.distances, o.faults, o.material, o.doubts
        for whole, own in zip(found, parts, strict=True):
            own[o.filled] = whole[start : start + len(o.filled)]
        o.baselines += o.blank
        start, o.max_width = start + len(o.filled), max_width


def each_spectrum(outcomes: Sequence[Outcome]) -> Iterator[tuple[Outcome, int]]:
    return ((outcome, row) for outcome in outcomes for row in range(len(outcome.spectra)))
