"""What gives the baselines of one material's spectra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cascade_ref import Cascade, Epoch, presets
from cascade_ref.backends import BackendChoice, serial_blas, slices
from cascade_ref.base import Arrays, Header
from cascade_ref.data import Progress
from cascade_ref.interface import Stored

from . import storage
from .band_fit import BandFit, Bands
from .bands.measuring import measure
from .faults import Fault, is_lost
from .grid import Grid, ascending, checked, default_width
from .survey import BLOCK, SpectrumBatch, Survey
from .trained import TrainedCascade, published_config

LISTED = 10  # rows, in a message


class UnlikeError(ValueError):
    """Some spectra are unlike the training set. `rows` says which."""

    def __init__(self, message: str, rows: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


@dataclass(frozen=True, eq=False)
class BaselineModel(Stored):
    """Make one with `from_spectra`, `from_labelled` or `load`."""

    FORMAT, VERSION = "cascade-ref baseline model", storage.BAND_FIT

    grid: Grid = field(repr=False)
    method: BandFit | TrainedCascade = field(repr=False)
    bands: np.ndarray  # rows of centre and FWHM, in the axis's units

    @classmethod
    @serial_blas()
    def from_spectra(
        cls, axis: Any, spectra: Any, *, bands: Bands = (), max_width: float | None = None
    ) -> Self:
        """Fit the bands and backgrounds of the commonest material in `spectra`.

        `bands` are known ones, each a centre or (centre, FWHM). No other band is wider than
        `max_width`. Both are in the axis's units.
        """
        axis, spectra = checked(axis, spectra)
        survey = Survey.of([SpectrumBatch(axis, spectra, np.arange(len(spectra)))], max_width)
        return cls(survey.grid, *survey.fit(0, bands))

    @classmethod
    @serial_blas()
    def from_labelled(
        cls,
        axis: Any,
        spectra: Any,
        baselines: Any,
        *,
        method: str = "ridge",
        epochs: int | None = None,
        stages: str = "cascade",
        backend: str = "auto",
        threads: int | None = None,
        progress: Progress | None = None,
        callback: Callable[[Epoch], None] | None = None,
    ) -> Self:
        """Train the raman preset on known baselines, by "ridge" or by the published "adam".

        `epochs` and `callback` are for "adam".
        """
        axis, spectra = checked(axis, spectra)
        _, baselines = checked(axis, baselines, "baselines")
        if len(baselines) != len(spectra) or len(spectra) < 2:
            raise ValueError(
                "training needs two or more spectra and a baseline for each, "
                f"got {len(spectra)} and {len(baselines)}"
            )
        if np.isnan(baselines).any():
            raise ValueError(
                f"row {np.isnan(baselines).any(axis=1).argmax()} of baselines holds NaN"
            )
        grid = Grid.of(axis, presets.RAMAN.N)
        config = published_config(grid.size, method, epochs, stages)
        cascade = Cascade(config, backend=backend, threads=threads)
        trained = TrainedCascade.of(
            cascade, grid, axis, spectra, baselines, progress=progress, callback=callback
        )
        return cls(grid, trained, np.empty((0, 2)))

    @property
    def max_width(self) -> float:
        """The FWHM past which a hump is background."""
        method = self.method
        return method.max_width if isinstance(method, BandFit) else default_width(self.grid.axis)

    @property
    def cascade(self) -> Cascade:
        return self._trained().cascade

    def fields(self, axis: Any, spectra: Any) -> np.ndarray:
        """What the Cascade is given for these spectra, as for `cascade.probe`."""
        return self._trained().fields(self.grid, *ascending(*checked(axis, spectra)))

    def _trained(self) -> TrainedCascade:
        if isinstance(self.method, BandFit):
            raise AttributeError("a band fit has no Cascade; from_labelled trains one")
        return self.method

    def predict(self, axis: Any, spectra: Any, *, progress: Progress | None = None) -> np.ndarray:
        """The baselines, in the order and shape of `spectra`; or UnlikeError."""
        baselines, distances = self.assess(axis, spectra, progress=progress)
        if rows := np.flatnonzero(distances > 1).tolist():
            listed = ", ".join(map(str, rows[:LISTED])) + (", …" if len(rows) > LISTED else "")
            raise UnlikeError(
                f"{len(rows)} of {distances.size} spectra (row {listed}) are unlike those this "
                "model was trained on; correct_all gives every spectrum a baseline",
                rows,
            )
        return baselines

    def assess(
        self, axis: Any, spectra: Any, *, progress: Progress | None = None, force: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The baselines, and each spectrum's distance from the training set.

        Past a distance of 1 a spectrum is unlike it, and its baseline is NaN unless `force`.
        """
        baselines, distances, _ = self.examine(axis, spectra, progress=progress)
        if not force:
            baselines[distances > 1] = np.nan
        return baselines, distances

    @serial_blas()
    def examine(
        self, axis: Any, spectra: Any, *, progress: Progress | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every spectrum's baseline and distance, and the `Fault` at each of its points, or 0."""
        shape = np.shape(spectra)
        axis, spectra = checked(axis, spectra)
        if not self.grid.suits(axis, self.method.cover):
            raise UnlikeError(
                f"the axis runs from {axis.min():g} to {axis.max():g}, but this model was "
                f"trained on {self.grid.axis[0]:g} to {self.grid.axis[-1]:g}",
                range(len(spectra)),
            )
        baselines, faults = np.empty(spectra.shape), np.empty(spectra.shape, np.uint8)
        distances, places = np.empty(len(spectra)), np.unique(axis, return_inverse=True)[1]
        for part in slices(len(spectra), BLOCK):
            found, distances[part], marks = self.method.estimate(
                self.grid, *ascending(axis, spectra[part])
            )
            baselines[part], faults[part] = found[:, places], marks[:, places]
            if progress:
                progress(min(part.stop, len(spectra)), len(spectra))
        return baselines.reshape(shape), distances.reshape(shape[:-1]), faults.reshape(shape)

    @serial_blas()
    def measure_bands(self, axis: Any, spectra: Any) -> np.ndarray:
        """(..., bands, 4): the position, FWHM, height and area of `bands` in each raw spectrum."""
        baselines, _, faults = self.examine(axis, spectra)
        corrected = np.where(is_lost(faults) | (faults == Fault.SPIKE), np.nan, spectra - baselines)
        axis, rows = ascending(np.asarray(axis, float), corrected.reshape(-1, len(axis)))
        found = np.array([measure(axis, row, self.bands) for row in rows])
        return found.reshape(*corrected.shape[:-1], *found.shape[1:])

    @property
    def backend_choice(self) -> BackendChoice:
        """A band fit uses no backend."""
        is_fit = isinstance(self.method, BandFit)
        return BackendChoice("auto", None) if is_fit else self.cascade.backend_choice

    def to_archive(self) -> tuple[Header, Arrays]:
        header, arrays = storage.pack_parts(self.grid, self.method, self.bands)
        return self._envelope() | header, arrays

    @classmethod
    def _unpack(cls, header: Header, arrays: Arrays, backend: Any, threads: int | None) -> Self:
        return cls(*storage.unpack_parts(header, arrays, backend, threads))

    @classmethod
    def _upgraded(cls, state: Any) -> tuple[Any, ...]:
        if "cascade" in state:  # a pickle of release 0.1
            state["method"] = TrainedCascade(*map(state.pop, ("cascade", "coding", "likeness")))
        return cls(state["grid"], state["method"], state["bands"]).__getstate__()
