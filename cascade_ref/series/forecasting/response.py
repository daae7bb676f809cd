"""How a forecast responds to its known inputs: directly, and through an echo state network."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...backends import Backend
from ...base import INLINE, Axes
from ...data import ColumnCoder
from ...data.column_summary import ColumnSummary
from ...frozen.stages import FrozenStages
from ..dynamics.network import EchoStateNetwork, Wiring
from ..dynamics.search import Knobs
from ..running import check_stages

# Its delay line is one state deep, so that the last state is all that a forecast must keep.
KNOBS = Knobs(gain=0.6, feedback=0.5, bias=1, leak=1, depth=1)
LEAST_DIM, MOST_DIM = 7, 9
KNOTS = np.array([-1, -0.5, 0, 0.5, 1, 1.5])  # in deviations from an input's mean
BEND = 0.7  # the size of a bend, beside that of its input


def network_for(drives: np.ndarray) -> EchoStateNetwork:
    """For the (steps, width) inputs and calendar of a history."""
    config = KNOBS.config(dim=min(max(len(drives).bit_length() - 2, LEAST_DIM), MOST_DIM))
    return EchoStateNetwork(FrozenStages(config), Wiring.fit(ColumnSummary.of("X", drives), config))


def bent(network: EchoStateNetwork, drives: np.ndarray, width: int) -> np.ndarray:
    """The first `width` drives, standardised, and their bends: load rises in heat and cold."""
    inputs = network.wiring.sources(drives)[:, :width]
    return np.hstack([inputs, *(BEND * np.abs(inputs - knot) for knot in KNOTS)])


def states_of(
    backend: Backend, network: EchoStateNetwork, drives: np.ndarray, last: np.ndarray | None = None
) -> np.ndarray:
    """(steps, N), going on from the `last` state or from rest."""
    runner, wiring = network.runner(backend), network.wiring
    carry = runner.rest(1) if last is None else runner.resume(last[None])
    states, _ = runner.advance(wiring.sources(drives[:, None]), wiring.matrix, carry)
    return states[:, 0]


@dataclass(frozen=True)
class Response:
    """What the inputs of the steps to come add to each channel, on that channel's scale."""

    coder: ColumnCoder
    network: Annotated[EchoStateNetwork, INLINE]
    last: Annotated[np.ndarray, Axes("N", dtype=np.float32)]  # the state at the history's end
    calendar: Annotated[np.ndarray, Axes("horizon", "calendar")]  # the network's other inputs
    # Of the `bent` inputs and then the states, for the methods without and with the reservoir.
    readouts: Annotated[np.ndarray, Axes("channels", 2, "features")]
    reservoir_shares: Annotated[np.ndarray, Axes("horizon", "channels")]
    given: Annotated[np.ndarray, Axes("horizon", "given")]  # the coded inputs in use
    lacking: str | None  # why those will not do

    def check(self) -> None:
        width, N = self.given.shape[1], len(self.last)
        check_stages(self.network.stages, N)
        drives = width + self.calendar.shape[1]
        features = width * (1 + len(KNOTS)) + N
        if len(self.network.wiring.mean) != drives or self.readouts.shape[2] != features:
            raise ValueError("its weights do not match its inputs")

    def effects(self, backend: Backend) -> np.ndarray:
        """(horizon, channels)"""
        drives = np.hstack([self.given, self.calendar])
        inputs = bent(self.network, drives, self.given.shape[1])
        features = np.hstack([inputs, states_of(backend, self.network, drives, self.last)])
        plain, curved = np.einsum("tf,cmf->mtc", features, self.readouts)
        return plain + self.reservoir_shares * (curved - plain)
