"""Where a backend's arrays live, and moving them there and back."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import array_api_compat.numpy as host_xp
import numpy as np

from ..spec.arrays import Array, Namespace
from .gpu_arrays import off_gpu


@dataclass(frozen=True)
class Memory:
    """The host's. Two that are equal can use each other's arrays."""

    xp: Namespace = field(default=host_xp, repr=False)

    def current(self) -> "Memory":
        """This kind of memory, on the device that the calling thread has selected."""
        return self

    @property
    def device_number(self) -> int:
        return 0

    def selecting(self, device_number: int) -> AbstractContextManager[Any]:
        """Within this, the calling thread has that device selected."""
        return nullcontext()

    def on_accelerator(self, data: object) -> bool:
        """Whether `data` is an array, of any library, on this kind of accelerator."""
        return False

    def is_resident(self, data: object) -> bool:
        """Whether `data` is an accelerator's array of this very kind, on the device in use."""
        return False

    def has_room(self, size: int) -> bool:
        """Whether `size` bytes of training features can stay on an accelerator."""
        return False

    def empty(self, shape: tuple[int, ...]) -> Array:
        """An unfilled float32 array."""
        return np.empty(shape, np.float32)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        """Bring an array here. The result may share memory with it."""
        return np.asarray(off_gpu(array), dtype=dtype, order="C")

    def copy(self, array: Array) -> Array:
        """Bring a float32 array here, in new memory."""
        new = self.empty(array.shape)
        new[...] = self.asarray(array)
        return new

    def join(self, parts: list[Array], axis: int = 0) -> Array:
        return parts[0] if len(parts) == 1 else self.xp.concat(parts, axis=axis)

    def to_host(self, array: Array) -> np.ndarray:
        """An array of this memory or of the host, as NumPy."""
        return np.asarray(off_gpu(array))

    def wait(self) -> None:
        """Finish the queued work, so that arrays that are kept can be read on any stream."""


HOST = Memory()
