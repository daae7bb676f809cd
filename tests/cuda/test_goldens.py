"""The golden cases, which the original C++ made, through the backend's own launch code."""

import pytest

from cascade_tools.conform import check_backend, load_cases
from tests.cuda.fake_cupy import FakeCupy

HOST_STAGES = ("random", "radius", "initial", "packing")  # these launch no kernel
CASES = [case for case in load_cases() if case.stage not in HOST_STAGES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_on_emulated_cards(compiler, case):
    cards = [(227, False), (64, True)]
    if case.stage == "transit":  # the only stage whose kernel depends on the card
        cards += [(227, True), (64, False)]
    for shared_kb, backwards in cards:
        cupy = FakeCupy(shared_kb, backwards=backwards)
        result = check_backend(case, cupy.backend())
        assert result.passed, (shared_kb, backwards, result)
        assert cupy.launches or case.rejected or case.config.get("stages") == "bypass"


def test_on_a_real_gpu(real_gpu):
    results = [check_backend(case, real_gpu) for case in load_cases()]
    assert [result for result in results if not result.passed] == []
