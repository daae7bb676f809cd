import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig, Conv, Pool, Readout, ReadoutConfig

CONFIG = CascadeConfig(dim=5).replace(readout={"epochs": 4, "batch_size": 8})


@pytest.fixture
def data(rng):
    x = rng.uniform(-1, 1, (40, 32))
    return x, (x[:, 0] > 0).astype(int)


def test_the_callback_gets_the_history_and_the_best_epoch_is_restored(backend, data, rng):
    x, y = data[0], rng.normal(size=40)
    seen, held = [], (x[:9], -y[:9])  # the better it learns y, the worse it does on these
    config = CONFIG.replace(readout={"epochs": 30, "lr_max": 0.02})
    model = Cascade(config, backend=backend).fit(x, y, validation=held, callback=seen.append)
    assert seen == model.history and [e.number for e in seen] == list(range(1, 31))
    best = seen[model.readout.best_epoch - 1]
    assert best.loss == min(e.loss for e in seen) < seen[-1].loss
    assert np.square(model.predict(held[0]) - held[1]).mean() == pytest.approx(best.loss, rel=1e-4)


def test_partial_fit_goes_on_where_it_stopped(backend, data):
    x, y = data
    whole = Cascade(CONFIG, backend=backend).partial_fit(x, y)
    parts = Cascade(CONFIG, backend=backend).partial_fit(x[:16], y[:16]).partial_fit(x[16:], y[16:])
    np.testing.assert_allclose(parts.readout.weights, whole.readout.weights, atol=1e-5)


def test_a_resumable_file_goes_on_as_if_never_saved(backend, data, tmp_path):
    model = Cascade(CONFIG, backend=backend).partial_fit(*data)
    model.save(tmp_path / "model.npz", resumable=True)
    loaded = Cascade.load(tmp_path / "model.npz", backend).partial_fit(*data)
    np.testing.assert_array_equal(loaded.readout.weights, model.partial_fit(*data).readout.weights)


def test_single_streaming_steps_learn(backend, data):
    x, y = data
    readout = Readout(dim=5, backend=backend)
    for field, label in [*zip(x, y, strict=True)] * 5:
        readout.partial_fit(field, label, classes=[0, 1])
    assert readout.score(x, y) == 1


def test_the_readout_pads_short_rows_and_takes_channels(backend, rng):
    config = ReadoutConfig(task="regression", num_outputs=3, layers=(Conv(4), Pool("average")))
    readout = Readout(config, dim=4, input_channels=2, backend=backend).initialise()
    x = rng.normal(size=(5, 2, 16))
    x[:, 1, 9:] = 0
    np.testing.assert_array_equal(readout.predict(x), readout.predict(x.reshape(5, 32)[:, :25]))
    with pytest.raises(ValueError, match="takes 32"):
        readout.predict(np.ones((5, 33)))


def test_the_stage_orders_compose(backend, data):
    def run(stages, x, **changes):
        return Cascade(CONFIG.replace(stages=stages, **changes), backend=backend).transform(x)

    x, gains = data[0], {"interstage_scale": 4.0, "readout_scale": 0.5}
    for name, first, second in [("cascade", "transit", "orbit"), ("reversed", "orbit", "transit")]:
        np.testing.assert_array_equal(run(name, x, **gains), run(second, 4 * run(first, x)) / 2)
    np.testing.assert_array_equal(run("bypass", x, **gains), x.astype("f4") / 2)
