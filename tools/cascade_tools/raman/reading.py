"""Spectra from instrument exports, plain tables and .npy files."""

import logging
import re
from collections.abc import Sequence
from typing import NoReturn, TypeAlias

import numpy as np

from cascade_ref.data.columns import folded, is_number, parse_number
from cascade_ref.storage.files import PathLike

from ..tables import Columns, Format, Hints, Table, is_npy, read_line, read_npy, read_table

__all__ = ["read_line", "read_named_spectra", "read_spectra"]

Column: TypeAlias = str | int
Spectra: TypeAlias = tuple[np.ndarray, np.ndarray, list[str]]  # axis, spectra, names

log = logging.getLogger(__name__)

SURE = 8  # fewer values than this may be in order by chance
UNIT = re.compile(r"[(\[]?(rel\.? ?)?(nm|cm\W{0,3}[1¹]|1/cm|px|ev)\W*", re.I)
AXIS = re.compile(
    r"(raman[ _]?)?(shift|wave[ _]?(numbers?|lengths?)?|wn|pixels?|(x[-_ ]?)?axis|x|lambda"
    rf"|frequency|energy)([ _]*[(\[/].*|[ _]+(nm|cm.*))?|raman|{UNIT.pattern}"
)
# Columns that stand beside a spectrum without being one like it.
OTHER_ROLE = re.compile(
    r"(?<![a-z])(background|bkg|bg|dark|blank|reference|raw|processed|subtracted|corrected|baseline"
    r"|smoothed|normali[sz]ed|fit|residuals?|err|errors?|std|stdev|sd|sigma|uncertainty|index"
    r"|time|temperature)(?![a-z])|^[xyz]$"
)
NOT_MEASURED = re.compile(r"|-+|n/?a|-?nan", re.I)
HINTS = Hints(
    is_header=lambda cells: any(AXIS.fullmatch(folded(cell)) for cell in cells),
    is_units=lambda cells: any(map(UNIT.fullmatch, cells)) and not any(map(is_number, cells)),
)


def read_spectra(
    path: PathLike,
    x: Column | None = None,
    y: Column | Sequence[Column] | None = None,
    form: Format | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The axis (points,) and the spectra (count, points), as float64 in the file's order.

    `x` is the axis column and `y` the intensity columns, by name or by number from 0. For a file
    with a spectrum in each row, `x` is "row" if the first row is the axis, or "none" if none is.
    """
    return read_named_spectra(path, x, y, form)[:2]


def read_named_spectra(
    path: PathLike,
    x: Column | None = None,
    y: Column | Sequence[Column] | None = None,
    form: Format | None = None,
) -> Spectra:
    """As `read_spectra`, with a name for each spectrum: its column's, or its place on a map."""
    sheet = Sheet(path, form)
    keys = [y] if isinstance(y, str | int | np.integer) else y or []
    ys = sheet.columns.find_all(keys)
    if x in ("row", "none") and sheet.columns.named(str(x)) is None:
        return _by_column(sheet, None, ys) if ys else _by_row(sheet, x == "row")
    if x is not None:
        return _by_column(sheet, sheet.columns.find(x), ys)
    if len(sheet.numeric) == 1:
        only = sheet.numeric[0]
        ordered = len(sheet.values) >= SURE and _is_ordered(sheet.values[:, only])
        if not ys and (ordered or AXIS.fullmatch(sheet.name(only))):
            raise ValueError(
                f"{path} has one column of numbers, which looks like an axis with no intensities; "
                f"if it is a spectrum, give --y {only}"
            )
        return _by_column(sheet, None, ys or sheet.numeric)
    axes = _axis_columns(sheet, [j for j in sheet.numeric if j not in ys])
    if not ys and (has_axis := _row_layout(sheet, axes)) is not None:
        return _by_row(sheet, has_axis)
    if len(axes) != 1:
        sheet.ask(f"the axis could be column {sheet.columns.listing(axes)}" * bool(axes))
    return _by_column(sheet, axes[0], ys)


class Sheet:
    """Every cell of a file as a number, or NaN. Only the cells that get used have to be numbers."""

    def __init__(self, path: PathLike, form: Format | None) -> None:
        self.path, self.table = path, None
        if is_npy(path):
            array = read_npy(path)
            self.values = np.array(array, np.float64).reshape(len(array), -1)
            self.columns = Columns(path, self.values.shape[1])
            self.numeric = list(range(self.columns.width))
            return
        self.table = table = read_table(path, form, HINTS)
        self.columns, self.numeric = table.columns, table.number_columns()
        if not self.numeric:
            raise ValueError(f"{path} has no column of numbers")
        self.values = np.full((len(table), self.columns.width), np.nan)
        self.values[:, self.numeric] = table.numbers(self.numeric, gaps=True)
        self.values *= _jcamp_factors(table)

    def name(self, j: int) -> str:
        return folded(self.columns.names[j]) if self.columns.names else ""

    def cell(self, row: int, j: int) -> str:
        return self.table.cells(row)[j] if self.table else f"{self.values[row, j]:g}"

    def take(self, rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        values = self.values[np.ix_(rows, np.asarray(columns))]
        for i, j in np.argwhere(~np.isfinite(values))[:1]:
            if self.table:
                raise self.table.bad_cell(int(rows[i]), columns[j])
            raise ValueError(f"{self.path}, row {rows[i]}, column {columns[j]}: NaN or infinity")
        return values

    def ask(self, doubt: str) -> NoReturn:
        raise ValueError(
            f"{self.path}: {doubt or 'no column looks like the axis'}. Choose with --x and --y, "
            f"by name or number, from the columns {self.columns.listing()}"
            + "; if each row is a spectrum, give --x row (the first is the axis) or --x none"
            * (self.columns.names is None)
        )


def _jcamp_factors(table: Table) -> np.ndarray | float:
    """JCAMP-DX scales its columns, and may pack a line with values that would pass for spectra."""
    pairs = (line[2:].partition("=") for line in table.preamble if line.startswith("##"))
    fields = {key.strip().upper(): value.split("$$")[0].strip() for key, _, value in pairs}
    if "JCAMP-DX" not in fields:
        return 1.0
    if table.columns.width != 2 or parse_number(fields.get("NPOINTS", str(len(table))), ".") != len(
        table
    ):
        raise ValueError(
            f"{table.path} is JCAMP-DX, but not NPOINTS lines of one x and one y: "
            "export it as two columns"
        )
    return np.array([float(fields.get(key, 1)) for key in ("XFACTOR", "YFACTOR")])


def _is_ordered(values: np.ndarray) -> bool:
    """Rising or falling throughout. Rounding may repeat a few values."""
    steps = np.diff(values[np.isfinite(values)])
    one_way = bool((steps >= 0).all() or (steps <= 0).all())
    return one_way and int(np.count_nonzero(steps)) > 0.8 * len(steps)


def _period(axis: np.ndarray) -> int:
    """The length of one spectrum, where a map stacks them and so repeats the axis."""
    known = np.flatnonzero(np.isfinite(axis))
    again = np.flatnonzero(axis == axis[known[0]]) if len(known) else known
    period = int(again[1] - again[0]) if len(again) > 1 else 1
    repeats = period > 1 and len(axis) % period == 0
    if repeats and np.array_equal(axis[period:], axis[:-period], equal_nan=True):
        return period
    return len(axis)


def _axis_columns(sheet: Sheet, free: list[int]) -> list[int]:
    """The columns that could be the axis: by their names, or else by their order."""
    values = sheet.values
    ordered = [j for j in free if _is_ordered(values[: _period(values[:, j]), j])]
    named = [j for j in free if AXIS.fullmatch(sheet.name(j))]
    # On a map, X is a position: it stays the same along a spectrum.
    named = [j for j in named if j in ordered or sheet.name(j) != "x" or not ordered]
    if named:
        return named
    if len(sheet.numeric) == 2 and len(free) == 2:
        return free[:1] if free[0] in ordered or not ordered else free
    return free if len(free) == 1 else ordered


def _first_row(sheet: Sheet) -> np.ndarray:
    if sheet.columns.names is None:
        return sheet.values[0]
    decimal = (sheet.table and sheet.table.decimal) or "."
    return np.array([parse_number(name, decimal) for name in sheet.columns.names])


def _row_layout(sheet: Sheet, axes: list[int]) -> bool | None:
    """None if spectra run down the columns; else whether the first row is their axis."""
    first, count = _first_row(sheet), len(sheet.values)
    points = int(np.isfinite(first).sum())
    if count == 1 and sheet.columns.names is None:
        return False
    if any(AXIS.fullmatch(sheet.name(j)) and sheet.name(j) != "x" for j in axes):
        return None
    down = [j for j in axes if _is_ordered(sheet.values[:, j]) and count >= min(SURE, points)]
    if points >= SURE and _is_ordered(first):
        if not down:
            return True
        counting = first[-1] - first[np.isfinite(first)][0] == points - 1 and first[-1] <= points
        if not (counting and sheet.columns.names):
            sheet.ask("the axis could be the first row or a column")
    return False if sheet.table is None and not down and points >= SURE else None


def _by_row(sheet: Sheet, has_axis: bool) -> Spectra:
    """Cells to the left of the axis name the spectrum, as a sample or a place on a map."""
    first, in_values = _first_row(sheet), has_axis and sheet.columns.names is None
    known = np.flatnonzero(np.isfinite(first)) if has_axis else sheet.numeric
    rows = np.arange(int(in_values), len(sheet.values))
    if not len(known) or not len(rows):
        raise ValueError(f"{sheet.path} has no row of numbers for the axis with spectra below it")
    columns = range(known[0], (sheet.numeric[-1] if has_axis else known[-1]) + 1)
    axis = first[columns] if has_axis else np.arange(len(columns), dtype=np.float64)
    for j in np.flatnonzero(~np.isfinite(axis))[:1]:
        raise ValueError(f"{sheet.path}: the axis has no number in column {columns[j]}")
    labels = [" ".join(sheet.cell(i, j) for j in range(columns.start)) for i in rows.tolist()]
    names = [label.strip() or f"spectrum {k}" for k, label in enumerate(labels)]
    return axis, sheet.take(rows, columns), names


def _by_column(sheet: Sheet, x: int | None, ys: list[int]) -> Spectra:
    count = len(sheet.values)
    period = count if x is None else _period(sheet.values[:, x])
    starts = range(0, count, period)
    places = _places(sheet, period, [x, *ys])
    ys = ys or _intensity_columns(sheet, x or 0, places)
    if x in ys:
        raise ValueError(f"{sheet.path}: {sheet.columns.label(x)} is given as both --x and --y")
    points = _measured(sheet, period, x, ys)
    axis = points.astype(np.float64) if x is None else sheet.take(points, [x])[:, 0]
    _refuse_restart(sheet, axis)
    values = sheet.take(np.add.outer(starts, points).ravel(), ys)
    spectra = values.reshape(len(starts), len(points), len(ys)).transpose(0, 2, 1)
    names = [sheet.columns.name(j) for j in ys]
    if len(starts) > 1:
        spots = [_spot(sheet, row, places) or f"spectrum {row // period}" for row in starts]
        names = [f"{spot} {name}" if len(ys) > 1 else spot for spot in spots for name in names]
    return axis, np.ascontiguousarray(spectra.reshape(-1, len(points))), names


def _places(sheet: Sheet, period: int, taken: list[int | None]) -> list[int]:
    """On a map, the columns that stay the same along each spectrum."""
    if period == len(sheet.values):
        return []
    blocks = np.nan_to_num(sheet.values).reshape(-1, period, sheet.columns.width)
    steady = (blocks == blocks[:, :1]).all(axis=(0, 1))
    return [int(j) for j in np.flatnonzero(steady) if j not in taken]


def _spot(sheet: Sheet, row: int, places: list[int]) -> str:
    cells = [(sheet.columns.name(j).lstrip("#"), sheet.cell(row, j)) for j in places]
    return " ".join(f"{name}={cell}" for name, cell in cells if cell)


def _intensity_columns(sheet: Sheet, x: int, places: list[int]) -> list[int]:
    """Every other column of numbers, if they are all of a kind."""
    ys = [j for j in sheet.numeric if j != x and j not in places]
    if not ys:
        raise ValueError(f"{sheet.path} has no column of intensities beside its axis")
    stems = {re.sub(r"\d+", "", sheet.name(j)) for j in ys}
    alike = len(stems) == 1 and stems != {""}
    roles = any(OTHER_ROLE.search(sheet.name(j)) or AXIS.fullmatch(sheet.name(j)) for j in ys)
    ordered = len(sheet.values) >= SURE and any(_is_ordered(sheet.values[:, j]) for j in ys)
    if len(ys) > 1 and not alike and (roles or ordered or ys[0] < x < ys[-1]):
        sheet.ask("several columns could be the intensity, and they are not all of a kind")
    for j in sorted(set(range(sheet.columns.width)) - {*sheet.numeric, *places}):
        if sheet.name(j):
            log.warning("%s: left out %s, which has no numbers", sheet.path, sheet.columns.label(j))
    return ys


def _measured(sheet: Sheet, period: int, x: int | None, ys: list[int]) -> np.ndarray:
    """A spectrum's rows, less the detector's edge pixels, which have no axis value or no signal."""
    known = np.isfinite(sheet.values).reshape(-1, period, sheet.columns.width)
    usable = known[:, :, ys].any(axis=(0, 2)) & (True if x is None else known[0, :, x])
    if not usable.any():
        return np.arange(period)  # `take` names the first bad cell
    first, last = np.flatnonzero(usable)[[0, -1]]
    edges = np.r_[:first, last + 1 : period]
    for row in np.add.outer(range(0, len(sheet.values), period), edges).ravel():
        for j in ys if x is None else [x, *ys]:
            if not NOT_MEASURED.fullmatch(sheet.cell(row, j)):
                sheet.take(np.array([row]), [j])
    if len(edges):
        message = "%s: left out the first %d and last %d rows, which lack an axis value or a signal"
        log.warning(message, sheet.path, first, period - 1 - last)
    return np.arange(first, last + 1)


def _refuse_restart(sheet: Sheet, axis: np.ndarray) -> None:
    """Stacked spectra whose axes differ would otherwise pass for one long spectrum."""
    steps = np.diff(axis)
    forward, back = sorted([steps[steps > 0], -steps[steps < 0]], key=len, reverse=True)
    span = np.ptp(axis)
    few_turns = 0 < 4 * len(back) < len(forward)
    if few_turns and forward.sum() > 1.2 * span and np.median(back) > 0.5 * span:
        raise ValueError(
            f"{sheet.path} stacks spectra whose axes differ: save each in a file of its own"
        )
