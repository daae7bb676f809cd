"""The plot of a forecast: a panel for each series."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cascade_ref.series import Backtest

from .forecast_tables import SeriesResult

SHOWN_HORIZONS, LEAST_SHOWN = 8, 100  # of the history's steps, whichever is more
MOST_PANELS = 12
STYLES = {
    "cascade": {"color": "C1", "linewidth": 1.4},
    "linear": {"color": "C2", "linewidth": 0.8, "linestyle": "--"},
    "naive": {"color": "0.55", "linewidth": 0.8, "linestyle": ":"},
}


def panels(results: Sequence[SeriesResult]) -> list[tuple[SeriesResult, int]]:
    return [(one, j) for one in results[:MOST_PANELS] for j in one.channels][:MOST_PANELS]


def draw(figure: Any, results: Sequence[SeriesResult], level: float) -> None:
    from matplotlib.dates import ConciseDateFormatter

    drawn = panels(results)
    every = figure.subplots(len(drawn), sharex=not results[0].key, squeeze=False)[:, 0]
    for (one, j), axes in zip(drawn, every, strict=True):
        past, future = one.history.steps, one.steps
        shown = slice(-max(SHOWN_HORIZONS * len(future), LEAST_SHOWN), None)
        marker = "." if len(future) < 3 else None  # a line through one point shows nothing
        axes.plot(past[shown], one.history.values[shown, j], "k", linewidth=1, label="history")
        if one.backtest:
            _draw_backtest(axes, past, one.backtest, j, marker)
        axes.plot(future, one.forecast[:, j], "C0", marker=marker, label="forecast")
        band = one.lower[:, j], one.upper[:, j]
        axes.fill_between(future, *band, color="C0", alpha=0.2, label=f"{100 * level:g}% interval")
        axes.set_ylabel(one.label(j))
        if past.dtype.kind == "M":
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    figure.legend(*every[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _draw_backtest(
    axes: Any, past: np.ndarray, backtest: Backtest, channel: int, marker: str | None
) -> None:
    for name, style in STYLES.items():
        for i, path in enumerate(backtest.forecasts[name][:, :, channel]):
            steps = past[backtest.cuts[i] :][: len(path)]
            label = f"backtest: {name}" if i == 0 else None
            axes.plot(steps, path, marker=marker, label=label, **style)
