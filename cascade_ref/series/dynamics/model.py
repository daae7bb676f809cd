"""A fitted echo state network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import checks
from ...backends import Backend
from ...data.columns import ColumnCoder
from ...data.columns.stored import coder_from_json, coder_to_json
from ...data.rows import Rows
from ...storage.archive import stored
from ..estimator import Arrays, Header
from ..running import pack_stages, unpack_stages
from .network import Network, Wiring


def read_out(weights: np.ndarray, states: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """In float64, since a readout's weights can be large and nearly cancel."""
    N = states.shape[-1]
    return states.dot(weights[:N]) + sources.dot(weights[N:])


@dataclass(frozen=True)
class Regressor:
    """Weights are (states + sources, outputs), in the units of the targets.

    A reservoir that has just left rest is in states that the main readout never saw, and there it
    can be wildly wrong. So the first `handover` steps have a readout of their own.
    """

    network: Network
    weights: np.ndarray
    early_weights: np.ndarray
    handover: int
    error: float  # the NRMSE in validation
    flat: bool = False  # y was 1-D, so predictions are too
    coder: ColumnCoder | None = None  # u was a data frame

    def predict(self, backend: Backend, series: Sequence[Rows]) -> list[np.ndarray]:
        results = [np.empty((rows.count, self.weights.shape[1])) for rows in series]
        for piece in self.network.run(backend, series):
            out = results[piece.series][piece.steps]
            out[:] = read_out(self.weights, piece.states, piece.sources)
            early = slice(max(0, self.handover - piece.steps.start))
            out[early] = read_out(self.early_weights, piece.states[early], piece.sources[early])
        return results

    def pack(self) -> tuple[Header, Arrays]:
        header = pack_stages(self.network.stages)
        header |= {name: getattr(self, name) for name in ("handover", "error", "flat")}
        header["coder"] = self.coder and coder_to_json(self.coder)
        arrays = {"weights": self.weights, "early_weights": self.early_weights}
        return header, arrays | vars(self.network.wiring)

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays) -> "Regressor":
        stages, width = unpack_stages(header), arrays["mean"].size
        wiring = Wiring(
            stored(arrays, "mean", "f", (width,)),
            stored(arrays, "scale", "f", (width,)),
            stored(arrays, "matrix", "f", (width + 1, stages.config.N)).astype(np.float32),
        )
        shape = stages.config.N + width + 1, arrays["weights"].shape[1]
        return cls(
            Network(stages, wiring),
            stored(arrays, "weights", "f", shape).copy(),
            stored(arrays, "early_weights", "f", shape).copy(),
            checks.integer("its handover", header["handover"], 0, 2**31),
            float(header["error"]),
            checks.flag("its flat", header["flat"]),
            header["coder"] and coder_from_json(header["coder"]),
        )
