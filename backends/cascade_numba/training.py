"""A run of training steps in one kernel, for the readouts that `network` plans.

A step is two rounds of tasks. In the first, each shard goes forward and backward. In the second,
each block of the head's columns is updated, and so are the packed parameters.
"""

import math
from typing import NamedTuple

import numpy as np

from cascade_ref.backends import Scheduler, slices
from cascade_ref.backends.backend import SLOW_WORK
from cascade_ref.spec.head import one_hot
from cascade_ref.spec.layers import HEAD, Parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, Moments

from . import tasks
from .jit import empty, kernel, matrix, scratch
from .network import HEAD_WEIGHTS, SHARD_STEP, Plan, Shard, spaced
from .optimiser import apply, scalars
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

RUN_WORK = 1 << 29  # forward multiply-adds in one call: some 20 ms, so that Ctrl-C stays prompt
SHARED_WORK = 1 << 22  # a run with less is over before another thread could join it
COLUMNS = 1024  # of the head, in one task


class _Run(NamedTuple):
    """What the threads share."""

    fields: Pointer  # of all the examples
    targets: Pointer  # of the run's samples, in order: values, or one-hot classes
    importance: Pointer  # and the weight of each one's class
    steps: Pointer  # the optimiser's scalars for each step
    packed: Pointer  # with its moments in the next rows
    w: Pointer  # the head's weights, and their moments
    m: Pointer
    v: Pointer
    features: Pointer  # of the batch
    at_outputs: Pointer
    gradients: Pointer  # a packed row for each shard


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
    shards, blocks = -(-size // plan.shard), -(-plan.widths[-1] // COLUMNS)
    shared = (
        packed,
        *(arrays[HEAD_WEIGHTS] for arrays in state),
        empty(size, spaced(plan.widths[-1])),
        empty(size, spaced(plan.architecture.outputs)),
        empty(shards, spaced(plan.packed_size)),
    )
    fields = matrix(examples.fields)

    def run(part: slice) -> None:
        order = np.ascontiguousarray(rows[part], np.int64)
        count = -(-len(order) // size)
        steps = scalars(step._replace(number=step.number + part.start // size), count)
        arrays = fields, *_targets(plan, examples, order), steps, *shared
        work = len(order) * plan.work

        def take_tasks(counts: np.ndarray) -> None:
            memory = scratch(min(size, plan.shard) * plan.starts[-1])
            compiled((arrays, memory, counts, order, len(order), size))

        threads = min(scheduler.threads, shards) if work > SHARED_WORK else 1
        tasks.run(scheduler, take_tasks, count * (shards + blocks + 1), threads, work > SLOW_WORK)

    for part in slices(len(rows), max(1, RUN_WORK // (size * plan.work)) * size):
        run(part)
    for values, arrays in zip(packed, state[: 1 + len(moments[HEAD_WEIGHTS])], strict=False):
        plan.unpack(values, arrays)


def _targets(plan: Plan, examples: Batch, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    targets, importance = examples.targets[order], np.ones(len(order), np.float32)
    if examples.task == "classification":
        if examples.class_weights is not None:
            importance = examples.class_weights[targets]
        targets = one_hot(targets, plan.architecture.outputs)
    return matrix(targets), matrix(importance)


@kernel
def _train(
    run: _Run,
    memory: Pointer,
    counts: Integers,
    order: Integers,
    samples: Index,
    size: Index,
    *,
    plan: Plan,
    task: str,
    optimiser: str,
) -> None:
    shards, blocks = (size + (plan.shard - 1)) // plan.shard, -(-plan.widths[-1] // COLUMNS)
    each_step = shards + blocks + 1

    def needs(t: Index) -> Index:
        """The start of task t's round."""
        return t - t % each_step + lesser(t % each_step // shards, 1) * shards

    for t in tasks.tasks(counts, (samples + size - 1) // size * each_step, needs):
        number, i = t // each_step, t % each_step
        first, step = number * size, run.steps.row(number)
        batch = lesser(size, samples - first)
        low = i * plan.shard
        with when(low, "<", batch):
            shard = Shard(plan, run.packed, memory, lesser(plan.shard, batch - low))
            _gather(run.fields, order, first + low, shard)
            _pass(run, shard, task, first, low, batch, run.gradients.row(i))
        with when(i, "==", shards):
            _update_packed(run, plan, optimiser, step, (batch + (plan.shard - 1)) // plan.shard)
        with when(i, ">", shards):
            _update_head(run, plan, optimiser, step, batch, (i - shards - 1) * COLUMNS)


def _gather(fields: Pointer, order: Integers, first: Index, shard: Shard) -> None:
    for s in loop(shard.count):
        row = fields.row(order.load(first + s))
        for i, width in spans(0, shard.plan.widths[0]):
            shard.values[0].row(s).store(i, row.load(i, width))


def _pass(
    run: _Run, shard: Shard, task: str, first: Index, low: Index, batch: Index, gradients: Pointer
) -> None:
    """Forward and backward, for the samples from `low` of the batch that starts at `first`."""
    plan, outputs = shard.plan, shard.plan.architecture.outputs
    features, at_outputs = run.features.row(low), run.at_outputs.row(low)
    shard.forward(shard.values[0], features, run.w, at_outputs)
    for s in loop(shard.count):
        row, sample = at_outputs.row(s), first + low + s
        if task == "classification":
            _softmax(row, outputs)
        for k in loop(outputs):
            miss = row.load(k, 1) - run.targets.row(sample).load(k, 1)
            row.store(k, miss * run.importance.row(sample).load(0, 1) / batch.as_float())
    for k, width in spans(0, outputs):
        gradients.store(
            k + plan.places[HEAD, "bias"].start, _sum_of_rows(at_outputs, shard.count, k, width)
        )
    width, store = math.gcd(plan.widths[-1], WIDE), shard.at_features(features)
    for group in groups(shard.count, SHARD_STEP):
        for f in loop(0, plan.widths[-1], width):
            for member, i, total in product(group, outputs, at_outputs, run.w + f, width):
                store(member, f + i, total)
    shard.backward(gradients)


def _softmax(row: Pointer, outputs: int) -> None:
    top, total = Sum(row.load(0, 1)), Sum(constant(0, 1))
    for k in loop(outputs):
        top.value = top.value.choose("<", row.load(k, 1), row.load(k, 1), top.value)
    for k in loop(outputs):
        row.store(k, (row.load(k, 1) - top.value).exp())
        total.value += row.load(k, 1)
    for k in loop(outputs):
        row.store(k, row.load(k, 1) / total.value)


def _sum_of_rows(rows: Pointer, count: Index, i: Index, width: int) -> Vector:
    total = Sum(constant(0, width))
    for row in loop(count):
        total.value += rows.row(row).load(i, width)
    return total.value


def _update_packed(run: _Run, plan: Plan, optimiser: str, step: Pointer, shards: Index) -> None:
    state = [run.packed.row(i) for i in range(3)]
    biases = min(place.start for (_, name), place in plan.places.items() if name == "bias")
    for start, stop, decayed in ((0, biases, True), (biases, plan.packed_size, False)):
        for i, width in spans(start, stop):
            gradient = _sum_of_rows(run.gradients, shards, i, width)
            apply(optimiser, step, state, i, gradient, decayed)


def _update_head(
    run: _Run, plan: Plan, optimiser: str, step: Pointer, batch: Index, column: Index
) -> None:
    width = math.gcd(plan.widths[-1], WIDE)
    for f in loop(column, lesser(column + COLUMNS, plan.widths[-1]), width):
        for outputs in tiles(plan.architecture.outputs, ROWS):
            totals = product(outputs, batch, run.at_outputs, run.features + f, width, flipped=True)
            for o, i, total in totals:
                apply(optimiser, step, [a.row(o) for a in (run.w, run.m, run.v)], f + i, total)
