"""A stand-in for the part of CuPy that `Runtime` calls.

Its arrays are array-api-strict's, on a device that is not the default one, so a stray host array
or an implicit transfer raises. Its RawKernels run under the emulator.
"""

import math
import threading
from collections import Counter
from types import SimpleNamespace

import array_api_strict as xp
import numpy as np
from cascade_ref.device import CupyBackend

import cascade_cupy
from tests.cuda import emulator
from tests.cuda.emulator import LaunchError

DEVICES = xp.Device("device1"), xp.Device("device2")
GUARD = 256  # NaNs on each side of an array that a kernel may write


def memory(array):
    """The NumPy array behind a device array."""
    return array._array


class FakeCupy:
    ndarray = type(xp.asarray(0))

    def __init__(self, shared_kb=227, free_bytes=1 << 32, backwards=False):
        self.shared_bytes, self.free_bytes, self.backwards = shared_kb << 10, free_bytes, backwards
        self.edit = lambda source: source
        self.launches, self.waits, self.uploads = Counter(), 0, 0
        self.pool = SimpleNamespace(free_bytes=lambda: 0, used_bytes=lambda: 0, get_limit=lambda: 0)
        self._thread = threading.local()  # as in CUDA, a new thread starts on device 0
        self.cuda = SimpleNamespace(
            Device=self._device,
            get_current_stream=lambda: SimpleNamespace(synchronize=self._wait),
            runtime=SimpleNamespace(
                getDevice=lambda: DEVICES.index(self._device()),
                getDeviceCount=lambda: len(DEVICES),
                deviceGetAttribute=lambda attribute, device: {97: self.shared_bytes}[attribute],
                memGetInfo=lambda: (self.free_bytes, 1 << 36),
            ),
        )

    def backend(self, threads=1):
        gpu = cascade_cupy.Runtime(self)
        return CupyBackend("cupy", cascade_cupy.kernels(gpu), threads, xp, gpu=gpu).current()

    def use(self, number):
        self._thread.device = DEVICES[number]

    def get_default_memory_pool(self):
        return self.pool

    def empty(self, shape, dtype):
        count = math.prod(shape)
        if 4 * count > self.free_bytes:
            raise MemoryError(f"out of device memory for {shape}")
        guarded = np.full(count + 2 * GUARD, np.nan, dtype)
        return xp.asarray(guarded[GUARD : GUARD + count].reshape(shape), device=self._device())

    def asarray(self, a, dtype=None, order=None):
        if isinstance(a, self.ndarray):
            if a.device == self._device() and dtype in (None, a.dtype):
                return a
            a = memory(a)
        else:
            self.uploads += 1
        if np.asarray(a).nbytes > self.free_bytes:
            raise MemoryError(f"out of device memory for {np.shape(a)}")
        return xp.asarray(np.array(a, order=order or "K"), dtype=dtype, device=self._device())

    def ascontiguousarray(self, a, dtype):
        return xp.asarray(np.ascontiguousarray(memory(a), dtype), device=a.device)

    def asnumpy(self, a):
        self._wait()
        return np.array(memory(a), order="C")

    def from_dlpack(self, array):
        return xp.asarray(np.from_dlpack(array), device=DEVICES[array.__dlpack_device__()[1]])

    def RawKernel(self, code, name):
        return _Kernel(self, self.edit(code), name)

    def _device(self):
        return getattr(self._thread, "device", DEVICES[0])

    def _wait(self):
        self.waits += 1


class _Kernel:
    __slots__ = ("_allowed", "_code", "_cupy", "_name")

    def __init__(self, cupy, code, name):
        self._cupy, self._code, self._name, self._allowed = cupy, code, name, {}

    def _allow(self, size):
        if size > self._cupy.shared_bytes:
            raise LaunchError(f"this card has no {size} bytes of shared memory")
        self._allowed[self._cupy.cuda.Device()] = size

    max_dynamic_shared_size_bytes = property(fset=_allow)

    def __call__(self, grid, block, args, *, shared_mem):
        cupy, device = self._cupy, self._cupy.cuda.Device()
        if shared_mem > self._allowed.get(device, 48 << 10):
            raise LaunchError(f"{self._name} did not ask for {shared_mem} bytes of shared memory")
        arrays = [a for a in args if isinstance(a, cupy.ndarray | np.ndarray)]
        if any(device != a.device for a in arrays):
            raise LaunchError(f"{self._name} was given an array that is not on the current device")
        values = [memory(a) if isinstance(a, cupy.ndarray) else a for a in args]
        emulator.run(self._code, self._name, *grid, *block, values, shared_mem, cupy.backwards)
        cupy.launches[self._name] += 1
        if not all(_guards_hold(memory(a)) for a in arrays):
            raise LaunchError(f"{self._name} wrote outside an array")


def _guards_hold(array):
    whole = array.base
    if whole is None or whole.ndim != 1 or not np.isnan(whole[[0, -1]]).any():
        return True  # not made by `empty`
    return np.isnan(whole[:GUARD]).all() and np.isnan(whole[-GUARD:]).all()
