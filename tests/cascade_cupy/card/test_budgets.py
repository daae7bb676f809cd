"""The caps that docs/gpu.md states for launches, waits, transfers and compilations."""

import cupy
import numpy as np
import pytest

from cascade_ref import Cascade, Readout, presets
from tests.cascade_cupy.card.models import DEEP, examples
from tests.cascade_cupy.card.stages import uniform

PRESETS = {"synth": presets.SYNTH, "mnist": presets.MNIST, "raman": presets.RAMAN}
STEP_LAUNCHES = {"synth": 6, "mnist": 8, "raman": 7}
TRANSFORM_LAUNCHES = {"synth": 7, "mnist": 6, "raman": 69}


def samples_for(config, rng, count):
    X, outputs = uniform(rng, count, config.N), config.readout.num_outputs
    return X, X if config.readout.task == "regression" else np.arange(count) % outputs


def last_epoch(machine, readout, X, y):
    """Its (launches, waits)."""
    counts = []
    readout.fit(
        X,
        y,
        callback=lambda _: counts.append((machine.counts.launches.total(), machine.counts.waits)),
    )
    return np.diff(counts, axis=0)[-1]


@pytest.mark.parametrize("name", PRESETS)
def test_a_training_step(machine, rng, name):
    """The same two samples, as one step and as two."""
    config = PRESETS[name]
    X, y = samples_for(config, rng, 2)
    settings = config.readout.replace(epochs=2, restore_best_epoch=False)
    readouts = (Readout(settings.replace(batch_size=size), dim=config.dim) for size in (2, 1))
    one, two = (last_epoch(machine, readout, X, y) for readout in readouts)
    assert (two - one).tolist() == [STEP_LAUNCHES[name], 0]
    assert one[1] == 1


def test_an_epoch_waits_once_with_any_layers(machine):
    readout = Readout(DEEP.readout, dim=5)
    assert last_epoch(machine, readout, *examples("classes"))[1] == 1


@pytest.mark.parametrize("name", PRESETS)
def test_a_transform_of_resident_data(machine, rng, name):
    model, X = Cascade(PRESETS[name]), cupy.asarray(uniform(rng, 2, PRESETS[name].N))
    model.transform(X)
    machine.counts = type(machine.counts)()
    model.transform(X)
    assert machine.counts.launches.total() <= TRANSFORM_LAUNCHES[name]
    assert machine.counts.waits == 2
    assert machine.counts.downloaded == 1  # whether X is finite


@pytest.fixture
def cub_compilations(machine, monkeypatch):
    """CuPy chooses its reductions as it does on a card, but may not compile one from CUB."""
    compile_module = cupy.cuda.compiler._compile_module_with_cache

    def checked(source, *arguments, **options):
        assert "<cub/" not in source, "CuPy is compiling a CUB reduction"
        return compile_module(source, *arguments, **options)

    monkeypatch.setattr(cupy.cuda.compiler, "_compile_module_with_cache", checked)
    cupy._core.set_reduction_accelerators(["cub"])
    yield
    cupy._core.set_reduction_accelerators([])


def test_a_cub_reduction_would_be_noticed(cub_compilations):
    with pytest.raises(AssertionError, match="compiling a CUB"):
        cupy.all(cupy.ones(1000) > 0)


@pytest.mark.parametrize("name", [*PRESETS, "automatic classes", "automatic values"])
def test_a_cold_start_compiles_no_cub_reduction(cub_compilations, rng, name):
    if config := PRESETS.get(name):
        X, y = samples_for(config, rng, 3)
        config = config.replace(readout=config.readout.replace(epochs=1))
    else:
        X, y = examples(name.split()[1], width=4)
    X = cupy.asarray(X)
    model = Cascade(config, backend="cupy").fit(X, y)
    assert model.predict(X).shape == y.shape
    assert np.isfinite(model.score(X, y))
    if model.classes is not None:
        assert model.predict_proba(X).shape == (len(y), len(model.classes))
