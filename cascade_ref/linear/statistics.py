"""All that a ridge fit needs to know of its rows, gathered chunk by chunk."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..backends import Backend, BackendChoice, Memory
from ..base import checks
from ..data import Dataset, Rows
from ..data.sampling import Sample, random_order
from ..data.target_coding import Labels, TargetCoding
from .sums import GramSums

KEPT_ROWS = 4096  # rows kept whole, on which the penalty and the probabilities are validated


@dataclass(frozen=True)
class Statistics:
    """Up to KEPT_ROWS rows, the rows themselves. Past that, their sums and a sample of them."""

    kept: Sample  # float32 features, and (samples, outputs) targets: one-hot ones for classes
    sums: GramSums | None = None
    seen: int = 0  # rows so far, which numbers the next batch

    def summed(self, backend: Backend, rough: bool = False) -> GramSums:
        if self.sums:
            return self.sums
        require_room(self.kept.x.shape[1], self.kept.x.shape[1], self.kept.y.shape[1])
        return GramSums.of(backend, self.kept.x, self.kept.y, self.kept.weights, rough=rough)


@dataclass(frozen=True)
class _Gathering:
    """Rows wait until there are enough of them to repay a pass over the N × N sums."""

    waiting: tuple[Sample, ...]
    kept: tuple[Sample, ...] = ()
    sums: GramSums | None = None


def gather(
    data: Dataset[Rows], coding: TargetCoding, before: Statistics | None, rough: bool
) -> Statistics:
    """The statistics of these rows, on top of those from `before`."""
    features, seen, backend = data.X, before.seen if before else 0, data.X.backend
    require_room(seen + features.count, features.width, coding.outputs)
    settle = partial(_settled, isinstance(coding, Labels), rough)
    if features.distributed:
        merge = partial(_merge, partial(_on_a_worker, settle, BackendChoice.for_worker(backend)))
    else:
        merge = partial(_merge, partial(settle, backend))
    found = data.fold(partial(_of_chunk, coding, seen, features.distributed), merge)
    if before and before.sums:
        found = _joined(_Gathering((), (before.kept,), before.sums), found)
    elif before:
        found = _joined(_Gathering((before.kept,)), found)
    found = _on_host(backend.memory, settle(backend, found))
    return Statistics(found.kept[0], found.sums, seen + features.count)


def require_room(count: int, width: int, outputs: int) -> None:
    """Refuse a fit whose matrices cannot fit in memory."""
    side = width if count > KEPT_ROWS else min(count, width)
    kept = min(count, KEPT_ROWS) * (3 * width + 6 * outputs)
    values = 5 * side * side + kept + 4 * width * outputs
    what = f"a ridge fit of {count:,} samples, {width:,} features and {outputs:,} output(s)"
    checks.require_memory(8 * values, what)


def _of_chunk(
    coding: TargetCoding, seen: int, to_host: bool, backend: Backend, chunk: Sample
) -> _Gathering:
    x = backend.memory.to_host(chunk.x) if to_host else chunk.x
    y = coding.matrix(chunk.y, chunk.numbers[0])
    return _Gathering((replace(chunk, numbers=seen + chunk.numbers, x=x, y=y).with_weight(),))


def _joined(a: _Gathering, b: _Gathering) -> _Gathering:
    sums = a.sums + b.sums if a.sums and b.sums else a.sums or b.sums
    return _Gathering(a.waiting + b.waiting, a.kept + b.kept, sums)


def _merge(settle: "partial[_Gathering]", a: _Gathering, b: _Gathering) -> _Gathering:
    both = _joined(a, b)
    width = (both.waiting or both.kept)[0].x.shape[1]
    return settle(both) if sum(map(len, both.waiting)) > max(KEPT_ROWS, 2 * width) else both


def _settled(classify: bool, rough: bool, backend: Backend, state: _Gathering) -> _Gathering:
    """With no rows waiting, and one kept sample in random order, in the backend's memory."""
    memory, sums, parts = backend.memory, state.sums, [*state.kept]
    if waiting := [part for part in state.waiting if len(part)]:
        new = _in_one(memory, waiting)
        if sums or len(new) > KEPT_ROWS:
            sums = GramSums.of(backend, new.x, new.y, new.weights, sums, rough, stay=True)
        parts.append(_first_in_order(new, classify))
    kept = parts[0] if len(parts) == 1 else _first_in_order(_in_one(memory, parts), classify)
    return _Gathering((), (kept,), sums)


def _on_a_worker(
    settle: "partial[_Gathering]", choice: BackendChoice, state: _Gathering
) -> _Gathering:
    """What passes between workers is on the host."""
    backend = choice.get()
    return _on_host(backend.memory, settle(backend, state))


def _on_host(memory: Memory, settled: _Gathering) -> _Gathering:
    (kept,), sums = settled.kept, settled.sums
    return _Gathering((), (replace(kept, x=memory.to_host(kept.x)),), sums and sums.on_host())


def _in_one(memory: Memory, parts: list[Sample]) -> Sample:
    x = memory.join([memory.asarray(part.x) for part in parts])
    return replace(Sample.joined([replace(part, x=part.numbers) for part in parts]), x=x)


def _first_in_order(rows: Sample, classify: bool) -> Sample:
    labels = np.argmax(rows.y, axis=1) if classify else None
    return rows.take(random_order(rows.numbers, labels)[:KEPT_ROWS])
