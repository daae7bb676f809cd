"""A run of training steps in one kernel, for the readouts that `network` plans."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cascade_ref.backends import Scheduler, slices
from cascade_ref.backends.backend import SLOW_WORK, SMALL_HEAD
from cascade_ref.spec.layers import HEAD, Parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, Moments

from . import head, head_step, tasks
from .jit import empty, kernel, matrix, scratch
from .loss import class_gradient, regression_gradient
from .network import HEAD_WEIGHTS, SHARD_STEP, Plan, Shard, spaced
from .optimiser import Rule, State, apply, scalars
from .product import ROWS, WIDE, groups, product
from .vectors import (
    Index,
    Integers,
    Pointer,
    Sum,
    Vector,
    constant,
    lesser,
    loop,
    spans,
    tiles,
    when,
)

RUN_WORK = 1 << 31  # forward multiply-adds in one call: under 0.1 s, so that Ctrl-C stays prompt
SAMPLE_WORK = 1 << 14  # what any sample costs, in the same units
SHARED_WORK = 1 << 22  # a run with less is over before another thread could join it
COLUMNS = BAND = 512  # of the head's weights in one task of its step, and rows in its product


class _Shared(NamedTuple):
    """The arrays that every thread sees."""

    fields: Pointer  # of all the examples
    values: Pointer  # their targets, or in classification one row of class weights
    steps: Pointer  # the optimiser's scalars for each step
    packed: Pointer  # with its moments in the next rows
    features: Pointer  # of the batch
    at_outputs: Pointer
    gradients: Pointer  # a packed row for each shard
    activations: Pointer  # of the batch, under a large head


def train_steps(
    scheduler: Scheduler,
    plan: Plan,
    p: Parameters,
    moments: Moments,
    examples: Batch,
    rows: np.ndarray,
    size: int,
    step: Step,
) -> None:
    compiled = _train(plan=plan, task=examples.task, optimiser=step.optimiser)
    state = [p, *({key: own[i] for key, own in moments.items()} for i in (0, -1))]
    packed = np.stack([plan.pack(arrays) for arrays in state])
    head_state = tuple(arrays[HEAD_WEIGHTS] for arrays in state)
    buffers, memory = _buffers(plan, size)
    fields, (values, labels) = matrix(examples.fields), _targets(plan, examples)
    most_tasks = max(math.ceil(size / plan.shard), math.ceil(plan.widths[-1] / COLUMNS))

    def run(part: slice) -> None:
        order = np.ascontiguousarray(rows[part], np.int64)
        first = step._replace(number=step.number + part.start // size)
        shared = fields, values, scalars(first, math.ceil(len(order) / size)), packed, *buffers

        def take_tasks(counts: np.ndarray) -> None:
            compiled((shared, head_state, scratch(memory), counts, order, labels, len(order), size))

        work = len(order) * plan.work
        threads = min(scheduler.threads, most_tasks) if work > SHARED_WORK else 1
        tasks.run(scheduler, take_tasks, threads, work > SLOW_WORK)

    for part in slices(len(rows), max(1, RUN_WORK // (size * (plan.work + SAMPLE_WORK))) * size):
        run(part)
    for row, arrays in enumerate(state[: 1 + len(moments[HEAD_WEIGHTS])]):
        plan.unpack(packed[row], arrays)


def _buffers(plan: Plan, size: int) -> tuple[list[np.ndarray], int]:
    """The last four of `_Shared`, and the size of each thread's scratch memory."""
    outputs, width = plan.architecture.outputs, plan.widths[-1]
    gradients = empty(math.ceil(size / plan.shard), spaced(plan.packed_size))
    buffers = [empty(size, spaced(width)), empty(size, spaced(outputs)), gradients]
    if outputs <= SMALL_HEAD:
        return [*buffers, empty(1, 1)], min(size, plan.shard) * plan.starts[-1]
    memory = max(head.working_size(BAND, width, size), head_step.working_size(COLUMNS, size))
    return [*buffers, empty(size, plan.starts[-1])], memory


def _targets(plan: Plan, examples: Batch) -> tuple[np.ndarray, np.ndarray]:
    """`_Shared.values`, and the labels if there are any."""
    if examples.task == "regression":
        return matrix(examples.targets), np.empty(0, np.int64)
    weights = examples.class_weights
    if weights is None:
        weights = np.ones(plan.architecture.outputs, np.float32)
    return matrix(weights[None]), np.ascontiguousarray(examples.targets, np.int64)


@kernel
def _train(
    shared: _Shared,
    state: State,
    memory: Pointer,
    counts: Integers,
    order: Integers,
    labels: Integers,
    samples: Index,
    size: Index,
    *,
    plan: Plan,
    task: str,
    optimiser: str,
) -> None:
    steps = _Steps(plan, task, optimiser, shared, state, memory, order, labels, samples, size)
    tasks.in_rounds(counts, (samples + size - 1) // size, steps.rounds())


@dataclass(frozen=True)
class _Steps:
    """Writes the tasks. Each is given t, the step's number within the run, and its own number."""

    plan: Plan
    task: str
    optimiser: str
    shared: _Shared
    state: State  # the head's
    memory: Pointer
    order: Integers
    labels: Integers
    samples: Index
    size: Index  # of a full batch

    def rounds(self) -> list[tasks.Round]:
        """A small head is applied within each shard. A large one is read once for the batch."""
        outputs, blocks = self.plan.architecture.outputs, math.ceil(self.plan.widths[-1] / COLUMNS)
        if outputs <= SMALL_HEAD:
            return [
                self._on_shards(self._forward, self._small_head, self._backward),
                (blocks + 1, self._small_update),
            ]
        return [
            self._on_shards(self._forward),
            (math.ceil(outputs / BAND), self._large_head),
            self._on_shards(self._loss),
            (blocks, self._large_update),
            self._on_shards(self._backward),
            (1, lambda t, _: self._update_packed(t)),
        ]

    def _batch(self, t: Index) -> Index:
        return lesser(self.size, self.samples - t * self.size)

    def _on_shards(self, *parts: Callable[[Index, Index, Shard], None]) -> tasks.Round:
        """Each part is given t, the shard's first row in the batch, and the shard."""
        plan, is_large = self.plan, self.plan.architecture.outputs > SMALL_HEAD

        def write(t: Index, i: Index) -> None:
            low = i * plan.shard
            with when(low, "<", self._batch(t)):  # the last batch may be short
                memory = self.shared.activations.row(low) if is_large else self.memory
                count = lesser(plan.shard, self._batch(t) - low)
                for part in parts:
                    part(t, low, Shard(plan, self.shared.packed, memory, count))

        return (self.size + (plan.shard - 1)) // plan.shard, write

    def _forward(self, t: Index, low: Index, shard: Shard) -> None:
        for s in loop(shard.count):
            field = self.shared.fields.row(self.order.load(t * self.size + low + s))
            for i, width in spans(0, self.plan.widths[0]):
                shard.values[0].row(s).store(i, field.load(i, width))
        shard.forward(shard.values[0], self.shared.features.row(low))

    def _loss(self, t: Index, low: Index, shard: Shard) -> None:
        """The head's products become the gradient at the outputs."""
        outputs, rows = self.plan.architecture.outputs, self.shared.at_outputs.row(low)
        shard.add_bias(rows)
        for s in loop(shard.count):
            example, values = self.order.load(t * self.size + low + s), self.shared.values
            if self.task == "regression":
                regression_gradient(rows.row(s), outputs, values.row(example), self._batch(t))
            else:
                label = self.labels.load(example)
                class_gradient(rows.row(s), outputs, label, values, self._batch(t))
        at_bias = self._gradients(low) + self.plan.places[HEAD, "bias"].start
        for k, width in spans(0, outputs):
            at_bias.store(k, _sum_of_rows(rows, shard.count, k, width))

    def _backward(self, t: Index, low: Index, shard: Shard) -> None:
        shard.backward(self._gradients(low))

    def _gradients(self, low: Index) -> Pointer:
        return self.shared.gradients.row(low // self.plan.shard)

    def _small_head(self, t: Index, low: Index, shard: Shard) -> None:
        """From the features to the gradient at them."""
        features, at_outputs = self.shared.features.row(low), self.shared.at_outputs.row(low)
        shard.small_head(features, self.state.w, at_outputs)
        self._loss(t, low, shard)
        outputs, size = self.plan.architecture.outputs, self.plan.widths[-1]
        width, store = math.gcd(size, WIDE), shard.at_features(features)
        for group in groups(shard.count, SHARD_STEP):
            for f in loop(0, size, width):
                for s, i, total in product(group, outputs, at_outputs, self.state.w + f, width):
                    store(s, f + i, total)

    def _small_update(self, t: Index, block: Index) -> None:
        """The task after the last block of columns takes the packed parameters."""
        shared, size, column = self.shared, self.plan.widths[-1], block * COLUMNS
        width, rule = math.gcd(size, WIDE), Rule(self.optimiser, shared.steps.row(t))
        for f in loop(column, lesser(column + COLUMNS, size), width):
            for run in tiles(self.plan.architecture.outputs, ROWS):
                factors = shared.at_outputs, shared.features + f
                for o, i, total in product(run, self._batch(t), *factors, width, flipped=True):
                    apply(rule, self.state.at(o, f + i), total)
        with when(column, ">=", size):
            self._update_packed(t)

    def _large_head(self, t: Index, band: Index) -> None:
        shared, size = self.shared, self.plan.widths[-1]
        whole, left = divmod(self.plan.architecture.outputs, BAND)
        arrays = shared.features, self.state.w.row(band * BAND), shared.at_outputs + band * BAND
        for test, rows in (("<", BAND if whole else 0), ("==", left)):
            if rows:
                with when(band, test, whole):
                    width, count = head.dot_width(size), self._batch(t)
                    head.in_lanes(rows, width, *arrays, self.memory, count, size)

    def _large_update(self, t: Index, block: Index) -> None:
        shared, size, column = self.shared, self.plan.widths[-1], block * COLUMNS
        batch = Shard(self.plan, shared.packed, shared.activations, self._batch(t))
        head_step.sweep(
            self.plan.architecture.outputs,
            math.gcd(size, WIDE),
            Rule(self.optimiser, shared.steps.row(t)),
            self.state.at(0, column),
            shared.features + column,
            shared.at_outputs,
            batch.at_features(shared.features, column),
            self.memory,
            batch.count,
            lesser(COLUMNS, size - column),
        )

    def _update_packed(self, t: Index) -> None:
        plan, shared = self.plan, self.shared
        state = State(*(shared.packed.row(i) for i in range(3)))
        shards = (self._batch(t) + (plan.shard - 1)) // plan.shard
        biases = min(place.start for (_, name), place in plan.places.items() if name == "bias")
        for start, stop, decayed in ((0, biases, True), (biases, plan.packed_size, False)):
            rule = Rule(self.optimiser, shared.steps.row(t), decayed)
            for i, width in spans(start, stop):
                apply(rule, state.at(0, i), _sum_of_rows(shared.gradients, shards, i, width))


def _sum_of_rows(rows: Pointer, count: Index, i: Index, width: int) -> Vector:
    total = Sum(constant(0, width))
    for row in loop(count):
        total.value += rows.row(row).load(i, width)
    return total.value
