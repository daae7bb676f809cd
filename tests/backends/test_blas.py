import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (so that its BLAS is there from the start)
from threadpoolctl import threadpool_info, threadpool_limits

from cascade_ref import Cascade
from cascade_ref.backends.blas import serial_blas


def limits():
    return [found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"]


def test_the_limit_returns_when_another_thread_is_the_last_to_leave():
    entered, left, seen = threading.Event(), threading.Event(), []

    def other():
        with serial_blas():
            entered.set()
            left.wait(10)
            seen.extend(limits())

    with threadpool_limits(2):
        with serial_blas():
            (thread := threading.Thread(target=other)).start()
            entered.wait(10)
        left.set()
        thread.join()
        assert set(seen) == {1} and set(limits()) == {2}


@pytest.mark.slow
def test_a_fit_has_the_same_bits_from_any_thread(rng):
    X = rng.normal(size=(700, 6))

    def fit(_=None):
        return Cascade(backend="numpy").fit(X, X[:, 0] * X[:, 1]).readout.weights

    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        here = fit()
        for weights in pool.map(fit, range(2)):
            np.testing.assert_array_equal(weights, here)
        assert set(limits()) == {2}
