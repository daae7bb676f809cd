"""Files and pickles that 0.3.0 and 0.4.0 wrote, and what they gave then. Never regenerate them."""

import lzma
import pickle

import numpy as np
import pytest

from cascade_ref import Cascade, Readout
from cascade_ref.series import Forecaster, SeriesClassifier, SeriesRegressor, Stream
from tests.stored.release_0_2.inputs import CASES, INPUTS
from tests.stored.release_0_3.inputs import COSTS, HERE, VISITS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FEATURES = np.load(HERE / "expected.npz")["features"]


class Release:
    def __init__(self, name):
        self.folder = HERE.with_name(name)
        with np.load(self.folder / "expected.npz") as arrays:
            self.gave = dict(arrays)

    def objects(self):
        return pickle.loads(lzma.decompress((self.folder / "objects.pickle.xz").read_bytes()))

    def close(self, found, name):
        # The classifier's thresholds are states of these very cases, so rounding decides some.
        expected, share = self.gave[name], 5e-3 if name == "classifier" else 1e-4
        np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.fixture(params=["release_0_3", "release_0_4"])
def release(request):
    return Release(request.param)


# name: (its class, what it gave)
MODELS = {
    "table": (Cascade, lambda m: m.predict(VISITS)),
    "readout": (Readout, lambda m: m.predict(FEATURES)),
    "regressor": (SeriesRegressor, lambda m: m.predict(INPUTS)),
    "stream": (Stream, lambda m: [m.step(row) for row in INPUTS[50:60].to_dict("records")]),
    "classifier": (SeriesClassifier, lambda m: m.predict_proba(CASES)),
    "forecaster": (Forecaster, lambda m: m.predict()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_file_and_a_pickle_give_what_they_gave_and_again_once_stored_anew(
    release, name, tmp_path
):
    kind, use = MODELS[name]
    for old in (kind.load(release.folder / f"{name}.npz"), release.objects()[name]):
        old.save(tmp_path / "again.npz")
        for model in (kind.load(tmp_path / "again.npz"), pickle.loads(pickle.dumps(old)), old):
            release.close(use(model), name)


def test_a_table_goes_on(release, tmp_path):
    Cascade.load(release.folder / "resumable.npz").save(tmp_path / "again.npz", resumable=True)
    for path in (release.folder / "resumable.npz", tmp_path / "again.npz"):
        model = Cascade.load(path).partial_fit(VISITS[120:125], COSTS[120:125])
        release.close(model.predict(VISITS), "resumed")


def test_the_other_pickles(release):
    objects = release.objects()
    release.close(objects["estimator"].predict(VISITS), "estimator")
    assert objects["coder"] == objects["table"].coder
    assert objects["score"].metric == "r2"


def test_a_forecasters_intervals_dates_and_backtest():
    release = Release("release_0_4")
    model, backtest = (release.objects()[name] for name in ("forecaster", "backtest"))
    release.close(model.predict_interval(), "interval")
    assert str(model.predict().index[0]) == "2024-05-06 00:00:00+02:00"
    assert 0 < backtest.errors["cascade"][0] < 2
