from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cascade_ref.series import Forecaster
from cascade_tools.cli import main

MONTHS = pd.date_range("2019-01-01", periods=36, freq="MS")
DAYS = pd.date_range("2024-01-01", periods=36)
HOURS = pd.date_range("2024-03-30", periods=36, freq="h")


@pytest.fixture
def forecast(tmp_path, monkeypatch, capsys):
    """forecast(header, dates, *options) runs on a count from 100, and gives (status, output)."""
    monkeypatch.chdir(tmp_path)

    def run(header, dates, *options, values=None):
        values = 100 + np.arange(len(dates)) if values is None else values
        rows = (f"{date},{value}" for date, value in zip(dates, values, strict=True))
        Path("in.csv").write_text("\n".join([f"{header},sales", *rows]) + "\n")
        options = "--column", "sales", "--horizon", "2", "--windows", "1", *options
        return main(["forecast", "in.csv", *options]), "".join(capsys.readouterr())

    return run


SPELLINGS = [
    ("Month", MONTHS.strftime("%Y-%m"), "2022-01-01"),
    ("Month", MONTHS.strftime("%b-%y"), "2022-01-01"),
    ("month", MONTHS.strftime("%Y%m"), "2022-01-01"),
    ("Year,Month", MONTHS.strftime("%Y,%B"), "2022-01-01"),
    ("year,quarter", [f"{2000 + i // 4},{i % 4 + 1}" for i in range(36)], "2009-01-01"),
    ("Year", range(1980, 2016), "2016-01-01"),
    ("Datum", DAYS.strftime("%d.%m.%Y"), "2024-02-06"),
    ("", DAYS.strftime("%m/%d/%Y"), "2024-02-06"),
    ("when", DAYS.strftime('"%b %d, %Y"'), "2024-02-06"),
    ("date", DAYS.strftime("%Y%m%d"), "2024-02-06"),
    ("Date", range(45292, 45328), "2024-02-06"),
    ("at", DAYS.strftime("%Y-%m-%dT00:00:00+01:00"), "2024-02-06"),
    ("Date,Time", HOURS.strftime("%d/%m/%Y,%H:%M"), "2024-03-31T12:00"),
    ("at", HOURS.tz_localize("UTC").tz_convert("CET").astype(str), "2024-03-31T12:00Z"),
    ("timestamp", 1711756800 + 3600 * np.arange(36), "2024-03-31T12:00Z"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("header", "dates", "following"), SPELLINGS)
def test_dates_are_read_as_people_spell_them(forecast, header, dates, following):
    assert forecast(header, dates)[0] == 0
    written = pd.read_csv("in-forecast.csv")
    assert written.date[0] == following
    np.testing.assert_allclose(written.forecast, [136, 137], atol=1)


@pytest.mark.slow
def test_it_writes_a_plot_and_a_backtest_and_replaces_nothing(forecast):
    forecast("date", DAYS)
    first = Path("in-forecast.csv").read_bytes()
    _, output = forecast("date", DAYS, values=np.arange(36))
    assert Path("in-forecast.csv").read_bytes() == first
    assert "naive" in output and Path("in-forecast-2.png").read_bytes().startswith(b"\x89PNG")
    backtest = pd.read_csv("in-forecast-2-backtest.csv")
    assert backtest.actual.tolist() == [34, 35]
    np.testing.assert_allclose(backtest.naive, 33)
    np.testing.assert_allclose(backtest.linear, [34, 35], atol=0.2)
    assert "is also an input" in forecast("date", DAYS, "-o", "in.csv")[1]


@pytest.mark.slow
@pytest.mark.parametrize("mine", ["report.png", "report-backtest.csv"])
def test_only_the_file_that_is_named_is_replaced(forecast, mine):
    for name in ("report.csv", mine):
        Path(name).write_text("mine")
    _, output = forecast("date", DAYS, "-o", "report.csv")
    assert "wrote report.csv, report-2.png, report-2-backtest.csv" in output
    assert Path(mine).read_text() == "mine"
    assert len(pd.read_csv("report.csv")) == 2


@pytest.mark.slow
def test_disorder_is_mended_and_named(forecast):
    order = [5, *range(35, 10, -1), *range(10)]
    _, output = forecast("date", DAYS[order], values=100 + np.array(order))
    for remark in ("sorted by date", "repeated, first 2024-01-06", "1 step(s), first 2024-01-11"):
        assert remark in output
    np.testing.assert_allclose(pd.read_csv("in-forecast.csv").forecast, [136, 137], atol=1)


def test_a_doubt_is_asked_about_and_an_option_settles_it(forecast):
    dates = MONTHS.strftime("%d/%m/%Y")
    status, output = forecast("date", dates)
    assert status == 2 and "--day-first or --month-first" in output
    assert "2022-02-01" in forecast("date", dates, "--day-first")[1]
    assert "--repeats" in forecast("date", DAYS.repeat(2))[1]
    assert (
        forecast("date", DAYS.repeat(2), "--repeats", "sum", "-o", "s.csv", values=[4] * 72)[0] == 0
    )
    np.testing.assert_allclose(pd.read_csv("s.csv").forecast, 8)


@pytest.mark.parametrize(
    ("dates", "values", "cause"),
    [
        (DAYS[:5], None, "too short: it has 5"),
        (DAYS, [*range(20), "inf", *range(15)], "line 22, column 'sales'"),
        (DAYS, [*range(20), "lots", *range(15)], "'lots' is not a number"),
        ([*DAYS[:20], "soon", *DAYS[21:]], None, "'soon' is not a date"),
        ([*DAYS[:20], "", *DAYS[21:]], None, "there is no date"),
        ([f"{i // 12}-{i % 12 + 1}" for i in range(36)], None, "--date none"),
    ],
)
def test_bad_files_are_refused_with_the_cause(forecast, dates, values, cause):
    status, output = forecast("date", dates, values=values)
    assert status == 2 and cause in output
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.slow
@pytest.mark.parametrize(("header", "dates", "following"), SPELLINGS)
def test_a_frame_gives_what_the_command_gives_for_its_file(forecast, header, dates, following):
    forecast(header, dates[::-1], values=135 - np.arange(36))  # newest first
    written, frame = pd.read_csv("in-forecast.csv"), pd.read_csv("in.csv")
    found = Forecaster(2).fit(frame).predict()
    as_text = Forecaster(2).fit(pd.read_csv("in.csv", dtype=str)).predict()
    pd.testing.assert_frame_equal(found, as_text)
    assert list(found) == ["sales"] and found.index[0] == pd.Timestamp(following.rstrip("Z"))
    np.testing.assert_allclose(found.sales, written.forecast, rtol=1e-6)


def test_rows_that_run_backwards_with_no_dates_are_refused_by_both(forecast):
    assert "the oldest row must come first" in forecast("time", range(36, 0, -1))[1]
    with pytest.raises(ValueError, match="column 'time': it falls"):
        Forecaster(2).fit(pd.read_csv("in.csv"))


@pytest.mark.slow
def test_the_last_rows_give_the_inputs_and_the_horizon(forecast, rng, capsys):
    days, price = pd.date_range("2024", periods=65), rng.uniform(1, 2, (2, 65)).round(2)
    sold = np.array([[100], [200]]) - 30 * price
    columns = {"shop": np.repeat(["=A", "B"], 65), "day": np.tile(days, 2), "price": price.ravel()}
    known = np.where(np.arange(65) < 60, sold, np.nan)
    pd.DataFrame(columns | {"sold": known.ravel()}).to_csv("in.csv", index=False)
    Path("in.csv").write_text(Path("in.csv").read_text().replace("\nB", "\n,,,\nB", 1))
    assert main(["forecast", "in.csv", "--by", "shop", "--inputs", "price"]) == 0
    written = pd.read_csv("in-forecast.csv", parse_dates=["date"])
    assert list(written) == ["shop", "date", "forecast", "lower", "upper"]
    assert list(written.shop[::5]) == ["'=A", "B"] and list(written.date) == 2 * list(days[60:])
    np.testing.assert_allclose(written.forecast, sold[:, 60:].ravel(), atol=0.5)
    assert "effects of the inputs" in capsys.readouterr().out
    assert main(["forecast", "in.csv", "--by", "shop", "--inputs", "price", "--horizon", "6"]) == 2
    assert "has no row of inputs for 2024-03-06" in capsys.readouterr().err
    assert main(["forecast", "in.csv", "--column", "sold"]) == 2
    assert "give --by" in capsys.readouterr().err


@pytest.mark.slow
def test_a_zone_tells_of_the_next_clock_change(forecast):
    hours = pd.date_range(end="2024-03-31 00:00", periods=120, freq="h", tz="Europe/Berlin")
    values = 10 + 80 * (hours.hour == 8)
    forecast("at", hours.astype(str), "--zone", "Europe/Berlin", "--horizon", "12", values=values)
    written = pd.read_csv("in-forecast.csv")
    assert written.date[written.forecast.idxmax()] == "2024-03-31T06:00Z"


@pytest.mark.slow
def test_it_says_when_the_naive_forecast_did_better_and_how_to_ask_for_zeros(forecast):
    _, output = forecast("date", DAYS.delete(9), values=np.minimum(np.arange(35), 32))
    assert "the naive forecast did better" in output and "give --absent zero" in output
    assert "cascade's bias" in output
