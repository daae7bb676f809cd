import numpy as np
import pandas as pd
import polars as pl
import pytest

from cascade_ref.series import Forecaster


def forecaster(horizon, **options):
    return Forecaster(horizon, backend="numpy", threads=1, **options)


def noisy(rng, index, level=100.0):
    return pd.Series(level + rng.normal(size=len(index)), index)


PAY_DAYS = pd.date_range("2018", periods=72, freq="SME").map(pd.offsets.BDay().rollback)


@pytest.mark.parametrize(
    "index",
    [
        *(
            pd.date_range("2018", periods=72, freq=freq)
            for freq in (
                "SMS",
                "SME",
                "SMS-16",
                "BME",
                "BMS",
                "BQE",
                "WOM-3FRI",
                pd.offsets.LastWeekOfMonth(weekday=3),
                "2W",
            )
        ),
        PAY_DAYS,
    ],
    ids=lambda index: index.freqstr or "pay days",
)
def test_future_dates_follow_the_calendar(rng, index):
    forecast = forecaster(24).fit(noisy(rng, index[:48].delete(20))).predict()
    assert list(forecast.index) == list(index[48:])


@pytest.mark.parametrize(
    ("freq", "stray"),
    [
        ("B", "2023-03-11"),
        ("B", "2023-03-25"),  # the last date
        ("MS", "2024-03-17"),
        ("W-MON", "2023-03-09"),
        ("W-MON", "2024-02-22"),  # the last date
        ("D", "2023-01-20 12:00"),
    ],
)
def test_one_stray_date_is_named_and_changes_nothing(rng, freq, stray):
    clean = noisy(rng, pd.date_range("2023-01-02", periods=60, freq=freq))
    model = forecaster(10).fit(pd.concat([clean, pd.Series([20.0], [pd.Timestamp(stray)])]))
    pd.testing.assert_series_equal(model.predict(), forecaster(10).fit(clean).predict())
    assert any("off the calendar" in note and stray in note for note in model.notes_)


@pytest.mark.parametrize("end", ["2024-03-30", "2024-04-02", "2024-10-26", "2024-10-28"])
def test_the_days_shape_follows_the_local_clock(rng, end):
    index = pd.date_range("2024-01-01", "2024-11-05", freq="h", tz="Europe/Berlin")
    y = noisy(rng, index) + 80 * (index.hour == 8)
    history = y[:end][-199:]
    forecast = forecaster(72).fit(history).predict()
    assert list(forecast.index) == list(index[index > history.index[-1]][:72])
    np.testing.assert_allclose(forecast, y[forecast.index], atol=6)
    frame = pl.from_pandas(history.rename("y").rename_axis("at").reset_index())
    np.testing.assert_allclose(forecaster(72).fit(frame).predict()[:, 0], forecast)


def test_sunshine_does_not_follow_it(rng):
    index = pd.date_range("2024-03-27", periods=240, freq="h", tz="Europe/Berlin")
    y = noisy(rng, index) + 80 * (index.tz_convert("UTC").hour == 11)
    np.testing.assert_allclose(forecaster(48).fit(y[:192]).predict(), y[192:], atol=6)


def test_opening_hours_follow_it(rng):
    index = pd.date_range("2024-03-04", "2024-04-06", freq="h", tz="Europe/Berlin")
    hours = index[(index.hour >= 9) & (index.hour < 17) & (index.day_of_week < 5)]
    for count in (len(hours) - 40, len(hours) - 16):
        forecast = forecaster(16).fit(noisy(rng, hours[:count])).predict()
        assert list(forecast.index) == list(hours[count:][:16])


@pytest.mark.parametrize(("freq", "count"), [("MS", 24), ("W", 104), ("D", 730), ("B", 520)])
def test_two_years_show_the_year_and_size_its_intervals(rng, freq, count):
    index = pd.date_range("2021", periods=count + count // 4, freq=freq)
    y = noisy(rng, index) + 30 * np.sin(2 * np.pi * index.day_of_year / 365.25)
    model = forecaster(count // 4).fit(y[:count])
    lower, upper = model.predict_interval()
    assert np.abs(model.predict() - y[count:]).mean() < 2
    assert (upper - lower).mean() < 12


def test_a_given_season_is_used_from_one_cycle_and_refused_below(rng):
    y = 100 + 50 * np.sin(np.arange(30) * np.pi / 6) + rng.normal(size=30)
    np.testing.assert_allclose(forecaster(12, season=12).fit(y[:18]).predict(), y[18:], atol=8)
    with pytest.raises(ValueError, match="the season that was given needs at least 12"):
        forecaster(12, season=12).fit(y[:11])


@pytest.mark.parametrize("day", ["is_month_start", "is_month_end"])
def test_an_effect_of_the_day_of_the_month_falls_on_its_day(rng, day):
    index = pd.date_range("2023-06-01", "2024-06-10")
    y = noisy(rng, index) + 200 * getattr(index, day)
    model = forecaster(100).fit(y[:-100])
    np.testing.assert_allclose(model.predict(), 100 + 200 * getattr(index, day)[-100:], rtol=0.05)
    assert model.effects_ == [["days of the month"]]


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_absent_days_can_be_zeros(rng, share):
    sold = pd.Series((rng.random(365) < share) * 5.0, pd.date_range("2023", periods=365))
    sold.iloc[[0, -1]] = 5
    found = forecaster(28, absent="zero").fit(sold[sold > 0]).predict()
    pd.testing.assert_series_equal(found, forecaster(28).fit(sold).predict())
    assert 'absent="zero"' in forecaster(28).fit(sold[sold > 0]).notes_[0]


def test_dated_rows_with_no_value_yet_are_the_forecasts_first(rng):
    y = noisy(rng, pd.date_range("2020", periods=40, freq="MS"))
    y[-4:] = np.nan
    assert list(forecaster(4).fit(y).predict().index) == list(y.index[-4:])
