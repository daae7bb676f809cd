"""Finding the axis and the spectra among a table's columns and rows."""

import logging
import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from cascade_ref.data import folded, is_gap, is_number, parse_numbers

from ..tables import Hints, Table, is_npy

log = logging.getLogger(__name__)

IN_ORDER = 8  # fewer values than this may be in order by chance
FEW = 100  # where a row and a column could both be the axis, one this short is not
UNIT = re.compile(r"[(\[]?(rel\.? ?)?(nm|cm\W{0,3}[1¹]|1/cm|px|ev)\W*", re.I)
AXIS = re.compile(
    r"(raman[ _]?)?(shift|wave[ _]?(numbers?|lengths?)?|w[nl]|pixels?|(x[-_ ]?)?axis|x|lambda"
    rf"|frequency|energy)([ _]*[(\[/].*|[ _]+(nm|cm.*))?|raman|{UNIT.pattern}"
)
BEST_AXES = re.compile("shift|raman|rel"), re.compile("number|cm|wn")  # where there are several
# Columns that stand beside a spectrum without being one like it.
OTHER_ROLE = re.compile(
    r"(?<![a-z])(background|bkg|bg|dark|blank|reference|raw|processed|subtracted|corrected|baseline"
    r"|smoothed|normali[sz]ed|fit|residuals?|err|errors?|std|stdev|sd|sigma|uncertainty|index"
    r"|time|temperature)(?![a-z])|^[xyz]$"
)
HINTS = Hints(
    is_header=lambda cells: any(AXIS.fullmatch(folded(cell)) for cell in cells),
    is_units=lambda cells: any(map(UNIT.fullmatch, cells)) and not any(map(is_number, cells)),
)
ABSENT = -1


@dataclass(frozen=True)
class Arrangement:
    """Where a table's spectra are."""

    axis: np.ndarray
    cells: np.ndarray  # (spectra, points): row · width + column, or ABSENT
    names: list[str]


def find_spectra(
    table: Table, x: str | int | None, ys: list[int]
) -> tuple[Arrangement, np.ndarray]:
    """Where the spectra are, and their values. A gap is NaN; any other text is an error."""
    numeric = table.number_columns()
    if not numeric:
        raise ValueError(f"{table.path} has no column of numbers")
    values = np.full((len(table), table.columns.width), np.nan)
    values[:, numeric] = table.numbers(numeric, gaps=True)
    found = _Search(table, values, numeric).arrangement(x, ys)
    spectra = np.where(found.cells == ABSENT, np.nan, values.flat[found.cells])
    _require_gaps(table, found.cells[np.isnan(spectra) & (found.cells != ABSENT)])
    return found, spectra


def _require_gaps(table: Table, cells: np.ndarray) -> None:
    last, texts = -1, list[str]()
    for row, column in (divmod(cell, table.columns.width) for cell in np.sort(cells).tolist()):
        if row != last:
            last, texts = row, table.cells(row)
        if not is_gap(texts[column]):
            raise table.bad_cell(row, column)


def _is_ordered(values: np.ndarray) -> bool:
    """Rising or falling throughout. Rounding may repeat a few values."""
    steps = np.diff(values[np.isfinite(values)])
    one_way = bool((steps >= 0).all() or (steps <= 0).all())
    return one_way and int(np.count_nonzero(steps)) > 0.8 * len(steps)


def _period(axis: np.ndarray) -> int:
    """The length of one spectrum, where a map stacks them. The last may have been cut short."""
    known = np.flatnonzero(np.isfinite(axis))
    again = np.flatnonzero(axis == axis[known[0]]) if len(known) else known
    period = int(again[1] - again[0]) if len(again) > 1 else 1
    repeats = period > 1 and np.array_equal(axis[period:], axis[:-period], equal_nan=True)
    return period if repeats else len(axis)


@dataclass(frozen=True)
class _Search:
    table: Table
    values: np.ndarray  # every cell as a number, or NaN
    numeric: list[int]

    def arrangement(self, x: str | int | None, ys: list[int]) -> Arrangement:
        columns = self.table.columns
        if x in ("row", "none") and columns.named(str(x)) is None:
            return self.by_column(None, ys) if ys else self.by_row(has_axis=x == "row")
        if x is not None:
            return self.by_column(columns.find(x), ys)
        if len(self.numeric) == 1:
            (only,) = self.numeric
            ordered = len(self.table) >= IN_ORDER and _is_ordered(self.values[:, only])
            if not ys and (ordered or AXIS.fullmatch(self.name(only))):
                raise ValueError(
                    f"{self.table.path} has one column of numbers, which looks like an axis with "
                    f"no intensities; if it is a spectrum, give --y {only}"
                )
            return self.by_column(None, ys or self.numeric)
        axes = self.axis_columns([j for j in self.numeric if j not in ys])
        if not ys and (has_axis := self.row_layout(axes)) is not None:
            return self.by_row(has_axis)
        if len(axes) > 1:
            self.ask(f"the axis could be column {columns.listing(axes)}")
        if not axes:
            self.ask("no column looks like the axis")
        return self.by_column(axes[0], ys)

    def name(self, j: int) -> str:
        return folded(self.table.columns.names[j]) if self.table.columns.names else ""

    def ask(self, doubt: str) -> NoReturn:
        columns = self.table.columns
        message = f"{doubt}. Choose with --x and --y, by name or number, from the columns "
        message += columns.listing()
        if columns.names is None or is_number(columns.names[-1]):
            message += (
                "; if each row is a spectrum, give --x row (the first is the axis) or --x none"
            )
        raise ValueError(f"{self.table.path}: {message}")

    def is_axis(self, j: int) -> bool:
        return _is_ordered(self.values[: _period(self.values[:, j]), j])

    def axis_columns(self, free: list[int]) -> list[int]:
        """The columns that could be the axis: by their names, or else by their order."""
        ordered = [j for j in free if self.is_axis(j)]
        named = [j for j in free if AXIS.fullmatch(self.name(j))]
        # On a map, X is a position: it stays the same along a spectrum.
        named = [j for j in named if j in ordered or self.name(j) != "x" or not ordered]
        for kind in BEST_AXES:
            if best := [j for j in named if kind.search(self.name(j))]:
                return best
        if named:
            return named
        if len(self.numeric) == 2 and len(free) == 2:
            return free[:1] if free[0] in ordered or not ordered else free
        return free if len(free) == 1 else ordered

    def first_row(self) -> np.ndarray:
        names = self.table.columns.names
        return self.values[0] if names is None else parse_numbers(names, self.table.decimal or ".")

    def row_layout(self, axes: list[int]) -> bool | None:
        """None if spectra run down the columns; else whether the first row is their axis."""
        first, count, named = self.first_row(), len(self.table), bool(self.table.columns.names)
        across = first[np.isfinite(first)]
        if count == 1 and not named:
            return False
        if any(AXIS.fullmatch(self.name(j)) and self.name(j) != "x" for j in axes):
            return None
        down = [j for j in axes if _is_ordered(self.values[:, j])]
        if count < min(IN_ORDER, len(across)):
            down = []
        if len(across) < IN_ORDER:
            return None
        if not _is_ordered(across):
            return False if is_npy(self.table.path) and not down else None
        if not down:
            return True
        if named and across[0] in (0, 1) and (np.diff(across) == 1).all():
            return None  # the columns are numbered
        if (count < FEW) != (len(across) < FEW):
            return True if count < FEW else None
        # One holds the times of a series, which start from 0.
        timed_rows = self.values[int(not named), down[0]] == 0
        if timed_rows == (across[0] == 0):
            self.ask("the axis could be the first row or a column")
        return True if timed_rows else None

    def by_row(self, has_axis: bool) -> Arrangement:
        """Cells on either side of the axis name the spectrum, as a sample or a place on a map."""
        table, first = self.table, self.first_row()
        known = np.flatnonzero(np.isfinite(first)) if has_axis else self.numeric
        rows = np.arange(int(has_axis and table.columns.names is None), len(table))
        if not len(known) or not len(rows):
            raise ValueError(
                f"{table.path} has no row of numbers for the axis with spectra below it"
            )
        columns = np.arange(known[0], known[-1] + 1)
        if has_axis and len(known) < len(columns):
            hole = np.setdiff1d(columns, known)[0]
            raise ValueError(f"{table.path}: the axis has no number in column {hole}")
        axis = first[columns] if has_axis else np.arange(len(columns), dtype=np.float64)
        beside = np.setdiff1d(np.arange(table.columns.width), columns).tolist()
        texts = [table.text(j) for j in beside]
        for j in {columns[0] - 1, columns[-1] + 1}.intersection(beside, self.numeric):
            head = table.columns.names[j] if table.columns.names else table.cells(0)[j]
            if re.search(r"\d", head):
                log.warning("%s: %r is no axis value, so its column gives names", table.path, head)
        labels = [" ".join(text[i] for text in texts).strip() for i in rows]
        names = [label or f"spectrum {k}" for k, label in enumerate(labels)]
        return Arrangement(axis, np.add.outer(rows * table.columns.width, columns), names)

    def by_column(self, x: int | None, ys: list[int]) -> Arrangement:
        table, count = self.table, len(self.table)
        period = count if x is None else _period(self.values[:, x])
        starts = np.arange(0, count, period)
        places = [j for j in self.places(period) if j not in (x, *ys)]
        ys = ys or self.intensity_columns(x or 0, places)
        if x in ys:
            raise ValueError(f"{table.path}: {table.columns.label(x)} is given as both --x and --y")
        if x is not None and x + 1 in ys and len(ys) > 1 and self.are_decimals(x):
            raise ValueError(
                f"{table.path} seems to have the comma as both its decimal mark and its "
                "separator: export it again with points or semicolons"
            )
        points = self.measured(period, x, ys)
        axis = points.astype(np.float64) if x is None else self.axis(points, x)
        rows = np.add.outer(starts, points)[:, None]
        cells = np.where(rows < count, rows * table.columns.width + np.c_[ys], ABSENT)
        names = [table.columns.name(j) for j in ys]
        if len(starts) > 1:
            spots = [
                self.spot(row, places) or f"spectrum {row // period}" for row in starts.tolist()
            ]
            names = [f"{spot} {name}" if len(ys) > 1 else spot for spot in spots for name in names]
        return Arrangement(axis, cells.reshape(-1, len(points)), names)

    def are_decimals(self, x: int) -> bool:
        """Whether the axis is far more even with the next column as its digits after the point."""
        if getattr(self.table, "separator", None) != "," or np.any(self.values[:, x : x + 2] % 1):
            return False
        joined = parse_numbers(list(map("{}.{}".format, *map(self.table.text, (x, x + 1)))))
        bends = [np.abs(np.diff(axis, 2)).sum() for axis in (joined, self.values[:, x])]
        return bool(bends[0] < bends[1] / 2)

    def axis(self, rows: np.ndarray, x: int) -> np.ndarray:
        axis = self.values[rows, x]
        if np.isnan(axis).any():
            raise self.table.bad_cell(int(rows[np.isnan(axis).argmax()]), x)
        # Stacked spectra whose axes differ would otherwise pass for one long spectrum.
        steps, span = np.diff(axis), np.ptp(axis)
        forward, back = sorted([steps[steps > 0], -steps[steps < 0]], key=len, reverse=True)
        few_turns = 0 < 4 * len(back) < len(forward)
        if few_turns and forward.sum() > 1.2 * span and np.median(back) > span / 2:
            raise ValueError(
                f"{self.table.path} stacks spectra whose axes differ: save each in its own file"
            )
        return axis

    def places(self, period: int) -> list[int]:
        """On a map, the columns that stay the same along each spectrum."""
        if period == len(self.table):
            return []
        values = np.nan_to_num(self.values)
        firsts = values[np.arange(len(values)) // period * period]
        return np.flatnonzero((values == firsts).all(axis=0)).tolist()

    def spot(self, row: int, places: list[int]) -> str:
        cells, name = self.table.cells(row), self.table.columns.name
        return " ".join(f"{name(j).lstrip('#')}={cells[j]}" for j in places if cells[j])

    def intensity_columns(self, x: int, places: list[int]) -> list[int]:
        """Every other column of numbers but further axes, if they are all of a kind."""
        table = self.table
        axes = [j for j in self.numeric if AXIS.fullmatch(self.name(j)) and self.is_axis(j)]
        if any(self.name(j) == self.name(x) for j in axes if j != x):
            self.ask("the axis is repeated")
        ys = [j for j in self.numeric if j not in (x, *places, *axes)]
        if not ys:
            raise ValueError(f"{table.path} has no column of intensities beside its axis")
        stems = {re.sub(r"\d+", "", self.name(j)) for j in ys}
        alike = len(stems) == 1 and stems != {""}
        roles = any(OTHER_ROLE.search(self.name(j)) or AXIS.fullmatch(self.name(j)) for j in ys)
        long = np.isfinite(self.values).sum(axis=0) >= IN_ORDER
        ordered = any(long[j] and _is_ordered(self.values[:, j]) for j in ys)
        if len(ys) > 1 and not alike and (roles or ordered or ys[0] < x < ys[-1]):
            self.ask("several columns could be the intensity, and they are not all of a kind")
        for j in sorted(set(range(table.columns.width)) - {*self.numeric, *places}):
            if self.name(j) or table.cells(0)[j]:
                log.warning(
                    "%s: left out %s, which has no numbers", table.path, table.columns.label(j)
                )
        return ys

    def measured(self, period: int, x: int | None, ys: list[int]) -> np.ndarray:
        """A spectrum's rows, less the edge pixels, which lack an axis value or a signal."""
        known, used = np.isfinite(self.values), ys if x is None else [x, *ys]
        usable = known[:, ys].any(axis=1)
        if x is not None:
            usable &= known[:, x]
        points = np.arange(len(known)) % period
        if not usable.any():
            return np.arange(period)
        first, last = points[usable].min(), points[usable].max()
        edges = np.flatnonzero((points < first) | (points > last))
        cells = np.add.outer(edges * self.table.columns.width, used)
        _require_gaps(self.table, cells[~known.flat[cells]])
        if len(edges):
            message = (
                "%s: left out the first %d and last %d rows, which lack an axis value or a signal"
            )
            log.warning(message, self.table.path, first, period - 1 - last)
        return np.arange(first, last + 1)
