"""Arrays come from CuPy's own pool, poisoned, and each with a gap after it."""

import cupy

from .machine import MACHINE

GUARD_BYTES = 16  # the widest load or store


def install():
    cupy.cuda.set_allocator(_allocate)


def _allocate(size):
    """The poison is queued, because work that is ahead of it may still be using the block."""
    pointer = cupy.get_default_memory_pool().malloc(size + GUARD_BYTES)
    claimed = pointer.ptr, size, pointer.mem.size, pointer.device_id
    with MACHINE.lock:
        MACHINE.queue(cupy.cuda.get_current_stream().ptr, lambda: MACHINE.claim(*claimed))
    return pointer
