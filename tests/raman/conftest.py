import numpy as np
import pytest

from cascade_tools.raman import BaselineModel
from cascade_tools.raman.synthetic import Substance, lithium_cobalt_oxide


@pytest.fixture(scope="session")
def oxide():
    return lithium_cobalt_oxide(400)


@pytest.fixture(scope="session")
def sample(oxide):
    return oxide.measure("humps", 24, seed=70)


@pytest.fixture(scope="session")
def foreign(oxide):
    """Another material on the same axis."""
    bands = np.array([[260, 9, 300], [340, 12, 200], [410, 8, 350], [750, 10, 150.0]])
    return Substance(oxide.axis, bands, "voigt").measure("humps", 5, seed=71)


@pytest.fixture(scope="session")
def model(sample):
    return BaselineModel.from_spectra(sample.axis, sample.spectra)
