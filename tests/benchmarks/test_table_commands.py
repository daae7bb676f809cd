"""`fit` and `predict` in a new process, on a table with a column of each kind."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cascade(tmp_path):
    def run(line):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", "cascade_tools", *line.split()]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    return run


def sales(rng, count):
    town, price = rng.integers(20, size=count), rng.uniform(1, 5000, count)
    age, hours = rng.normal(40, 10, count), rng.integers(24 * 900, size=count)
    return pd.DataFrame(
        {
            "id": range(count),
            "when": pd.Timestamp("2022") + pd.to_timedelta(hours, "h"),
            "town": [f"town {k}" for k in town],
            "price": [f"${value:,.2f}" for value in price],
            "age": np.where(rng.random(count) < 0.1, np.nan, age.round(1)),
            "y": np.sin(price / 1000) + town % 3 + rng.normal(0, 0.1, count),
        }
    )


@pytest.mark.parametrize("count", [10_000, 100_000])
def test_fit(measure, fastest, cascade, rng, tmp_path, count):
    sales(rng, count).to_csv(tmp_path / "x.csv", index=False)

    def check(report):
        assert json.loads(report)["held_out"]["cascade"] > 0.9

    job = f"new process: `cascade fit` on {count:,} rows of mixed columns"
    measure("times", job, fastest, lambda: cascade("fit x.csv --target y --json"), check, rounds=0)


@pytest.mark.parametrize("count", [5, 10_000, 100_000])
def test_predict(measure, fastest, cascade, rng, tmp_path, count):
    sales(rng, 2000).to_csv(tmp_path / "x.csv", index=False)
    cascade("fit x.csv --target y --holdout 0 -o model.npz")
    new = sales(rng, count)
    new.to_csv(tmp_path / "new.csv", index=False)

    def check(output):
        assert np.abs(np.array(output.split()[1:], float) - new.y).mean() < 0.3

    job = f"new process: `cascade predict` on {count:,} rows of mixed columns"
    measure("times", job, fastest, lambda: cascade("predict model.npz new.csv"), check, rounds=1)
