import gzip
import json

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.backends import get_backend
from cascade_ref.series import Runner
from cascade_ref.spec import reservoir
from cascade_ref.spec.cube import translate
from cascade_tools.cli import main
from cascade_tools.idx import read_mnist
from cascade_tools.studies import orbits, synth

pytestmark = pytest.mark.slow


def study(folder, name, *options):
    assert main(["study", name, *map(str, options), "--quick", "--out", str(folder)]) == 0
    assert (folder / f"{name}-quick.png").read_bytes().startswith(b"\x89PNG")
    return json.loads((folder / f"{name}-quick.json").read_text())


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.fixture
def digits(tmp_path, rng):
    """Ten made-up glyphs in MNIST's files, the training ones gzipped."""
    glyphs = rng.integers(0, 2, (10, 28, 28), np.uint8) * 255
    for part, count, suffix, pack in [
        ("train", 640, ".gz", gzip.compress),
        ("t10k", 20, "", bytes),
    ]:
        labels = (np.arange(count) % 10).astype("u1")
        (tmp_path / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(glyphs[labels])))
        (tmp_path / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(labels)))
    return tmp_path


def test_synth_passes_its_gate_and_fails_a_higher_one(tmp_path, monkeypatch):
    assert study(tmp_path, "synth")["accuracy"]["cascade"]["test"] >= 0.70
    monkeypatch.setattr(synth, "GATE", 1.01)
    assert main(["study", "synth", "--quick", "--out", str(tmp_path)]) == 1


def test_timeseries_starts_as_the_cpp_does(tmp_path):
    errors = study(tmp_path, "timeseries")["test_mse"]
    assert errors["untrained"] == pytest.approx(0.70331, abs=1e-5)
    assert errors["first epoch"] == pytest.approx(9.67e-5, rel=0.01)


def test_mnist_runs_every_arm(digits):
    accuracy = study(digits, "mnist", digits)["accuracy"]
    assert list(accuracy) == ["cascade", "bypass", "transit", "orbit", "reversed", "scaled"]
    for (curve,) in accuracy.values():
        assert len(curve) == 11 and curve[0] > 0.5


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[1:], lambda b: b + b"x"])
@pytest.mark.parametrize("name", ["train-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte"])
def test_a_damaged_idx_file_is_named(digits, name, damage):
    (digits / name).write_bytes(damage((digits / name).read_bytes()))
    with pytest.raises(ValueError, match=name):
        read_mnist(digits, name.partition("-")[0])


def test_a_missing_file_is_one_line_on_stderr(tmp_path, capsys):
    assert main(["study", "mnist", str(tmp_path), "--out", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "train-images-idx3-ubyte" in line


def test_backends_says_which_can_run(capsys):
    assert main(["backends", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["unavailable_because"]["numpy"] is None
    assert report["unavailable_because"][report["auto"]] is None


@pytest.mark.parametrize("schedule", orbits.SCHEDULES)
def test_each_orbit_is_the_one_that_the_specs_pieces_give(backend, rng, schedule):
    config = CascadeConfig(dim=5, T=40).replace(reservoir={"history_depth": 2, "leak_rate": 0.9})
    model, drives = Cascade(config), rng.uniform(-1, 1, (3, 32)).astype("f4")
    stage, masks = (
        model.as_function(np).stages.reservoir,
        orbits.SCHEDULES[schedule](np.arange(40), 32, rng),
    )
    lines = [np.broadcast_to(stage.delay_line, (3, 2, 32))]
    for mask in masks.tolist():
        lines.append(reservoir.step(stage, lines[-1], translate(drives, mask)))
    runner = Runner(get_backend(backend), model.stages)
    states = orbits.orbit_states(runner, runner.resume(stage.delay_line), masks, drives)
    found = orbits._variants(orbits.PUBLISHED, states)
    np.testing.assert_allclose(found["both slices"], lines[-1], atol=1e-5)
    np.testing.assert_allclose(found["T = 4"], lines[4][:, :1], atol=1e-5)
    is_published = np.allclose(
        found[orbits.PUBLISHED][:, 0], reservoir.orbit(stage, drives), atol=1e-5
    )
    assert is_published == (schedule == orbits.PUBLISHED)


def test_orbits_runs_every_variant(digits):
    accuracy = study(digits, "orbits", digits)["accuracy"]
    assert len(accuracy) == 10 and all(scores["curved"] == [1] for scores in accuracy.values())
