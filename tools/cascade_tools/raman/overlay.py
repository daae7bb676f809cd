"""Spectra with their baselines drawn over them, and the corrected traces below."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cascade_ref.base import PathLike

from ..plots import figure
from .batch import Outcome, each_spectrum

MIN_PANELS, MAX_PANELS = 6, 18
TITLE_LENGTH = 56


@dataclass(frozen=True)
class Panel:
    title: str
    axis: np.ndarray
    spectrum: np.ndarray
    baseline: np.ndarray  # NaN if the spectrum was left uncorrected
    corrected: np.ndarray
    note: str = ""
    truth: np.ndarray | None = None
    second: np.ndarray | None = None  # another opinion on the baseline


def chosen_panels(outcomes: Sequence[Outcome]) -> list[Panel]:
    """The most doubtful, up to three a file; one for each model and kind of note; then others."""
    spots, firsts = list(each_spectrum(outcomes)), dict[object, int]()
    for i, (outcome, row) in enumerate(spots):
        for kind in (outcome.material[row], *(note.split()[0] for note in outcome.notes(row))):
            firsts.setdefault(kind, i)
    doubts = np.concatenate([o.doubts * (o.doubts >= np.sort(o.doubts)[-3:][0]) for o in outcomes])
    worst = [i for i in np.argsort(-doubts)[: MAX_PANELS // 2].tolist() if doubts[i] > 1]
    chosen = list(dict.fromkeys([*worst, *sorted(firsts.values())]))[:MAX_PANELS]
    others = np.setdiff1d(np.arange(len(spots)), chosen)
    count = min(len(others), max(0, MIN_PANELS - len(chosen)))
    chosen += others[np.linspace(0, len(others) - 1, count).astype(int)].tolist()
    return [
        Panel(
            o.file.label(row),
            o.axis,
            o.spectra[row],
            o.baselines[row],
            o.corrected[row],
            "; ".join(o.notes(row)),
            second=o.second_baseline(row) if o.doubts[row] > 1 else None,
        )
        for o, row in (spots[i] for i in chosen)
    ]


def write_overlay(path: PathLike, panels: Sequence[Panel], title: str = "") -> None:
    columns = min(int(np.ceil(np.sqrt(len(panels)))), 3)
    rows = -(-len(panels) // columns)
    with figure(path, max(8, 5 * columns), max(5.5, 3.8 * rows)) as canvas:
        grid = canvas.add_gridspec(2 * rows, columns, height_ratios=[3, 2] * rows)
        for i, panel in enumerate(panels):
            row, column = divmod(i, columns)
            above = canvas.add_subplot(grid[2 * row, column])
            _draw(above, canvas.add_subplot(grid[2 * row + 1, column], sharex=above), panel)
        for axes in canvas.axes[:2]:
            axes.legend(fontsize=8)
        if title:
            canvas.suptitle(title)


def _draw(above: Any, below: Any, panel: Panel) -> None:
    order = np.argsort(panel.axis)
    x, y, baseline = panel.axis[order], panel.spectrum[order], panel.baseline[order]
    title = panel.title
    if len(title) > TITLE_LENGTH:
        title = "…" + title[-TITLE_LENGTH:]
    above.set_title(title, fontsize=9)
    above.tick_params(labelbottom=False)
    above.plot(x, y, color="0.45", linewidth=0.6, label="spectrum")
    if panel.truth is not None:
        above.plot(x, panel.truth[order], color="tab:orange", linewidth=3, label="true baseline")
    above.plot(x, baseline, color="tab:blue", linewidth=1.2, label="baseline found")
    if panel.second is not None:
        above.plot(x, panel.second[order], "--", color="tab:red", label="second opinion")
    below.axhline(0, color="tab:blue", linewidth=0.6)
    below.plot(x, panel.corrected[order], color="tab:green", linewidth=0.6, label="corrected")
    note = panel.note if len(panel.note) < TITLE_LENGTH else panel.note[:TITLE_LENGTH] + "…"
    below.set_title(note, fontsize=8, color="tab:red")
    if np.isnan(baseline).any():
        return
    # A laser line or one huge band would flatten the baseline out of sight.
    low = min(np.nanquantile(y, 0.003), baseline.min())
    room = 4 * (max(np.nanquantile(y, 0.93), baseline.max()) - low)
    if 0 < room < np.nanmax(y) - low:
        above.set_ylim(low - 0.04 * room, low + room)
