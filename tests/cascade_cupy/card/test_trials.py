"""A kernel that is wrong, or does not compile, never reaches the user's results."""

import cupy
import dask.array as da
import pytest

from cascade_ref import BackendUnavailableError, Cascade, Readout
from tests.cascade_cupy.card.models import CONFIG, DEEP, RIDGE, examples
from tests.cascade_cupy.card.stages import assert_close

TRANSIT_FAULT = "face[p] = tanhf(sum);", "face[p] = 1.001f * tanhf(sum);"
FAULTS = {
    "transit differs": TRANSIT_FAULT,
    "orbit differs": ("(1.0f - leak) *", "leak *"),
    "orbit failed": ("if (first + s < samples) rows", "rows"),
    "readout differs": ("z + bias[o]", "z"),
    "training step differs.* size": ("p.decay * w", "0.0f"),
    "training step differs": ("probability - 1.0f", "probability - 0.9f"),
    "'walk' failed to compile": ("tanhf(sum)", "tanh_f(sum)"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_cupy_raises_and_auto_moves_to_the_cpu(plant, message):
    X, y = examples("classes")
    plant(*FAULTS[message])
    with pytest.raises(BackendUnavailableError, match=message):
        Cascade(DEEP, backend="cupy").fit(X, y)
    epochs = []
    with pytest.warns(
        UserWarning, match=f"moving from the cupy backend to the CPU.*{message}"
    ) as said:
        model = Cascade(DEEP).fit(cupy.asarray(X), cupy.asarray(y), callback=epochs.append)
    assert (len(said), len(epochs)) == (1, DEEP.readout.epochs)
    assert model.backend == Cascade().backend == "numpy"
    assert_close(model.predict_proba(X), Cascade(DEEP, backend="numpy").fit(X, y).predict_proba(X))


def test_a_model_that_was_trained_on_the_card_can_leave_it(plant):
    X, y = examples("values")
    readout = Readout(CONFIG.readout, dim=5).fit(X, y)
    wanted = readout.predict(X)
    plant("z + bias[o]", "z +")
    with pytest.warns(UserWarning, match="failed to compile"):
        assert_close(readout.predict(X), wanted)
    assert readout.partial_fit(X, y).backend.name == "numpy"


def test_a_dask_task_moves_to_the_cpu_too(plant):
    X, _ = examples("values")
    plant(*TRANSIT_FAULT)
    features = Cascade(RIDGE).transform(da.from_array(X, (30, -1)))
    with pytest.warns(UserWarning, match="transit differs"):
        assert_close(features.compute(), Cascade(RIDGE, backend="numpy").transform(X))


def test_each_card_tries_a_shape_once(machine, plant):
    def walks():
        machine.counts.launches.clear()
        Cascade(CONFIG).transform(examples("values")[0])
        return machine.counts.launches["walk"]

    plant("", "")
    assert [walks(), walks()] == [2, 1]
    with cupy.cuda.Device(1):
        assert [walks(), walks()] == [2, 1]


@pytest.mark.filterwarnings("error")
def test_a_chaotic_orbit_is_no_fault_of_the_card():
    config = CONFIG.replace(T=300, reservoir=CONFIG.reservoir.replace(spectral_radius=5.0))
    model = Cascade(config)
    model.transform(examples("values", count=2)[0])
    assert model.backend == "cupy"
