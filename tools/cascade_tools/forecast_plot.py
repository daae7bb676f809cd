"""The plot of a forecast: a panel for each column."""

from typing import Any

import numpy as np

from cascade_ref.series import Backtest, Forecaster, History

SHOWN_HORIZONS, LEAST_SHOWN = 8, 100  # of the history's steps, whichever is more
MOST_PANELS = 12
STYLES = {
    "cascade": {"color": "C1", "linewidth": 1.4},
    "linear": {"color": "C2", "linewidth": 0.8, "linestyle": "--"},
    "naive": {"color": "0.55", "linewidth": 0.8, "linestyle": ":"},
}


def panels(history: History) -> int:
    return min(history.values.shape[1], MOST_PANELS)


def draw(
    figure: Any, history: History, model: Forecaster, backtest: Backtest | None, level: float
) -> None:
    from matplotlib.dates import ConciseDateFormatter

    past, future, forecast = history.steps, model.steps_, model.predict()
    lower, upper = model.predict_interval(level)
    shown = slice(-max(SHOWN_HORIZONS * len(future), LEAST_SHOWN), None)
    marker = "." if len(future) < 3 else None  # a line through one point shows nothing
    every = figure.subplots(panels(history), sharex=True, squeeze=False)[:, 0]
    for j, axes in enumerate(every):
        axes.plot(past[shown], history.values[shown, j], "k", linewidth=1, label="history")
        if backtest:
            _draw_backtest(axes, past, backtest, j, marker)
        axes.plot(future, forecast[:, j], "C0", marker=marker, label="forecast")
        label = f"{100 * level:g}% interval"
        axes.fill_between(future, lower[:, j], upper[:, j], color="C0", alpha=0.2, label=label)
        axes.set_ylabel((history.labels.names or [None] * (j + 1))[j])
    if past.dtype.kind == "M":
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _draw_backtest(
    axes: Any, past: np.ndarray, backtest: Backtest, channel: int, marker: str | None
) -> None:
    for name, style in STYLES.items():
        for i, path in enumerate(backtest.forecasts[name][:, :, channel]):
            steps = past[backtest.cuts[i] :][: len(path)]
            label = f"backtest: {name}" if i == 0 else None
            axes.plot(steps, path, marker=marker, label=label, **style)
