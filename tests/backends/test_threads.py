import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cascade_ref.backends import threads
from cascade_ref.backends.blas import serial_blas


def blas_threads():
    return {entry["num_threads"] for entry in threadpool_info() if entry["user_api"] == "blas"}


def test_the_error_is_that_of_the_first_item_that_fails():
    def fail(item):
        time.sleep(0.05 if item == 0 else 0)
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        threads.run(fail, range(4), threads=2, slow=True)


def test_blas_is_held_until_the_outermost_hold_ends_and_can_be_held_again():
    with threadpool_limits(2, "blas"):
        for _ in range(2):
            with serial_blas():
                with serial_blas():
                    pass
                assert blas_threads() == {1}
            assert blas_threads() == {2}
