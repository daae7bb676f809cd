"""The rows that a table's ridge fit keeps, so that `partial_fit` can make its choices again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from ..base import Arrays, Header
from ..base.records import Archive, Axes, Count, Size, pack, unpack
from ..data.columns.cells import spell
from ..data.columns.coder import checked_overrides
from ..data.columns.frames import Frame
from ..data.columns.targets import Targets
from ..data.dataset import Dataset, scrambled
from ..data.sampling import ALONE
from ..data.task import stated_task
from ..frozen.stages import FrozenStages
from ..spec.head import Task
from .options import FitOptions, stored_settings

MOST_CELLS = 1 << 25  # that are kept: 270 MB of numbers
KINDS = "biufU"  # of the arrays that a file can hold


@dataclass(frozen=True)
class RowBuffer:
    """Every row so far, as it came, and the options that they are fitted by."""

    options: FitOptions
    batches: tuple[Dataset[Frame], ...]
    chosen_at: int  # the number of rows when the choices were last made

    @classmethod
    def of(
        cls, options: FitOptions, data: Dataset[Frame], most_rows: float = np.inf
    ) -> "RowBuffer | None":
        """None unless it is a ridge fit to a table on the host that is small enough to keep."""
        is_wanted = options.config.input == "table" and options.method.closed_form
        is_small = len(data.X) <= min(most_rows, MOST_CELLS / data.X.width)
        if is_wanted and is_small and data.is_on_host:
            return cls(options, (_copied(data),), len(data.X))
        return None

    @property
    def count(self) -> int:
        return sum(len(batch.X) for batch in self.batches)

    @property
    def task(self) -> Task | None:
        """That of the next batch, unless it is still open."""
        if any(batch.y.task == "regression" for batch in self.batches):
            return "regression"
        return stated_task(self.options.config.readout, self.batches[0].classes)

    def plus(self, data: Dataset[Frame]) -> "RowBuffer | None":
        first = self.batches[0].X
        frame = data.X.matching(first.names) or data.X
        is_small = (self.count + len(frame)) * frame.width <= MOST_CELLS
        if is_small and data.is_on_host and frame.width == first.width:
            return replace(self, batches=(*self.batches, _copied(replace(data, X=frame))))
        return None

    def whole(self) -> Dataset[Frame]:
        first, batches = self.batches[0], self.batches
        if all(batch.X.is_array for batch in batches):
            frame = Frame.of_array(np.concatenate([batch.X.data for batch in batches]))
        else:
            columns = [_joined([b.X.cells(j) for b in batches]) for j in range(first.X.width)]
            frame = Frame.of_columns(columns, self.count)
        task = self.task or next(filter(None, (batch.y.task for batch in batches)), None)
        return Dataset(
            replace(frame, header=first.X.header, categorical=first.X.categorical),
            Targets(_joined([batch.y.values for batch in batches]), task),
            _filled([batch.weights for batch in batches], batches, 1.0),
            _filled([batch.groups for batch in batches], batches, ALONE),
            first.classes,
        )

    def pack(self) -> Archive:
        data, options = self.whole(), self.options
        frame, classes = data.X, None if data.classes is None else _storable(data.classes)
        shape = frame.width, frame.names, sorted(frame.categorical)
        rows = _Rows(self.chosen_at, *shape, data.y.task, data.weights, data.groups, classes)
        header, arrays = pack(rows, "rows.")
        header |= {"settings": None, "scrambled": True}
        if options.stages is None:
            header["settings"] = _plain(options.settings, options.config.to_dict())
        header["kinds"] = [
            [k if isinstance(k, str) else int(k), v] for k, v in options.kinds.items()
        ]
        cells: dict[Any, Any] = (
            {"x": frame.array()} if frame.is_array else dict(enumerate(frame.data))
        )
        cells["y"] = data.y.values
        return header, arrays | {f"rows.{name}": _storable(a) for name, a in cells.items()}

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays, stages: FrozenStages) -> "RowBuffer":
        y, settings = arrays["rows.y"], header["settings"]
        rows = unpack(_Rows, header, arrays, "rows.", {"rows": len(y)})
        more = {"header": rows.names, "categorical": frozenset(rows.categorical)}
        if "rows.x" in arrays:
            frame = Frame.of_array(arrays["rows.x"].reshape(len(y), rows.width), **more)
        else:
            columns = [arrays[f"rows.{j}"].reshape(len(y)) for j in range(rows.width)]
            frame = Frame.of_columns(columns, len(y), **more)
        groups = rows.groups
        if groups is not None and "scrambled" not in header:  # as release 0.2 wrote them
            groups = np.array([g if g == ALONE else scrambled(str(g)) for g in groups.tolist()])
        kinds = checked_overrides(dict(header["kinds"]))
        options = FitOptions(
            stages if settings is None else None, stored_settings(settings or {}), kinds
        )
        data = Dataset(frame, Targets(y, rows.task), rows.weights, groups, rows.classes)
        return cls(options, (data,), rows.chosen_at)


@dataclass(frozen=True)
class _Rows:
    """What a file says of the rows, besides their cells and targets."""

    chosen_at: Size
    width: Size
    names: tuple[str, ...] | None
    categorical: list[Count]
    task: Task | None
    weights: Annotated[np.ndarray | None, Axes("rows")] = None
    groups: Annotated[np.ndarray | None, Axes("rows", kinds="i")] = None
    classes: Annotated[np.ndarray | None, Axes("classes", kinds=KINDS)] = None


def _copied(data: Dataset[Frame]) -> Dataset[Frame]:
    """The caller may reuse its arrays for the next batch."""
    old = data.X
    if old.is_array:
        frame = Frame.of_array(np.array(old.array()), header=old.names)
    else:
        columns = [np.array(old.cells(j)) for j in range(old.width)]
        marked = frozenset(k for k, j in enumerate(old.columns) if j in old.categorical)
        frame = Frame.of_columns(columns, len(old), header=old.names, categorical=marked)
    return replace(data, X=frame, y=Targets(np.array(data.y.values), data.y.task))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Cells of unlike types are joined as text."""
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        parts = [np.array(list(map(spell, part)), object) for part in parts]
    return np.concatenate(parts)


def _filled(parts: list[Any], batches: tuple[Dataset[Frame], ...], fill: float) -> Any:
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, batches, strict=True)
    return np.concatenate([np.full(len(b.X), fill) if part is None else part for part, b in pairs])


def _plain(settings: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, with the JSON values that they have in their config."""
    return {
        name: _plain(value, config[name]) if isinstance(value, Mapping) else config[name]
        for name, value in settings.items()
    }


def _storable(values: Any) -> np.ndarray:
    cells = np.asarray(values)
    if cells.dtype.kind in KINDS:
        return cells
    return np.array(list(map(spell, cells.ravel())), str).reshape(cells.shape)
