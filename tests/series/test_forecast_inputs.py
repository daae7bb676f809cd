import pickle

import holidays
import numpy as np
import pandas as pd
import pytest

from cascade_ref.series import Forecaster

DAYS = pd.date_range("2023-01-01", periods=194, name="day")


def forecaster(horizon=14, **options):
    return Forecaster(horizon, backend="numpy", threads=1, **options)


@pytest.fixture
def shop(rng):
    """Sales that rise in both heat and cold, and with an offer."""
    X = pd.DataFrame(
        {"heat": rng.normal(15, 6, 194), "offer": rng.choice(["no", "yes"], 194)}, DAYS
    )
    level = 100 + 10 * (DAYS.day_of_week > 4) + rng.normal(0, 0.3, 194).cumsum()
    return (level + 3 * (X.heat - 15).abs() + 20 * (X.offer == "yes")).rename("sold"), X


def test_inputs_that_matter_are_used_with_their_intervals(shop):
    y, X = shop
    model = forecaster().fit(y[:180], X=X[:180])
    assert np.abs(model.predict(X=X[180:]) - y[180:]).mean() < 2
    lower, upper = model.predict_interval(0.9, X=X[180:])
    assert (upper - lower).mean() < 10 and y[180:].between(lower, upper).mean() > 0.7
    errors = (forecaster().backtest(y, 2, X=own).errors["cascade"][0] for own in (X, None))
    assert next(errors) < next(errors) / 4


def test_the_reservoir_learns_what_no_sum_of_effects_can(rng):
    X = rng.normal(size=(610, 2))
    y = 50 + 5 * X[:, 0] * X[:, 1] + rng.normal(0, 0.5, 610)
    model = forecaster(10).fit(y[:600], X[:600])
    assert model.weights_[0]["reservoir"] > 0.8
    assert np.abs(model.predict(X[600:]) - y[600:]).mean() < np.abs(y - 50).mean() / 2


@pytest.mark.parametrize("constant", [False, True])
def test_inputs_that_do_not_change_nothing(rng, constant):
    y, X = 100 + rng.normal(size=150).cumsum(), rng.normal(size=(164, 3)) * (not constant)
    model = forecaster().fit(y, X[:150])
    np.testing.assert_array_equal(model.predict(X[150:]), forecaster().fit(y).predict())
    assert "the inputs did not help" in model.notes_[0]


def test_every_way_of_giving_them_agrees(shop, tmp_path):
    y, X = shop
    model = forecaster().fit(y[:180], X[:180])
    expected, rows = model.predict(X[180:]), X.reset_index()
    model.save(tmp_path / "model.npz")
    table = rows.assign(sold=y.where(y.index < DAYS[180]).to_numpy())
    found = [
        model.predict(X[::-1]),  # by date
        model.predict(rows[180:][["offer", "heat"]]),  # row by row
        forecaster().fit(y[:180], X).predict(),
        forecaster().fit(y[:180], rows[["heat", "offer"]]).predict(),
        forecaster().fit(table, table[["heat", "offer"]]).predict().sold,
        forecaster().fit(table[:180], rows[::-1]).predict(rows).sold,
        Forecaster.load(tmp_path / "model.npz", backend="numpy").predict(X[180:]),
        pickle.loads(pickle.dumps(model)).predict(X[180:]),
    ]
    for forecast in found:
        np.testing.assert_allclose(forecast, expected, rtol=1e-6)


def test_missing_inputs_are_refused_with_the_cause(shop):
    y, X = shop
    model = forecaster().fit(y[:180], X[:180])
    causes = {
        "no row of inputs for 2023-06-30: give the inputs": None,
        "no row of inputs for 2023-07-13": X[:-1],
        "X has 3 row.s., and the horizon is 14": X[:3].reset_index(drop=True),
        "column 'heat': the input is missing": X.assign(heat=np.nan),
    }
    for cause, future in causes.items():
        with pytest.raises(ValueError, match=cause):
            model.predict(future)
    with pytest.raises(ValueError, match=r"X has 100 row\(s\), and the history has 194"):
        forecaster().fit(y, np.ones(100))
    with pytest.raises(ValueError, match="take 'sold' out of it"):
        forecaster().fit(y, X.assign(sold=y))
    with pytest.raises(ValueError, match="fitted with no X"):
        forecaster().fit(y).predict(X)


def test_holidays_fall_on_their_days_even_if_they_move(rng):
    index = pd.date_range("2021-01-01", "2024-05-10")
    closed = index.isin(pd.to_datetime(list(holidays.ES(years=range(2021, 2025)))))
    y = pd.Series(np.where(closed, 30, 100) + rng.normal(size=len(index)), index)
    model = forecaster(60, holidays="ES").fit(y[:-60])
    np.testing.assert_allclose(model.predict(), y[-60:], atol=6)
    assert model.predict()["2024-03-29"] < 35  # Good Friday


@pytest.mark.parametrize(
    ("options", "history", "cause"),
    [
        ({"holidays": "XX"}, pd.Series(1, DAYS), "holidays must be a country's code"),
        ({"holidays": "ES"}, np.ones(50), "holidays need a history with dates"),
        ({"absent": "zero"}, np.ones(50), "has no dates"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, history, cause):
    with pytest.raises(ValueError, match=cause):
        forecaster(**options).fit(history)
