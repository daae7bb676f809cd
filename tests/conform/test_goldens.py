"""Every backend, and the spec on array-api-strict, against the golden files."""

import json
from dataclasses import dataclass, field, replace

import array_api_strict
import numpy as np
import pytest

from cascade_golden import FOLDER
from cascade_ref import presets
from cascade_ref.backends import NAMES, Memory, get_backend, why_unavailable
from cascade_ref.backends.literal import create_backend
from cascade_tools.conform import check_backend, load_cases
from cascade_tools.conform.manifest import STAGES

CASES = load_cases()


@dataclass(frozen=True)
class StrictMemory(Memory):
    """Arrays on a device of array-api-strict."""

    device: object = field(default=None, hash=False)

    def is_resident(self, data):
        return not isinstance(data, np.ndarray) and self.device == getattr(data, "device", "")

    on_accelerator = is_resident

    def has_room(self, size):
        return True

    def empty(self, shape):
        return self.xp.empty(shape, dtype=self.xp.float32, device=self.device)

    def asarray(self, array, dtype=None):
        return self.xp.asarray(array, dtype=dtype, device=self.device)

    def to_host(self, array):
        if isinstance(array, np.ndarray):
            return array
        return np.from_dlpack(array.to_device(self.xp.asarray(0).device))


SUBJECTS = [
    name if name == "numpy" else pytest.param(name, marks=pytest.mark.slow)
    for name in (*NAMES, "strict")
]


@pytest.fixture(scope="module", params=SUBJECTS)
def subject(request):
    if request.param == "strict":
        device = array_api_strict.Device("device1")  # refuses to mix with host arrays
        return replace(create_backend(1), memory=StrictMemory(array_api_strict, device))
    if reason := why_unavailable(request.param):
        pytest.skip(reason)
    return get_backend(request.param)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_backend_passes(case, subject):
    result = check_backend(case, subject)
    assert result.passed, result.reason


def test_words_include_the_check_values_of_the_cpp_standard(cases):
    assert cases["random-mt32"].expected["values"].values[9999] == 4123659995
    assert cases["random-mt64"].expected["values"].values[9999] == 9981545732273789042


@pytest.mark.parametrize("name", ["synth", "mnist", "raman"])
def test_published_cases_are_the_presets(cases, name):
    preset = getattr(presets, name.upper())
    assert preset.replace(**cases[f"cascade-{name}"].config) == preset


def test_every_stage_is_covered_in_under_ten_megabytes():
    assert {case.stage for case in CASES} == set(STAGES)
    assert sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file()) < 10e6


def test_no_tolerance_is_wider_than_promised():
    for case in CASES:
        for values, tolerance in case.expected.values():
            assert tolerance <= 1.005e-5 * np.abs(values).max()  # it is stored to three digits


def test_the_manifest_survives_a_reader_that_uses_doubles():
    text = (FOLDER / "manifest.json").read_text()
    assert json.loads(text, parse_int=float) == json.loads(text)


def test_the_released_stages_ask_nothing_that_their_protocol_left_out():
    """A port of 0.1.0 passes them unchanged. Whatever it could not know of is in a later stage."""
    released = list(STAGES)[: list(STAGES).index("end_to_end") + 1]
    for case in (case for case in CASES if case.stage in released):
        readout = case.config.get("readout", {})
        assert {name for name, value in readout.items() if value is None} <= {"class_weights"}
        assert all(x.dtype == np.float32 for name, x in case.inputs.items() if name != "targets")
        if fraction := readout.get("holdout_frac"):
            count, single = len(case.inputs["fields"]), np.float32(fraction)
            sizes = count * fraction, count * float(single), count * single
            assert len({int(size + 0.5) for size in sizes}) == 1, case.id
