"""A backend of one's own is stored by its registered name, or not at all."""

import copy
import importlib
import pickle
import sys

import dask.array as da
import numpy as np
import pytest

from cascade_ref import BackendUnavailableError, Cascade, CascadeConfig, Readout, ReadoutConfig
from cascade_ref.backends import Backend, Kernels, get_backend, lookup
from cascade_ref.series import SeriesRegressor
from cascade_tools.cli import main

PACKAGE = """
from cascade_ref.backends import Backend, Kernels
from cascade_ref.spec import reservoir

def orbit(stage):
    return lambda drives: reservoir.orbit(stage, -drives)

BACKEND, NUMBER = Backend(kernels=Kernels(orbit=orbit)), 7
"""
POINTS = "[cascade_ref.backends]\nmirror = mirrored:BACKEND\nnumber = mirrored:NUMBER\n"
CONFIG = CascadeConfig(dim=5, T=3, readout=ReadoutConfig(method="ridge"))
X = np.random.default_rng(0).normal(size=(60, 32))
Y = X[:, 0] + X[:, 1]


@pytest.fixture
def uninstall(tmp_path, monkeypatch):
    """Installs the package above, as pip would leave it, and gives the way to remove it."""
    info = tmp_path / "site" / "mirrored-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: mirrored\nVersion: 1\n")
    (info / "entry_points.txt").write_text(POINTS)
    (info.parent / "mirrored.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(info.parent)

    def remove():
        monkeypatch.undo()
        sys.modules.pop("mirrored", None)
        lookup._own_backend.cache_clear()

    yield remove
    remove()


@pytest.mark.parametrize("as_object", [False, True])
def test_it_comes_back_from_a_file_a_pickle_and_a_worker(uninstall, tmp_path, as_object):
    model = Cascade(CONFIG, backend=get_backend("mirror") if as_object else "mirror").fit(X, Y)
    model.save(tmp_path / "m.npz")
    for again in (Cascade.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert again.backend == "mirror"
        np.testing.assert_array_equal(again.predict(X), model.predict(X))
    np.testing.assert_allclose(model.predict(da.from_array(X, (20, 32))), model.predict(X), 0, 1e-4)
    assert model.score(X, Y) > 0.5 > Cascade.load(tmp_path / "m.npz", "numpy").score(X, Y)


def test_the_commands_use_it(uninstall, tmp_path, capsys):
    model, paths = Cascade(CONFIG, backend="mirror").fit(X, Y), [tmp_path / n for n in "mxp"]
    model.save(paths[0])
    np.save(paths[1], X)
    assert main(["predict", str(paths[0]), f"{paths[1]}.npy", "-o", f"{paths[2]}.npy"]) == 0
    np.testing.assert_allclose(np.load(f"{paths[2]}.npy"), model.predict(X), atol=1e-5)


def test_without_its_package_nothing_stands_in_for_it(uninstall, tmp_path):
    model = Cascade(CONFIG, backend="mirror").fit(X, Y)
    model.save(tmp_path / "m.npz")
    stream = SeriesRegressor(CONFIG, backend="mirror").fit(X[:, 0], Y).stream()
    pickles = [pickle.dumps(model), pickle.dumps(stream)]
    uninstall()
    for load in (
        lambda: Cascade.load(tmp_path / "m.npz"),
        *(lambda p=p: pickle.loads(p) for p in pickles),
    ):
        with pytest.raises(BackendUnavailableError, match=r"got 'mirror'.*entry point"):
            load()


@pytest.mark.parametrize("name", ["numpy", "mirror", "unheard of"])
def test_one_that_its_name_would_not_bring_back_is_not_stored(uninstall, tmp_path, name):
    orbit = importlib.import_module("mirrored").orbit
    backend = Backend(name, Kernels(orbit=lambda stage: orbit(stage)))
    model = Cascade(CONFIG, backend=backend).fit(X, Y)
    series = SeriesRegressor(CONFIG, backend=backend).fit(X[:, 0], Y)
    attempts = [lambda: model.save(tmp_path / "m.npz"), lambda: model.predict(da.from_array(X))]
    others = model, Readout(dim=5, backend=backend), series, series.stream()
    for attempt in (*attempts, *(lambda m=m: pickle.dumps(m) for m in others)):
        with pytest.raises(ValueError, match="Register the backend"):
            attempt()
    assert not (tmp_path / "m.npz").exists()
    np.testing.assert_array_equal(copy.deepcopy(model).predict(X), model.predict(X))


def test_the_specs_function_does_not_pass_for_it(uninstall):
    with pytest.raises(ValueError, match="would lose what the backend 'mirror' changes"):
        Cascade(CONFIG, backend="mirror").as_function(np)


def test_mistakes_are_named(uninstall):
    with pytest.raises(ValueError, match=r"'spec', 'mirror', 'number', got 'nmba'"):
        Cascade(backend="nmba")
    with pytest.raises(ValueError, match="the entry point 'number' must be a Backend"):
        Cascade(backend="number")


def test_threads_reach_a_backend_that_is_given_as_an_object():
    assert Readout(dim=5, backend=get_backend("numpy", 1), threads=3).backend.scheduler.threads == 3
