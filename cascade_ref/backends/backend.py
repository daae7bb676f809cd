"""A backend: its kernels, the memory that they use and their scheduler, put to work together."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from ..spec.arrays import Array, Namespace
from ..spec.batch_norm import running
from ..spec.head import output_gradient
from ..spec.layers import DECAYED, HEAD, RUNNING, Architecture, Parameters
from ..spec.network import Record
from ..spec.optimiser import Step
from ..spec.step import Batch, Moments
from . import stack
from .kernels import Kernels
from .memory import HOST, Memory
from .scheduler import Scheduler, slices

SLOW_WORK = 1 << 32  # multiply-adds that can take a good part of a second
SMALL_HEAD = 64  # outputs; such a head is applied while its shard is still in cache


@dataclass(frozen=True)
class Backend:
    """By default NumPy's. One that can fuse more overrides `outputs` or a training method."""

    direct: ClassVar[bool] = False  # its kernels take host arrays, and need no hold on BLAS

    name: str = "numpy"
    kernels: Kernels = field(default_factory=Kernels)
    memory: Memory = HOST
    scheduler: Scheduler = field(default_factory=Scheduler)
    automatic: bool = field(default=False, compare=False)  # "auto" chose it

    @property
    def xp(self) -> Namespace:
        return self.memory.xp

    def current(self) -> Self:
        """This backend on the device that the calling thread has selected."""
        memory = self.memory.current()
        return self if memory is self.memory else replace(self, memory=memory)

    def with_threads(self, threads: int) -> Self:
        return replace(self, scheduler=replace(self.scheduler, threads=threads))

    def map_rows(
        self,
        function: Callable[[Array], Array],
        x: Array,
        rows: int,
        work: int = 0,
        width: int | None = None,
    ) -> Array:
        """Apply `function` to shards of `rows` rows, each row `work` multiply-adds, and join.

        If it is known to give `width` float32 values a row, the threads do the joining too.
        """
        if x.shape[0] <= rows and rows * work <= SLOW_WORK:
            return function(x)
        parts, slow = slices(x.shape[0], rows), rows * work > SLOW_WORK
        if width is None or len(parts) == 1:
            return self.memory.join(self.scheduler.map(lambda p: function(x[p, ...]), parts, slow))
        out = self.memory.empty((x.shape[0], width))

        def fill(part: slice) -> None:
            out[part, :] = function(x[part, ...])

        self.scheduler.map(fill, parts, slow)
        return out

    def outputs(self, architecture: Architecture, p: Parameters, fields: Array) -> Array:
        """The spec's `forward`, in prediction."""
        rows = self.scheduler.network_rows(fields.shape[0], architecture.widest)
        weights = p[HEAD, "weights"]

        def features(shard: Array) -> Array:
            return stack.forward(self.kernels, architecture, p, shard, training=False)[0]

        if architecture.outputs <= SMALL_HEAD:
            outputs = self.map_rows(lambda x: self.kernels.head(features(x), weights), fields, rows)
        else:
            joined = self.map_rows(features, fields, rows, width=weights.shape[1])
            outputs = self._head(joined, weights)
        return outputs + p[HEAD, "bias"]

    def batches(self, examples: Batch, rows: np.ndarray, size: int) -> Iterator[Batch]:
        """The given rows in order, `size` at a time. The examples may be here or on the host."""
        xp, place = np, self.memory.asarray
        if self.memory.on_accelerator(examples.fields):
            xp, rows = self.xp, place(rows)
        width = examples.fields.shape[1] + math.prod(examples.targets.shape[1:])
        for group in slices(rows.shape[0], self.scheduler.gather_rows(size, width)):
            fields = place(xp.take(examples.fields, rows[group], axis=0))
            targets = place(xp.take(examples.targets, rows[group], axis=0))
            for part in slices(fields.shape[0], size):
                yield examples._replace(fields=fields[part, :], targets=targets[part, ...])

    def train_steps(
        self,
        architecture: Architecture,
        p: Parameters,
        moments: Moments,
        examples: Batch,
        rows: np.ndarray,
        size: int,
        step: Step,
    ) -> None:
        """A `train_step` on each of the `batches`, of which `step` is the first."""
        for number, batch in enumerate(self.batches(examples, rows, size), step.number):
            self.train_step(architecture, p, moments, batch, step._replace(number=number))

    def train_step(
        self, architecture: Architecture, p: Parameters, moments: Moments, batch: Batch, step: Step
    ) -> None:
        """The spec's `train_step`, changing `p` and `moments` in place."""
        kernels, count = self.kernels, batch.fields.shape[0]
        shards = slices(count, self.scheduler.network_rows(count, architecture.widest))

        def forward(part: slice) -> tuple[Array, list[Record]]:
            return stack.forward(kernels, architecture, p, batch.fields[part, :], training=True)

        def backward(i: int) -> Parameters:
            return stack.backward(kernels, architecture, p, passes[i][1], at_features[shards[i], :])

        passes = self.scheduler.map(forward, shards)
        features = self.memory.join([features for features, _ in passes])
        outputs = self._head(features, p[HEAD, "weights"]) + p[HEAD, "bias"]
        at_outputs = output_gradient(outputs, batch.targets, batch.task, batch.class_weights)
        at_features = self._head_step(
            features, at_outputs, p[HEAD, "weights"], moments[HEAD, "weights"], step
        )
        first, *rest = self.scheduler.map(backward, range(len(shards)))
        sums = {key: sum((other[key] for other in rest), first[key]) for key in first}
        sums[HEAD, "bias"] = self.xp.sum(at_outputs, axis=0)
        undecayed = step._replace(decay=0.0)
        for key, total in sums.items():
            if key[1] in RUNNING:
                p[key] = running(p[key], total / count)
            else:
                own_step = step if key[1] in DECAYED else undecayed
                kernels.update(p[key], moments[key], total, own_step)

    def _head(self, features: Array, weights: Array) -> Array:
        """Many outputs are shared among the threads."""
        outputs, width = weights.shape
        rows = self.scheduler.head_rows(outputs, width)
        blocks = [weights[part, :] for part in slices(outputs, rows)]
        parts = self.scheduler.map(lambda block: self.kernels.head(features, block), blocks)
        return self.memory.join(parts, axis=1)

    def _head_step(
        self, features: Array, gradient: Array, weights: Array, moments: list[Array], step: Step
    ) -> Array:
        """In blocks of columns. No block reads what another writes."""
        outputs, width = weights.shape
        rows, columns = self.scheduler.head_block(outputs, width)

        def tile(band: slice, part: slice) -> Array:
            state = weights[band, part], [moment[band, part] for moment in moments]
            return self.kernels.head_step(features[:, part], gradient[:, band], *state, step)

        def block(part: slice) -> Array:
            first, *rest = (tile(band, part) for band in slices(outputs, rows))
            return sum(rest, first)

        return self.memory.join(self.scheduler.map(block, slices(width, columns)), axis=1)
