"""Spectra with their baselines drawn over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cascade_ref.storage.files import PathLike

from ..plots import figure

MAX_PANELS = 18


@dataclass(frozen=True)
class Panel:
    title: str
    axis: np.ndarray
    spectrum: np.ndarray
    baseline: np.ndarray  # NaN if the spectrum was left uncorrected
    truth: np.ndarray | None = None


def draw(axes: Any, panel: Panel) -> None:
    order = np.argsort(panel.axis)
    x, y, baseline = panel.axis[order], panel.spectrum[order], panel.baseline[order]
    title = panel.title if len(panel.title) < 56 else "…" + panel.title[-54:]
    axes.plot(x, y, color="0.45", linewidth=0.6, label="spectrum")
    axes.set_title(title, fontsize=9)
    if np.isnan(baseline).any():
        axes.set_title(f"{title}\nleft uncorrected", fontsize=9, color="tab:red")
        return
    if panel.truth is not None:
        axes.plot(x, panel.truth[order], color="tab:orange", linewidth=3, label="true baseline")
    axes.plot(x, baseline, color="tab:blue", linewidth=1.2, label="baseline found")
    # A laser line or one huge band would flatten the baseline out of sight.
    low = min(np.quantile(y, 0.003), baseline.min())
    room = 4 * (max(np.quantile(y, 0.93), baseline.max()) - low)
    if 0 < room < np.ptp(y):
        axes.set_ylim(low - 0.04 * room, min(low + room, y.max() + 0.04 * room))


def write_overlay(path: PathLike, panels: Sequence[Panel], title: str = "") -> None:
    columns = 1 if len(panels) == 1 else 2 if len(panels) <= 4 else 3
    rows = -(-len(panels) // columns)
    with figure(path, max(8, 5 * columns), max(4.5, 2.8 * rows)) as canvas:
        for i, panel in enumerate(panels):
            draw(canvas.add_subplot(rows, columns, i + 1), panel)
        canvas.axes[0].legend(fontsize=8)
        if title:
            canvas.suptitle(title)
