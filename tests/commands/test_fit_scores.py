import json
from pathlib import Path

import numpy as np
import pytest

from tests.commands.small_table import FIT, RNG, X, table, write


@pytest.mark.slow
def test_the_score_is_held_out_and_the_arms_differ(cascade):
    points = RNG.uniform(-1, 1, (200, 2))
    write("t.csv", a=points[:, 0], b=points[:, 1], label=points.prod(axis=1))
    held = json.loads(cascade("fit t.csv --target label --json"))["held_out"]
    assert held["cascade"] > 0.8 > 0.3 > held["bypass"]
    np.save("noise.npy", RNG.normal(size=(60, 51)))
    Path("exact.json").write_text('{"readout": {"ridge_penalty": 1e-6}}')
    held = json.loads(cascade("fit noise.npy --target -1 --config exact.json --json"))["held_out"]
    assert max(held["cascade"], held["bypass"]) < 0.5


@pytest.mark.parametrize("step", [1, -1])
def test_rows_in_time_order_are_scored_on_the_last(cascade, step):
    day = np.arange(60)
    y = np.where(day < 48, X[:, 0], -X[:, 0])  # the rule changes for the last fifth
    write("t.csv", day=day[::step], a=X[::step, 0], label=y[::step])
    held = json.loads(cascade(f"{FIT} --holdout 0.2 --json"))["held_out"]
    assert (held["split"], held["rows"]) == ("time", 12)
    assert held["cascade"] < -1
    assert "the last rows" in cascade(f"{FIT} --holdout 0.2")


def replicated(noise, **more):
    """80 samples measured three times each, with a target that nothing predicts."""
    rng = np.random.default_rng(1)
    x = np.repeat(rng.normal(size=(80, 5)), 3, axis=0) + rng.normal(0, noise, (240, 5))
    write(
        "t.csv", **dict(zip("abcde", x.T, strict=True)), label=rng.normal(size=80).repeat(3), **more
    )
    Path("small.json").write_text('{"dim": 8, "T": 3}')


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.02])
def test_replicates_do_not_raise_the_score(cascade, noise):
    replicated(noise)
    held = json.loads(cascade(f"{FIT} --holdout 0.3 --json"))["held_out"]
    assert (held["grouped"], held["rows"] % 3) == (True, 0)
    assert held["cascade"] < 0.15


@pytest.mark.slow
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


def test_the_report_shows_what_the_commonest_class_would_score(cascade):
    table(label=np.where(X[:, 0] > np.quantile(X[:, 0], 0.75), "rare", "common"))
    lines = cascade(f"{FIT} --holdout 0.2").splitlines()
    assert any(line.startswith("the commonest class") and "0.750" in line for line in lines)
    assert any("AUC" in line and "log loss" in line for line in lines)
