"""A Cascade trained to give the baselines of one material's spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cascade_ref import Cascade, CascadeConfig, checks, presets
from cascade_ref.backends import slices
from cascade_ref.backends.blas import serial_blas
from cascade_ref.data.rows import Progress
from cascade_ref.readout.cnn.training import Callback
from cascade_ref.storage.files import PathLike

from . import storage
from .coding import Coding, baseline_basis, dim_for
from .grid import Grid, checked, same_range
from .likeness import Likeness, commonest_material
from .material import Material, roughened
from .shapes import CENTRE, WIDTH

# Low gains keep the stages nearly linear: a baseline is a small difference of large values.
CONFIG = CascadeConfig().replace(
    dim=8,
    T=6,
    exciter={"input_scaling": 0.01, "subcube_dim": 2},
    reservoir={"spectral_radius": 0.3, "bias_scaling": 0.0},
    readout={"method": "ridge", "task": "regression"},
)
POINTS = 1280  # a longer spectrum is averaged down to this
STUDIED, GENERATED, BLOCK = 512, 4000, 256  # numbers of spectra
WIDEST = 0.07  # the default limit on a band's FWHM, as a share of the axis


class UnlikeError(ValueError):
    """Some spectra are unlike the training set. `rows` says which."""

    def __init__(self, message: str, rows: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


@dataclass(frozen=True, eq=False)
class BaselineModel:
    """Make one with `from_spectra`, `from_labelled` or `load`."""

    cascade: Cascade
    grid: Grid = field(repr=False)
    coding: Coding = field(repr=False)
    likeness: Likeness = field(repr=False)
    bands: np.ndarray = field(repr=False)  # rows of centre and FWHM, in the axis's units

    @classmethod
    @serial_blas()
    def from_spectra(
        cls,
        axis: Any,
        spectra: Any,
        *,
        bands: Sequence[float | Sequence[float]] = (),
        max_width: float | None = None,
        stages: str = "cascade",
        seed: int = 0,
        backend: str = "auto",
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Find the bands of the commonest material in `spectra`, and train on generated ones.

        `bands` are known ones, each a centre or (centre, FWHM). No other band is wider than
        `max_width`. Both are in the axis's units.
        """
        axis, spectra = checked(axis, spectra)
        grid, rng = Grid.of(axis, POINTS), np.random.default_rng(checks.seed("seed", seed))
        t, span = grid.positions, float(np.ptp(axis))
        dim = min(CONFIG.dim, dim_for(len(t)))
        cascade = Cascade(CONFIG.replace(dim=dim, stages=stages), backend=backend, threads=threads)
        widest = WIDEST * span if max_width is None else max_width
        widest = checks.number("max_width", widest, 0, span, above=True) / (2 * span)
        real = commonest_material(t, grid.values(axis, _spread(spectra, STUDIED)))
        material = Material.of(t, real, _known(bands, grid), widest, progress)
        signals, baselines, noise = material.generate(GENERATED, rng)
        rows = signals + baselines + noise
        coding = Coding(t, dim, baseline_basis(t, rows[:200], baselines[:200]))
        cascade.fit(*coding.examples(rows, baselines))
        likeness = Likeness.of(t, roughened(signals, rng) + baselines, real)
        found = material.mean.bands[np.argsort(material.mean.bands[:, CENTRE])]
        table = [axis.min() + span * found[:, CENTRE], 2 * span * np.exp(found[:, WIDTH])]
        return cls(cascade, grid, coding, likeness, np.column_stack(table))

    @classmethod
    @serial_blas()
    def from_labelled(
        cls,
        axis: Any,
        spectra: Any,
        baselines: Any,
        *,
        method: str = "ridge",
        epochs: int = presets.RAMAN.readout.epochs,
        stages: str = "cascade",
        backend: str = "auto",
        threads: int | None = None,
        progress: Progress | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train the raman preset on known baselines, by "ridge" or by the published "adam"."""
        axis, spectra = checked(axis, spectra)
        _, baselines = checked(axis, baselines, "baselines")
        if len(baselines) != len(spectra) or len(spectra) < 2:
            raise ValueError(
                "training needs two or more spectra and a baseline for each, "
                f"got {len(spectra)} and {len(baselines)}"
            )
        grid = Grid.of(axis, presets.RAMAN.N)
        coding = Coding(grid.positions, dim_for(grid.size))
        config = published_config(coding.dim, grid.size, method, epochs, stages)
        cascade = Cascade(config, backend=backend, threads=threads)
        blocks = [
            coding.examples(
                grid.values(axis, spectra[part]), grid.values(axis, baselines[part], despike=False)
            )
            for part in slices(len(spectra), BLOCK)
        ]
        fields, targets = map(np.concatenate, zip(*blocks, strict=True))
        cascade.fit(fields, targets, progress=progress, callback=callback)
        rows = grid.values(axis, _spread(spectra, GENERATED))
        return cls(cascade, grid, coding, Likeness.of(coding.t, rows, rows), np.empty((0, 2)))

    def predict(self, axis: Any, spectra: Any, *, progress: Progress | None = None) -> np.ndarray:
        """The baselines, in the order and shape of `spectra`; or UnlikeError."""
        baselines, distances = self.assess(axis, spectra, progress=progress)
        if rows := np.flatnonzero(distances > 1).tolist():
            listed = ", ".join(map(str, rows[:10])) + ", …" * (len(rows) > 10)
            raise UnlikeError(
                f"{len(rows)} of {distances.size} spectra (row {listed}) are unlike those this "
                "model was trained on; correct_all trains a model for each material",
                rows,
            )
        return baselines

    @serial_blas()
    def assess(
        self, axis: Any, spectra: Any, *, progress: Progress | None = None, force: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The baselines, and each spectrum's distance from the training set.

        Past a distance of 1 a spectrum is unlike it, and its baseline is NaN unless `force`.
        """
        shape = np.shape(spectra)
        axis, spectra = checked(axis, spectra)
        if not same_range(own := self.grid.axis, axis):
            raise UnlikeError(
                f"the axis runs from {axis.min():g} to {axis.max():g}, but this model was "
                f"trained on {own[0]:g} to {own[-1]:g}",
                range(len(spectra)),
            )
        baselines, distances = np.empty(spectra.shape), np.empty(len(spectra))
        order, resampled = np.argsort(axis), not np.array_equal(np.unique(axis), own)
        for part in slices(len(spectra), BLOCK):
            rows = self.grid.values(axis, spectra[part])
            frame = self.coding.frame(rows)
            outputs = self.cascade.predict(self.coding.fields(rows, *frame))
            baselines[part] = self.grid.restore(axis, self.coding.baselines(outputs, *frame))
            source = spectra[part][:, order].astype(float) if resampled else None
            distances[part] = self.likeness.distances(self.coding.t, rows, source)
            if progress:
                progress(min(part.stop, len(spectra)), len(spectra))
        distances /= self.likeness.limit
        if not force:
            baselines[distances > 1] = np.nan
        return baselines.reshape(shape), distances.reshape(shape[:-1])

    def fields(self, axis: Any, spectra: Any) -> np.ndarray:
        """What the Cascade is given for these spectra, as for `cascade.probe`."""
        rows = self.grid.values(*checked(axis, spectra))
        return self.coding.fields(rows, *self.coding.frame(rows))

    def save(self, path: PathLike) -> None:
        storage.write(path, self.cascade, self.grid, self.coding, self.likeness, self.bands)

    @classmethod
    def load(cls, path: PathLike, backend: str = "auto", threads: int | None = None) -> Self:
        return cls(*storage.read(path, backend, threads))


def published_config(
    dim: int, outputs: int, method: str, epochs: int, stages: str
) -> CascadeConfig:
    ridge = checks.choice("method", method, ("ridge", "adam")) == "ridge"
    readout = {"method": "ridge" if ridge else "cnn", "num_outputs": outputs, "epochs": epochs}
    # A face as large as the cube has no neighbours off it, and passes almost nothing.
    exciter = {"subcube_dim": min(presets.RAMAN.exciter.subcube_dim, dim - 2)}
    return presets.RAMAN.replace(dim=dim, stages=stages, readout=readout, exciter=exciter)


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many rows. They are drawn at random, since a map's rows repeat with its width."""
    return rows[np.random.default_rng(0).permutation(len(rows))[:most]]


def _known(bands: Sequence[float | Sequence[float]], grid: Grid) -> np.ndarray:
    """Centres and half widths, as shares of the axis."""
    low, high = grid.axis[[0, -1]].tolist()
    table = np.zeros((len(bands), 2))
    for row, band in zip(table, bands, strict=True):
        values = np.ravel(band).tolist()
        if len(values) not in (1, 2):
            checks.refuse("each band", "a centre or (centre, FWHM)", band)
        centre, width = [*values, 0.01 * (high - low)][:2]
        row[0] = checks.number("a band's centre", centre, low, high) - low
        row[1] = checks.number("a band's FWHM", width, 0, high - low, above=True) / 2
    return table / (high - low)
