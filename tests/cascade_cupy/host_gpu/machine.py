"""The state of the cards: their memory, their streams, and counts of what they were asked to do.

Work is queued, and done at the last moment that CUDA allows: when the host or another stream waits
for it. So a missing wait gives a wrong result every time.
"""

import bisect
import ctypes
import gc
import mmap
import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import threads

CARDS = 2
MAP_NORESERVE = 0x4000  # Linux's: address space that costs nothing until it is touched
POISON = 0xFF  # NaN as any float, and −1 as any integer


class CudaError(Exception):
    """Becomes a C call's status. CuPy then raises an error of its own with this text."""

    def __init__(self, message, status=1):
        super().__init__(message)
        self.status = status


@dataclass
class Settings:
    """What a test may change. The shared memory is an H100's."""

    shared_bytes: int = 227 << 10
    memory_bytes: int = 4 << 30
    backwards: bool = False  # the order of blocks, warps and lanes
    edit: object = str  # applied to each RawKernel's source, to plant a fault


@dataclass
class Counts:
    launches: Counter = field(default_factory=Counter)  # kernels and library calls, by name
    waits: int = 0  # times that the host stopped for unfinished work
    uploaded: int = 0  # bytes
    downloaded: int = 0
    threads: set = field(default_factory=set)  # the host's, that queued work
    devices: set = field(default_factory=set)  # that ran a kernel


class Region(NamedTuple):
    start: int
    size: int
    device: int | None  # None for pinned host memory


class Stream:
    def __init__(self):
        self.jobs, self.done = deque(), 0

    @property
    def queued(self):
        return self.done + len(self.jobs)

    def run_to(self, count):
        while self.done < count:
            self.done += 1
            self.jobs.popleft()()


class Machine:
    def __init__(self):
        self.settings, self.counts = Settings(), Counts()
        self.lock = threading.RLock()
        self.fault = None  # as on a card, it is reported by the next wait
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
        self._maps = [mmap.mmap(-1, threads.ARENA_BYTES, flags) for _ in range(2)]
        self._arena, self._owners = (np.frombuffer(m, np.uint8) for m in self._maps)
        self.base = self._arena.ctypes.data
        self._regions, self._top = [], self.base + mmap.PAGESIZE
        self._thread = threading.local()
        self._default_streams = [Stream() for _ in range(CARDS)]
        self.streams = {}  # non-blocking ones, by handle. Any other is its device's default stream.

    @property
    def device(self):
        """As in CUDA, each thread has its own, and starts on the first."""
        return getattr(self._thread, "device", 0)

    @device.setter
    def device(self, number):
        self._thread.device = number

    @property
    def card(self):
        return self.device, self.base, self._owners.ctypes.data

    # Memory

    def free_bytes(self):
        used = sum(region.size for region in self._regions if region.device == self.device)
        return max(0, self.settings.memory_bytes - used)

    def allocate(self, size, device):
        """Addresses are never used twice."""
        start, self._top = self._top, self._top + size + -size % mmap.PAGESIZE + mmap.PAGESIZE
        assert self._top < self.base + threads.ARENA_BYTES
        self._regions.append(Region(start, size, device))
        return start

    def free(self, address):
        self.wait_for_all()
        if region := self.region(address):
            self._regions.remove(region)
            for pages in self._maps:
                pages.madvise(mmap.MADV_DONTNEED, region.start - self.base, region.size)

    def region(self, address):
        i = bisect.bisect(self._regions, address, key=lambda region: region.start)
        found = self._regions[i - 1] if i else None
        return found if found and address < found.start + found.size else None

    def claim(self, address, size, room, device):
        """Poison a new array, and let its device's kernels touch it but not the `room` after it."""
        start = address - self.base
        self._arena[start : start + size] = POISON
        self._owners[start : start + size] = device + 1
        self._owners[start + size : start + room] = 0

    def place_constant(self, content):
        address = self.allocate(len(content), None)
        self.claim(address, len(content), len(content), threads.EVERY_DEVICE - 1)
        ctypes.memmove(address, content, len(content))
        return address

    def view(self, address, dtype, shape, strides):
        """An array of the current device, for a library to work on."""
        if 0 in shape:
            return np.empty(shape, dtype)
        region = self.region(address)
        if not region or region.device != self.device:
            raise CudaError("a library was given an array that is not on its device")
        return np.ndarray(shape, dtype, self._arena, address - self.base, strides)

    def matrix(self, address, dtype, rows, columns=1, leading=None):
        """A column-major one."""
        size = np.dtype(dtype).itemsize
        if leading is not None and leading < rows:
            raise CudaError("a leading dimension is too small")
        return self.view(address, dtype, (rows, columns), (size, size * (leading or rows)))

    # Streams

    def stream(self, handle):
        return self.streams.get(handle) or self._default_streams[self.device]

    def queue(self, handle, job):
        self.counts.threads.add(threading.current_thread())
        self.stream(handle).jobs.append(job)

    def launch(self, handle, name, job):
        self.counts.launches[name] += 1
        self.counts.devices.add(self.device)
        self.queue(handle, job)

    def wait(self, stream, count):
        with self.lock:
            if stream.done < count:
                self.counts.waits += 1
                gc.disable()  # a collection could free memory, and so start later jobs too soon
                try:
                    stream.run_to(count)
                finally:
                    gc.enable()
            fault, self.fault = self.fault, None
        if fault:
            raise CudaError(fault, status=700)

    def wait_for_all(self):
        for stream in [*self._default_streams, *self.streams.values()]:
            self.wait(stream, stream.queued)


MACHINE = Machine()
