"""The rows that a table's ridge fit keeps, so that `partial_fit` can make its choices again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from ..base import Archive, Arrays, Axes, Count, Header, Size, pack, to_json, unpack
from ..data import ALONE, Frame, Targets, spell
from ..data.columns.coder import checked_overrides
from ..data.dataset import Dataset, scrambled
from ..data.input_coding import on_host
from ..data.task import stated_task
from ..frozen.stages import FrozenStages
from ..spec.head import Task
from .fitted import FittedModel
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
    def of(cls, options: FitOptions, data: Dataset[Frame], most_rows: float) -> "RowBuffer | None":
        """None unless it is a ridge fit to a table on the host that is small enough to keep."""
        is_wanted = options.config.input == "table" and options.method.closed_form
        is_small = len(data.X) <= min(most_rows, MOST_CELLS / data.X.width)
        if is_wanted and is_small and data.is_on_host:
            return cls(options, (_joined([data]),), len(data.X))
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

    def plus(self, data: Dataset[Frame], model: FittedModel) -> "RowBuffer | None":
        """None if that is too many to keep."""
        if (self.count + len(data.X)) * self.batches[0].X.width > MOST_CELLS:
            return None
        frame, coder = on_host(data.X, model.readout.backend), model.inputs.coder
        y = replace(data.y, values=np.asarray(data.y.values))
        batch = _joined([replace(data, X=coder.widened(frame) if coder else frame, y=y)])
        return replace(self, batches=(*self.batches, batch))

    def whole(self) -> Dataset[Frame]:
        whole = _joined(self.batches)
        return replace(whole, y=whole.y.settled(self.task or whole.y.task))

    def pack(self) -> Archive:
        data, options = self.whole(), self.options
        frame, classes = data.X, None if data.classes is None else _storable(data.classes)
        shape = frame.width, frame.names, sorted(frame.categorical), sorted(frame.zoned)
        rows = _Rows(self.chosen_at, *shape, data.y.task, data.weights, data.groups, classes)
        header, arrays = pack(rows, "rows.")
        header |= {"settings": None, "scrambled": True}
        if options.stages is None:
            header["settings"] = _plain(options.settings, options.config.to_dict())
        header["kinds"] = to_json(list(options.kinds.items()))
        cells = [("x", frame.array())] if frame.is_array else enumerate(frame.data)
        arrays["rows.y"] = _storable(data.y.values)
        for name, values in cells:
            arrays |= _packed(f"rows.{name}", values)
        return header, arrays

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays, stages: FrozenStages) -> "RowBuffer":
        y, settings = arrays["rows.y"], header["settings"]
        rows = unpack(_Rows, header, arrays, "rows.", {"rows": len(y)})
        more: dict[str, Any] = {"header": rows.names, "categorical": frozenset(rows.categorical)}
        more["zoned"] = dict.fromkeys(rows.zoned, "UTC")
        if "rows.x" in arrays:
            frame = Frame.of_array(arrays["rows.x"].reshape(len(y), rows.width), **more)
        else:
            columns = [_unpacked(f"rows.{j}", arrays).reshape(len(y)) for j in range(rows.width)]
            frame = Frame.of_columns(columns, len(y), **more)
        groups = rows.groups
        if groups is not None and "scrambled" not in header:  # as release 0.2 wrote them
            groups = np.array([g if g == ALONE else scrambled(str(g)) for g in groups.tolist()])
        kinds = checked_overrides(dict(header["kinds"]))
        fixed = stages if settings is None else None
        options = FitOptions(fixed, stored_settings(settings or {}), kinds)
        data = Dataset(frame, Targets(y, rows.task), rows.weights, groups, rows.classes)
        return cls(options, (data,), rows.chosen_at)


@dataclass(frozen=True)
class _Rows:
    """What a file says of the rows, besides their cells and targets."""

    chosen_at: Size
    width: Size
    names: tuple[str, ...] | None
    categorical: list[Count]
    zoned: list[Count]
    task: Task | None
    weights: Annotated[np.ndarray | None, Axes("rows")] = None
    groups: Annotated[np.ndarray | None, Axes("rows", kinds="i")] = None
    classes: Annotated[np.ndarray | None, Axes("classes", kinds=KINDS)] = None

    @staticmethod
    def upgraded(header: Header) -> Header:
        """Before release 0.4, time zones were not stored."""
        return {"zoned": []} | header


def _joined(batches: Sequence[Dataset[Frame]]) -> Dataset[Frame]:
    """In new arrays, since the caller may reuse its own for the next batch."""
    first, counts = batches[0].X, [len(batch.X) for batch in batches]
    if all(batch.X.is_array for batch in batches):
        frame = Frame.of_array(np.concatenate([batch.X.array() for batch in batches]))
    else:
        columns = [_column([batch.X.cells(j) for batch in batches]) for j in range(first.width)]
        frame = Frame.of_columns(columns, sum(counts))
    categorical, zoned = (
        frozenset(k for k, j in enumerate(first.columns) if j in marked)
        for marked in (first.categorical, first.zoned)
    )
    frame = replace(
        frame, header=first.names, categorical=categorical, zoned=dict.fromkeys(zoned, "UTC")
    )
    task = next(filter(None, (batch.y.task for batch in batches)), None)
    y = Targets(_column([batch.y.values for batch in batches]), task)
    weights = _filled([batch.weights for batch in batches], counts, 1.0)
    groups = _filled([batch.groups for batch in batches], counts, ALONE)
    return Dataset(frame, y, weights, groups, batches[0].classes)


def _column(parts: list[np.ndarray]) -> np.ndarray:
    """Cells of unlike types are joined as text."""
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        parts = [np.array(list(map(spell, part)), object) for part in parts]
    return np.concatenate(parts)


def _filled(parts: list[Any], counts: list[int], fill: float) -> Any:
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, counts, strict=True)
    return np.concatenate([np.full(count, fill) if part is None else part for part, count in pairs])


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


def _packed(name: str, cells: np.ndarray) -> Arrays:
    """Text is stored end to end: in an array of strings, each cell is as wide as the widest."""
    if cells.dtype.kind in "biuf":
        return {name: cells}
    texts = [spell(cell) for cell in cells.ravel()]
    ends = np.cumsum(list(map(len, texts))).reshape(cells.shape)
    joined = "".join(texts).encode(errors="surrogatepass")
    return {name: np.frombuffer(joined, np.uint8), f"{name}.ends": ends}


def _unpacked(name: str, arrays: Arrays) -> np.ndarray:
    if (ends := arrays.get(f"{name}.ends")) is None:
        return arrays[name]
    joined = arrays[name].tobytes().decode(errors="surrogatepass")
    if (np.diff(ends.ravel(), prepend=0) < 0).any():
        raise ValueError(f"its {name} are out of order")
    texts = [joined[start:end] for start, end in pairwise([0, *ends.ravel().tolist()])]
    return np.array(texts, object).reshape(ends.shape)
