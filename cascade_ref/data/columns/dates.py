"""The one date finder: in one column of a table, or in columns of year, month, day and hour."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .cells import spell
from .frames import Frame
from .names import names_a_time
from .numbers import AmbiguousError, is_gap, is_number, parse_numbers
from .times import is_time, parse_times
from .zones import Zone

# What a column of each part is called, in English, German, French, Spanish and Portuguese.
PARTS = {
    "year": ("year", "yr", "yyyy", "jahr", "année", "annee", "año", "ano"),
    "quarter": ("quarter", "qtr", "quartal", "trimestre"),
    "month": ("month", "mon", "mo", "mm", "monat", "mois", "mes", "mês"),
    "day": ("day", "dd", "tag", "jour", "día", "dia"),
    "hour": ("hour", "hr", "hh", "stunde", "heure", "hora"),
    "minute": ("minute", "minuto"),
}
MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}
# Spellings that are dates only in a column that is known to hold them.
RESPELLINGS = (
    (re.compile(r"((?:1[5-9]|2[01])\d\d)(?:\.0)?"), r"\1-01-01"),
    (re.compile(r"((?:19|20)\d\d) ?M?(\d\d)"), r"\1-\2-01"),
    (re.compile(r"([A-Za-z]{3})[- ](\d\d)"), r"1 \1 \2"),  # Jan-24, as Excel shows a month
    (re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d"), r"\1"),  # as pandas writes a week
)
ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d:?\d\d)$")
CLOCK_ONLY = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?", re.I)
UNIX_TYPES = {10: "M8[s]", 13: "M8[ms]"}  # by the digits of a time from 2001 to 2286
SERIAL = re.compile(r"[2-5]\d{4}(\.\d+)?")  # a spreadsheet's count of days, from 1954 to 2064
SERIAL_ZERO = np.datetime64("1899-12-30")
TRIED_ROWS = 20


@dataclass(frozen=True)
class Dates:
    values: np.ndarray  # datetime64; NaT in a row with no date
    columns: list[int]
    zone: Zone | None = None  # if they are in UTC, the clock that they were given on

    @classmethod
    def zoned(cls, utc: np.ndarray, zone: Zone, columns: list[int]) -> "Dates":
        """Days and months are evenly spaced in local time, and finer steps in UTC."""
        local, known = utc.astype("datetime64[us]"), ~np.isnat(utc)
        local[known] = zone.local(local[known].astype(np.int64)).astype("datetime64[us]")
        is_fine = (np.diff(np.unique(local)) < np.timedelta64(12, "h")).any()
        return cls(utc, columns, zone) if is_fine else cls(local, columns)


def find_dates(
    table: Frame, taken: Sequence[int] = (), given: int | None = None, day_first: bool | None = None
) -> Dates | None:
    """None if the table has no dates. The `taken` columns are not dates, and the `given` one is."""
    tried = table.take(np.linspace(0, len(table) - 1, min(len(table), TRIED_ROWS)).astype(int))
    free = [j for j in range(table.width) if j not in taken]
    samples = {j: [cell for cell in _text(tried, j) if not is_gap(cell)] for j in free}
    clocks = [j for j in free if samples[j] and all(map(CLOCK_ONLY.fullmatch, samples[j]))]
    if given is not None:
        return _of_column(table, given, [j for j in clocks if j != given], day_first)
    if spelt := [j for j in free if j not in clocks and _are_spelt_dates(samples[j])]:
        return _of_column(table, max(spelt, key=lambda j: len(set(samples[j]))), clocks, day_first)
    if dates := _of_parts(table, free, clocks):
        return dates
    named = [j for j in free if samples[j] and j not in clocks and names_a_time(str(table.key(j)))]
    if readable := [j for j in named if all(is_time(_respelt(cell)) for cell in samples[j])]:
        return _of_column(table, readable[0], clocks, day_first)
    for j in named:
        if not all(map(is_number, samples[j])):
            raise _refusal(table, j, f"{samples[j][0]!r} is not a date that can be read", "dates")
        if len(table) > 1 and (np.diff(parse_numbers(_text(table, j))) < 0).all():
            raise _refusal(table, j, "it falls, and the oldest row must come first", "dates")
    return None


def _text(table: Frame, column: int) -> list[str]:
    return [spell(cell).strip() for cell in table.cells(column)]


def _refusal(table: Frame, column: int, cause: str, doubt: str) -> ValueError:
    place = f"{table.origin.name}, column {table.key(column)!r}"
    return ValueError(f"{place}: {cause}. {table.origin.remedies[doubt]}")


def _are_spelt_dates(cells: list[str]) -> bool:
    """Whether most are dates, and not mere numbers."""
    return 2 * sum(not is_number(cell) and is_time(_respelt(cell)) for cell in cells) > len(cells)


def _respelt(cell: str) -> str:
    if cell.isdecimal() and len(cell) in UNIX_TYPES and not re.match(r"19\d{8}$|20\d{8}$", cell):
        return f"{np.array(int(cell), UNIX_TYPES[len(cell)])}Z"
    if SERIAL.fullmatch(cell):
        moment = SERIAL_ZERO + np.timedelta64(round(float(cell) * 86400), "s")
        return str(moment).removesuffix("T00:00:00")
    for pattern, spelling in RESPELLINGS:
        if match := pattern.fullmatch(cell):
            return match.expand(spelling)
    return cell


def _of_column(table: Frame, column: int, clocks: list[int], day_first: bool | None) -> Dates:
    """A column of days is joined with the first column of clock times, if there is one."""
    if table.take(slice(0, 1)).cells(column).dtype.kind == "M" and not clocks:
        zone = Zone.named(table.zoned.get(table.columns[column], ""))
        values = table.cells(column)
        return Dates.zoned(values, zone, [column]) if zone else Dates(values, [column])
    cells, columns = list(map(_respelt, _text(table, column))), [column]
    if clocks and not any(":" in cell for cell in cells):
        cells, columns = _with_clock(table, cells, clocks[0]), [column, clocks[0]]
    local = [ZONE.sub(r"\1", cell) for cell in cells]
    try:
        values = _parsed(table, local, column, day_first)
        if local != cells:
            utc = _parsed(table, cells, column, day_first)
            return Dates.zoned(utc, Zone.observed(utc, values), columns)
    except AmbiguousError as error:
        raise _refusal(table, column, str(error), "day first") from None
    return Dates(values, columns)


def _of_parts(table: Frame, free: list[int], clocks: list[int]) -> Dates | None:
    names = {str(table.key(j)).strip().casefold(): j for j in reversed(free)}
    found = {part: names[name] for part, known in PARTS.items() for name in known if name in names}
    if "year" not in found:
        return None
    text = {part: _text(table, j) for part, j in found.items()}
    rows = (dict(zip(text, row, strict=True)) for row in zip(*text.values(), strict=True))
    cells, columns = list(map(_joined, rows)), sorted(found.values())
    if clocks and "hour" not in found:
        cells, columns = _with_clock(table, cells, clocks[0]), [*columns, clocks[0]]
    return Dates(_parsed(table, cells, found["year"], None), columns)


def _joined(parts: dict[str, str]) -> str:
    parts = {part: cell.removesuffix(".0") for part, cell in parts.items()}
    if is_gap(parts["year"]):
        return ""
    if "month" not in parts and "quarter" in parts:
        return f"{parts['year']}Q{parts['quarter'].lstrip('Qq')}"
    month = parts.get("month", "1")
    day = f"{parts['year']}-{MONTHS.get(month[:3].lower(), month)}-{parts.get('day', '1')}"
    return f"{day} {parts['hour']}:{parts.get('minute', ''):0>2}" if "hour" in parts else day


def _with_clock(table: Frame, days: list[str], column: int) -> list[str]:
    return [f"{day} {clock}".strip() for day, clock in zip(days, _text(table, column), strict=True)]


def _parsed(table: Frame, cells: list[str], column: int, day_first: bool | None) -> np.ndarray:
    values = parse_times(cells, day_first)
    for row in np.flatnonzero(np.isnat(values)).tolist():
        if not is_gap(cells[row]):
            cause = f"{cells[row][:40]!r} is not a date. {table.origin.remedies['dates']}"
            raise ValueError(f"{table.place(row, column)}: {cause}")
    return values
