"""The kernels, with the memory and the shard sizes that suit them."""

from dataclasses import dataclass, replace
from functools import partial

import numba
import numpy as np

from cascade_ref.backends import Backend, Kernels, Memory, Scheduler
from cascade_ref.backends.backend import SMALL_HEAD
from cascade_ref.base.errors import KernelError
from cascade_ref.spec.layers import Architecture, Parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, Moments

from . import (
    calibration,
    conv,
    head,
    head_step,
    loop,
    network,
    optimiser,
    orbit,
    pool,
    training,
    transit,
    twister,
)
from .jit import empty
from .vectors import LANES

KERNELS = Kernels(
    words=twister.first_words,
    epoch_order=twister.epoch_order,
    power_iteration=calibration.power_iteration,
    transit=transit.transit,
    orbit=orbit.orbit,
    run=orbit.run,
    loop=loop.closed_loop,
    conv=conv.conv,
    conv_backward=conv.conv_backward,
    pool=pool.pool,
    pool_backward=pool.pool_backward,
    head=head.head,
    head_step=head_step.head_step,
    update=optimiser.update,
)
LEAST_WORK = 1 << 23  # multiply-adds: about 80 µs, which pays for waking a thread
MOST_WORK = 1 << 28  # and few enough that the threads finish together
SHARDS = 16  # between those limits
STEP_VALUES = 1 << 15  # weights in one call of the head's step


@dataclass(frozen=True)
class AlignedMemory(Memory):
    def empty(self, shape: tuple[int, ...]) -> np.ndarray:
        return empty(*shape)

    def join(self, parts: list[np.ndarray], axis: int = 0) -> np.ndarray:
        if len(parts) == 1:
            return parts[0]
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return np.concatenate(parts, axis, empty(*shape), casting="no")


@dataclass(frozen=True)
class VectorScheduler(Scheduler):
    """The kernels take 16 samples at a time, and do their own cache blocking."""

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        rows = max(LEAST_WORK // work + 1, min(MOST_WORK // work + 1, -(-count // SHARDS)))
        return rows if count < 1.5 * LANES else -(-rows // LANES) * LANES

    def head_rows(self, outputs: int, width: int) -> int:
        return 2 * super().head_rows(outputs, width)  # each call transposes the features anew

    def head_block(self, outputs: int, width: int) -> tuple[int, int]:
        return outputs, max(512, STEP_VALUES // outputs // LANES * LANES)


@dataclass(frozen=True)
class NumbaBackend(Backend):
    """A readout that has a plan is trained in one kernel, and with a small head predicts in one."""

    direct = True

    def outputs(self, architecture: Architecture, p: Parameters, fields: np.ndarray) -> np.ndarray:
        plan = network.plan_for(architecture)
        if architecture.outputs > SMALL_HEAD and len(fields) > head.GROUP:
            # Each group reads all the weights anyway, so a thread can take its group to the end.
            alone = replace(self, scheduler=replace(self.scheduler, threads=1))
            function = partial(alone.outputs, architecture, p)
            rows, work = head.GROUP, architecture.weight_count
            return self.map_rows(function, fields, rows, work, architecture.outputs)
        if architecture.outputs > SMALL_HEAD or plan is None:
            return super().outputs(architecture, p, fields)
        rows = self.scheduler.stage_rows(len(fields), plan.widths[0], plan.starts[-1], plan.work)
        return self.map_rows(partial(network.outputs, plan, p), fields, rows, plan.work)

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
        plan = network.plan_for(architecture)
        if plan is None:
            super().train_steps(architecture, p, moments, examples, rows, size, step)
        else:
            training.train_steps(self.scheduler, plan, p, moments, examples, rows, size, step)


def create_backend(threads: int) -> Backend:
    if vars(numba.config)["DISABLE_JIT"]:
        raise KernelError("Numba cannot compile: NUMBA_DISABLE_JIT is set")
    return NumbaBackend("numba", KERNELS, AlignedMemory(), VectorScheduler(threads))
