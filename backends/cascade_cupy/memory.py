"""Arrays on the current card, and bringing them there from the host, a library or another card."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import cupy
import numpy as np

from cascade_ref.backends import Memory
from cascade_ref.backends.gpu_arrays import off_gpu, on_gpu
from cascade_ref.spec.arrays import Array

from . import card, launching
from .finding import is_forked


@dataclass(frozen=True)
class CupyMemory(Memory):
    device: Any = field(default=None, hash=False)

    def current(self) -> Memory:
        device = cupy.cuda.Device()
        return self if device == self.device else replace(self, device=device)

    @property
    def device_number(self) -> int:
        return self.device.id

    def selecting(self, device_number: int) -> AbstractContextManager[Any]:
        if device_number >= cupy.cuda.runtime.getDeviceCount():  # on another machine
            return nullcontext()
        return cupy.cuda.Device(device_number)

    def on_accelerator(self, data: object) -> bool:
        return on_gpu(data)

    def is_resident(self, data: object) -> bool:
        return isinstance(data, cupy.ndarray) and data.device == self.device

    def has_room(self, size: int) -> bool:
        return size <= card.free_bytes() // 2

    def empty(self, shape: tuple[int, ...]) -> Array:
        return launching.empty(shape)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        if not on_gpu(array):
            return cupy.asarray(array, dtype, order="C")
        array = _viewed(array)
        if array.device != cupy.cuda.Device():
            array = _from_another_card(array)
        return cupy.asarray(array, dtype)

    def to_host(self, array: Array) -> np.ndarray:
        if on_gpu(array) and is_forked():
            raise ValueError(
                "this model's weights are on a GPU, which a forked process cannot use: start "
                "processes with the 'spawn' method, or load a saved copy of the model in each"
            )
        return np.asarray(off_gpu(array))

    def wait(self) -> None:
        card.wait()


def _viewed(array: Array) -> Array:
    """Any library's GPU array as CuPy's, on the same memory, and ready for the current stream."""
    if isinstance(array, cupy.ndarray):
        return array
    try:
        return cupy.from_dlpack(array) if hasattr(array, "__dlpack__") else cupy.asarray(array)
    except (BufferError, RuntimeError, TypeError) as error:
        raise ValueError(f"this GPU array cannot be shared with CuPy: {error}") from error


def _from_another_card(array: Array) -> Array:
    """Only contiguous memory can cross, and the two cards' streams know nothing of each other."""
    with array.device:
        array = cupy.ascontiguousarray(array)
        card.wait()
    copy = array.copy()
    card.wait()
    return copy
