"""Files that each released format version wrote, and what they gave then. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

from cascade_ref import Cascade
from cascade_tools.raman import BaselineModel

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def then():
    with np.load(HERE / "expected.npz") as arrays:
        return dict(arrays)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def test_a_ridge_model_of_a_table(then, backend):
    model, rows = Cascade.load(HERE / "table-1.npz", backend), then["rows"]
    assert model.columns == ("a", "b", "c")
    close(model.predict(rows), then["table"])
    close(model.partial_fit(rows, rows[:, 0]).predict(rows), then["table_resumed"])


def test_a_cnn_model_of_fields(then, backend):
    model, fields = Cascade.load(HERE / "cnn-1.npz", backend), then["fields"]
    assert model.classes.tolist() == ["no", "yes"] and len(model.history) == 3
    close(model.predict_proba(fields), then["cnn"])
    model.partial_fit(fields, np.where(fields[:, 0] > 0, "yes", "no"))
    close(model.predict_proba(fields), then["cnn_resumed"])


def test_a_baseline_model(then, backend):
    model = BaselineModel.load(HERE / "baseline-1.npz", backend)
    baselines, distances = model.assess(then["axis"], then["spectra"], force=True)
    close(baselines, then["baseline"])
    close(distances, then["distances"])
