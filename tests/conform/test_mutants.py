"""The goldens bite. `tools/mutate_spec.py` is the whole proof, and takes some minutes."""

import sys

import pytest

if sys.platform != "linux":
    pytest.skip("a mutant's trial needs Linux", allow_module_level=True)

import mutate_spec
from cascade_tools.conform import select
from mutation import trial
from mutation.mutants import mutants, planted

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]

# Those that no one change of an operator makes. name: (cases, file, right code, wrong code)
# fmt: off
MISTAKES = {
    "the best epoch's copy lacks the running statistics": (
        "training-best-normed-*", "readout/training.py",
        "network.parameters = best_parameters",
        "network.parameters |= {k: p for k, p in best_parameters.items() if k[1] not in "
        "('mean', 'variance')}"),
    "Adam decays gamma and beta": (
        "step-mix-*", "spec/step.py", "if name in DECAYED",
        "if name in DECAYED or (step.optimiser == 'adam' and name != 'bias')"),
    "ReLU has slope 1 at zero": (
        "step-relu-at-zero", "spec/network.py", "activate_backward(y, g, layer.activation)",
        "xp.where(z == 0, g, activate_backward(y, g, layer.activation))"),
    "the best epoch by absolute error": (
        "training-best-values-absolute", "spec/head.py", "xp.square(", "xp.abs("),
    "the last of equal logits": (
        "training-equal-logits", "readout/training.py", "xp.argmax(outputs, axis=1)",
        "outputs.shape[1] - 1 - xp.argmax(outputs[:, ::-1], axis=1)"),
    "the holdout rounded half to even": (
        "training-holdout-half-up", "spec/epochs.py",
        "order[:-held], order[-held:]",
        "order[: -round(count * fraction)], order[-round(count * fraction) :]"),
    "the holdout in float64": (
        "strict-holdout-product", "spec/epochs.py",
        "to_float32(to_float32(count * to_float32(fraction)) + 0.5)",
        "count * to_float32(fraction) + 0.5"),
    "lr_decay_epochs capped at epochs": (
        "training-long-decay", "spec/epochs.py",
        "decay_epochs or epochs", "min(decay_epochs, epochs)"),
    "bias: false ignored without batch norm": (
        "initial-mix-*", "spec/layers.py",
        "if layer.bias:", "if layer.bias or not layer.batch_norm:"),
    "the resized side rounded": (
        "packing-side-5", "spec/packing.py", "resize(images, math.isqrt(N), pad)",
        "resize(images, round(math.sqrt(N)), pad)[:, :-1, :]"),
    "label -1 accepted": (
        "step-rejects-negative-label", "data/target_coding.py",
        "index = self.positions(y, first_row)", "index = self.positions(abs(y), first_row)"),
    "a synchronous walk": (
        "transit-subcube-3", "spec/exciter.py",
        "state(p ^ (1 << j))", "translate(x, p ^ (1 << j))"),
    "tanh from exp": (
        "transit-tiny", "spec/exciter.py", "xp.tanh(total)", "1 - 2 / (xp.exp(2 * total) + 1)"),
    "a probe that is reset": (
        "radius-history-3", "spec/calibration.py",
        "radius, line = estimate_radius(iterate(recurrent, line))",
        "radius, _ = estimate_radius(iterate(recurrent, line))"),
    "the bias inside tanh": (
        "orbit-bias", "spec/reservoir.py",
        "xp.tanh(s) + reservoir.bias", "xp.tanh(s + reservoir.bias)"),
    "a series that starts from the orbit's line": (
        "series-one-step", "spec/reservoir.py",
        "states = []", "states, line = [], line + reservoir.delay_line"),
}
# fmt: on


@pytest.mark.parametrize("name", MISTAKES)
def test_a_planted_mistake_gives_wrong_answers(cases, name):
    pattern, *mistake = MISTAKES[name]
    chosen = select(list(cases.values()), ids=[pattern])
    killer = trial.killer(planted(*mistake), chosen)
    assert killer is not None
    reason = trial.reason(planted(*mistake), killer)
    assert any(sign in reason for sign in ("Wrong values", "has shape", "accepted a case")), reason


def test_mutants_of_the_pools_gradient_die(cases):
    chosen = select(list(cases.values()), ids=["step-mix-[1-9]", "step-pool-tie"])
    candidates = [one for one in mutants("spec/pool.py") if "pool_backward:" in one.name]
    assert len(candidates) > 20
    assert list(mutate_spec.survivors(candidates[::3], chosen, set())) == []


def test_a_mutant_that_no_case_tells_apart_survives(cases):
    (tie,) = (one for one in mutants("spec/pool.py") if "low > high, gradient" in one.name)
    assert list(mutate_spec.survivors([tie], [cases["step-tanh"]], set())) == [tie.name]
    assert trial.killer(tie, [cases["step-tanh"], cases["step-pool-tie"]]).id == "step-pool-tie"


def test_an_endless_mutant_dies(cases, monkeypatch):
    monkeypatch.setattr(trial, "SECONDS", 3)
    endless = planted("spec/random.py", "low >= (1 << bits) % bound", "False")
    assert trial.killer(endless, [cases["random-shuffle-odd"]])


def test_an_error_from_numpy_is_no_rejection(cases):
    unchecked = planted("data/packing.py", "height * width > size", "False")
    case = cases["packing-rejects-large"]
    assert (trial.killer(None, [case]), trial.killer(unchecked, [case])) == (None, case)
