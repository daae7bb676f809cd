"""The stand-in is only as good as its likeness to CuPy, which imports without a GPU."""

import inspect
import sys
from dataclasses import replace

import array_api_strict
import pytest

from cascade_cupy import finding, runtime
from cascade_ref import Cascade
from tests.cuda.fake_cupy import FakeCupy
from tests.cuda.models import CONFIG, DEEP, RIDGE, examples


@pytest.fixture(scope="module")
def real(oracle):
    return oracle("cupy")


def assert_accepts(function, arguments, keywords):
    if isinstance(function, sys.modules["cupy"].ufunc):
        assert (len(arguments), keywords) == (function.nin, {}), function
    else:
        inspect.signature(function).bind(*arguments, **keywords)


def test_cupy_has_what_the_runtime_uses(real):
    fake = FakeCupy()
    pairs = [
        (fake.cuda, real.cuda),
        (fake.cuda.runtime, real.cuda.runtime),
        (fake.cuda.get_current_stream(), real.cuda.Stream),
        (fake.pool, real.get_default_memory_pool()),
    ]
    for ours, theirs in pairs:
        assert set(vars(ours)) <= set(dir(theirs))
    for name in ("empty", "asarray", "ascontiguousarray", "asnumpy"):
        ours = inspect.signature(getattr(fake, name)).parameters
        assert set(list(ours)[1:]) <= set(inspect.signature(getattr(real, name)).parameters)
    assert callable(real.from_dlpack)
    assert inspect.isdatadescriptor(real.RawKernel.max_dynamic_shared_size_bytes)
    assert real.cuda.runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin == runtime.SHARED_OPT_IN
    assert "NoDevice" in str(real.cuda.runtime.CUDARuntimeError(finding.NO_DEVICE))


def test_a_backend_on_one_of_cupys_unhashable_devices_can_key_a_cache(real):
    base = FakeCupy().backend()
    first, again, second = (replace(base, device=real.cuda.Device(n)) for n in (0, 0, 1))
    assert again in {first}
    assert second not in {first}


def test_cupy_accepts_every_array_call_that_the_library_makes(real, cupy, monkeypatch):
    import array_api_compat.cupy as xp

    calls, attributes, plain = [], set(), cupy.ndarray.__getattribute__

    def from_product():
        return sys._getframe(2).f_globals["__name__"].startswith("cascade_")

    def noting(name, function):
        def call(*arguments, **keywords):
            if from_product():
                calls.append((name, arguments, keywords))
            return function(*arguments, **keywords)

        return call

    def attribute(array, name):
        found = plain(array, name)
        if from_product():
            attributes.add(name)
        return found

    for name, function in inspect.getmembers(array_api_strict, inspect.isfunction):
        monkeypatch.setattr(array_api_strict, name, noting(name, function))
    monkeypatch.setattr(cupy.ndarray, "__getattribute__", attribute)
    for config, kind in (DEEP, "classes"), (CONFIG, "values"), (RIDGE, "values"), (None, "classes"):
        X, y = map(cupy.asarray, examples(kind))
        model = Cascade(config, backend=cupy.backend()).fit(X, y)
        model.predict(X), model.score(X, y), model.probe(X)
    model.predict_proba(X)

    assert {"take", "concat", "argmax", "var"} <= {name for name, *_ in calls}
    for name, arguments, keywords in calls:
        assert_accepts(getattr(xp, name), arguments, keywords)
    assert {"T", "shape"} <= attributes <= set(dir(real.ndarray))
