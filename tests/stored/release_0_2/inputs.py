"""The data that the stored models were given. It comes from `data.npz`, never from a generator."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent

with np.load(HERE / "data.npz") as _arrays:
    DATA = dict(_arrays)

_x = DATA["rows"]
TABLE = pd.DataFrame(
    {
        "id": np.arange(len(_x)),
        "size": np.where(_x[:, 0] > 1.5, np.nan, _x[:, 0]),
        "price": [f"${100 + 10 * value:.2f}" for value in _x[:, 1]],
        "town": np.array(["Bath", "Hull", "York"])[np.digitize(_x[:, 2], [-0.4, 0.4])],
        "new": _x[:, 3] > 0,
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * _x[:, 4] // 1, unit="D"),
    }
)
VALUES = _x[:, 0] * _x[:, 1] + (TABLE.town == "Hull").to_numpy() + 0.3 * _x[:, 5]
LABELS = np.array(["low", "mid", "high"])[np.digitize(VALUES, [-0.2, 0.8])]
GROUPS = np.array([f"site {k % 30}" for k in range(len(_x))])
WEIGHTS = 1.0 + np.arange(len(_x)) % 3
FIELDS, IMAGES = DATA["fields"], DATA["fields"].reshape(-1, 8, 4)
SIDES = np.where(FIELDS[:, 0] > 0, "yes", "no")
U, CASES = DATA["u"], DATA["cases"]
INPUTS = pd.DataFrame({"u": U[:, 0], "mode": np.where(U[:, 1] > 0, "on", "off")})
OUTPUT = np.roll(U[:, 0], 1) * (U[:, 1] > 0)
SALES = pd.Series(
    100 + np.arange(60) + 20 * np.sin(np.arange(60) * np.pi / 6) + U[:60, 0],
    pd.date_range("2018-01-01", periods=60, freq="MS", tz="Europe/Paris"),
    name="sales",
)
