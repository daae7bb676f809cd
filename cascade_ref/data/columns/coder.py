"""The column coder: from a table's rows to a finite matrix of numbers."""

import contextlib
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ...base import checks
from ...base.errors import ExtrapolationWarning
from ...base.records import PickledAsRecord
from ...spec.arrays import Array
from ..arrays import all_true, own_namespace
from .cells import BadCell, CellTypeError, spell
from .frames import Frame
from .guess import OVERRIDES, TARGET, UNWANTED, guess_kind
from .kinds import NEW_GAP, Ignored, Kind, Number, Role, Time, medians
from .names import Names, are_positions, names_a_time, names_an_id, names_row_numbers
from .numbers import is_gap
from .times import ZONE

Overrides: TypeAlias = Mapping[Any, str]  # a column's name or number, and one of OVERRIDES

# A level with one row in 10,000 shows in a sample this large. A wide table gives fewer rows.
SAMPLE_ROWS, SAMPLE_CELLS, MIN_SAMPLE_ROWS = 50_000, 1 << 21, 256
NUMBER_ROWS = 4096  # enough for a median, where no column can be a category
MIN_TIMES = 3  # two sorted values are two groups
ZONE_ROWS = 64  # spread over a column of text, to see whether its times have a zone
NAMED_COLUMNS = 5  # in one warning
OTHER_ZONES = {  # by whether training's times had one
    True: "a time with no zone, though those of training had one; it is taken as UTC",
    False: "a time with a zone, though those of training had none; it is converted to UTC",
}


class NoUsableColumn(ValueError):
    """Every column is constant, empty or an ID."""


class Coded(NamedTuple):
    """One column of the coder's matrix."""

    source: int  # its column among `ColumnCoder.kinds`
    role: Role


@dataclass(frozen=True)
class ColumnCoder(PickledAsRecord):
    """How each column of a table is read. Printing it gives a line for each."""

    kinds: tuple[Kind, ...]
    names: tuple[str, ...] | None = None
    time_order: Literal[-1, 0, 1] = 0  # 1 if training's rows ran from early to late, −1 if back

    def check(self) -> None:
        if self.names is not None and len(self.names) != len(self.kinds):
            checks.refuse("its column names", f"{len(self.kinds)} texts", self.names)

    @classmethod
    def fit(cls, sample: Frame, overrides: Overrides | None = None) -> "ColumnCoder":
        """`sample` holds, on the host, the `sample_rows` of a table."""
        given, names = _by_position(overrides or {}, sample), sample.names
        hints = None if names is None or are_positions(names) else names
        kinds: list[Kind] = []
        for j, plain in enumerate(_plain_numbers(sample, hints)):
            with naming_cells(sample, j, remedies=True):
                if j in given:
                    kinds.append(OVERRIDES[given[j]](sample.cells(j), sample.origin.decimal))
                else:
                    kinds.append(plain or guess_kind(sample, j, hints[j] if hints else None))
            if isinstance(kind := kinds[j], Time) and len(zones := _zones(sample, j)) == 1:
                kinds[j] = replace(kind, zoned=zones.pop())
        coder = cls(tuple(kinds), names, _time_order(sample, kinds))
        if not coder.used:
            reasons = "; ".join(f"{sample.key(j)!r} is {kind}" for j, kind in enumerate(kinds[:5]))
            advice = sample.origin.override(sample.key(0), "category")
            raise NoUsableColumn(
                f"{sample.origin.name} has no column to learn from: {reasons}. "
                f"To use one, give its kind, as in {advice}"
            )
        return coder

    @cached_property
    def used(self) -> list[int]:
        """The columns that are not left out."""
        return [j for j, kind in enumerate(self.kinds) if not isinstance(kind, Ignored)]

    @cached_property
    def used_names(self) -> tuple[str, ...] | None:
        names = self.names
        return None if names is None else tuple(names[j] for j in self.used)

    @cached_property
    def coded(self) -> list[Coded]:
        return [Coded(j, role) for j in self.used for role in self.kinds[j].roles]

    @property
    def width(self) -> int:
        return len(self.coded)

    def select(self, frame: Frame) -> Frame:
        """The used columns of a table: by name if both sides have names, else by position."""
        if frame.names != self.names and (found := frame.matching(self.used_names)) is not None:
            return found
        if frame.width == len(self.used):
            return frame
        # It may lack the targets, or also what the user left out, or all that is not used.
        for absent in ((), (TARGET,), (TARGET, UNWANTED)):
            present = [kind for kind in self.kinds if kind not in absent]
            if frame.width == len(present):
                return frame.select([k for k, kind in enumerate(present) if kind.roles])
        wanted = sum(kind not in (TARGET, UNWANTED) for kind in self.kinds)
        raise ValueError(
            f"{frame.origin.name} has {frame.width} columns, but the model takes "
            f"{wanted}{frame.origin.remedies['width']}"
        )

    def widened(self, frame: Frame) -> Frame:
        """All the columns of training, in their order. One that is left out and absent is gaps."""
        if frame.width == len(self.kinds) and frame.names in (None, self.names):
            return frame
        used, names = self.select(frame), Names(frame.names or (), frame.origin.name)
        found = map(names.find, self.names) if self.names else [None] * len(self.kinds)
        columns = [np.full(len(frame), np.nan) if j is None else frame.cells(j) for j in found]
        for k, j in enumerate(self.used):
            columns[j] = used.cells(k)
        pairs = zip(self.used, used.columns, strict=True)
        zoned = {j: used.zoned[own] for j, own in pairs if own in used.zoned}
        return Frame.of_columns(columns, len(frame), header=self.names, zoned=zoned)

    def code(self, frame: Frame, watched: bool = False) -> Array:
        """The (rows, width) matrix for a frame from `select`. Clean numbers pass as they are.

        If `watched`, it warns of cells that are unlike any of training.
        """
        if frame.is_array and self.takes_numbers:
            return self._code_numbers(frame, watched)
        parts, unseen = [], defaultdict(list)
        for k, j in enumerate(self.used):
            kind = self.kinds[j]
            assert not isinstance(kind, Ignored)
            with naming_cells(frame, k, remedies=frame.training):
                values, what = kind.code(frame.cells(k), frame.origin.decimal)
            parts.append(values)
            unseen[what].append(j)
            if watched and isinstance(kind, Time) and kind.zoned is not None:
                unseen[OTHER_ZONES[kind.zoned]] += [j] * len(_zones(frame, k) - {kind.zoned})
        for what in filter(None, unseen) if watched else ():
            self.warn(what, unseen[what])
        return np.hstack(parts)

    def warn(self, what: str, columns: Sequence[int]) -> None:
        """That some rows have `what` in these columns, if there are any."""
        if named := list(map(self.label, dict.fromkeys(columns)))[:NAMED_COLUMNS]:
            message = f"in {', '.join(named)}, some rows have {what}"
            warnings.warn(message, ExtrapolationWarning, stacklevel=1)

    def label(self, column: int) -> str:
        return f"column {self.names[column] if self.names else column!r}"

    @cached_property
    def takes_numbers(self) -> bool:
        """Whether an array of any library is coded where it lies."""
        return len(self._numbers) == len(self.used)

    def __str__(self) -> str:
        names = self.names or [f"column {j}" for j in range(len(self.kinds))]
        width = max(map(len, names))
        return "\n".join(f"{n:<{width}}  {k}" for n, k in zip(names, self.kinds, strict=True))

    @cached_property
    def _numbers(self) -> list[Number]:
        return [kind for kind in self.kinds if isinstance(kind, Number)]

    def _code_numbers(self, frame: Frame, watched: bool) -> Array:
        """`Number.code`, for all columns at once."""
        values = frame.array()
        xp = own_namespace(values)
        if self.width == frame.width and all_true(xp.isfinite(values)):
            return values
        values = xp.astype(values, xp.float64)
        if not all_true(~xp.isinf(values)):
            row, column = (int(axis[0]) for axis in xp.nonzero(xp.isinf(values)))
            raise ValueError(f"{frame.place(row, column)}: infinity is not allowed")
        gaps = xp.isnan(values)
        if watched:
            columns = [self.used[int(k)] for k in xp.nonzero(xp.any(gaps, axis=0))[0]]
            self.warn(NEW_GAP, [j for j in columns if "gap" not in self.kinds[j].roles])
        filled = xp.where(gaps, xp.asarray([kind.fill for kind in self._numbers]), values)
        wanted = np.array([(True, kind.flagged) for kind in self._numbers]).ravel()
        pairs = xp.stack([filled, xp.astype(gaps, xp.float64)], axis=2)
        pairs = xp.reshape(pairs, (len(frame), len(wanted)))
        return xp.take(pairs, xp.asarray(np.flatnonzero(wanted)), axis=1)


def read_numbers(frame: Frame) -> np.ndarray:
    """Every cell's value, with NaN for a gap."""
    if frame.is_array:
        values = frame.array()
        ends = [end.reduce(values, axis=None, initial=0) for end in (np.fmin, np.fmax)]
        if np.isfinite(ends).all():
            return values
    columns = []
    for j in range(frame.width):
        cells, decimal = frame.cells(j), frame.origin.decimal
        with naming_cells(frame, j):
            columns.append(Number.fit(cells, decimal).values(cells, decimal))
    return np.stack(columns, axis=1)


def sample_rows(frame: Frame, overrides: Overrides) -> np.ndarray | slice:
    """The rows that a coder learns from, in order. They are random, as data may have a period."""
    has_levels = overrides or not frame.is_array or any(map(names_an_id, frame.names or ()))
    count, most = len(frame), SAMPLE_ROWS if has_levels else NUMBER_ROWS
    size = min(most, max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // frame.width))
    if count <= size:
        return slice(0, count)
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False, shuffle=False))


def checked_overrides(kinds: Any) -> dict[Any, str]:
    if not isinstance(kinds, Mapping | None):
        checks.refuse("kinds", "a dict from columns to their kinds, or None", kinds)
    return {
        column: checks.choice(f"the kind of column {column!r}", kind, list(OVERRIDES))
        for column, kind in (kinds or {}).items()
    }


@contextlib.contextmanager
def naming_cells(frame: Frame, column: int, *, remedies: bool = False) -> Iterator[None]:
    """Give a bad cell its place. `remedies` are for training, when a kind can still be changed."""
    try:
        yield
    except BadCell as error:
        origin = frame.origin
        advice = origin.advice(int(frame.rows[error.row]), "")
        if remedies and error.remedies and not advice:
            options = (origin.override(frame.key(column), kind) for kind in error.remedies)
            advice = f"; correct it, or give {' or '.join(options)}"
        raise ValueError(f"{frame.place(error.row, column)}: {error}{advice}") from None
    except CellTypeError as error:
        raise CellTypeError(f"{frame.origin.name}, column {frame.key(column)!r}: {error}") from None


def _by_position(overrides: Overrides, sample: Frame) -> dict[int, str]:
    """A key is a name if any column has it, else a position."""
    if not overrides:
        return {}
    names, found = Names(sample.names or (), sample.origin.name), {}
    for key, kind in overrides.items():
        j = names.find(str(key))
        if j is None and isinstance(key, int | np.integer) and -sample.width <= key < sample.width:
            j = int(key) % sample.width
        if j is None:
            raise ValueError(f"kinds names the column {key!r}, which {sample.origin.name} lacks")
        found[j] = kind
    return found


def _plain_numbers(sample: Frame, names: tuple[str, ...] | None) -> list[Number | None]:
    """A shortcut for wide arrays: the columns that `guess_kind` is sure to take as numbers."""
    if not sample.is_array:
        return [None] * sample.width
    values = sample.array().astype(np.float64)
    gaps = np.isnan(values)
    sure = ~gaps.all(axis=0) & ~np.isinf(values).any(axis=0)
    if names is not None:  # an ID is whole, and is named as one or has no repeats
        ordered = np.sort(values, axis=0)
        hinted = [names_an_id(name) or names_row_numbers(name) for name in names]
        repeats = (ordered[1:] == ordered[:-1]).any(axis=0) & ~np.array(hinted)
        sure &= repeats | (np.floor(values) < values).any(axis=0)
    found = zip(sure.tolist(), medians(values).tolist(), gaps.any(axis=0).tolist(), strict=True)
    return [Number(fill, flagged) if is_sure else None for is_sure, fill, flagged in found]


def _zones(frame: Frame, column: int) -> set[bool]:
    """Whether a column's times have a zone: both answers if some do, and none if it is empty."""
    cells = frame.take(slice(0, None, len(frame) // ZONE_ROWS + 1)).cells(column)
    if cells.dtype.kind == "M":
        return set() if np.isnat(cells).all() else {frame.columns[column] in frame.zoned}
    texts = [spell(cell).strip() for cell in cells]
    return {bool(ZONE.search(text)) for text in texts if not is_gap(text)}


def _time_order(sample: Frame, kinds: list[Kind]) -> Literal[-1, 0, 1]:
    names = sample.names
    for j, kind in enumerate(kinds):
        is_clock = isinstance(kind, Number) and names is not None and names_a_time(names[j])
        if isinstance(kind, Time | Number) and (is_clock or isinstance(kind, Time)):
            times = kind.values(sample.cells(j), sample.origin.decimal)
            steps = np.sign(np.diff(times[~np.isnan(times)]))
            if abs(steps.sum()) == np.count_nonzero(steps) >= MIN_TIMES - 1:
                return 1 if steps.sum() > 0 else -1
    return 0
