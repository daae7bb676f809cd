"""What the backends whose arrays live on an accelerator share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..spec.arrays import Array
from .memory import Memory
from .scheduler import Scheduler
from .threads import Item, Result


@dataclass(frozen=True)
class DeviceMemory(Memory):
    """Any array-API namespace and device."""

    device: Any = field(default=None, hash=False)

    def on_accelerator(self, data: object) -> bool:
        return self.is_resident(data)

    def is_resident(self, data: object) -> bool:
        return not isinstance(data, np.ndarray) and self.device == getattr(data, "device", "")

    def has_room(self, size: int) -> bool:
        return True

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float32, device=self.device)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        return self.xp.asarray(array, dtype=dtype, device=self.device)

    def to_host(self, array: Array) -> np.ndarray:
        if isinstance(array, np.ndarray):
            return array
        return np.from_dlpack(array.to_device(self.xp.asarray(0).device))


@dataclass(frozen=True)
class DeviceScheduler(Scheduler):
    """A chunk goes through whole, on the calling thread, which has the device and the stream."""

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], slow: bool = False
    ) -> list[Result]:
        return [function(item) for item in items]

    def gather_rows(self, batch: int, width: int) -> int:
        """A chunk at a time, which leaves a training step with no gather to launch."""
        return max(1, self.chunk_rows(width) // batch) * batch

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        return count

    def network_rows(self, count: int, width: int) -> int:
        return count

    def head_rows(self, outputs: int, width: int) -> int:
        return outputs

    def head_block(self, outputs: int, width: int) -> tuple[int, int]:
        return outputs, width
