"""The golden cases, which the original C++ made."""

import pytest

from cascade_tools.conform import check_backend, load_cases

CASES = load_cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_golden(gpu, case):
    result = check_backend(case, gpu)
    assert result.passed, result


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_on_a_small_card_whose_threads_run_backwards(gpu, machine, case):
    machine.settings.shared_bytes, machine.settings.backwards = 64 << 10, True
    result = check_backend(case, gpu)
    assert result.passed, result
