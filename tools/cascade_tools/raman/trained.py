"""Baselines from a Cascade, trained on labelled spectra as the paper does it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cascade_ref import Cascade, CascadeConfig, presets
from cascade_ref.backends import slices
from cascade_ref.base import checks

from .coding import FieldCoding, dim_for
from .faults import Inspection, bridged, despiked
from .grid import OVERHANG, Grid, ascending
from .likeness import Likeness
from .survey import BLOCK

STUDIED = 4000  # spectra, from which the likeness is learnt


@dataclass(frozen=True, eq=False)
class TrainedCascade:
    cascade: Cascade
    coding: FieldCoding
    likeness: Likeness

    cover = 1 - OVERHANG

    @classmethod
    def of(
        cls,
        cascade: Cascade,
        grid: Grid,
        axis: np.ndarray,
        spectra: np.ndarray,
        baselines: np.ndarray,
        **watching: Any,
    ) -> Self:
        """`watching` is the progress and callback for `Cascade.fit`."""
        coding, blocks = FieldCoding(grid.positions, dim_for(grid.size)), []
        for part in slices(len(spectra), BLOCK):
            rows = _on_grid(grid, *ascending(axis, spectra[part]))
            blocks.append(coding.examples(rows, grid.values(*ascending(axis, baselines[part]))))
        cascade.fit(*map(np.concatenate, zip(*blocks, strict=True)), **watching)
        # At random, since a map's rows repeat with its width.
        some = np.random.default_rng(0).permutation(len(spectra))[:STUDIED]
        rows = _on_grid(grid, *ascending(axis, spectra[some]))
        return cls(cascade, coding, Likeness.of(coding.t, rows))

    def estimate(
        self, grid: Grid, axis: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Baselines, distances and faults, of rows on an ascending axis.

        Faults are named. Only gaps and spikes are mended, since the labels may have had the rest.
        """
        values = _on_grid(grid, axis, rows)
        frame = self.coding.frame(values)
        outputs = self.cascade.predict(self.coding.fields(values, *frame))
        source = None if np.array_equal(axis, grid.axis) else bridged(axis, rows, np.isnan(rows))
        return (
            grid.restore(axis, self.coding.baselines(outputs, *frame)),
            self.likeness.distances(self.coding.t, values, source) / self.likeness.limit,
            Inspection.of(axis, rows, None).marks,
        )

    def fields(self, grid: Grid, axis: np.ndarray, rows: np.ndarray) -> np.ndarray:
        values = _on_grid(grid, axis, rows)
        return self.coding.fields(values, *self.coding.frame(values))


def _on_grid(grid: Grid, axis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return grid.values(axis, despiked(bridged(axis, rows, np.isnan(rows))))


def published_config(outputs: int, method: str, epochs: int | None, stages: str) -> CascadeConfig:
    ridge, dim = checks.choice("method", method, ("ridge", "adam")) == "ridge", dim_for(outputs)
    readout = {"method": "ridge" if ridge else "cnn", "num_outputs": outputs}
    if epochs is not None:
        readout["epochs"] = epochs
    # A face as large as the cube has no neighbours off it, and passes almost nothing.
    exciter = {"subcube_dim": min(presets.RAMAN.exciter.subcube_dim, dim - 2)}
    return presets.RAMAN.replace(dim=dim, stages=stages, readout=readout, exciter=exciter)
