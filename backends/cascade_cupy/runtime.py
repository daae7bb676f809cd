"""Every call that the backend makes on CuPy itself. Each acts on the current device and stream."""

from typing import Any

import numpy as np

from cascade_ref.spec.arrays import Array

from .source import THREADS

DLPACK_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged
SHARED_OPT_IN = 97  # cudaDevAttrMaxSharedMemoryPerBlockOptin
PLAIN_SHARED_BYTES = 48 << 10  # a kernel must ask for more
MOST_SCRATCH_BYTES = 1 << 30  # enough to fill any card, and it keeps offsets within an int


class Runtime:
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._kernels: dict[tuple[str, str], Any] = {}  # a RawKernel keeps a binary for each device

    def device(self) -> Any:
        return self._cupy.cuda.Device()

    def wait(self) -> None:
        self._cupy.cuda.get_current_stream().synchronize()

    def shared_bytes(self) -> int:
        """The most shared memory that one block can have."""
        api = self._cupy.cuda.runtime
        return api.deviceGetAttribute(SHARED_OPT_IN, api.getDevice())

    def free_bytes(self) -> int:
        """What can still be allocated: idle blocks of CuPy's pool count, and so does its limit."""
        pool = self._cupy.get_default_memory_pool()
        free = self._cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
        limit = pool.get_limit()
        return max(0, min(free, limit - pool.used_bytes())) if limit else free

    def scratch_values(self) -> int:
        """How many floats of working space a stage may take."""
        return min(self.free_bytes() // 4, MOST_SCRATCH_BYTES) // 4

    def on_gpu(self, data: Any) -> bool:
        """Whether `data` is any library's array on any CUDA device."""
        if isinstance(data, self._cupy.ndarray):
            return True
        try:
            return data.__dlpack_device__()[0] in DLPACK_CUDA
        except (AttributeError, BufferError, TypeError, ValueError):  # NumPy may still read it
            return False

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        """A CuPy array on the current device, with no copy if the values are there already."""
        if not self.on_gpu(array):
            return self._cupy.asarray(array, dtype=dtype, order="C")
        if not isinstance(array, self._cupy.ndarray):
            try:
                array = self._cupy.from_dlpack(array)
            except (BufferError, RuntimeError, TypeError) as error:
                raise ValueError(
                    f"this GPU array cannot be read through DLPack: {error}"
                ) from error
        return self._cupy.asarray(array, dtype=dtype)

    def to_host(self, array: Array) -> np.ndarray:
        return self._cupy.asnumpy(self.asarray(array)) if self.on_gpu(array) else np.asarray(array)

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self._cupy.empty(shape, dtype=np.float32)

    def dense(self, array: Array) -> Array:
        """A kernel sees only a pointer, so what it reads must be contiguous float32."""
        return self._cupy.ascontiguousarray(array, dtype=np.float32)

    def launch(
        self,
        source: str,
        name: str,
        count: int,
        *arguments: Any,
        block: int = THREADS,
        shared_bytes: int = 0,
    ) -> None:
        """Queue at least `count` threads. CuPy checks no types, so pass NumPy scalars."""
        if count == 0:  # CuPy would raise an empty grid to one block
            return
        kernel = self._kernels.get((source, name))
        if kernel is None:
            kernel = self._kernels[source, name] = self._cupy.RawKernel(source, name)
        if shared_bytes > PLAIN_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = shared_bytes
        kernel((-(-count // block),), (block,), arguments, shared_mem=shared_bytes)
