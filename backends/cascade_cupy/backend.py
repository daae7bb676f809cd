"""CuPy, on the caller's current device and stream, with chunks sized from free memory."""

import os
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from cascade_ref.backends import Backend, Memory
from cascade_ref.backends.accelerator import DeviceMemory, DeviceScheduler
from cascade_ref.errors import BackendUnavailableError
from cascade_ref.spec.arrays import Array, Namespace

from . import NoGpuError, Runtime, find_runtime, kernels

MOST_CHUNK_VALUES = 1 << 25  # far more than it takes to hide the launches
CHUNK_COPIES = 64  # a chunk leaves room for this many arrays of its size: layers, float64 sums


@dataclass(frozen=True)
class CupyMemory(DeviceMemory):
    gpu: Runtime = field(kw_only=True)

    def current(self) -> Memory:
        device = self.gpu.device()
        return self if device == self.device else replace(self, device=device)

    def on_accelerator(self, data: object) -> bool:
        return self.gpu.on_gpu(data)

    def has_room(self, size: int) -> bool:
        return size <= self.gpu.free_bytes() // 2

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.gpu.empty(shape)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        return self.gpu.asarray(array, dtype)

    def to_host(self, array: Array) -> np.ndarray:
        return self.gpu.to_host(array)

    def wait(self) -> None:
        self.gpu.wait()


@dataclass(frozen=True)
class CupyScheduler(DeviceScheduler):
    gpu: Runtime = field(kw_only=True)

    def chunk_values(self) -> int:
        return min(MOST_CHUNK_VALUES, self.gpu.free_bytes() // (4 * CHUNK_COPIES))


def backend_on(gpu: Runtime, xp: Namespace) -> Backend:
    return Backend("cupy", kernels(gpu), CupyMemory(xp, gpu=gpu), CupyScheduler(gpu=gpu))


def create_backend(threads: int) -> Backend:
    backend = _working_backend(os.getpid())
    return replace(backend, scheduler=replace(backend.scheduler, threads=threads))


@cache
def _working_backend(process: int) -> Backend:
    """Remembered for each process, because CUDA does not survive a fork."""
    try:
        gpu = find_runtime()
    except NoGpuError as error:
        raise BackendUnavailableError(f"the cupy backend cannot run: {error}") from error
    import array_api_compat.cupy as xp

    return backend_on(gpu, xp)
