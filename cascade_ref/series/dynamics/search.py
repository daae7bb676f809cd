"""Choosing a reservoir: many are scored on small cubes, and the best few on a large one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from ...backends import Backend
from ...config import CascadeConfig, ReadoutConfig, ReservoirConfig, TableConfig
from ...linear.forward import ForwardSplit
from .network import EchoStateNetwork

MOST_DIM, LEAST_DIM = 11, 8  # of the last round's cube, which has at most a vertex for each step
CONSTANTS = 0.25  # the share of the vertices that are driven by 1
FIRST_EXPONENT = -6
CLEARLY = 0.98  # the large cube must bring the squared error down to this share


class Knobs(NamedTuple):
    gain: float
    feedback: float  # what is left of a state after the delay line's mean lag
    bias: float
    leak: float
    depth: int

    def config(self, dim: int) -> CascadeConfig:
        reservoir = ReservoirConfig(
            spectral_radius=round(self.feedback ** (2 / (self.depth + 1)), 3),
            input_scaling=self.gain,
            leak_rate=self.leak,
            history_depth=self.depth,
            bias_scaling=self.bias,
        )
        return CascadeConfig(
            dim=dim,
            input="table",
            stages="orbit",
            table=TableConfig(constants=CONSTANTS, radius=0),
            reservoir=reservoir,
            readout=ReadoutConfig(method="ridge"),
        )


# These values and the rounds below were set on NARMA, Mackey-Glass, Lorenz and the Santa Fe laser.
VALUES: dict[str, Sequence[float]] = {
    "gain": (0.01, 0.03, 0.1, 0.3, 1, 3),
    "feedback": (0.2, 0.4, 0.6, 0.8, 0.95, 1.15),
    "bias": (0, 0.3, 1, 3),
    "leak": (0.1, 0.25, 0.5, 1),
    "depth": (1, 4, 16),
}
STARTS = [
    Knobs(gain, feedback, 1, leak, depth)
    for depth, feedback, gain, leak in product((1, 4, 16), (0.6, 0.95), (0.01, 0.1, 1), (0.25, 1))
]
PROMOTED, CLIMBS, FINALISTS = 6, 9, 3  # a climb tries two neighbours of the best so far


class ReservoirTrial(NamedTuple):
    network: EchoStateNetwork
    split: ForwardSplit
    exponent: int  # of the best penalty
    error: float


class Score(NamedTuple):
    error: float
    exponent: int


def search(
    backend: Backend, attempt: Callable[[CascadeConfig, int], ReservoirTrial], steps: int
) -> ReservoirTrial:
    """The best trial. `attempt(config, the penalty's first exponent)` makes one."""
    dim = min(max(steps.bit_length() - 1, LEAST_DIM), MOST_DIM)

    def scores(firsts: dict[Knobs, int], dim: int) -> dict[Knobs, Score]:
        def score(knobs: Knobs) -> Score:
            trial = attempt(knobs.config(dim), firsts[knobs])
            return Score(trial.error, trial.exponent)

        return dict(zip(firsts, backend.scheduler.map(score, list(firsts)), strict=True))

    found = scores(dict.fromkeys(STARTS, FIRST_EXPONENT), dim - 3)
    found = scores({k: found[k].exponent for k in _varied(found)[:PROMOTED]}, dim - 2)
    for _ in range(CLIMBS):
        found |= scores(dict(islice(_untried(found), 2)), dim - 2)
    finalists = _varied(found)[:FINALISTS]
    trials = (attempt(knobs.config(dim), found[knobs].exponent) for knobs in finalists)
    large, small = min(trials, key=lambda trial: trial.error), found[finalists[0]]
    if large.error < CLEARLY * small.error:
        return large
    return attempt(finalists[0].config(dim - 2), small.exponent)


def _ranked(found: dict[Knobs, Score]) -> list[Knobs]:
    return sorted(found, key=found.__getitem__)


def _varied(found: dict[Knobs, Score]) -> list[Knobs]:
    """Ranked, but the best of another depth comes second: small cubes judge depth poorly."""
    best, *rest = _ranked(found)
    other = [knobs for knobs in rest if knobs.depth != best.depth][:1]
    return [best, *other, *(knobs for knobs in rest if knobs not in other)]


def _untried(found: dict[Knobs, Score]) -> Iterator[tuple[Knobs, int]]:
    """The neighbours of the best, then of the next best, each with that one's exponent."""
    for knobs in _ranked(found):
        for name, values in VALUES.items():
            i = values.index(getattr(knobs, name))
            for value in (*values[max(0, i - 1) : i], *values[i + 1 : i + 2]):
                neighbour = Knobs._make((knobs._asdict() | {name: value}).values())
                if neighbour not in found:
                    yield neighbour, found[knobs].exponent
