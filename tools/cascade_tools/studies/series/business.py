"""Forecaster beside statsforecast, Prophet and LightGBM, on measured business series.

Each is forecast from ten places in its last two fifths. The peers are told the seasons.
"""

import logging
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from prophet import Prophet
from statsforecast.models import MSTL, AutoETS, CrostonSBA

from cascade_ref.series import Forecaster

from ..report import StudyReport
from .business_data import BusinessSeries, set_aside, sparse_demand, tuned_on
from .shared import Options, ScoreTable, geometric_mean, report

PLACES, MOST_HORIZONS = 10, 60
LONGEST_ETS = 24  # a longer season, or two, go to MSTL
SPARSE_HORIZON = 28
RATIOS = {  # a column, and the two errors whose ratio it is
    "to statsforecast": ("plain", "statsforecast"),
    "to Prophet": ("plain", "Prophet"),
    "holidays: to none": ("holidays", "plain"),
    "holidays: to Prophet": ("holidays", "Prophet's holidays"),
    "inputs: to none": ("inputs", "plain"),
    "inputs: to LightGBM": ("inputs", "LightGBM"),
    "noise inputs: to none": ("noise", "plain"),
}
Method: TypeAlias = Callable[[int], np.ndarray]  # the horizon after this many steps


def _statsforecast(case: BusinessSeries, y: pd.Series, cut: int) -> np.ndarray:
    seasons = [season for season in case.seasons if 2 * season < cut] or [1]
    is_short = len(seasons) == 1 and seasons[0] <= LONGEST_ETS
    model = AutoETS(seasons[0]) if is_short else MSTL(seasons)
    return model.forecast(y[:cut].interpolate().to_numpy(), case.horizon)["mean"]


def _prophet(case: BusinessSeries, y: pd.Series, cut: int, country: str | None) -> np.ndarray:
    model = Prophet(uncertainty_samples=0)
    if country:
        model.add_country_holidays(country.partition("-")[0])
    model.fit(pd.DataFrame({"ds": y.index[:cut], "y": y[:cut].to_numpy()}))
    return model.predict(pd.DataFrame({"ds": y.index[cut:][: case.horizon]})).yhat.to_numpy()


def _lightgbm(case: BusinessSeries, y: pd.Series, X: pd.DataFrame, cut: int) -> np.ndarray:
    """On the inputs, the calendar, and the latest values that are known a horizon ahead."""
    lags = {case.horizon, *(-(-case.horizon // season) * season for season in case.seasons)}
    features = pd.get_dummies(X).assign(**{f"lag{lag}": y.shift(lag) for lag in lags})
    features = features.assign(hour=y.index.hour, day=y.index.day_of_week, date=y.index.day_of_year)
    x, known = features.to_numpy(float), y[:cut].notna().to_numpy()
    leaf = 20 if cut > 200 else 5
    model = LGBMRegressor(n_estimators=300, learning_rate=0.05, min_child_samples=leaf, verbose=-1)
    return np.asarray(model.fit(x[:cut][known], y[:cut][known]).predict(x[cut:][: case.horizon]))


def compare(options: Options, case: BusinessSeries, places: int) -> dict[str, float]:
    step = case.y.index.to_series().diff().min()
    y = case.y.asfreq(step) if step <= pd.Timedelta(days=1) else case.y
    horizon, covered = case.horizon, []

    def ours(cut: int, holidays: str | None = None, X: pd.DataFrame | None = None) -> np.ndarray:
        model = Forecaster(horizon, holidays=holidays, **options).fit(y[:cut], X)
        if holidays is None and X is None:
            (lower, upper), truth = model.predict_interval(), y[cut:][:horizon]
            covered.append(truth.between(lower, upper)[truth.notna()].mean())
        return model.predict().to_numpy()

    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 3)), y.index)
    methods: dict[str, Method] = {
        "plain": ours,
        "noise": lambda cut: ours(cut, X=noise),
        "statsforecast": lambda cut: _statsforecast(case, y, cut),
        "Prophet": lambda cut: _prophet(case, y, cut, None),
    }
    if case.country:
        methods["holidays"] = lambda cut: ours(cut, case.country)
        methods["Prophet's holidays"] = lambda cut: _prophet(case, y, cut, case.country)
    if case.inputs is not None:
        X = case.inputs.reindex(y.index).ffill()
        methods["inputs"] = lambda cut: ours(cut, X=X)
        methods["LightGBM"] = lambda cut: _lightgbm(case, y, X, cut)
    first = max(len(y) * 3 // 5, len(y) - MOST_HORIZONS * horizon)
    known = np.flatnonzero(y.notna()) + 1
    cuts = known[np.searchsorted(known, np.linspace(first, len(y) - horizon, places), "right") - 1]
    truth = np.array([y[cut:][:horizon] for cut in cuts])
    errors = {k: np.nanmean(np.abs(list(map(f, cuts)) - truth)) for k, f in methods.items()}
    ratios = {k: errors.get(a, np.nan) / errors.get(b, np.nan) for k, (a, b) in RATIOS.items()}
    return ratios | {"90% coverage": float(np.nanmean(covered))}


def _sparse(options: Options, quick: bool) -> dict[str, float]:
    """Totals over the horizon, in the last five horizons."""
    items = sparse_demand()[:, : 3 if quick else None]
    tests = [Forecaster(SPARSE_HORIZON, **options).backtest(item) for item in items.T]
    truth = np.array([test.actual.sum(axis=(1, 2)) for test in tests])
    ours = np.array([test.forecasts["cascade"].sum(axis=(1, 2)) for test in tests])
    croston = [
        [CrostonSBA().forecast(item[:cut], SPARSE_HORIZON)["mean"].sum() for cut in test.cuts]
        for item, test in zip(items.T, tests, strict=True)
    ]
    return {
        "sparse_total_to_truth": ours.sum() / truth.sum(),
        "sparse_Croston's_total_to_truth": np.sum(croston) / truth.sum(),
        "sparse_error_to_Croston": np.abs(ours - truth).sum() / np.abs(croston - truth).sum(),
    }


def run(options: Options, quick: bool, folder: Path) -> StudyReport:
    logging.disable(logging.INFO)  # Prophet tells of every fit
    results: ScoreTable = {}
    summary = _sparse(options, quick)
    for group, cases in {"tuned on": tuned_on, "set aside": set_aside}.items():
        with warnings.catch_warnings(action="ignore"):  # the peers' optimisers
            rows = {
                case.name: compare(options, case, 1 if quick else PLACES)
                for case in islice(cases(folder), 1 if quick else None)
            }
        results |= rows
        for column in (*RATIOS, "90% coverage"):
            if values := [row[column] for row in rows.values() if np.isfinite(row[column])]:
                summary[f"{group}, {column}"] = geometric_mean(values)
    return report("Business series: our error as a share", results, list(RATIOS)[:2], **summary)
