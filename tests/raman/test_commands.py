import csv
import json
from pathlib import Path

import numpy as np
import pytest
from pybaselines import Baseline

from cascade_tools.cli import main
from cascade_tools.commands import demo
from cascade_tools.raman import BaselineModel, correct_all, read_spectra
from cascade_tools.raman.results import result_names
from cascade_tools.raman.synthetic import lithium_cobalt_oxide, rmse
from cascade_tools.studies.raman import reports

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, axis, *spectra, header=""):
    np.savetxt(name, np.column_stack([axis, *spectra]), delimiter=",", header=header, comments="")
    return name


def table(name):
    return np.loadtxt(name, delimiter=",", skiprows=1).T


def summary(folder="corrected"):
    with Path(folder, "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def correct(*arguments):
    return main(["raman", "correct", *arguments])


def test_files_are_grouped_by_range_and_material(sample, foreign):
    axis = sample.axis
    files = [
        save("many.csv", axis[::-1], *sample.spectra[:8, ::-1]),
        save("recalibrated.csv", axis + 0.3, sample.spectra[8]),
        save("other.csv", axis, foreign.spectra[0]),
        save("short.csv", axis[:250], foreign.spectra[1, :250]),
    ]
    # By default a lone spectrum would keep its humps, which are as narrow as a carbon band.
    assert correct(*files, "--max-width=50") == 0
    many = table("corrected/many.corrected.csv")
    np.testing.assert_array_equal(many[0], axis[::-1])
    np.testing.assert_allclose(many[1::2] + many[2::2], sample.spectra[:8, ::-1])
    assert rmse(many[1::2], sample.baselines[:8, ::-1]) < 3
    truths = sample.baselines[8], foreign.baselines[0], foreign.baselines[1, :250]
    for name, truth in zip(("recalibrated", "other", "short"), truths, strict=True):
        assert rmse(table(f"corrected/{name}.corrected.csv")[1], truth) < 4
    models = {row["file"]: row["model"] for row in summary()}
    assert models["many.csv"] == models["recalibrated.csv"]
    assert len(set(models.values())) == 3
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
    names = result_names([Path(p) for p in ("a/x.txt", "b/x.txt", "a/y.txt")])
    assert names == ["a_x.txt", "b_x.txt", "y"]


def test_the_order_of_the_files_changes_nothing(sample):
    files = [save(f"{i}.csv", sample.axis + 0.2 * (i % 3), sample.spectra[i]) for i in range(6)]
    assert correct(*files) == 0
    Path("again").mkdir()
    for i in range(6):
        Path(f"again/{5 - i}.csv").write_bytes(Path(files[i]).read_bytes())
    assert correct("again", "--out", "again/out") == correct("again", "--out", "again/out") == 0
    for i in range(6):
        found = table(f"again/out/{5 - i}.corrected.csv")
        np.testing.assert_allclose(found, table(f"corrected/{i}.corrected.csv"), atol=1e-6)
    assert len(summary("again/out")) == 6


def test_a_series_is_one_and_its_odd_member_is_flagged(sample, foreign):
    assert correct(save("s.csv", sample.axis, *sample.spectra, foreign.spectra[0])) == 0
    assert {row["model"] for row in summary()} == {"1"}
    assert [i for i, row in enumerate(summary()) if "unlike" in row["notes"]] == [24]
    assert rmse(table("corrected/s.corrected.csv")[-2], foreign.baselines[0]) < 15


def test_a_result_from_another_input_is_never_replaced(sample, capsys):
    for day in (1, 2, 3):
        Path(f"day{day}").mkdir()
        save(f"day{day}/s.txt", sample.axis, sample.spectra[day])
    Path("day3/s.txt").write_text("no spectrum")
    assert correct("day1/s.txt") == correct("day1/s.txt") == 0
    first = Path("corrected/s.corrected.csv").read_bytes()
    for later in ("day2/s.txt", "day3/s.txt"):
        assert correct(later) == 2
        assert "holds the result of day1/s.txt" in capsys.readouterr().err
    assert correct(save("t.txt", sample.axis, sample.spectra[4])) == 0
    assert Path("corrected/s.corrected.csv").read_bytes() == first
    assert [row["file"] for row in summary()] == ["day1/s.txt", "t.txt"]
    assert correct("day3/s.txt", "--overwrite") == 2
    assert not Path("corrected/s.corrected.csv").exists()
    assert [row["file"] for row in summary()] == ["t.txt"]


def test_faults_and_masks_are_named_and_left_empty(oxide):
    sample = oxide.measure("exponential", 5, seed=75)
    axis, spectra = sample.axis, sample.spectra.copy()
    spectra[1, 100:110], spectra[2, 120:130], spectra[4, 5:] = np.nan, 0, np.nan
    spectra[3] = np.minimum(spectra[3], np.quantile(spectra[3], 0.7))
    assert (
        correct(
            save("s.csv", axis, *spectra, header="shift,a,b,c,d,e"),
            "--range=150:780",
            "--mask=740:750",
        )
        == 1
    )
    rows = summary()
    assert [row["corrected"] for row in rows] == ["yes", "yes", "yes", "partly", "no"]
    assert rows[0]["notes"] == "masked at 741.09 to 749.56"
    assert rows[1]["notes"].startswith(f"gap at {axis[100]:.5g} to {axis[109]:.5g}")
    assert "zeros at" in rows[2]["notes"] and "saturated at" in rows[3]["notes"]
    result, kept = table("corrected/s.corrected.csv"), (axis >= 150) & (axis <= 780)
    np.testing.assert_array_equal(result[0], axis[kept])
    assert np.isnan(result[2:8:2]).sum(axis=1).tolist() == [6, 16, 16]
    assert rmse(result[1:5:2], sample.baselines[:2, kept]) < 3


@pytest.mark.parametrize("layout", ["long", "rows", "columns"])
def test_a_map_is_written_in_its_own_layout(sample, layout):
    axis, spectra = sample.axis, sample.spectra[:3]
    tables = {
        "long": [["#X", "#Wave", "#Intensity"]]
        + [[i, *pair] for i, row in enumerate(spectra) for pair in zip(axis, row, strict=True)],
        "rows": [["sample", *axis], *([f"s{i}", *row] for i, row in enumerate(spectra))],
        "columns": [["shift", "a", "b", "c"], *np.column_stack([axis, *spectra])],
    }
    text = "".join("\t".join(map(str, row)) + "\n" for row in tables[layout]).replace(".", ",")
    Path("m.txt").write_text(text)
    assert correct("m.txt", "--same-layout") == 0
    written = Path("corrected/m.map.txt").read_text()
    assert [row.split("\t")[0] for row in written.splitlines()] == [
        row.split("\t")[0] for row in text.splitlines()
    ]
    assert "." not in written
    expected = table("corrected/m.corrected.csv")[2::2]
    np.testing.assert_array_equal(read_spectra("corrected/m.map.txt")[1], expected)


def test_a_cube_stays_a_cube(sample):
    np.save("cube.npy", sample.spectra[:6].reshape(2, 3, -1))
    np.savetxt("axis.txt", sample.axis)
    assert correct("cube.npy", "--axis", "axis.txt") == 0
    assert rmse(np.load("corrected/cube.baseline.npy"), sample.baselines[:6].reshape(2, 3, -1)) < 3


def test_each_spectrums_bands_are_exported(rng):
    axis, truths = np.linspace(400, 800, 400), [(520, 10, 900), (522, 12, 600), (519, 9, 1200)]
    bands = [height / (1 + (2 * (axis - at) / width) ** 2) for at, width, height in truths]
    spectra = 200 + 0.3 * axis + np.array(bands) + rng.normal(0, 3, (3, 400))
    assert correct(save("s.csv", axis, *spectra), "--export-bands") == 0
    found = np.loadtxt("corrected/s.bands.csv", delimiter=",", skiprows=1, usecols=range(2, 6))
    np.testing.assert_allclose(found[:, 0], np.array(truths)[:, 0], atol=0.1)
    expected = np.column_stack([np.array(truths)[:, 1:], np.trapezoid(bands, axis)])
    np.testing.assert_allclose(found[:, 1:], expected, rtol=0.04)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_name_in_any_script_is_drawn(sample):
    assert correct(save("石英 नमूना.csv", sample.axis, sample.spectra[0])) == 0
    assert summary()[0]["file"] == "石英 नमूना.csv"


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
    monkeypatch.setattr(demo, "POINTS", 256)
    assert main(["demo"]) == status
    assert "baseline RMSE" in capsys.readouterr().out.splitlines()[-1]
    assert Path("raman-demo.png").exists()


def test_the_quick_study_runs():
    assert main(["study", "raman", "--quick"]) == 0
    arms = json.loads(Path("studies/raman-quick.json").read_text())["arms"]
    assert len(arms) == 16
    assert arms["cascade, ridge"]["rmse"][0] < 8 < arms["cascade, ridge"]["rmse"][-1]


def test_the_study_times_a_map(monkeypatch):
    monkeypatch.setattr(reports, "MAP_POINTS", (100,))
    assert main(["study", "raman", "--speed", "--quick"]) == 0
    (row,) = json.loads(Path("studies/speed/raman-quick.json").read_text())["rows"]
    assert row[0] == 100 and len(row) == 3


def test_the_study_recovers_a_background_added_to_a_file(sample):
    name = save("s.csv", sample.axis, sample.spectra[0])
    assert main(["study", "raman", "--measured", f"{name}:0:1"]) == 0
    assert (
        json.loads(Path("studies/measured/raman.json").read_text())["cases"][0]["background"][
            "band fit"
        ]
        < 1
    )


def test_a_pybaselines_method_goes_through_the_same_outputs(sample, capsys):
    name = save("s.csv", sample.axis[::-1], sample.spectra[0, ::-1])
    assert correct(name, "--method", "arpls,lam=1e4") == 0
    expected = Baseline(sample.axis).arpls(sample.spectra[0], lam=1e4)[0]
    np.testing.assert_allclose(table("corrected/s.corrected.csv")[1, ::-1], expected, rtol=1e-6)
    for method in ("nope", "arpls,nope=1"):
        assert correct(name, "--method", method) == 2
        assert "nope" in capsys.readouterr().err


def test_a_blank_is_scaled_and_removed(sample, foreign, rng):
    glass = foreign.spectra[0] - foreign.baselines[0]
    spectra = sample.spectra[:3] + np.array([[0], [0.5], [2]]) * glass
    save("glass.csv", sample.axis, 3 * glass)
    assert correct(save("s.csv", sample.axis, *spectra), "--blank", "glass.csv") == 0
    found = table("corrected/s.corrected.csv")[2::2]
    assert rmse(found, (sample.spectra - sample.baselines)[:3]) < rmse(glass, 0) / 5


def test_a_doubtful_baseline_is_marked_and_an_empty_pixel_is_named(rng):
    axis = np.arange(400, 3900, 4.0)
    hump = 1000 + 3000 * np.exp(-(((axis - 2000) / 700) ** 2)) + rng.normal(0, 5, len(axis))
    name = save("s.csv", axis, hump, 0 * hump)
    assert correct(name, "--bands", "2000:1100") == 1
    assert [row["corrected"] for row in summary()] == ["check", "no"]
    assert "empty" in summary()[1]["notes"]


def test_a_map_in_one_column_takes_its_axis_from_a_file(sample):
    np.savetxt("x.txt", sample.axis)
    np.savetxt("y.txt", sample.spectra[:4].ravel())
    assert correct("y.txt", "--axis", "x.txt", "--same-layout") == 0
    expected = correct_all(sample.axis, sample.spectra[:4], series=True).baselines
    np.testing.assert_allclose(table("corrected/y.corrected.csv")[1::2], expected, rtol=1e-6)
