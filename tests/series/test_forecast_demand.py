import numpy as np
import pandas as pd
import pytest

from cascade_ref.series import Forecaster

DEMANDS = {
    "sparse": lambda rng, size: (rng.random(size) < 0.2) * (1.0 + rng.poisson(4, size)),
    "low": lambda rng, size: rng.poisson(2, size),
    "lumpy": lambda rng, size: rng.lognormal(0, 0.8, size),
}


def forecaster(horizon, **options):
    return Forecaster(horizon, backend="numpy", threads=1, **options)


@pytest.mark.parametrize("kind", DEMANDS)
def test_forecasts_add_up(rng, kind):
    items = DEMANDS[kind](rng, (120, 30))
    assert forecaster(28).fit(items).predict().mean() == pytest.approx(items.mean(), rel=0.08)


def walk(rng, count=150):
    t = np.arange(count)
    drift = rng.normal(0, 0.02, count).cumsum() + rng.normal(0, 0.03, count)
    values = 1000 * (1 + 0.2 * np.sin(2 * np.pi * t / 7)) * np.exp(drift)
    return pd.Series(values, pd.date_range("2024", periods=count))


@pytest.mark.parametrize("factor", [0, 0.2, 10])
@pytest.mark.parametrize("days", [[-1], [-2], [-2, -1]])
def test_an_odd_value_at_the_end_is_named_and_does_not_carry_the_forecast(rng, factor, days):
    y = walk(rng)
    clean = forecaster(14).fit(y)
    y.iloc[days] *= factor
    model = forecaster(14).fit(y)
    np.testing.assert_allclose(model.predict(), clean.predict(), rtol=0.1)
    assert not clean.notes_ and str(y.index[days[-1]].date()) in model.notes_[0]


def test_a_closed_day_of_hours_does_not_either(rng):
    index = pd.date_range("2024", periods=24 * 20, freq="h")
    y = pd.Series(100 + 50 * np.sin(2 * np.pi * index.hour / 24) + rng.normal(0, 4, 480), index)
    expected = y[-24:].to_numpy(copy=True)
    y[-24:] = 0
    np.testing.assert_allclose(forecaster(24).fit(y).predict(), expected, atol=20)


def test_a_new_level_is_followed(rng):
    y = walk(rng)
    y[-6:] *= 2
    assert forecaster(7).fit(y).predict().mean() == pytest.approx(y[-7:].mean(), rel=0.2)


def test_a_last_jump_is_followed_if_such_jumps_have_lasted(rng):
    prices = np.repeat([100, 120, 150, 130, 160], [25, 25, 25, 25, 1]) + rng.normal(0, 0.5, 101)
    assert forecaster(1).fit(prices).predict()[0] == pytest.approx(160, abs=8)


def test_the_backtest_shows_bias_and_says_when_the_naive_forecast_won():
    y = np.minimum(np.arange(60.0), 49)  # growth stops where the backtest starts
    backtest = forecaster(10).backtest(y, windows=1)
    assert backtest.bias["naive"][0] == 0 and backtest.bias["cascade"][0] > 3
    assert "the naive forecast did better" in backtest.notes[0]
    assert not forecaster(10).backtest(np.arange(60.0), windows=1).notes
