"""Sharing a long list of short tasks among threads, without returning to Python between them.

Any thread takes the next task whose inputs are ready. None waits for a thread that has not come.
"""

import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeAlias

import numpy as np
from numba.core import cgutils

from cascade_ref.backends import Scheduler

from .vectors import BUILDER, INT64, Index, Int, Integers, select, when

TAKEN, DONE, TOTAL = 0, 16, 32  # counts of tasks, each on a cache line of its own
PATIENCE = 1 << 15  # looks at the counts before a thread gives up its core: about one shard's time
NAPS = 1e-5, 1e-3  # seconds: the first, and the longest. They double while nothing gets done.
Round: TypeAlias = tuple[Int, Callable[[Index, Index], None]]  # (its tasks, write(step, task))


def run(scheduler: Scheduler, work: Callable[[np.ndarray], None], threads: int, slow: bool) -> None:
    """Call `work(counts)`, a kernel that does `in_rounds`, on some threads until all is done."""
    counts = np.zeros(TOTAL + 1, np.int64)

    def take_part(_: int) -> None:
        nap = NAPS[0]
        while True:
            done = counts[DONE]
            work(counts)
            if counts[TAKEN] == counts[TOTAL]:
                return
            nap = min(2 * nap, NAPS[1]) if counts[DONE] == done else NAPS[0]
            time.sleep(nap)

    scheduler.map(take_part, range(threads), slow)


def in_rounds(counts: Integers, steps: Index, rounds: list[Round]) -> None:
    """Each step has the same rounds of tasks. A round starts when the one before it is done."""
    *starts, each_step = accumulate((size for size, _ in rounds), initial=0)
    BUILDER.get().store_atomic((steps * each_step).value, counts.place(TOTAL), "monotonic", 8)

    def start_of_round(task: Index) -> Index:
        place = task % each_step
        into_round = place
        for start in starts[1:]:
            into_round = select(place, ">=", start, place - start, into_round)
        return task - into_round

    for task in _tasks(counts, steps * each_step, start_of_round):
        step, place = task // each_step, task % each_step
        for start, (size, write) in zip(starts, rounds, strict=True):
            with when(place, ">=", start), when(place, "<", start + size):
                write(step, place - start)


def _tasks(counts: Integers, total: Index, needs: Callable[[Index], Index]) -> Iterator[Index]:
    """A loop over this thread's tasks. Task t starts once the first `needs(t)` are done."""
    build = BUILDER.get()
    taken, done = counts.place(TAKEN), counts.place(DONE)
    looks = cgutils.alloca_once_value(build, INT64(0))
    again, look, end = (build.append_basic_block() for _ in range(3))
    build.branch(again)

    build.position_at_end(again)
    task = Index(build.load_atomic(taken, "monotonic", 8))
    any_left = build.icmp_signed("<", task.value, total.value)
    patient = build.icmp_signed("<", build.load(looks), INT64(PATIENCE))
    build.cbranch(build.and_(any_left, patient), look, end)

    build.position_at_end(look)
    build.store(build.add(build.load(looks), INT64(1)), looks)
    with when(Index(build.load_atomic(done, "acquire", 8)), ">=", needs(task)):
        claim = build.cmpxchg(taken, task.value, (task + 1).value, "monotonic")
        with build.if_then(build.extract_value(claim, 1)):
            yield task
            build.atomic_rmw("add", done, INT64(1), "release")
            build.store(INT64(0), looks)
    build.branch(again)
    build.position_at_end(end)
