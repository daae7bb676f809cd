"""How long a closed loop follows the Lorenz system, from 5,000 steps of it."""

import numpy as np
from reservoirpy.datasets import lorenz

from cascade_ref.series import Forecaster

from ..report import StudyReport
from .shared import Options, report

STEP, LEARNT, HORIZON = 0.03, 5000, 500
STARTS = (500, 1500, 2500)
EXPONENT = 0.906  # the system's largest Lyapunov exponent
LOST = 0.4  # the NRMSE of a step at which the forecast is no longer right


def valid_time(options: Options, y: np.ndarray) -> float:
    forecast = Forecaster(HORIZON, closed_loop=True, **options).fit(y[:LEARNT]).predict()
    misses = (forecast - y[LEARNT : LEARNT + HORIZON]) / y.std(axis=0)
    is_lost = np.sqrt(np.square(misses).mean(axis=1)) > LOST
    return float(np.argmax([*is_lost, True]) * STEP * EXPONENT)


def run(options: Options, quick: bool) -> StudyReport:
    steps = STARTS[-1] + LEARNT + HORIZON
    exact = lorenz(steps, h=STEP, method="DOP853", rtol=1e-10, atol=1e-10)
    kinds = {"x, y and z": exact, "x alone": exact[:, :1], "tolerance 1e-3": lorenz(steps, h=STEP)}
    results = {
        f"from step {start}": {kind: valid_time(options, y[start:]) for kind, y in kinds.items()}
        for start in (STARTS[:1] if quick else STARTS)
    }
    return report("Lorenz in closed loop: Lyapunov times", results, kinds)
