"""A BaselineModel that release 0.1 pickled, with what it gave then. Never regenerate it."""

import pickle
from pathlib import Path

import numpy as np


def test_it_opens_and_predicts_the_same():
    then = pickle.loads(Path(__file__).with_name("baseline-0.1.pickle").read_bytes())
    baselines, distances = then["model"].assess(then["axis"], then["spectra"], force=True)
    np.testing.assert_allclose(baselines, then["baselines"], rtol=1e-4)
    np.testing.assert_allclose(distances, then["distances"], rtol=1e-4)
