import csv
import json
from pathlib import Path

import numpy as np
import pytest

from cascade_tools.cli import main
from cascade_tools.commands import demo
from cascade_tools.raman import BaselineModel, peers
from cascade_tools.raman.batch import output_paths
from cascade_tools.raman.synthetic import lithium_cobalt_oxide, rmse


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, axis, *spectra, header=""):
    np.savetxt(name, np.column_stack([axis, *spectra]), delimiter=",", header=header, comments="")
    return name


def table(name):
    return np.loadtxt(name, delimiter=",", skiprows=1).T


def test_correct_needs_only_files(sample, foreign):
    axis = sample.axis
    files = [
        save("many.csv", axis[::-1], *sample.spectra[:8, ::-1]),
        save("recalibrated.csv", axis + 0.3, sample.spectra[8]),
        save("other.csv", axis, foreign.spectra[0]),
        save("short.csv", axis[:250], foreign.spectra[1, :250]),
    ]
    assert main(["raman", "correct", *files]) == 0
    many = table("corrected/many.corrected.csv")
    np.testing.assert_array_equal(many[0], axis[::-1])
    np.testing.assert_allclose(many[1::2] + many[2::2], sample.spectra[:8, ::-1])
    assert rmse(many[1::2], sample.baselines[:8, ::-1]) < 3
    truths = sample.baselines[8], foreign.baselines[0], foreign.baselines[1, :250]
    for name, truth in zip(("recalibrated", "other", "short"), truths, strict=True):
        assert rmse(table(f"corrected/{name}.corrected.csv")[1], truth) < 4
    with Path("corrected/summary.csv").open() as file:
        assert [row["model"] for row in csv.DictReader(file)] == ["1"] * 9 + ["2", "3"]
    assert Path("corrected/overlay.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_model_names_what_it_leaves(sample, foreign, capsys):
    axis = sample.axis
    own = save("own.csv", axis, *sample.spectra)
    assert main(["raman", "fit", own, "--bands", "485,595:13", "--out", "m.npz"]) == 0
    mixed = save("mixed.csv", axis, sample.spectra[0], foreign.spectra[0], header="shift,=a,b")
    moved = save("moved.csv", axis + 100, sample.spectra[0])
    assert main(["raman", "correct", mixed, moved, "--model", "m.npz"]) == 1
    errors = capsys.readouterr().err
    assert "mixed.csv: b: left uncorrected" in errors
    assert "moved.csv: left uncorrected: the axis runs from 221" in errors
    result = table("corrected/mixed.corrected.csv")
    assert rmse(result[1], sample.baselines[0]) < 3
    assert np.isnan(result[3:]).all()
    assert Path("corrected/mixed.corrected.csv").read_text().startswith("axis,'=a baseline")
    assert not Path("corrected/moved.corrected.csv").exists()


def test_a_bad_file_does_not_hold_up_the_rest(model, sample, capsys):
    model.save("m.npz")
    np.save("good.npy", np.vstack([sample.axis, sample.spectra[:3]]))
    Path("bad.npy").write_text("no spectrum")
    assert main(["raman", "correct", "bad.npy", "good.npy", "--model=m.npz", "--x=row"]) == 2
    assert "bad.npy" in capsys.readouterr().err
    assert rmse(np.load("corrected/good.baseline.npy"), sample.baselines[:3]) < 3


def test_no_input_is_overwritten(sample, capsys):
    before = Path(save("summary.csv", sample.axis, sample.spectra[0])).read_bytes()
    assert main(["raman", "correct", "summary.csv", "--out", "."]) == 2
    assert "also an input" in capsys.readouterr().err
    assert Path("summary.csv").read_bytes() == before


def test_inputs_of_one_name_get_outputs_of_their_own():
    outputs = output_paths([Path(p) for p in ("a/x.txt", "b/x.txt", "a/y.txt")], Path("out"))
    names = [path.name.removesuffix(".corrected.csv") for (path,) in outputs]
    assert names == ["a_x.txt", "b_x.txt", "y"]


@pytest.fixture
def folder():
    for split, count in (("Training", 300), ("Validation", 20)):
        data = lithium_cobalt_oxide(100).measure("exponential", count, seed=count)
        (path := Path("set", split)).mkdir(parents=True)
        np.savetxt(path / "xaxis.txt", data.axis[None], delimiter=",")
        for i in range(count):
            np.savetxt(path / f"{i}.data.txt", data.spectra[i : i + 1], delimiter=",")
            np.savetxt(path / f"{i}.label.txt", data.baselines[i : i + 1], delimiter=",")
    return data


def test_fit_on_the_original_layout(folder, capsys):
    assert main(["raman", "fit", "set", "--out", "m.npz"]) == 0
    error = rmse(BaselineModel.load("m.npz").predict(folder.axis, folder.spectra), folder.baselines)
    assert error < 5
    assert f"{error:.3f}" in capsys.readouterr().out
    assert main(["raman", "correct", "set/Validation/3.data.txt", "--model", "m.npz"]) == 0
    assert rmse(table("corrected/3.data.corrected.csv")[1], folder.baselines[3]) < 8

    assert main(["raman", "fit", "set", "--out=a.npz", "--method=adam", "--epochs=8"]) == 0
    history = BaselineModel.load("a.npz").cascade.history
    assert len(history) == 8
    assert history[-1].loss < 0.5 * history[0].loss

    Path("set/Training/7.label.txt").unlink()
    assert main(["raman", "fit", "set", "--out", "m.npz"]) == 2
    assert "7.label.txt is missing" in capsys.readouterr().err


@pytest.mark.parametrize(("gate", "status"), [(demo.GATE, 0), (0.01, 1)])
def test_the_demo_judges_its_result(gate, status, monkeypatch, capsys):
    monkeypatch.setattr(demo, "GATE", gate)
    monkeypatch.setattr(demo, "UNSEEN", 50)
    assert main(["demo"]) == status
    assert "baseline RMSE" in capsys.readouterr().out.splitlines()[-1]
    assert Path("raman-demo.png").exists()


def test_the_quick_study_runs_without_pybaselines(monkeypatch):
    monkeypatch.setattr(peers, "available", lambda: False)
    assert main(["study", "raman", "--quick"]) == 0
    arms = json.loads(Path("studies/raman-quick.json").read_text())["arms"]
    assert len(arms) == 15
    assert arms["cascade, ridge"]["rmse"][0] < 8 < arms["cascade, ridge"]["rmse"][-1]
    assert main(["study", "raman", "--unlabelled"]) == 2


def test_the_study_recovers_a_background_added_to_a_file(sample):
    pytest.importorskip("pybaselines")
    name = save("s.csv", sample.axis, sample.spectra[0])
    assert main(["study", "raman", "--measured", f"{name}:0:1"]) == 0
    assert (
        json.loads(Path("studies/measured/raman.json").read_text())["cases"][0]["background"][
            "cascade"
        ]
        < 1
    )
