import io
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cascade_ref import Cascade
from cascade_ref.base import checks
from cascade_tools.commands import inputs
from tests.commands.small_table import FIT, KIND, WORDS, X, table, write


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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_signal_leaves_no_rows_of_a_workbook_behind(tmp_path):
    program = """
import io, signal, numpy
from cascade_tools.tables.writing import write_table
def blocks():
    yield [numpy.arange(5000)]
    signal.raise_signal(signal.SIGTERM)
write_table(io.BytesIO(), "out.xlsx", ["n"], blocks())
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", program], env=environment)
    assert ended.returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_file_that_memory_cannot_hold_is_called_too_large(cascade, monkeypatch, suffix):
    SAVERS[suffix](mixed(), f"d.{suffix}")
    monkeypatch.setattr(checks, "SMALL_JOB", 0)
    monkeypatch.setattr(checks, "least_room", lambda: SimpleNamespace(size=999, source="there is"))
    message = cascade(f"fit d.{suffix} --target label", 2)
    assert f"d.{suffix}" in message and "would need" in message and "usable" not in message


def test_an_id_beside_the_targets_may_repeat(cascade):
    write("y.csv", patient_id=np.arange(len(X)) // 2, y=X[:, 0])
    cascade("fit t.csv --target y.csv --config small.json --holdout 0")
    assert "'patient_id' of y.csv is an ID" in cascade.notes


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
