"""A fitted echo state network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...backends import Backend
from ...base import INLINE, Axes, Count
from ...data import ColumnCoder, Rows
from ..running import check_stages
from .network import EchoStateNetwork


def read_out(weights: np.ndarray, states: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """In float64, since a readout's weights can be large and nearly cancel."""
    N = states.shape[-1]
    return states.dot(weights[:N]) + sources.dot(weights[N:])


@dataclass(frozen=True)
class DynamicModel:
    """Weights are (states + sources, outputs), in the units of the targets.

    A reservoir that has just left rest is in states that the main readout never saw, and there it
    can be wildly wrong. So the first `handover` steps have a readout of their own.
    """

    network: Annotated[EchoStateNetwork, INLINE]
    weights: Annotated[np.ndarray, Axes("features", "outputs")]
    early_weights: Annotated[np.ndarray, Axes("features", "outputs")]
    handover: Count
    error: float  # the NRMSE in validation
    flat: bool = False  # y was 1-D, so predictions are too
    coder: ColumnCoder | None = None  # u was a data frame

    def check(self) -> None:
        wiring, N = self.network.wiring, self.network.stages.config.N
        check_stages(self.network.stages, wiring.matrix.shape[1])
        if not len(wiring.mean) + 1 == len(wiring.matrix) == len(self.weights) - N:
            raise ValueError("its weights do not match its inputs")

    def predict(self, backend: Backend, series: Sequence[Rows]) -> list[np.ndarray]:
        results = [np.empty((rows.count, self.weights.shape[1])) for rows in series]
        for piece in self.network.run(backend, series):
            out = results[piece.series][piece.steps]
            out[:] = read_out(self.weights, piece.states, piece.sources)
            early = slice(max(0, self.handover - piece.steps.start))
            out[early] = read_out(self.early_weights, piece.states[early], piece.sources[early])
        return results
