"""Each kernel against the spec, on shapes that leave every kind of remainder."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.backends import Kernels
from cascade_ref.spec.optimiser import MOMENT_COUNT, Step

pytestmark = pytest.mark.slow

KERNELS = pytest.importorskip("cascade_numba.backend").KERNELS
NUMPY = Kernels()


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("dim", "subcube", "depth", "passes", "leak"),
    [
        (5, 1, 1, 1, 1.0),
        (5, 5, 64, 40, 0.5),
        (6, 4, 6, 70, 1.0),
        (7, 7, 11, 3, 0.9),
        (6, 3, 17, 9, 1.0),
    ],
)
def test_frozen_stages_in_both_layouts(rng, dim, subcube, depth, passes, leak):
    config = CascadeConfig(dim=dim, T=passes).replace(
        exciter={"subcube_dim": subcube}, reservoir={"history_depth": depth, "leak_rate": leak}
    )
    x, model = normal(rng, 45, config.N), Cascade(config, backend="numba")
    features = model.transform(x)
    close(features, Cascade(config, backend="spec").transform(x))
    for count in (1, 7, 19):  # a sample has the same bits alone as in any batch
        np.testing.assert_array_equal(model.transform(x[-count:]), features[-count:])


@pytest.mark.parametrize("size", [1e-20, 1e-6, 1.0, 30.0, 1e30])
def test_tanh_is_accurate_at_every_size(rng, size):
    config = CascadeConfig(dim=5, stages="transit").replace(exciter={"subcube_dim": 1})
    x = normal(rng, 16, 32) * np.float32(size)
    close(*(Cascade(config, backend=name).transform(x) for name in ("numba", "numpy")))


@pytest.mark.parametrize(
    ("dim", "inputs", "outputs", "activation"),
    [(3, 2, 1, "relu"), (6, 3, 13, "tanh"), (13, 1, 2, "leaky_relu"), (5, 7, 4, "none")],
)
def test_conv(rng, dim, inputs, outputs, activation):
    x, kernel = normal(rng, 5, inputs, 1 << dim), normal(rng, outputs, inputs, dim + 1) / 4
    arguments = x, kernel, normal(rng, outputs), activation
    y = NUMPY.conv(*arguments)
    close(KERNELS.conv(*arguments), y)
    arguments = x, y, normal(rng, *y.shape), kernel, activation, True
    for pair in zip(
        KERNELS.conv_backward(*arguments), NUMPY.conv_backward(*arguments), strict=True
    ):
        close(*pair)


@pytest.mark.parametrize("kind", ["max", "average"])
@pytest.mark.parametrize("size", [4, 64])
def test_pool_with_ties(rng, kind, size):
    x, gradient = normal(rng, 5, 3, size).round(), normal(rng, 5, 3, size // 2)
    np.testing.assert_array_equal(KERNELS.pool(x, kind), NUMPY.pool(x, kind))
    found, expected = (kernels.pool_backward(x, gradient, kind) for kernels in (KERNELS, NUMPY))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("count", "outputs", "size", "optimiser"),
    [(1, 1, 6, "adam"), (61, 107, 80, "adam"), (7, 10, 32, "sgd"), (300, 10, 32, "sgd")],
)
def test_head_and_update_on_a_block_of_columns(rng, count, outputs, size, optimiser):
    features, gradient = normal(rng, count, size), normal(rng, count, outputs)
    start = np.abs(normal(rng, 1 + MOMENT_COUNT[optimiser], outputs, size + 9))
    step, results = Step(optimiser, 0.1, 0.3, 0.8, 4), []
    for kernels in (KERNELS, NUMPY):
        state = start.copy()
        weights, *moments = state[:, :, 4 : 4 + size]
        at_features = kernels.head_step(features, gradient, weights, moments, step)
        kernels.update(state[0], list(state[1:]), start[0], step)
        results.append((at_features, kernels.head(features, weights), *state))
    for pair in zip(*results, strict=True):
        close(*pair)


PROGRAM = """
import numpy as np
from cascade_ref import Cascade, CascadeConfig
x, config = np.linspace(-1, 1, 17 * 32).reshape(17, 32), CascadeConfig(dim=5)
fast, spec = (Cascade(config, backend=name).transform(x) for name in ("numba", "numpy"))
assert abs(fast - spec).max() < 1e-5
"""


def run_program(program=PROGRAM, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    command = [sys.executable, "-c", program]
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def test_a_second_process_compiles_nothing(tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = run_program(**variables), run_program(**variables)
    assert first.count("data saved") == second.count("data loaded") > 0
    assert "data saved" not in second


def test_it_runs_with_nowhere_to_write(tmp_path):
    """Permissions do not stop root, so the only place allowed is a folder inside a file."""
    (tmp_path / "file").touch()
    printed = run_program(
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache"),
        NUMBA_DEBUG_CACHE="1",
    )
    assert "[cache]" not in printed


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="an x86 target")
def test_it_is_right_without_wide_vectors_or_fused_multiply_add(tmp_path):
    cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    assert "data saved" in run_program(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1", **cpu)


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 0.5), ("nbc", 1)])
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, kept):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    program = "from cascade_numba.twister import *; assert first_words(MT32, 5489, 1) == 3499211612"
    run_program(program, **variables)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    data = path.read_bytes()
    path.write_bytes((data[:1000] + bytes(1000) + data[2000:])[: int(kept * len(data))])
    assert "data saved" in run_program(program, **variables)
    assert "data loaded" in run_program(program, **variables)
