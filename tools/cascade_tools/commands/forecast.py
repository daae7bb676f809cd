"""`cascade forecast FILE --column NAME --horizon H`"""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref.data import find_dates
from cascade_ref.series import REPEATS, Backtest, Forecaster, History

from .. import forecast_plot
from ..console import add_backend_options, note, positive, text_table
from ..plots import figure
from ..tables import Hints, Table, is_npy, read_table
from ..tables.writing import free_paths, opened, refuse_overwriting, require_room, write_table
from . import options

SHOWN_ROWS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a text table, or an .xlsx, .parquet or .npy file")
    options.add_columns_option(parser, "--column", "what to forecast, if there is a choice")
    parser.add_argument("--horizon", type=positive, required=True, help="the steps to forecast")
    parser.add_argument("-o", "--out", help="the forecast's table; the other files go beside it")
    parser.add_argument("--level", type=_level, default=0.9, help="of the intervals (default: 0.9)")
    parser.add_argument("--season", type=float, action="append", help="its steps; 1 for none")
    parser.add_argument("--windows", type=positive, default=5, help="of the backtest (default: 5)")
    parser.add_argument("--closed-loop", action="store_true", help="use the reservoir alone")
    group = parser.add_argument_group("dates (found from the file unless given)")
    group.add_argument("--date", metavar="COLUMN", help="or 'none', to take the rows in order")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="01/02 is 1 February")
    order.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="or 2 January"
    )
    group.add_argument("--repeats", choices=REPEATS, help="how to join the rows of one date")
    add_backend_options(parser)
    options.add_format_options(parser)


def run(args: argparse.Namespace) -> int:
    history = _read(args).checked()
    paths = out, plot, tried = _paths(args, history)
    refuse_overwriting(paths, [args.data])
    model = Forecaster(
        args.horizon,
        season=args.season,
        closed_loop=args.closed_loop,
        backend=args.backend,
        threads=args.threads,
    ).fit(history)
    for remark in model.notes_:
        note(remark)
    backtest = None
    if history.cuts(args.horizon, args.windows):
        backtest = model.backtest(history, args.windows, args.level)
    else:
        note(f"{len(history.values)} steps are too few to backtest this horizon: trust it little")
    forecast = _forecast_columns(history, model, args.level)
    _write(out, forecast)
    print(_preview(forecast), *_summary(history, model, backtest, args.level), sep="\n\n")
    with figure(plot, 9, 1.4 + 2.8 * forecast_plot.panels(history)) as canvas:
        forecast_plot.draw(canvas, history, model, backtest, args.level)
    if backtest:
        _write(tried, _backtest_columns(history, backtest))
    print("\nwrote", ", ".join(map(str, paths if backtest else paths[:2])))
    return 0


def _level(text: str) -> float:
    """0.9, 90 or 90%."""
    value = float(text.removesuffix("%"))
    level = value / 100 if value >= 50 else value
    if not 0 < level < 1:
        raise argparse.ArgumentTypeError(f"must be between 0 and 1, such as 0.9, got {text!r}")
    return level


def _read(args: argparse.Namespace) -> History:
    names = {key.casefold() for key in args.column if not key.lstrip("-").isdecimal()}
    hints = Hints(
        is_header=lambda cells: any(cell.casefold() in names for cell in cells),
        keep_empty_rows=True,
    )
    table = read_table(args.data, options.format_of(args), hints)
    columns, dates = table.columns.find_all(args.column), None
    if (args.date or "").lower() != "none":
        given = None if args.date is None else table.columns.find(args.date)
        dates = find_dates(table.unparsed(), columns, given, args.day_first)
    columns = columns or _only_column(table, dates.columns if dates else [])
    if dates is None:
        note("with no dates, the rows are taken as even steps")
    history = History.of_columns(table.frame(columns), dates, args.repeats)
    return replace(
        history, labels=replace(history.labels, names=list(map(table.columns.name, columns)))
    )


def _only_column(table: Table, dates: list[int]) -> list[int]:
    columns = [j for j in table.number_columns() if j not in dates]
    if len(columns) != 1:
        listing = table.columns.listing(columns or None)
        raise ValueError(f"give --column: {table.path} has {listing}")
    return columns


def _paths(args: argparse.Namespace, history: History) -> list[Path]:
    """The forecast, the plot and the backtest. Names that we choose never replace a file."""

    def beside(out: Path, ending: str) -> list[Path]:
        out = out.with_stem(out.stem + ending)
        return [out, out.with_suffix(".png"), out.with_stem(f"{out.stem}-backtest")]

    if not args.out:
        stem = re.sub(r"^\W+", "", Path(args.data).stem)
        return free_paths(lambda ending: beside(Path(f"{stem}-forecast.csv"), ending))
    if is_npy(out := Path(args.out)) or out.is_dir():
        raise ValueError(f"--out {args.out} must name a table, such as forecast.csv")
    require_room(out, args.horizon, 1 + 3 * history.values.shape[1])
    return [out, *free_paths(lambda ending: beside(out, ending)[1:])]


def _steps(history: History, steps: np.ndarray) -> dict[str, np.ndarray]:
    """The first column: ISO dates, as short as they can be, or step numbers."""
    if steps.dtype.kind != "M":
        return {"step": steps}
    both = np.concatenate([history.steps, steps])
    unit: Any = next(u for u in ("D", "m", "s", "us") if (both == both.astype(f"M8[{u}]")).all())
    return {"date": np.datetime_as_string(steps, unit, "UTC" if history.labels.utc else "naive")}


def _named(history: History, parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """(rows, channels) arrays as columns, which carry the channel's name if there are several."""
    names = history.labels.names or []
    return {
        f"{name} {part}" if len(names) > 1 else part: values[:, j]
        for j, name in enumerate(names)
        for part, values in parts.items()
    }


def _forecast_columns(history: History, model: Forecaster, level: float) -> dict[str, np.ndarray]:
    lower, upper = model.predict_interval(level)
    parts = {"forecast": model.predict(), "lower": lower, "upper": upper}
    return _steps(history, model.steps_) | _named(history, parts)


def _backtest_columns(history: History, backtest: Backtest) -> dict[str, np.ndarray]:
    windows, horizon, channels = backtest.actual.shape
    ahead = np.tile(np.arange(1, horizon + 1), windows)
    steps = history.steps[np.repeat(backtest.cuts, horizon) + ahead - 1]
    parts = {"actual": backtest.actual} | backtest.forecasts
    parts |= {"lower": backtest.lower, "upper": backtest.upper}
    flat = {part: values.reshape(-1, channels) for part, values in parts.items()}
    return _steps(history, steps) | {"ahead": ahead} | _named(history, flat)


def _write(path: Path, columns: dict[str, np.ndarray]) -> None:
    with opened(path) as file:
        write_table(file, path, list(columns), [list(columns.values())])


def _preview(columns: dict[str, np.ndarray]) -> str:
    steps, *values = columns.values()
    rows = [[step, *(f"{v[i]:.6g}" for v in values)] for i, step in enumerate(steps[:SHOWN_ROWS])]
    more = f"\n… and {len(steps) - SHOWN_ROWS} more" if len(steps) > SHOWN_ROWS else ""
    return text_table(list(columns), rows) + more


def _summary(
    history: History, model: Forecaster, backtest: Backtest | None, level: float
) -> list[str]:
    names = history.labels.names or []
    lines = []
    for name, periods, weights in zip(names, model.seasons_, model.weights_, strict=True):
        seasons = f"seasons of {', '.join(f'{p:.5g}' for p in periods)} steps"
        share = f"the reservoir makes {weights.get('reservoir', 0):.0%} of the forecast"
        lines.append(f"{name}: {seasons if periods else 'no season'}; {share}")
    if backtest is None:
        return ["\n".join(lines)]
    rows = [
        [name, *(f"{e[j]:.4g}" for e in backtest.errors.values()), f"{backtest.coverage[j]:.0%}"]
        for j, name in enumerate(names)
    ]
    table = text_table(["", *backtest.errors, f"in {100 * level:g}% interval"], rows)
    title = f"backtest, mean absolute error over the last {len(backtest.cuts)} horizon(s):"
    return ["\n".join(lines), f"{title}\n{table}"]
