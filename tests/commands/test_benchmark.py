"""`cascade benchmark`, with small configs in the presets' place and a few of the golden cases."""

from dataclasses import replace

import pytest

from cascade_ref import CascadeConfig, ReadoutConfig
from cascade_ref.backends import get_backend, why_unavailable
from cascade_tools.cli import main
from cascade_tools.commands import benchmark
from cascade_tools.conform import load_cases
from cascade_tools.studies import speed

SMALL = {
    task: CascadeConfig(dim=5, T=2, readout=ReadoutConfig(task=task, num_outputs=3))
    for task in ("classification", "regression")
}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    cases = [case for case in load_cases() if case.stage == "transit" and not case.rejected][:2]
    monkeypatch.setattr(benchmark, "load_cases", lambda: cases)
    monkeypatch.setattr(benchmark, "PRESETS", SMALL)
    monkeypatch.setattr(benchmark, "FAST_BACKENDS", ["cupy", "numpy"])


def table(text):
    lines = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")]
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in lines}


def test_every_backend_that_can_run_is_checked_and_timed(capsys):
    assert main(["benchmark", "--seconds", "0"]) == 0
    printed = capsys.readouterr().out
    rows, names = table(printed), ["numpy"] if why_unavailable("cupy") else ["cupy", "numpy"]
    assert rows[""] == names
    assert rows["golden cases passed"] == ["2 of 2"] * len(names)
    rates = [cell for name, cells in rows.items() if name.endswith("samples/s") for cell in cells]
    assert len(rates) == 4 * len(names)
    assert all(rate.replace(",", "").isdecimal() for rate in rates)
    assert "- CPU: " in printed
    assert ("- GPU: " if "cupy" in names else "- Not run: the cupy backend") in printed


def test_a_backend_that_fails_a_golden_case_is_not_timed(capsys, monkeypatch):
    right = get_backend("numpy")
    wrong = replace(right, kernels=replace(right.kernels, transit=lambda stage: lambda x: x))
    monkeypatch.setattr(benchmark, "get_backend", lambda *_: wrong)
    assert main(["benchmark", "--backend", "numpy"]) == 1
    printed = capsys.readouterr()
    assert table(printed.out)["golden cases passed"] == ["0 of 2"]
    assert table(printed.out)["regression training, samples/s"] == ["not timed"]
    assert "cascade conform --backend numpy" in printed.err


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "largest"), [(0.1, 192), (1, 3072), (1e9, 196_608)])
def test_the_samples_grow_until_a_round_is_long_enough_or_large_enough(seconds, largest):
    counts = []

    def rounds(count):
        counts.append(count)
        return [count / 500, count / 1000]

    rate = speed._best_rate(rounds, SMALL["regression"], get_backend("numpy"), seconds)
    assert (rate, counts[-1]) == (pytest.approx(1000), largest)
