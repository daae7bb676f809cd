import csv
import io
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cascade_ref import Cascade, presets
from cascade_tools.cli import main
from cascade_tools.commands import inputs

RNG = np.random.default_rng(0)
KIND = np.arange(60) % 3
X = (RNG.normal(size=(60, 3)) + 12 * np.eye(3)[KIND]).round(3)
WORDS = np.array(["cat", "dög", "emu"])[KIND]
FIT = "fit t.csv --target label -o m.npz --config small.json --holdout 0"


def write(path, **columns):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def table(path="t.csv", label=WORDS, **more):
    write(path, **more, a=X[:, 0], b=X[:, 1], c=X[:, 2], label=label)


def parsed(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def cascade(tmp_path, monkeypatch, capsys):
    """Runs a command line in a fresh folder. Gives stdout, or the one line of an error."""
    monkeypatch.chdir(tmp_path)
    Path("small.json").write_text('{"dim": 6, "T": 3}')
    table()

    def run(line, code=0):
        assert main([*line.split(), "--backend", "numpy"]) == code
        out, err = capsys.readouterr()
        run.notes = err
        if code != 2:
            return out
        assert not out
        assert err.count("\n") == 1
        return err

    return run


def test_fit_and_predict_with_no_settings(cascade):
    report = cascade("fit t.csv --target label -o m.npz")
    assert "on 12 held-out rows" in report
    assert "bypass" in report
    assert parsed(cascade("predict m.npz t.csv")) == [["prediction"], *WORDS[:, None].tolist()]


def test_the_saved_model_is_the_librarys_on_all_rows(cascade):
    y = X @ [1, -2, 0.5]
    table(label=y)
    report = json.loads(cascade(f"{FIT} --holdout 0.25 --json"))
    assert (report["task"], report["held_out"]["rows"]) == ("regression", 15)
    assert report["held_out"]["bypass"] > 0.99
    expected = Cascade(settings={"dim": 6, "T": 3}, backend="numpy").fit(X, y).predict(X)
    np.testing.assert_array_equal(
        np.loadtxt(io.StringIO(cascade("predict m.npz t.csv")), skiprows=1), expected
    )


def test_the_score_is_held_out_and_the_arms_differ(cascade):
    points = RNG.uniform(-1, 1, (200, 2))
    write("t.csv", a=points[:, 0], b=points[:, 1], label=points.prod(axis=1))
    held = json.loads(cascade("fit t.csv --target label --json"))["held_out"]
    assert held["cascade"] > 0.8 > 0.3 > held["bypass"]
    np.save("noise.npy", RNG.normal(size=(60, 51)))
    Path("exact.json").write_text('{"readout": {"ridge_penalty": 1e-6}}')
    held = json.loads(cascade("fit noise.npy --target -1 --config exact.json --json"))["held_out"]
    assert max(held["cascade"], held["bypass"]) < 0.5


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7", "08"],
        ["1.0", "2.0", "3.0"],
        ["NA", "None", 'a,"b"'],
        ["-1", "+2", "3"],
        ["a", "none", "-"],
        ["2", "10", "1"],
    ],
)
def test_labels_come_back_as_written(cascade, labels):
    table(label=np.array(labels)[KIND])
    cascade(FIT)
    assert [row[0] for row in parsed(cascade("predict m.npz t.csv"))[1:4]] == labels


def test_a_formula_stays_text(cascade):
    labels = ["=1+1", "@SUM(A1)", "-2+3"]
    table(label=np.array(labels)[KIND])
    cascade(FIT)
    assert parsed(cascade("predict m.npz t.csv --keep label"))[1:4] == [
        [f"'{s}"] * 2 for s in labels
    ]
    records = json.loads(cascade("predict m.npz t.csv --json"))
    assert [record["prediction"] for record in records[:3]] == labels


def test_two_spellings_of_one_label_are_one_class(cascade):
    table(label=["é", "1", "e\u0301", "1.0"] * 15)
    assert json.loads(cascade(f"{FIT} --json"))["classes"] == ["1", "é"]


def test_many_numbered_labels_keep_their_spelling(cascade):
    kind = np.arange(250) % 25
    points = RNG.normal(size=(25, 4))[kind] + RNG.normal(0, 0.01, (250, 4))
    write("t.csv", **dict(zip("abcd", points.T, strict=True)), label=[f"{k}.00" for k in kind])
    assert json.loads(cascade(f"{FIT} --json"))["classes"][:3] == ["0.00", "1.00", "10.00"]


def test_task_overrides_the_guess(cascade):
    table(label=KIND)
    assert json.loads(cascade(f"{FIT} --json"))["classes"] == [0, 1, 2]
    assert json.loads(cascade(f"{FIT} --json --task regression"))["classes"] is None
    assert "needs a classifier" in cascade("predict m.npz t.csv --proba", 2)


def test_predict_matches_columns_by_name(cascade, monkeypatch):
    cascade(FIT)
    monkeypatch.setattr(inputs, "BLOCK_VALUES", 21)
    write("new.csv", C=X[:, 2], who=[f"{i:03}" for i in range(60)], a=X[:, 0], b=X[:, 1])
    header, *rows = parsed(cascade("predict m.npz new.csv --proba --keep who"))
    assert header == ["who", "prediction", "p(cat)", "p(dög)", "p(emu)"]
    assert [row[:2] for row in rows] == [[f"{i:03}", word] for i, word in enumerate(WORDS)]
    expected = Cascade.load("m.npz", "numpy").predict_proba(X)
    np.testing.assert_allclose(np.array(rows)[:, 2:].astype(float), expected, atol=1e-5)
    write("new.csv", a=X[:, 0], c=X[:, 2], d=X[:, 1])
    assert "trained on: 'b'" in cascade("predict m.npz new.csv", 2)


def test_ids_and_dropped_columns_are_not_features(cascade):
    table(ID=range(60), note=["fine"] * 60)
    cascade(f"{FIT} --drop note,b")
    assert Cascade.load("m.npz").columns == ("a", "c")


def test_columns_named_by_numbers(cascade):
    wide = np.hstack([X, X + 1])
    write("t.csv", **{str(400 + j): wide[:, j] for j in range(6)}, label=WORDS)
    assert "--header 1" in cascade("fit t.csv --target -1", 2)
    assert json.loads(cascade(f"{FIT} --json"))["rows"] == 60
    assert len(parsed(cascade("predict m.npz t.csv"))) == 61


@pytest.mark.parametrize("target", ["3", "y.npy --drop 3", "y.txt --drop 3", "named.csv --drop 3"])
def test_npy_with_a_target_column_or_file(cascade, target):
    np.save("x.npy", np.c_[X, KIND])
    np.save("y.npy", WORDS)
    Path("y.txt").write_text("\n".join(WORDS), "utf-8")
    write("named.csv", label=WORDS)
    cascade(f"fit x.npy --target {target} -o m.npz --config small.json --holdout 0")
    assert "--drop" in cascade("predict m.npz x.npy", 2)
    cascade("predict m.npz x.npy --drop 3 -o p.npy")
    np.testing.assert_array_equal(np.load("p.npy"), KIND if target == "3" else WORDS)


def test_several_targets(cascade):
    cascade("fit t.csv --target a,b --drop label -o m.npz --config small.json --holdout 0")
    cascade("predict m.npz t.csv -o p.tsv")
    assert Path("p.tsv").read_text().startswith("prediction_0\tprediction_1\n")


def test_a_saved_config_gives_the_same_features(cascade, monkeypatch):
    cascade(f"{FIT} --save-config c.json")
    assert json.loads(Path("c.json").read_text())["T"] == 3
    monkeypatch.setattr(inputs, "BLOCK_VALUES", 7 * 64)
    cascade("transform m.npz t.csv -o f.npy")
    cascade("transform --config c.json t.csv --target label -o f.csv")
    expected = Cascade.load("m.npz", "numpy").transform(X)
    np.testing.assert_allclose(np.load("f.npy"), expected, atol=1e-6)
    np.testing.assert_array_equal(
        np.loadtxt("f.csv", "f4", delimiter=",", skiprows=1), np.load("f.npy")
    )


def test_a_preset_transforms_fields_without_training(cascade):
    fields = RNG.normal(size=(5, 128)).astype(np.float32)
    np.save("x.npy", fields)
    cascade("transform x.npy --config synth -o f.npy")
    expected = Cascade(presets.SYNTH, backend="numpy").transform(fields)
    np.testing.assert_array_equal(np.load("f.npy"), expected)


def test_probe_tells_lively_from_dead(cascade):
    lively = json.loads(cascade("probe t.csv --drop label --json"))
    assert lively["stages"]["features"]["variation"] > 0.1
    assert lively["advice"] is None
    np.save("x.npy", RNG.normal(size=(5, 128)))
    Path("dead.json").write_text(
        presets.SYNTH.replace(reservoir={"input_scaling": 1e-12}).to_json()
    )
    assert "reservoir.input_scaling" in cascade("probe x.npy --config dead.json", 1)


def test_a_large_npy_is_never_copied_whole(cascade, monkeypatch):
    count, width = 8000, 1500
    np.lib.format.open_memmap("big.npy", "w+", np.float64, (count, width)).flush()
    cascade(FIT)
    monkeypatch.setattr(inputs, "BLOCK_VALUES", 3000)
    tracemalloc.start()
    cascade(f"predict m.npz big.npy --drop 3-{width - 1} -o p.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.load("p.npy").shape == (count,)
    assert peak < 8 * count * width / 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit t.csv --target lable -o m.npz", "did you mean 'label'"),
        ("fit t.csv --target label -o ./t.csv", "also an input"),
        ("fit t.csv --target label -o m.npz --save-config m.npz", "both go to"),
        ("fit t.csv --target label -o m.npz --save-config no/c.json", "does not exist"),
        ("fit t.csv --target label -o m.npz --config ramen", "synth, mnist, raman"),
        ("fit t.csv --target label -o m.npz --config t.csv", "not a usable JSON config"),
        ("fit t.csv --target label -o m.npz --task regression", "line 2, column 'label': 'cat'"),
        ("fit gap.csv --target label -o m.npz", "line 9, column 'label': 'oops'"),
        ("fit units.csv --target label -o m.npz", "--task classification"),
        ("fit nan.npy --target 0 -o m.npz", "row 41, column 2"),
        ("fit t.csv --target short.npy -o m.npz", "60 row(s), but short.npy has 3"),
        ("fit short.npy --target 0 -o m.npz", "one row of data"),
        ("transform t.csv --drop label -o f.xls", "use .csv"),
        ("fit absent.csv --target label -o m.npz", "absent.csv"),
        ("predict t.csv t.csv -o m.npz", "not a usable cascade-ref model"),
        ("transform t.csv --drop label --config synth -o f.npy", "N (128)"),
        ("transform m.npz t.csv --config synth -o f.npy", "not both"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(cascade, line, message):
    table("gap.csv", label=[*X[:7, 0], "oops", *X[8:, 0]])
    table("units.csv", label=[f"about {value}" for value in X[:, 0]])
    np.save("nan.npy", np.where(np.arange(180).reshape(60, 3) == 125, np.inf, X))
    np.save("short.npy", KIND[:3])
    Path("m.npz").write_text("an older model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cascade(line, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def mixed(count=120):
    """A table with one column of each kind, and a target that needs the category and the amount."""
    rng = np.random.default_rng(1)
    town, size = rng.choice(["Bath", "Hull", ""], count), rng.integers(30, 150, count)
    return pd.DataFrame(
        {
            "PassengerId": range(count),
            "town": town,
            "size": [f"{value} m2" for value in size],
            "age": np.where(np.arange(count) % 9, rng.uniform(0, 9, count).round(2), np.nan),
            "sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(count) * 5, "D"),
            "label": size * 10 + 500 * (town == "Bath"),
        }
    )


SAVERS = {
    "csv": lambda d, path: d.to_csv(path, index=False),
    "csv.gz": lambda d, path: d.to_csv(path, index=False, na_rep="NA"),
    "txt": lambda d, path: d.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "xlsx": lambda d, path: d.to_excel(path, index=False, startrow=2),
    "parquet": lambda d, path: d.to_parquet(path),
}
LOADERS = {
    "csv": pd.read_csv,
    "json": pd.read_json,
    "xlsx": pd.read_excel,
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_every_kind_of_file_gives_the_librarys_model(cascade, suffix):
    data = mixed()
    SAVERS[suffix](data, f"d.{suffix}")
    report = cascade(FIT.replace("t.csv", f"d.{suffix}"))
    assert "PassengerId  left out" in report
    assert "amount in m2" in report
    library = Cascade(settings={"dim": 6, "T": 3}, backend="numpy").fit(
        data.iloc[:, :-1], data.label
    )
    found = np.loadtxt(io.StringIO(cascade(f"predict m.npz d.{suffix}")), skiprows=1)
    np.testing.assert_allclose(found, library.predict(data), rtol=1e-5)
    assert library.score(data, data.label) > 0.99


@pytest.mark.parametrize("suffix", LOADERS)
def test_every_kind_of_output(cascade, suffix):
    labels = np.array(["=1+1", "+ve", "c"])[KIND]
    table(label=labels)
    cascade(FIT)
    cascade(f"predict m.npz t.csv --proba -o p.{suffix}")
    found = LOADERS[suffix](f"p.{suffix}")
    assert [label.lstrip("'" if suffix == "csv" else "") for label in found.prediction] == [*labels]
    assert ("apostrophe" in cascade.notes) == (suffix == "csv")
    np.testing.assert_allclose(found.iloc[:, 1:].sum(axis=1), 1, rtol=1e-5)


def test_the_sheet_of_a_workbook_is_found_by_its_header_or_named(cascade):
    line = FIT.replace("t.csv", "d.xlsx")
    with pd.ExcelWriter("d.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        pd.read_csv("t.csv").to_excel(book, sheet_name="Data")
    assert "60 rows, 3 features" in cascade(line)
    with pd.ExcelWriter("d.xlsx", mode="a") as book:
        pd.read_csv("t.csv")[:30].to_excel(book, sheet_name="Half")
    assert "'About', 'Data', 'Half': give --sheet" in cascade(line, 2)
    assert "30 rows, 3 features" in cascade(f"{line} --sheet Half")


def test_a_file_with_no_header_is_read_again_with_or_without_its_target(cascade):
    rows = [
        f"{a}, {word}, x{k % 2}, {b}"
        for k, (a, word, b) in enumerate(zip(X[:, 0], WORDS, X[:, 1], strict=True))
    ]
    Path("d.csv").write_text("\n".join(rows), "utf-8")
    Path("new.csv").write_text("\n".join(f"{a}, x1, {b}" for a, b in X[:, :2]))
    cascade(FIT.replace("t.csv --target label", "d.csv --target 1"))
    for name in ("d.csv", "new.csv"):
        assert cascade(f"predict m.npz {name}").split()[1:] == WORDS.tolist()


@pytest.mark.parametrize("spell", ["${}00".format, "{}%".format, "{:03}".format])
def test_amounts_as_targets(cascade, spell):
    table(label=[spell(int(value)) for value in 20 + 2 * X[:, 0]])
    assert json.loads(cascade(f"{FIT} --json"))["task"] == "regression"


@pytest.mark.parametrize("labels", [["0", "1", "NA"], ["yes", "no", "NA"], ["a", "b", ""]])
def test_rows_with_no_target_are_counted_and_still_predicted(cascade, labels):
    table(label=np.array(labels)[KIND])
    assert "40 rows, 3 features, 2 classes" in cascade(FIT)
    assert "left out 20 row(s) with no target" in cascade(FIT)
    assert len(parsed(cascade("predict m.npz t.csv"))) == 61


def test_kind_overrides_the_guess(cascade):
    table(zone=KIND, label=np.array(["a", "b", "NA", "a", "b"] * 12))
    report = json.loads(cascade(f"{FIT} --json --kind zone,c=category --kind label=category"))
    assert report["columns"][0] == {"column": "zone", "read_as": "category of 3 level(s)"}
    assert report["classes"] == ["NA", "a", "b"]


def test_a_stray_word_is_an_error_with_its_line(cascade):
    table(dose=[*X[:7, 0], "high", *X[8:, 0]])
    assert "line 9, column 'dose': 'high' is not a number" in cascade(FIT, 2)
    assert "--kind dose=ignore" in cascade(FIT, 2)


def test_the_index_of_a_target_file_is_not_a_target(cascade):
    pd.DataFrame(X, columns=list("abc")).to_csv("x.csv")
    line = FIT.replace("t.csv --target label", "x.csv --target y.csv")
    for name in ("label", None):
        pd.Series(KIND, name=name).to_csv("y.csv")
        assert json.loads(cascade(f"{line} --json"))["classes"] == [0, 1, 2]
    pd.Series(KIND)[::-1].to_csv("y.csv")
    assert "same order" in cascade(line, 2)


def test_every_row_gets_a_prediction_or_an_error(cascade):
    cascade(FIT)
    Path("new.csv").write_text("a,b,c\n,,\n12,0,0\n,,\n\n0,0,12\n,,\n")
    assert cascade("predict m.npz new.csv").split()[2::2] == ["cat", "emu"]
    assert len(cascade("predict m.npz new.csv").split()) == 6
    assert "3 row(s), from line 2, are empty" in cascade.notes
    for text in (
        "name,a,b,c\nx:,<0.1,<0.1,<0.1\ny,2,0,0\nz,3,0,0",
        "\n<0.1,<0.1,<0.1\n2,0,0\n3,0,0",
    ):
        Path("new.csv").write_text(text)
        assert "line 2" in cascade("predict m.npz new.csv", 2)


@pytest.mark.parametrize("step", [1, -1])
def test_rows_in_time_order_are_scored_on_the_last(cascade, step):
    day = np.arange(60)
    y = np.where(day < 48, X[:, 0], -X[:, 0])  # the rule changes for the last fifth
    write("t.csv", day=day[::step], a=X[::step, 0], label=y[::step])
    held = json.loads(cascade(f"{FIT} --holdout 0.2 --json"))["held_out"]
    assert (held["split"], held["rows"]) == ("time", 12)
    assert held["cascade"] < -1
    assert "last in time" in cascade(f"{FIT} --holdout 0.2")


def test_no_bar_is_drawn_into_a_pipe(cascade):
    cascade(FIT)
    assert cascade.notes == ""


def test_a_few_rows_import_nothing_slow(cascade):
    cascade(FIT)
    program = "import sys, cascade_tools.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", program, "predict", "m.npz", "t.csv"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    words = subprocess.check_output(command, env=environment, encoding="utf-8").split()
    assert words[1:61] == WORDS.tolist()
    assert {"numba", "cupy", "scipy", "pandas", "pyarrow", "narwhals", "tqdm"}.isdisjoint(words)


def test_ctrl_c_during_the_imports_is_quiet(monkeypatch, capsys):
    def interrupt(name):
        raise KeyboardInterrupt

    monkeypatch.setattr("importlib.import_module", interrupt)
    assert main(["fit", "--help"]) == 130
    assert capsys.readouterr() == ("", "")


def replicated(noise, **more):
    """80 samples measured three times each, with a target that nothing predicts."""
    rng = np.random.default_rng(1)
    x = np.repeat(rng.normal(size=(80, 5)), 3, axis=0) + rng.normal(0, noise, (240, 5))
    write(
        "t.csv", **dict(zip("abcde", x.T, strict=True)), label=rng.normal(size=80).repeat(3), **more
    )
    Path("small.json").write_text('{"dim": 8, "T": 3}')


@pytest.mark.parametrize("noise", [0, 0.02])
def test_replicates_do_not_raise_the_score(cascade, noise):
    replicated(noise)
    held = json.loads(cascade(f"{FIT} --holdout 0.3 --json"))["held_out"]
    assert (held["grouped"], held["rows"] % 3) == (True, 0)
    assert held["cascade"] < 0.15


def test_a_group_is_held_out_whole_and_is_no_feature(cascade):
    replicated(0.3, who=[f"p{k // 3}" for k in range(240)])
    report = json.loads(cascade(f"{FIT} --holdout 0.3 --json --group who"))
    assert (report["features"], report["held_out"]["grouped"]) == (5, True)
    assert report["held_out"]["cascade"] < 0.15


def test_weights_count_in_training_and_in_the_score(cascade):
    weights = np.arange(60) % 4 > 0
    table(w=weights.astype(int), label=np.where(weights, X[:, 0], 50.5))
    report = json.loads(cascade(f"{FIT} --holdout 0.3 --json --weight w"))
    assert report["features"] == 3
    assert report["held_out"]["cascade"] > 0.98
    table(w=[1] * 7 + [-1] * 53)
    assert "line 9, column 'w': a weight must be 0 or more" in cascade(f"{FIT} --weight w", 2)
