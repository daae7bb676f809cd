import zlib

import pytest

from cascade_ref import stages
from cascade_tools.conform import load_cases

CALIBRATIONS = {}


@pytest.fixture(scope="session")
def cases():
    return {case.id: case for case in load_cases()}


@pytest.fixture
def calibrate_once(monkeypatch):
    """Calibration runs on the host whatever the backend, so equal arguments share one run."""
    calibrate = stages.calibrate

    def remembered(recurrent, probe, target):
        key = recurrent.shape, zlib.crc32(recurrent.tobytes() + probe.tobytes()), target
        if key not in CALIBRATIONS:
            CALIBRATIONS[key] = calibrate(recurrent, probe, target)
        return CALIBRATIONS[key]

    monkeypatch.setattr(stages, "calibrate", remembered)
