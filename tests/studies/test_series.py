import sys

import numpy as np
import pytest

from cascade_tools.cli import main
from cascade_tools.studies.series.shared import tuned_ridge

pytestmark = pytest.mark.slow


def test_a_missing_peer_names_the_extra(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "aeon", None)
    assert main(["study", "series", "--part", "classes", "--out", str(tmp_path)]) == 2
    assert "series-peers" in capsys.readouterr().err


def test_a_peer_is_tuned_without_seeing_the_scored_steps(rng):
    y = rng.normal(size=(1000, 1))
    honest = y + rng.normal(0, 0.5, y.shape)
    lucky = np.vstack([y[:800] + rng.normal(0, 0.8, (800, 1)), y[800:]])
    assert tuned_ridge([lucky, honest], y, 800) == tuned_ridge([honest], y, 800)
