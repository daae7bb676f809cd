import json

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig, Conv, Pool, Readout, ReadoutConfig, hcnw

MIXED = (Conv(3, "relu", batch_norm=True), Pool("average"), Conv(2, "tanh", bias=False))
UNIFORM = (Conv(2, "tanh"), Pool(), Conv(4, "tanh"), Pool())


def trained(rng, layers, channels=1):
    x = rng.normal(size=(9, 32 * channels)).astype("f4")
    readout = Readout(
        ReadoutConfig(layers=layers, epochs=2), dim=5, input_channels=channels, backend="numpy"
    )
    return readout.fit(x, rng.normal(size=(9, 4))), x


def test_any_stack_moves_to_the_cpp_and_back(oracle, rng, tmp_path):
    readout, x = trained(rng, MIXED, channels=2)
    hcnw.save(readout, tmp_path / "ours.v1", "hcnn")
    theirs = oracle("hypercube_cnn").HCNN.load(tmp_path / "ours.v1.hcnw")
    theirs.set_training(False)
    np.testing.assert_allclose(theirs.forward_batch(x), readout.predict(x), atol=1e-5)
    theirs.save(tmp_path / "theirs")
    assert (tmp_path / "theirs.hcnw").read_bytes() == (tmp_path / "ours.v1.hcnw").read_bytes()
    np.testing.assert_array_equal(
        hcnw.load(tmp_path / "theirs", "numpy").predict(x), readout.predict(x)
    )


@pytest.mark.parametrize("method", ["ridge", "cnn"])
def test_an_automatic_model_exports_in_the_targets_units(oracle, rng, tmp_path, method):
    x = rng.normal(size=(60, 3))
    y = np.stack([500 + 40 * x[:, 0], -x[:, 1]], axis=1)
    own = {"epochs": 2} if method == "cnn" else {}
    settings = {"dim": 5, "readout": {"method": method, **own}}
    model = Cascade(settings=settings, backend="numpy").fit(x, y)
    hcnw.save(model.readout, tmp_path / "model", "hcnn")
    theirs = oracle("hypercube_cnn").HCNN.load(tmp_path / "model")
    expected = model.predict(x)
    np.testing.assert_allclose(
        theirs.forward_batch(model.transform(x)), expected, rtol=1e-4, atol=1e-3
    )
    hcnw.load_into(model.readout, tmp_path / "model")
    np.testing.assert_allclose(model.predict(x), expected, rtol=1e-4, atol=1e-3)


def test_the_cascade_dialect_refuses_a_stack_it_cannot_describe(rng, tmp_path):
    with pytest.raises(ValueError, match="hcnn"):
        hcnw.save(trained(rng, MIXED)[0], tmp_path / "readout")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def stem(rng, tmp_path):
    hcnw.save(trained(rng, UNIFORM)[0], tmp_path / "readout")
    return tmp_path / "readout"


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda b: b + b"\0\0\0\0", "bytes"),
        (lambda b: b[:-1], "bytes"),
        (lambda b: b[:20], "header"),
        (lambda b: b[:-4] + np.float32("nan").tobytes(), "NaN"),
        (lambda b: b[:4] + b"\2" + b[5:], "version"),
        (lambda b: b[:24] + b"\0" + b[25:], "task"),
        (lambda b: b[:36] + b"\xff" * 8 + b[44:], "weight_count"),
    ],
)
def test_damaged_weights_are_refused(stem, damage, named):
    path = stem.with_suffix(".hcnw")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(hcnw.HcnwError, match=named):
        hcnw.load(stem)


def test_every_field_of_the_sidecar_is_checked(stem):
    path = stem.with_suffix(".arch.json")
    good = json.loads(path.read_text())
    for key, value in good.items():
        wrong = not value if isinstance(value, bool) else value * 2
        for sidecar in (good | {key: wrong}, {k: v for k, v in good.items() if k != key}):
            path.write_text(json.dumps(sidecar))
            with pytest.raises(hcnw.HcnwError):
                hcnw.load(stem)
    path.write_text(json.dumps(good)[:-9])
    with pytest.raises(hcnw.HcnwError, match="sidecar"):
        hcnw.load(stem)


def test_with_no_sidecar_the_caller_states_the_architecture(stem):
    expected = hcnw.load(stem).weights
    config = ReadoutConfig(task="regression", num_outputs=4, layers=UNIFORM)
    other = config.replace(layers=(Conv(2, "relu"), *UNIFORM[1:]))
    with pytest.raises(hcnw.HcnwError, match="mismatch on layers"):
        hcnw.load_into(Readout(other, dim=5), stem)
    stem.with_suffix(".arch.json").unlink()
    with pytest.raises(hcnw.HcnwError, match="load_into"):
        hcnw.load(stem)
    model = Cascade(CascadeConfig(dim=5, readout=config))
    hcnw.load_into(model.readout, stem)
    np.testing.assert_array_equal(model.readout.weights, expected)
