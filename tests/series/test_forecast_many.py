import numpy as np
import pandas as pd
import polars as pl
import pytest

from cascade_ref.series import Forecaster
from cascade_ref.series.forecasting import many

MONTHS = pd.date_range("2020", periods=44, freq="MS")
KEYS = [("north", 1), ("north", 2), ("south", 1), ("south", 2), ("west", 1)]


def forecaster(threads=1, **options):
    return Forecaster(4, backend="numpy", threads=threads, **options)


@pytest.fixture
def sales(rng):
    rows = [(store, item, month) for month in MONTHS for store, item in KEYS]
    frame = pd.DataFrame(rows, columns=["store", "item", "month"])
    frame["price"] = rng.uniform(1, 2, len(frame))
    return frame.assign(units=100 * frame["item"] - 30 * frame.price + rng.normal(size=len(frame)))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_each_series_gets_its_own_forecast_in_long_form(sales, library, tmp_path):
    frame = sales.drop(columns="price")
    forecaster(by=["store", "item"]).fit(library(frame)).save(tmp_path / "model.npz")
    found = Forecaster.load(tmp_path / "model.npz").predict()
    assert type(found) is type(library(frame)) and list(found.columns) == list(frame)
    assert list(zip(found["store"], found["item"], strict=True))[::4] == KEYS
    alone = forecaster().fit(frame[2::5].set_index("month").units).predict()
    np.testing.assert_allclose(found["units"][8:12], alone)
    assert list(found["month"][8:12]) == list(alone.index)


def test_each_has_its_own_inputs(sales):
    past, future = sales[:200], sales[200:]
    model = forecaster(by=["store", "item"]).fit(past, X=past[["price"]])
    found = model.predict(future.drop(columns="units")[::-1])
    both = found.merge(future, on=["store", "item", "month"])
    assert len(both) == 20 and np.abs(both.units_x - both.units_y).mean() < 2
    with pytest.raises(ValueError, match="west, 1: X has no row of inputs for 2023-08-01"):
        model.predict(future[:-1].drop(columns="units"))


def test_a_short_or_bad_series_is_named_and_does_not_stop_the_rest(sales):
    frame = sales.drop(columns="price").astype({"units": object})
    frame.loc[6, "units"] = "lots"
    frame = frame[(frame.store != "west") | (frame.month > "2023-05")]
    with pytest.warns(UserWarning, match="2 series could not be forecast"):
        model = forecaster(by=["store", "item"]).fit(frame)
    assert list(model.seasons_) == [KEYS[0], *KEYS[2:4]]
    assert model.notes_[0].startswith("north, 2 is left out: the history, row 5, column 'units'")
    assert model.notes_[1].startswith("west, 1 is left out: 'units' is too short")
    assert list(model.backtest(frame, 1)) == list(model.seasons_)


def test_nor_does_a_short_column(rng):
    frame = pd.DataFrame(100 + rng.normal(size=(44, 2)), MONTHS, ["old", "new"])
    frame.iloc[:40, 1] = np.nan
    with pytest.warns(UserWarning, match="1 series could not be forecast"):
        model = forecaster().fit(frame)
    pd.testing.assert_series_equal(model.predict().old, forecaster().fit(frame.old).predict())
    assert model.predict().new.isna().all() and "'new' is too short" in model.notes_[0]


def test_a_log_of_sales_has_zeros_to_its_end():
    days = pd.date_range("2024", periods=100)
    log = pd.DataFrame({"day": days.repeat(2), "item": "bread", "units": 2})
    log = pd.concat([log, pd.DataFrame({"day": days[[0, 14, 28]], "item": "cake", "units": 1})])
    found = forecaster(by="item", absent="zero", repeats="sum").fit(log).predict()
    assert list(found.day) == 2 * list(pd.date_range("2024-04-10", periods=4))
    np.testing.assert_allclose(found.units, np.repeat([4, 0], 4), atol=0.05)


def test_a_long_frame_without_by_is_told_of_it(sales):
    with pytest.raises(ValueError, match="give `by` the columns"):
        forecaster().fit(sales[["month", "units"]])


def test_a_key_in_the_index_is_told_how_to_become_a_column(sales):
    with pytest.raises(ValueError, match=r"`by` names 'store'.*reset_index"):
        forecaster(by="store").fit(sales.set_index(["store", "month"]))


@pytest.mark.slow
def test_processes_give_what_one_gives_and_report_progress(sales, monkeypatch):
    monkeypatch.setattr(many, "PROCESS_SECONDS", 0)
    counts, X = [], sales[["price"]]
    sales.loc[200:, "units"] = np.nan
    model = forecaster(2, by=["store", "item"]).fit(sales, X, progress=lambda *n: counts.append(n))
    expected = forecaster(by=["store", "item"]).fit(sales, X).predict()
    pd.testing.assert_frame_equal(model.predict(), expected)
    assert counts == [(k, 5) for k in range(1, 6)]
