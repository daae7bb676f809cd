"""Fitting the work to the memory that is really free."""

import gc

import cupy
import numpy as np
import pytest

from cascade_cupy import card
from cascade_ref import Cascade
from tests.cascade_cupy.card.models import CONFIG, RIDGE, examples
from tests.cascade_cupy.card.stages import assert_close

MEGABYTE = 1 << 20


@pytest.fixture
def leave_free(machine, gpu):
    """`leave_free(size)` shrinks the card until that many bytes are free."""

    def shrink(size):
        gc.collect()
        cupy.get_default_memory_pool().free_all_blocks()
        machine.settings.memory_bytes -= machine.free_bytes() - size

    return shrink


@pytest.mark.parametrize("config", [CONFIG, RIDGE], ids=["cnn", "ridge"])
def test_a_set_larger_than_the_card_goes_through_in_chunks(leave_free, config):
    X, y = examples("values", count=70_000 if config is RIDGE else 2000)
    config = config.replace(stages="bypass", readout={} if config is RIDGE else {"epochs": 1})
    wanted = Cascade(config, backend="cupy").fit(X, y).predict(X)
    leave_free(X.nbytes - 1)
    assert_close(Cascade(config, backend="cupy").fit(X, y).predict(X), wanted, 1e-4)


def test_the_features_do_not_depend_on_the_chunks(machine, leave_free):
    X, _ = examples("values", count=2000)
    wanted = Cascade(CONFIG).transform(X)
    leave_free(X.nbytes - 1)
    assert np.array_equal(Cascade(CONFIG).transform(X), wanted)
    assert machine.counts.launches["walk"] > 10


def test_idle_blocks_that_cannot_be_used_do_not_count(leave_free):
    leave_free(64 * MEGABYTE)
    with cupy.cuda.Stream(non_blocking=True):
        cupy.empty(60 * MEGABYTE, np.uint8)
        pinning = cupy.empty(1)  # a piece of that block, which the pool now cannot give back
    assert 3 * MEGABYTE < card.free_bytes() <= 4 * MEGABYTE
    del pinning
    assert card.free_bytes() >= 64 * MEGABYTE


def test_a_limit_on_the_pool_counts(leave_free):
    leave_free(64 * MEGABYTE)
    pool = cupy.get_default_memory_pool()
    pool.set_limit(pool.total_bytes() + MEGABYTE)
    try:
        assert card.free_bytes() == MEGABYTE
    finally:
        pool.set_limit(0)
