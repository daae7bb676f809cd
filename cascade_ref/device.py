"""Backends whose arrays live on an accelerator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .backend import Backend, Item, Result
from .spec.arrays import Array
from .spec.optimiser import Step

if TYPE_CHECKING:
    from cascade_cupy import Runtime

MOST_CHUNK_VALUES = 1 << 25  # far more than it takes to hide the launches
CHUNK_COPIES = 64  # a chunk leaves room for this many arrays of its size: layers, float64 sums


@dataclass(frozen=True)
class DeviceBackend(Backend):
    """Any array-API namespace and device.

    A chunk goes through whole, and on the calling thread: a helper thread would not have the
    caller's device and stream. Backends on two devices are unequal, so caches keep them apart.
    """

    device: Any = field(default=None, hash=False)

    def owns(self, data: object) -> bool:
        return self.is_local(data)

    def is_local(self, data: object) -> bool:
        return not isinstance(data, np.ndarray) and self.device == getattr(data, "device", "")

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float32, device=self.device)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        return self.xp.asarray(array, dtype=dtype, device=self.device)

    def to_host(self, array: Array) -> np.ndarray:
        if isinstance(array, np.ndarray):
            return array
        return np.from_dlpack(array.to_device(self.xp.asarray(0).device))

    def holds(self, size: int) -> bool:
        return True

    def gather_rows(self, batch: int, width: int) -> int:
        """A chunk at a time, which leaves a training step with no gather to launch."""
        return max(1, self.chunk_rows(width) // batch) * batch

    def network_rows(self, count: int, width: int) -> int:
        return count

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return [function(item) for item in items]

    def map_rows(
        self, function: Callable[[Array], Array], x: Array, rows: int, work: int = 0
    ) -> Array:
        return function(x)

    def head(self, features: Array, weights: Array) -> Array:
        return self.kernels.head(features, weights)

    def head_step(
        self, features: Array, gradient: Array, weights: Array, moments: list[Array], step: Step
    ) -> Array:
        return self.kernels.head_step(features, gradient, weights, moments, step)


@dataclass(frozen=True)
class CupyBackend(DeviceBackend):
    """CuPy, on the caller's current device and stream, with chunks sized from free memory."""

    gpu: "Runtime" = field(kw_only=True)

    def current(self) -> Backend:
        device = self.gpu.device()
        return self if device == self.device else replace(self, device=device)

    def owns(self, data: object) -> bool:
        return self.gpu.on_gpu(data)

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.gpu.empty(shape)

    def wait(self) -> None:
        self.gpu.wait()

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        return self.gpu.asarray(array, dtype)

    def to_host(self, array: Array) -> np.ndarray:
        return self.gpu.to_host(array)

    def holds(self, size: int) -> bool:
        return size <= self.gpu.free_bytes() // 2

    def chunk_rows(self, width: int) -> int:
        values = min(MOST_CHUNK_VALUES, self.gpu.free_bytes() // (4 * CHUNK_COPIES))
        return max(16, values // width // 16 * 16)
