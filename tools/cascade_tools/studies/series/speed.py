"""Recording states beside the peers, a streamed step, and the memory of a long fit."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from hypercube_esn import ESN
from reservoirpy.nodes import Reservoir

from cascade_ref import CascadeConfig, ReservoirConfig
from cascade_ref.series import SeriesRegressor

from ..report import StudyReport
from .shared import Options, report, timed

DIMS, STEPS, ROUNDS = (8, 10, 12), 5000, 5
SETTINGS: dict[str, Any] = {
    "seed": 2,
    "history_depth": 4,
    "spectral_radius": 0.9,
    "input_scaling": 0.5,
    "bias_scaling": 0.3,
}
MEMORY_DIM, SHORT, LONG = 7, 100_000, 10_000_000


def _model(options: Options, dim: int, **changes: Any) -> SeriesRegressor:
    reservoir = ReservoirConfig(**SETTINGS | changes)
    return SeriesRegressor(CascadeConfig(dim=dim, reservoir=reservoir), **options)


def _microseconds(job: Callable[[np.ndarray], Any], u: np.ndarray, rounds: int = ROUNDS) -> float:
    job(u[:10])
    return 1e6 * min(timed(partial(job, u))[1] for _ in range(rounds)) / len(u)


def _recording(options: Options, dim: int, u: np.ndarray) -> dict[str, float]:
    ours, ancestor = _model(options, dim), ESN(dim=dim, **SETTINGS)
    sparse = Reservoir(1 << dim, rc_connectivity=10 / (1 << dim), seed=0)

    def ancestors_states(u: np.ndarray) -> np.ndarray:
        ancestor.reservoir_run(u, clear_recorded=True)
        return ancestor.collected_states()

    np.testing.assert_allclose(ours.states(u[:100]), ancestors_states(u[:100]), atol=1e-5)
    return {
        "ours": _microseconds(ours.states, u),
        "hypercube-esn": _microseconds(ancestors_states, u, 2),
        "ReservoirPy": _microseconds(Reservoir(1 << dim, seed=0).run, u[:1000], 2),
        "with 10 links a unit": _microseconds(sparse.run, u[:1000], 2),
    }


def _streaming(options: Options, depth: int, u: np.ndarray) -> float:
    stream = _model(options, 10, history_depth=depth).fit(u, np.roll(u, 1)).stream()
    return _microseconds(lambda rows: list(map(stream.step, rows)), u)


def _peak_megabytes(options: Options, steps: int) -> float:
    u = np.random.default_rng(0).uniform(-1, 1, steps)
    y = u * np.roll(u, 1)
    tracemalloc.start()
    _model(options, MEMORY_DIM).fit(u, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(options: Options, quick: bool) -> StudyReport:
    u = np.random.default_rng(0).uniform(-1, 1, (STEPS, 1)).astype(np.float32)
    results = {f"dim {dim}": _recording(options, dim, u) for dim in (DIMS[:1] if quick else DIMS)}
    more = {f"µs_a_streamed_step_at_depth_{h}": _streaming(options, h, u) for h in (1, 4, 16)}
    _peak_megabytes(options, STEPS)  # compiling is no part of the peak
    for steps in (SHORT,) if quick else (SHORT, LONG):
        more[f"peak_MB_to_fit_{steps:,}_steps"] = _peak_megabytes(options, steps)
    return report("Recording states: µs a step", results, results["dim 8"], **more)
