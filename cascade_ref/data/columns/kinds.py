"""The kinds of column. Each learns from a sample of cells, and then codes any cells as numbers.

`code(cells, decimal)` gives a finite (cells, len(roles)) array. `decimal` is the mark of the text
at hand, or None for the one that was learnt.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np

from ...base import checks
from ...base.records import Variant
from .cells import BadCell, Texts, spell
from .names import folded
from .numbers import (
    AmbiguousError,
    find_decimal,
    is_gap,
    is_infinity,
    parse_number,
    parse_numbers,
    singular,
    split_amount,
)
from .times import YEAR_LAST, find_day_first, parse_times

Role: TypeAlias = Literal["number", "indicator", "gap", "time"]
Cycle: TypeAlias = Literal["year", "week", "day"]

MAX_LEVELS = 512  # eight copies of each still fit on a cube of dim 12
USUAL_LEVELS, WELL_SEEN = 128, 10  # past the first, a level needs the second's rows to be kept
FEW_LEVELS = 20  # among this few, even a level that is seen once gets its own column
COMMON = 0.1  # of a batch: this share of its cells is more than strays
TRUTHS = dict.fromkeys(("true", "yes", "t", "y", "1"), 1.0)
TRUTHS |= dict.fromkeys(("false", "no", "f", "n", "0"), 0.0)
DAY = np.timedelta64(1, "D")
PERIODS: dict[Cycle, float] = {"year": 365.2425, "week": 7, "day": 1}  # in days
HARMONICS = (1, 2)  # the second lets a cycle have two peaks, as a day's traffic has


@dataclass(frozen=True)
class Number(Variant):
    """Its value, or `fill` for a gap. If training had gaps, a second column flags them."""

    fill: float = 0.0
    flagged: bool = False
    unit: str = ""
    decimal: Annotated[str, partial(checks.choice, options=(".", ","))] = "."

    @classmethod
    def fit(cls, cells: np.ndarray, decimal: str | None) -> Self:
        kind = cls() if cells.dtype.kind in "biuf" else cls._spelt_as(Texts.of(cells), decimal)
        values = kind.values(cells, decimal)
        return replace(kind, fill=_median(values), flagged=bool(np.isnan(values).any()))

    @property
    def roles(self) -> list[Role]:
        return ["number", "gap"] if self.flagged else ["number"]

    def values(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        """Finite float64 values, and NaN for gaps."""
        if cells.dtype.kind in "biuf":
            values = cells.astype(np.float64)
        else:
            values = self._parse(Texts.of(cells), decimal or self.decimal)
        if (infinite := np.isinf(values)).any():
            raise BadCell(int(np.argmax(infinite)), "infinity is not allowed")
        return values

    def code(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        return _filled(self.values(cells, decimal), self.fill, self.flagged)

    def __str__(self) -> str:
        name = f"amount in {self.unit}" if self.unit else "number"
        return f"{name}; a gap is flagged and taken as {self.fill:g}" if self.flagged else name

    @classmethod
    def _spelt_as(cls, texts: Texts, decimal: str | None) -> Self:
        units = Counter(amount[1] for amount in map(split_amount, texts.distinct) if amount)
        del units[""]
        try:
            decimal = decimal or find_decimal(texts.distinct) or "."
        except AmbiguousError as error:
            raise BadCell(texts.row_of(error.cell), str(error), "number", "decimal-comma") from None
        return cls(unit=max(units, key=units.__getitem__, default=""), decimal=decimal)

    def _parse(self, texts: Texts, decimal: str) -> np.ndarray:
        values = parse_numbers(texts.distinct, decimal)
        for k in np.flatnonzero(np.isnan(values)).tolist():
            if not is_gap(texts.distinct[k]):
                values[k] = self._amount(texts, texts.distinct[k], decimal)
        return values[texts.index]

    def _amount(self, texts: Texts, cell: str, decimal: str) -> float:
        number, unit = split_amount(cell) or ("", "")
        value = parse_number(number, decimal)
        if not number:
            cause = "is not a number"
        elif math.isnan(value):
            cause = f"is not a number where the decimal mark is {decimal!r}"
        elif unit and singular(unit) != singular(self.unit):
            cause = f"is not in {self.unit}, as the column is" if self.unit else "has a unit"
        else:
            return value
        raise BadCell(texts.row_of(cell), f"{cell[:40]!r} {cause}", "category", "ignore")


@dataclass(frozen=True)
class Boolean(Variant):
    """1 or 0. A gap or any other word is `share`, the share of ones in training."""

    share: float
    flagged: bool

    @classmethod
    def fit(cls, cells: np.ndarray) -> Self:
        values = _truths(cells)
        known = values[~np.isnan(values)]
        return cls(float(known.mean()) if known.size else 0.5, known.size < values.size)

    @property
    def roles(self) -> list[Role]:
        return ["indicator", "gap"] if self.flagged else ["indicator"]

    def code(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        return _filled(_truths(cells), self.share, self.flagged)

    def __str__(self) -> str:
        return "boolean; a gap is flagged" if self.flagged else "boolean"


@dataclass(frozen=True)
class Category(Variant):
    """An indicator for each level. A gap is a level too.

    Any other cell is coded as `rest`: zeros if training had such cells, from which the model has
    learnt what they mean, and otherwise the levels' shares, which is the average row.
    """

    levels: tuple[str, ...]
    rest: tuple[float, ...]

    def check(self) -> None:
        if len(self.levels) != len(self.rest):
            raise ValueError("a category's levels and shares differ in number")

    @classmethod
    def fit(cls, cells: np.ndarray) -> Self:
        counts = Texts.of(cells).counts()
        if len(counts) <= FEW_LEVELS:  # one BATH among many Bath is a slip, which `code` folds
            usual = {_loosely(level) for level, n in counts.items() if n > 1}
            counts = {text: n for text, n in counts.items() if n > 1 or _loosely(text) not in usual}
        common = [level for level in counts if counts[level] > 1 or len(counts) <= FEW_LEVELS]
        common = sorted(common or counts, key=lambda level: (-counts[level], level))
        more = [level for level in common[USUAL_LEVELS:MAX_LEVELS] if counts[level] >= WELL_SEEN]
        levels = sorted(common[:USUAL_LEVELS] + more)
        if len(levels) < len(counts):
            return cls(tuple(levels), (0.0,) * len(levels))
        total = sum(counts.values())
        return cls(tuple(levels), tuple(counts[level] / total for level in levels))

    @property
    def roles(self) -> list[Role]:
        return ["indicator" if level else "gap" for level in self.levels]

    def code(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        texts = Texts.of(cells)
        found = np.array([self._position(text) for text in texts.distinct], np.intp)[texts.index]
        return np.vstack([np.eye(len(self.levels)), self.rest])[found]

    def has_new_levels(self, cells: np.ndarray) -> bool:
        """Whether more than a few stray cells have texts that no indicator stands for."""
        counts = Texts.of(cells).counts()
        new = [n for text, n in counts.items() if self._position(text) == len(self.levels)]
        if any(self.rest):
            return sum(new) >= min(WELL_SEEN, COMMON * len(cells))
        return max(new, default=0) >= max(WELL_SEEN, COMMON * len(cells))  # else a rare level

    def __str__(self) -> str:
        name = f"category of {len(self.levels)} level(s)"
        return name if any(self.rest) else f"{name}, and rarer ones as one"

    def _position(self, text: str) -> int:
        if text in self._exact:
            return self._exact[text]
        return self._loose.get(_loosely(text), len(self.levels))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {level: k for k, level in enumerate(self.levels)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        return {_loosely(level): k for level, k in reversed(self._exact.items())}


@dataclass(frozen=True)
class Time(Variant):
    """Days since 1970, and the place in each of `cycles`. A gap is `fill`, and on no cycle."""

    fill: float
    flagged: bool
    cycles: tuple[Cycle, ...]
    day_first: bool | None

    @classmethod
    def fit(cls, cells: np.ndarray, day_first: bool | None) -> Self:
        if day_first is None and cells.dtype.kind != "M":
            day_first = _day_first(texts := Texts.of(cells), texts.distinct)
        days = cls(0, False, (), day_first).values(cells, None)
        known = np.unique(days[~np.isnan(days)])
        cycles = tuple(name for name, period in PERIODS.items() if _shows(known, period))
        return cls(_median(days), bool(np.isnan(days).any()), cycles, day_first)

    @property
    def roles(self) -> list[Role]:
        roles: list[Role] = ["time", "gap"] if self.flagged else ["time"]
        for cycle in self.cycles:
            role: Role = "indicator" if cycle == "week" else "number"
            roles += [role] * _on_cycle(np.empty(0), cycle).shape[1]
        return roles

    def values(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        if cells.dtype.kind != "M":
            texts = Texts.of(cells)
            times = _times(texts, self.day_first)
            for k in np.flatnonzero(np.isnat(times)).tolist():
                if not is_gap(cell := texts.distinct[k]):
                    cause = f"{cell[:40]!r} is not a date or time like the others"
                    raise BadCell(texts.row_of(cell), cause, "category", "ignore")
            cells = times[texts.index]
        return (cells.astype("datetime64[us]") - np.datetime64(0, "us")) / DAY

    def code(self, cells: np.ndarray, decimal: str | None) -> np.ndarray:
        days = self.values(cells, decimal)
        cycles = [np.nan_to_num(_on_cycle(days, cycle)) for cycle in self.cycles]
        return np.hstack([_filled(days, self.fill, self.flagged), *cycles])

    def __str__(self) -> str:
        orders = {None: "time", True: "time, day first", False: "time, month first"}
        parts = [orders[self.day_first]]
        if self.cycles:
            parts.append(f"with its place in the {', '.join(self.cycles)}")
        if self.flagged:
            parts.append("a gap is flagged")
        return "; ".join(parts)


@dataclass(frozen=True)
class Ignored(Variant):
    reason: str

    @property
    def roles(self) -> list[Role]:
        return []

    def __str__(self) -> str:
        return f"left out: {self.reason}"


Kind: TypeAlias = Number | Boolean | Category | Time | Ignored


def medians(values: np.ndarray) -> np.ndarray:
    """Each column's middle value among those that are not NaN, or 0 if there is none."""
    known = len(values) - np.isnan(values).sum(axis=0)
    return np.nan_to_num(np.sort(values, axis=0)[known // 2, np.arange(values.shape[1])])


def _median(values: np.ndarray) -> float:
    return float(medians(values[:, None])[0])


def _filled(values: np.ndarray, fill: float, flagged: bool) -> np.ndarray:
    gaps = np.isnan(values)
    filled = np.where(gaps, fill, values)
    return np.stack([filled, gaps], axis=1) if flagged else filled[:, None]


def _truths(cells: np.ndarray) -> np.ndarray:
    texts = Texts.of(cells)
    if infinite := [text for text in texts.distinct if is_infinity(text)]:
        raise BadCell(texts.row_of(infinite[0]), "infinity is not allowed")
    return np.array([TRUTHS.get(_loosely(text), np.nan) for text in texts.distinct])[texts.index]


def _loosely(text: str) -> str:
    """What is left of a level after another program has read and written it: 007 may be 7.0."""
    if is_gap(text):
        return ""
    value = parse_number(text)
    return folded(text).removesuffix(".") if math.isnan(value) else spell(value)


def _day_first(texts: Texts, cells: list[str]) -> bool | None:
    try:
        return find_day_first(cells)
    except AmbiguousError as error:
        raise BadCell(texts.row_of(error.cell), str(error), "day-first", "month-first") from None


def _times(texts: Texts, day_first: bool | None) -> np.ndarray:
    """Where training did not show the order, each cell must show its own, whatever its batch."""
    if day_first is not None or not any(map(YEAR_LAST.match, texts.distinct)):
        return parse_times(texts.distinct, bool(day_first))
    orders = [bool(_day_first(texts, [cell])) for cell in texts.distinct]
    return np.where(orders, parse_times(texts.distinct, True), parse_times(texts.distinct, False))


def _shows(days: np.ndarray, period: float) -> bool:
    """Whether these sorted times cover most of a cycle, in steps that are shorter than it."""
    if len(days) < 2 or np.ptp(days) < period / 2:
        return False
    if period == PERIODS["day"]:
        return bool(np.ptp(days % 1) > 0)
    return bool(np.ptp(days) >= period and np.diff(days).min() < period / 2)


def _on_cycle(days: np.ndarray, cycle: Cycle) -> np.ndarray:
    if cycle == "week":
        return (np.floor(days[:, None]) % 7 == np.arange(7)).astype(np.float64)
    angles = 2 * np.pi * np.outer(days / PERIODS[cycle] % 1, HARMONICS)
    return np.hstack([np.cos(angles), np.sin(angles)])
