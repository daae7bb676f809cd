"""`cascade forecast FILE --column NAME --horizon H`"""

import argparse
import contextlib
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from cascade_ref.data import Dates, Zone, find_dates
from cascade_ref.series import (
    ABSENT,
    REPEATS,
    Forecaster,
    History,
    Key,
    Labelling,
    Placing,
    SeriesTable,
    TooShortToBacktest,
)

from .. import forecast_plot
from ..console import add_backend_options, note, positive, progress_bar
from ..forecast_tables import (
    NamedColumns,
    SeriesResult,
    backtest_columns,
    forecast_columns,
    preview,
    summary,
)
from ..plots import figure
from ..tables import Hints, Table, is_npy, read_table
from ..tables.writing import free_paths, opened, refuse_overwriting, require_room, write_table
from . import options

WINDOWS, WINDOWS_OF_MANY = 5, 1
SHOWN_NOTES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a text table, or an .xlsx, .parquet or .npy file")
    options.add_columns_option(parser, "--column", "what to forecast, if there is a choice")
    parser.add_argument(
        "--horizon",
        type=positive,
        help="the steps to forecast (default: the last rows, which have no value)",
    )
    options.add_columns_option(parser, "--inputs", "what is known for the steps to come")
    options.add_columns_option(parser, "--by", "what tells the series of a long table apart")
    parser.add_argument("--holidays", metavar="COUNTRY", help="a code such as ES, or ES-MD")
    parser.add_argument("-o", "--out", help="the forecast's table; the other files go beside it")
    parser.add_argument("--level", type=_level, default=0.9, help="of the intervals (default: 0.9)")
    parser.add_argument("--season", type=float, action="append", help="its steps; 1 for none")
    parser.add_argument(
        "--windows",
        type=positive,
        help=f"of the backtest (default: {WINDOWS}; with --by, {WINDOWS_OF_MANY})",
    )
    parser.add_argument("--closed-loop", action="store_true", help="use the reservoir alone")
    group = parser.add_argument_group("dates (found from the file unless given)")
    group.add_argument("--date", metavar="COLUMN", help="or 'none', to take the rows in order")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="01/02 is 1 February")
    order.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="or 2 January"
    )
    group.add_argument("--repeats", choices=REPEATS, help="how to join the rows of one date")
    group.add_argument(
        "--absent", choices=ABSENT, default="gap", help="what a date with no row is (default: gap)"
    )
    group.add_argument("--zone", type=_zone, help="of times that have offsets, as in Europe/Berlin")
    add_backend_options(parser)
    options.add_format_options(parser)


def run(args: argparse.Namespace) -> int:
    table = _read(args)
    by, placing = _key_names(table), Placing(args.repeats, args.absent)
    found = table.histories(placing) if by else {(): table.history(placing)}
    histories = {key: one for key, one in found.items() if isinstance(one, History)}
    horizon = args.horizon or max((one.open_steps for one in histories.values()), default=1)
    if not horizon:
        raise ValueError(f"give --horizon: {args.data} does not end in rows that lack a value")
    paths = out, plot, tried = _paths(args, horizon * len(found), len(by) + 3 * table.frame.width)
    refuse_overwriting(paths, [args.data])
    model = Forecaster(
        horizon,
        season=args.season,
        holidays=args.holidays,
        by=by or None,
        absent=args.absent,
        repeats=args.repeats,
        closed_loop=args.closed_loop,
        backend=args.backend,
        threads=args.threads,
    )
    with progress_bar("forecasting", "series") as progress:
        model.fit(table, progress=progress)
    results = _results(args, model, table, histories)
    _tell(model.notes_ + _doubts(results), out)
    forecast, tested = forecast_columns(by, results), [one for one in results if one.backtest]
    _write(out, forecast)
    print(preview(forecast), *summary(results, args.level), sep="\n\n")
    with figure(plot, 9, 1.4 + 2.8 * len(forecast_plot.panels(results))) as canvas:
        forecast_plot.draw(canvas, results, args.level)
    if tested:
        _write(tried, backtest_columns(by, tested))
    print("\nwrote", ", ".join(map(str, paths if tested else paths[:2])))
    return 0


def _results(
    args: argparse.Namespace, model: Forecaster, table: SeriesTable, histories: dict[Key, History]
) -> list[SeriesResult]:
    parts = [model.steps_, model.predict(), *model.predict_interval(args.level)]
    parts += [model.seasons_, model.weights_, model.effects_]
    windows = args.windows or (WINDOWS_OF_MANY if model.by else WINDOWS)
    backtests: Any = {} if model.by else None
    with contextlib.suppress(TooShortToBacktest), progress_bar("backtest", "series") as progress:
        backtests = model.backtest(table, windows, args.level, progress=progress)
    if not model.by:
        parts, backtests = [{(): part} for part in parts], {(): backtests}
    return [
        SeriesResult(key, histories[key], backtests.get(key), *(part[key] for part in parts))
        for key in parts[0]
    ]


def _doubts(results: list[SeriesResult]) -> list[str]:
    """What the backtest could not do, or found against the forecast."""
    first, untested = results[0], sum(one.backtest is None for one in results)
    if not first.key:
        too_few = f"{len(first.history.values)} steps are too few to backtest this horizon"
        return first.backtest.notes if first.backtest else [f"{too_few}: trust it little"]
    beaten = sum(bool(one.backtest and one.backtest.notes) for one in results)
    counts = {
        "are too short to backtest this horizon: trust them little": untested,
        "did worse than the naive forecast in the backtest": beaten,
    }
    return [f"{n} of {len(results)} series {what}" for what, n in counts.items() if n]


def _tell(notes: list[str], out: Path) -> None:
    """Too many for a screen go into a file, but for the first and the last."""
    if len(notes) > SHOWN_NOTES:
        [path] = free_paths(lambda ending: [out.with_name(f"{out.stem}-notes{ending}.txt")])
        with opened(path) as file:
            file.write("".join(f"{remark}\n" for remark in notes).encode())
        notes = [*notes[: SHOWN_NOTES - 3], *notes[-2:], f"all {len(notes)} notes are in {path}"]
    for remark in notes:
        note(remark)


def _zone(name: str) -> Zone:
    if (zone := Zone.named(name)) is None:
        raise argparse.ArgumentTypeError(f"must be a zone such as Europe/Berlin, got {name!r}")
    return zone


def _level(text: str) -> float:
    """0.9, 90 or 90%."""
    value = float(text.removesuffix("%"))
    level = value / 100 if value >= 50 else value
    if not 0 < level < 1:
        raise argparse.ArgumentTypeError(f"must be between 0 and 1, such as 0.9, got {text!r}")
    return level


def _read(args: argparse.Namespace) -> SeriesTable:
    named = args.column, args.inputs, args.by
    names = {key.casefold() for key in chain(*named) if not key.lstrip("-").isdecimal()}
    hints = Hints(
        is_header=lambda cells: any(cell.casefold() in names for cell in cells),
        keep_empty_rows=True,
    )
    table = read_table(args.data, options.format_of(args), hints)
    columns, inputs, keys = map(table.columns.find_all, named)
    if both := set(columns) & set(inputs + keys):
        raise ValueError(f"{table.columns.label(min(both))} cannot be both forecast and known")
    dates = _dates(args, table, columns + inputs + keys)
    columns = columns or _only_column(table, inputs + keys + (dates.columns if dates else []))
    return SeriesTable(
        table.frame(columns),
        dates,
        Labelling(names=list(map(table.columns.name, columns))),
        table.frame(keys) if keys else None,
        SeriesTable(table.frame(inputs)) if inputs else None,
        () if dates else ("with no dates, the rows are taken as even steps",),
    )


def _dates(args: argparse.Namespace, table: Table, taken: list[int]) -> Dates | None:
    if (args.date or "").lower() == "none":
        return None
    given = None if args.date is None else table.columns.find(args.date)
    dates = find_dates(table.unparsed(), taken, given, args.day_first)
    if args.zone is None:
        return dates
    if dates is None or dates.zone is None:
        raise ValueError("--zone is for times of day that have an offset, or are Unix times")
    return replace(dates, zone=args.zone)


def _key_names(table: SeriesTable) -> list[str]:
    keys = table.keys
    return [] if keys is None else [str(keys.key(j)) for j in range(keys.width)]


def _only_column(table: Table, taken: list[int]) -> list[int]:
    columns = [j for j in table.number_columns() if j not in taken]
    if len(columns) != 1:
        listing = table.columns.listing(columns or None)
        raise ValueError(f"give --column: {table.path} has {listing}")
    return columns


def _paths(args: argparse.Namespace, rows: int, columns: int) -> list[Path]:
    """The forecast, the plot and the backtest. Names that we choose never replace a file."""

    def beside(out: Path, ending: str) -> list[Path]:
        out = out.with_stem(out.stem + ending)
        return [out, out.with_suffix(".png"), out.with_stem(f"{out.stem}-backtest")]

    if not args.out:
        stem = re.sub(r"^\W+", "", Path(args.data).stem)
        return free_paths(lambda ending: beside(Path(f"{stem}-forecast.csv"), ending))
    if is_npy(out := Path(args.out)) or out.is_dir():
        raise ValueError(f"--out {args.out} must name a table, such as forecast.csv")
    require_room(out, rows, 1 + columns)
    return [out, *free_paths(lambda ending: beside(out, ending)[1:])]


def _write(path: Path, columns: NamedColumns) -> None:
    with opened(path) as file:
        write_table(file, path, list(columns), [list(columns.values())])
