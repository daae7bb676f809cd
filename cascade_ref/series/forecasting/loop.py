"""The reservoir's forecast: it learns each step's change, and is then fed its own outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...backends import Backend
from ...config import CascadeConfig
from ..dynamics.model import DynamicModel, read_out
from ..dynamics.recordings import Recordings
from ..dynamics.search import Knobs
from ..dynamics.training import train

# A small middling reservoir, which shows whether a search would be worth its time.
SCOUT = Knobs(gain=0.3, feedback=0.6, bias=1, leak=1, depth=1).config(dim=7)
JITTERS = (1e-5, 1e-4, 1e-3)  # of each channel's deviation
CLEAN = 0.03  # with a larger NRMSE in the changes, the data has noise enough of its own
WARM_UP = 1000  # steps before the first origin, from which the reservoir is run
MARGIN = 0.1  # of the range so far; a loop that left the known states further could run away


@dataclass(frozen=True)
class Loop:
    backend: Backend
    model: DynamicModel
    jitter: float

    @classmethod
    def fit(
        cls, backend: Backend, y: np.ndarray, config: CascadeConfig | None, jitter: float = 0
    ) -> "Loop":
        """To (steps, channels) values with no gaps. With no config, one is searched for."""
        u = y[:-1] + jitter * y.std(axis=0) * np.random.default_rng(0).normal(size=y[1:].shape)
        return cls(backend, train(backend, Recordings.of(u, y[1:] - u), config), jitter)

    def steadier(self, y: np.ndarray) -> Iterator["Loop"]:
        """The same reservoir, fitted to `y` with noise on its inputs.

        A fit to clean data never sees a state off the track, and may drive one further off.
        """
        if self.model.error < CLEAN:
            for jitter in JITTERS:
                yield self.fit(self.backend, y, self.config, jitter)

    @property
    def config(self) -> CascadeConfig:
        return self.model.network.stages.config

    def forecasts(self, y: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
        """(channels, origins, horizon). An origin is the last step that its forecast sees."""
        runner, wiring = self.model.network.runner(self.backend), self.model.network.wiring
        carries, carry, start = [], runner.rest(1), max(0, origins[0] - WARM_UP)
        for origin in origins:
            _, carry = runner.advance(wiring.sources(y[start:origin, None]), wiring.matrix, carry)
            carries.append(carry)
            start = origin
        carry, now = self.backend.memory.join(carries), y[origins]
        low, high = (f.accumulate(y)[origins] for f in (np.minimum, np.maximum))
        low, high = low - MARGIN * (high - low), high + MARGIN * (high - low)
        paths = np.empty((horizon, *now.shape))
        for k in range(horizon):
            sources = wiring.sources(now)
            states, carry = runner.advance(sources[None], wiring.matrix, carry)
            change = read_out(self.model.weights, states[0], sources)
            paths[k] = now = np.clip(now + change, low, high)
        return paths.T
