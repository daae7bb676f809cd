import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from cascade_ref.series import Forecaster
from cascade_ref.series.forecasting.seasons import find_seasons, main_period

SHAPE = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]) / 20


def sales(rng, count, noise=0.02):
    """Growth, with a season in proportion to it."""
    t = np.arange(count)
    return 100 * np.exp(0.005 * t + SHAPE[t % 12] + rng.normal(0, noise, count))


@pytest.mark.parametrize("unit", [1, 1e-30, -1e30])
def test_trend_and_season_are_found_in_any_unit(rng, unit):
    y = unit * sales(rng, 132)
    model = Forecaster(12).fit(y[:120])
    assert model.seasons_ == [[12]]
    assert np.abs(model.predict() - y[120:]).mean() < 0.6 * np.abs(y[108:120] - y[120:]).mean()


def test_an_unusual_period_is_found_and_noise_has_none(rng):
    y = np.resize(rng.normal(size=17), 190) + rng.normal(0, 0.3, 190)
    assert Forecaster().fit(y).seasons_ == [[17]]
    assert Forecaster().fit(rng.normal(size=190).cumsum()).seasons_ == [[]]


def test_a_smooth_series_rarely_gets_a_false_season(rng):
    found = [find_seasons(rng.normal(size=400).cumsum().cumsum(), None) for _ in range(30)]
    assert sum(map(bool, found)) <= 4


def test_the_naive_forecast_keeps_in_step_with_the_day():
    assert main_period([24, 168, 8766], 30_000) == 168
    assert main_period([365.25 / 7], 300) == 52


def test_gaps_at_both_ends_and_within_keep_the_season_in_step(rng):
    y = np.stack([sales(rng, 132), sales(rng, 132)], axis=1)
    history = y[:120].copy()
    history[[*range(17), 50, 51, 52, 100, 118, 119], 0] = np.nan
    model = Forecaster(12).fit(history)
    np.testing.assert_allclose(model.predict(), y[120:], rtol=0.1)
    assert model.notes_ == ["channel 0 is missing at 23 step(s), first step 0"]


@pytest.mark.slow
def test_intervals_cover_their_share(rng):
    inside = []
    for _ in range(60):
        y = rng.normal(size=66).cumsum()
        lower, upper = Forecaster(6).fit(y[:60]).predict_interval(0.9)
        inside.append((lower <= y[60:]) & (y[60:] <= upper))
    assert 0.85 <= np.mean(inside) <= 0.95


def test_later_values_never_change_a_backtest(rng):
    y = sales(rng, 96)
    y[82:84] = np.nan  # filling this from both sides would show the last window its future
    changed = np.concatenate([y[:84], -50 * y[84:]])
    first, second = (Forecaster(12).backtest(series, 3) for series in (y, changed))
    assert first.cuts.tolist() == [60, 72, 84]
    for name in ("cascade", "naive", "linear"):
        np.testing.assert_array_equal(first.forecasts[name], second.forecasts[name])
    np.testing.assert_array_equal(first.upper, second.upper)
    np.testing.assert_allclose(first.forecasts["naive"][0, :, 0], y[48:60])


@pytest.mark.slow
def test_a_closed_loop_follows_lorenz_for_five_lyapunov_times():
    def slope(_, s):
        return 10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]

    horizon = round(5 / 0.906 / 0.03)
    t = 10 + 0.03 * np.arange(2000 + horizon)
    y = solve_ivp(slope, (0, t[-1]), [1, 1, 1], "DOP853", t, rtol=1e-9, atol=1e-9).y.T
    model = Forecaster(horizon, closed_loop=True).fit(y[:2000])
    assert np.abs((model.predict() - y[2000:]) / y.std(axis=0)).max() < 0.4


@pytest.mark.slow
def test_the_reservoir_earns_its_place_only_where_it_helps(rng):
    chaos = [0.3]
    for _ in range(302):
        chaos.append(3.9 * chaos[-1] * (1 - chaos[-1]))
    model = Forecaster(3).fit(chaos[:300])
    np.testing.assert_allclose(model.predict(), chaos[300:], atol=0.02)
    assert "reservoir" not in Forecaster(3).fit(sales(rng, 300)).weights_[0]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-01-31", periods=65, freq="ME"),
        pd.date_range("2001-01-01", periods=65, freq="QS"),
        pd.date_range("1950-01-01", periods=65, freq="YS"),
        pd.date_range("2024-01-03", periods=65, freq="B"),
        pd.date_range("2024-01-03", periods=65, freq="4W"),
        pd.date_range("2024-01-03 09:00", periods=65, freq="bh"),
        pd.date_range("2024-01-29", periods=65, freq="D", tz="Europe/Paris"),
        pd.date_range("2024-10-25", periods=65, freq="h", tz="Europe/Paris"),
        pd.period_range("2020-01", periods=65, freq="M"),
    ],
    ids=lambda index: index.freqstr,
)
def test_a_series_goes_on_at_its_own_dates_however_its_rows_lie(rng, index):
    if index.freqstr == "bh":  # a working week has to show three times
        index = pd.date_range(index[0], periods=165, freq="bh")
    series = pd.Series(np.arange(len(index), dtype=float), index, name="count")
    rows = series[:-5].drop(index[20]).sample(frac=1, random_state=0)
    forecast = pickle.loads(pickle.dumps(Forecaster(5).fit(pd.concat([rows, rows[:3]])))).predict()
    assert list(forecast.index) == list(index[-5:])
    assert forecast.name == "count"
    np.testing.assert_allclose(forecast, series[-5:], rtol=0.01)


def test_a_frame_may_have_its_dates_in_a_column_of_text(rng, tmp_path):
    months = pd.date_range("2020-01-01", periods=50, freq="MS")
    frame = pd.DataFrame({"a": sales(rng, 48), "when": months[:48].strftime("%b %Y"), "b": 7})
    Forecaster(2).fit(frame[::-1]).save(tmp_path / "model.npz")
    forecast = Forecaster.load(tmp_path / "model.npz").predict()
    assert list(forecast.index) == list(months[48:])
    np.testing.assert_allclose(forecast.b, 7)
    np.testing.assert_allclose(forecast.a, sales(rng, 50, noise=0)[48:], rtol=0.06)


@pytest.mark.parametrize("value", [0, -3.5, 1e9])
def test_a_constant_stays_constant(value):
    model = Forecaster(3).fit(np.full(250, value))
    np.testing.assert_allclose([model.predict(), *model.predict_interval()], value)
    assert model.notes_ == ["the series is constant, and so is its forecast"]


def test_the_shortest_series_gives_a_long_finite_forecast(rng):
    model = Forecaster(500).fit(rng.lognormal(size=8))
    lower, upper = model.predict_interval()
    assert (lower >= 0).all() and (lower <= model.predict()).all() and np.isfinite(upper).all()


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([], "too short: it has 0"),
        ([1, 2, 3, *[np.nan] * 9], "too short: it has 3"),
        ([*range(20), *[np.nan] * 9999], "ends in 9,999 empty steps"),
        ([*range(20), np.inf], "infinity at step 20"),
        (pd.DataFrame({"y": range(20), "shop": "a"}), "'shop': 'a' is not a number"),
        (
            pd.Series(range(40), pd.date_range("2024", periods=20).repeat(2)),
            "20 dates are repeated",
        ),
        (pd.Series(1, pd.to_datetime(np.arange(30) ** 2, unit="D")), "not evenly spaced"),
        (
            pd.Series(1, pd.to_datetime([*range(30), 9000], unit="D")),
            "nearly all dates are missing",
        ),
    ],
)
def test_bad_input_is_named(history, cause):
    with pytest.raises(ValueError, match=cause):
        Forecaster(2).fit(history)
