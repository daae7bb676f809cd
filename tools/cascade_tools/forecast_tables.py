"""What `cascade forecast` writes and prints, for one series or for many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cascade_ref.series import Backtest, History, Key, name_of

from .console import text_table

SHOWN_ROWS = 12
NamedColumns: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class SeriesResult:
    """One series' history and results. The curves are (horizon, channels)."""

    key: Key
    history: History
    backtest: Backtest | None
    steps: np.ndarray
    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    seasons: list[list[float]]
    weights: list[dict[str, float]]
    effects: list[list[str]]

    @property
    def channels(self) -> list[int]:
        """Those that have a forecast."""
        return np.flatnonzero(~np.isnan(self.forecast[0])).tolist()

    def label(self, channel: int) -> str:
        names = self.history.labels.names or []
        if not self.key:
            return str(names[channel])
        return name_of(self.key) + (f": {names[channel]}" if len(names) > 1 else "")


def forecast_columns(by: Sequence[str], results: Sequence[SeriesResult]) -> NamedColumns:
    parts = [
        _named(one, {"forecast": one.forecast, "lower": one.lower, "upper": one.upper})
        for one in results
    ]
    return _long(by, results, [one.steps for one in results], parts)


def backtest_columns(by: Sequence[str], results: Sequence[SeriesResult]) -> NamedColumns:
    steps, parts = [], []
    for one in results:
        backtest = one.backtest
        assert backtest is not None
        windows, horizon, channels = backtest.actual.shape
        ahead = np.tile(np.arange(1, horizon + 1), windows)
        steps.append(one.history.steps[np.repeat(backtest.cuts, horizon) + ahead - 1])
        curves = {"actual": backtest.actual} | backtest.forecasts
        curves |= {"lower": backtest.lower, "upper": backtest.upper}
        flat = {name: values.reshape(-1, channels) for name, values in curves.items()}
        parts.append({"ahead": ahead} | _named(one, flat))
    return _long(by, results, steps, parts)


def _named(result: SeriesResult, parts: NamedColumns) -> NamedColumns:
    """(rows, channels) arrays as columns, which carry the channel's name if there are several."""
    names = result.history.labels.names or []
    return {
        f"{name} {part}" if len(names) > 1 else part: values[:, j]
        for j, name in enumerate(names)
        for part, values in parts.items()
        if result.key or j in result.channels
    }


def _long(
    by: Sequence[str],
    results: Sequence[SeriesResult],
    steps: list[np.ndarray],
    parts: list[NamedColumns],
) -> NamedColumns:
    """The series one below another, after their keys and their dates."""
    keys = np.repeat(np.array([one.key for one in results], object), list(map(len, steps)), axis=0)
    columns = _steps(results[0].history, np.concatenate(steps))
    columns |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    names = [f"by {name}" if name in columns else name for name in by]
    return dict(zip(names, keys.astype(str).T, strict=True)) | columns


def _steps(history: History, steps: np.ndarray) -> NamedColumns:
    """ISO dates, as short as they can be, or step numbers."""
    if steps.dtype.kind != "M":
        return {"step": steps}
    both = np.concatenate([history.steps, steps])
    unit: Any = next(u for u in ("D", "m", "s", "us") if (both == both.astype(f"M8[{u}]")).all())
    return {"date": np.datetime_as_string(steps, unit, "UTC" if history.labels.utc else "naive")}


def preview(columns: NamedColumns) -> str:
    shown = (column[:SHOWN_ROWS].tolist() for column in columns.values())
    rows = [
        [f"{v:.6g}" if isinstance(v, float) else v for v in row] for row in zip(*shown, strict=True)
    ]
    return text_table(list(columns), rows) + _more(len(next(iter(columns.values()))))


def summary(results: Sequence[SeriesResult], level: float) -> list[str]:
    """What each forecast is made of, and how it did in the backtest."""
    channels = [(one, j) for one in results for j in one.channels]
    made_of = "\n".join(_made_of(*channel) for channel in channels[:SHOWN_ROWS])
    tested = [(one.label(j), one.backtest, j) for one, j in channels if one.backtest]
    if not tested:
        return [made_of + _more(len(channels))]
    scores = np.array(
        [
            [*(e[j] for e in b.errors.values()), b.bias["cascade"][j], b.coverage[j]]
            for _, b, j in tested
        ]
    )
    rows = [_row(name, own) for (name, *_), own in zip(tested[:SHOWN_ROWS], scores, strict=False)]
    if results[0].key:
        rows.append(_row(f"mean of {len(tested)}", np.ma.masked_invalid(scores).mean(axis=0)))
    header = ["", *tested[0][1].errors, "cascade's bias", f"in {100 * level:g}% interval"]
    windows = max(len(backtest.cuts) for _, backtest, _ in tested)
    title = f"backtest, mean absolute error over the last {windows} horizon(s):"
    return [made_of + _more(len(channels)), f"{title}\n{text_table(header, rows)}"]


def _made_of(result: SeriesResult, channel: int) -> str:
    periods, effects = result.seasons[channel], result.effects[channel]
    parts = [
        f"seasons of {', '.join(f'{p:.5g}' for p in periods)} steps" if periods else "no season"
    ]
    if used := [name for name in effects if name != "reservoir"]:
        parts.append(f"effects of the {' and the '.join(used)}")
    share = result.weights[channel].get("reservoir", 0)
    parts.append(f"the reservoir makes {share:.0%} of the forecast")
    return f"{result.label(channel)}: {'; '.join(parts)}"


def _row(name: str, scores: np.ndarray) -> list[str]:
    *errors, bias, coverage = scores
    return [name, *(f"{error:.4g}" for error in errors), f"{bias:+.4g}", f"{coverage:.0%}"]


def _more(count: int) -> str:
    return f"\n… and {count - SHOWN_ROWS} more" if count > SHOWN_ROWS else ""
