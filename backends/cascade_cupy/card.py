"""What the current card is and has."""

import cupy

MOST_SCRATCH_BYTES = 1 << 30  # enough to fill any card, and it keeps offsets within an int


def wait() -> None:
    cupy.cuda.get_current_stream().synchronize()


def shared_bytes() -> int:
    """The most shared memory that one block can have."""
    api = cupy.cuda.runtime
    return api.deviceGetAttribute(api.cudaDevAttrMaxSharedMemoryPerBlockOptin, api.getDevice())


def free_bytes() -> int:
    """What an allocation can count on, within any limit on CuPy's pool.

    The pool's idle blocks do not count: they may be fragments, or belong to other streams. If they
    outweigh the rest, those that the pool can give up are released first.
    """
    pool = cupy.get_default_memory_pool()
    free = _beyond_the_pool()
    if pool.free_bytes() <= free:
        return free
    pool.free_all_blocks()
    return _beyond_the_pool()


def _beyond_the_pool() -> int:
    pool, (free, _) = cupy.get_default_memory_pool(), cupy.cuda.runtime.memGetInfo()
    limit = pool.get_limit()
    return max(0, min(free, limit - pool.total_bytes())) if limit else free


def scratch_values() -> int:
    """How many floats of working space a stage may take: a quarter of what is free."""
    return min(free_bytes() // 4, MOST_SCRATCH_BYTES) // 4


def description() -> str:
    api = cupy.cuda.runtime
    card = api.getDeviceProperties(api.getDevice())
    major, minor = divmod(api.driverGetVersion(), 1000)
    return (
        f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB, "
        f"sm_{cupy.cuda.Device().compute_capability}, driver for CUDA {major}.{minor // 10}"
    )
