"""What only a real card can show: streams, PyTorch's tensors, a memory limit, and speed.

The benchmarks record their targets, which are for an H100, and never assert on time.
"""

import numpy as np
import pytest

from cascade_ref import Cascade, presets
from tests.cuda.models import CONFIG, examples
from tests.cuda.stages import assert_close, uniform

THROUGHPUT = {  # (config, samples, target in samples a second)
    "raman": (presets.RAMAN, 1 << 16, 150_000),
    "mnist": (presets.MNIST, 1 << 18, 1_500_000),
}
RECIPE_SAMPLES, RECIPE_SECONDS = 10_000, 5


@pytest.fixture
def cp(real_gpu):
    import cupy

    return cupy


def test_work_is_queued_on_the_current_stream(cp):
    X, y = examples("values", count=2000)
    wanted = Cascade(CONFIG, backend="cupy").fit(X, y).predict(X)
    with cp.cuda.Stream(non_blocking=True):
        model = Cascade(CONFIG, backend="cupy").fit(cp.asarray(X), y)
    with cp.cuda.Stream(non_blocking=True):
        busy, there = cp.ones((4096, 4096), cp.float32), cp.zeros(X.shape, cp.float32)
        there += cp.asarray(X) + 0 * (busy @ busy)[0, 0]  # on another stream, X would come too late
        assert_close(model.predict(there).get(), wanted)


def test_pytorch_tensors(cp):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    model, (X, _) = Cascade(CONFIG, backend="cupy"), examples("values")
    got = model.transform(torch.as_tensor(X, device="cuda"))
    assert np.array_equal(got.get(), model.transform(X))


def test_a_set_larger_than_the_pools_limit(cp, rng):
    model, pool = Cascade(presets.SYNTH, backend="cupy"), cp.get_default_memory_pool()
    X, before = uniform(rng, 1 << 17, model.config.N), pool.get_limit()
    wanted = model.transform(X)
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + X.nbytes // 2)
    try:
        assert np.array_equal(model.transform(X), wanted)
    finally:
        pool.set_limit(size=before)


@pytest.mark.parametrize("name", THROUGHPUT)
def test_throughput_with_resident_data(real_gpu, benchmark, rng, name):
    config, samples, target = THROUGHPUT[name]
    X, model = uniform(rng, samples, config.N), Cascade(config, backend=real_gpu)
    there = real_gpu.asarray(X)

    def transform():
        features = model.transform(there)
        real_gpu.wait()
        return features

    benchmark.group = f"GPU: {samples:,} {name} samples, target {1e3 * samples / target:.0f} ms"
    features = benchmark.pedantic(transform, rounds=5, warmup_rounds=1)
    wanted = Cascade(config, backend="numpy").transform(X[-8:])
    assert_close(real_gpu.to_host(features[-8:, :]), wanted)


def test_the_whole_raman_recipe(real_gpu, benchmark, rng):
    X = real_gpu.asarray(uniform(rng, RECIPE_SAMPLES, presets.RAMAN.N))
    y = real_gpu.to_host(X) / 2
    benchmark.group = f"GPU: raman recipe, {RECIPE_SAMPLES:,} samples, target {RECIPE_SECONDS} s"
    model = benchmark.pedantic(
        lambda: Cascade(presets.RAMAN, backend=real_gpu).fit(X, y), rounds=2, warmup_rounds=1
    )
    assert len(model.history) == presets.RAMAN.readout.epochs
    assert model.history[-1].loss < model.history[0].loss
