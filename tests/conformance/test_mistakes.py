"""The goldens bite: a mistake planted in the spec fails its own case, and no earlier stage."""

import inspect
import textwrap

import pytest

from cascade_ref import network, packing, stages, training
from cascade_ref.spec import (
    activation,
    batch_norm,
    calibration,
    conv,
    exciter,
    head,
    layers,
    optimiser,
    pool,
    random,
    reservoir,
    twister,
)
from cascade_ref.spec import network as stack
from cascade_tools.conform import check_backend

# name: (the case that must fail, a function, a piece of its source, the mistaken piece)
# fmt: off
MISTAKES = {
    "seed cut to 32 bits": (
        "random-mt32-big-seed", twister.Stream.__init__,
        "_seed_seq(seed, engine.n)", "_seeded(engine, seed & MASK32)"),
    "wide draw in float32": ("random-wide", random.wide, "xp.float64", "xp.float32"),
    "another shuffle": ("random-shuffle-odd", random.shuffle, "n * n < 1 << bits", "False"),
    "no redraw": ("random-shuffle-65535", random._below, "span % bound", "0"),
    "self tap in the transit": (
        "transit-subcube-1", exciter._walk,
        "xp.tanh(total)", "xp.tanh(total + weights[0, :, None] * face[p])"),
    "exciter weights transposed": (
        "transit-subcube-1", exciter.exciter_weights, "(1 << dim, dim))", "(dim, 1 << dim)).T"),
    "synchronous walk": (
        "transit-subcube-3", exciter._walk, "face[p ^ (1 << j)]", "x[v ^ (1 << j)]"),
    "no way back": ("transit-subcube-3", exciter._walk, ", *reversed(positions[:-1])", ""),
    "turn vertex written twice in 2M - 1 visits": (
        "transit-subcube-3", exciter._walk, "positions[:-1]", "positions[1:]"),
    "tanh from exp": (
        "transit-tiny", exciter._walk, "xp.tanh(total)", "1 - 2 / (xp.exp(2 * total) + 1)"),
    "tanh that overflows": (
        "transit-saturating", exciter._walk,
        "xp.tanh(total)", "xp.expm1(2 * total) / (xp.expm1(2 * total) + 2)"),
    "probe that is reset": (
        "radius-history-3", calibration.calibrate, "radius, line =", "radius, _ ="),
    "wrong role": ("radius-history-1", reservoir.recurrent_weights, "RECURRENT", "3"),
    "no burn-in": ("radius-dim-12", calibration.estimate_radius, "step >= BURN_IN", "True"),
    "age and neighbour swapped": (
        "radius-history-3", reservoir.recurrent_weights,
        "(1 << dim, depth, dim), xp)", "(1 << dim, dim, depth), xp).mT"),
    "norm of the newest slice": (
        "radius-history-64", calibration.estimate_radius, "_norm(line)", "_norm(newest)"),
    "no secant steps": (
        "radius-above-one", calibration.calibrate, "tried == MAX_SCALES", "tried == 1"),
    "drive read at the vertex": (
        "orbit-one-pass", reservoir._drive_terms,
        "neighbours(dim, xp, on)", "neighbours(dim, xp, on) * 0 + vertices[:, None]"),
    "missing XOR remap": ("orbit-remap", reservoir._drive_terms, "c % size", "c * 0"),
    "remap that stops at N": (
        "orbit-wraps", reservoir._drive_terms, "c % size", "xp.minimum(c, size - 1)"),
    "initial line transposed": (
        "orbit-history-3", reservoir.initial_delay_line,
        "(depth, 1 << dim), -0.5, 0.5)", "(1 << dim, depth), -0.5, 0.5).T"),
    "bias inside tanh": (
        "orbit-bias", reservoir.orbit,
        "xp.tanh(s) + reservoir.bias[:, None]", "xp.tanh(s + reservoir.bias[:, None])"),
    "bias outside the leak": (
        "orbit-leak", reservoir.orbit,
        "leak * activation", "leak * xp.tanh(s) + reservoir.bias[:, None]"),
    "orbit's tanh overflows": (
        "orbit-saturating", reservoir.orbit,
        "xp.tanh(s)", "xp.expm1(2 * s) / (xp.expm1(2 * s) + 2)"),
    "orbit's tanh from exp": (
        "orbit-tiny", reservoir.orbit, "xp.tanh(s)", "1 - 2 / (xp.exp(2 * s) + 1)"),
    "gains swapped": (
        "cascade-gains", stages.FrozenStages._build,
        'name == "interstage"', 'name != "interstage"'),
    "rectified bound on one channel": ("initial-relu", layers._fan, " and inputs > 1", ""),
    "self tap first": (
        "forward-linear", conv._taps,
        "[neighbours(dimension(size), xp, device(x)).T, itself]",
        "[itself, neighbours(dimension(size), xp, device(x)).T]"),
    "exact tanh in the readout": (
        "forward-tanh", activation.activate, "z * (27 + square) / (27 + 9 * square)", "xp.tanh(z)"),
    "tanh left unclipped": ("forward-saturating", activation.activate, "-1.0), 1.0", "-9.0), 9.0"),
    "pool of halves": (
        "forward-tanh", pool._pairs, "xp.flip(x[:, :, half:], axis=2)", "x[:, :, half:]"),
    "own statistics in prediction": (
        "forward-batch-norm", stack.forward, " if training else running", ""),
    "factor of 2": (
        "step-regression", head.output_gradient, "(outputs - targets)", "2 * (outputs - targets)"),
    "class weights ignored": (
        "step-class-weights", head.output_gradient, "class_weights is not None", "False"),
    "tie to the high vertex": ("step-pool-tie", pool.pool_backward, "low >= high", "low > high"),
    "biased running variance": ("step-batch-norm", stack.backward, "z.shape[2] - 1", "z.shape[2]"),
    "running statistics replaced": (
        "step-batch-norm", batch_norm.running,
        "(1 - MOMENTUM) * value + MOMENTUM * batch_mean", "batch_mean"),
    "no bias correction": ("step-adam", optimiser.update, "step.corrections", "1, 1"),
    "decay on biases": ("step-adam-decay", network.Network._apply, "decay=0.0", ""),
    "cosine over E": ("training-cosine", optimiser.cosine_rate, "/ (epochs - 1)", "/ epochs"),
    "rate that climbs again": (
        "training-short-decay", optimiser.cosine_rate, "min(epoch, epochs - 1)", "epoch"),
    "shuffle seeded with the epoch": (
        "training-one-epoch", training.train, "MT32, e + 1", "MT32, e"),
    "no tie-break": ("training-best-accuracy", training.Epoch.rank.fget, ", self.loss", ", 0"),
    "last epoch kept": (
        "training-holdout", training.train, "network.parameters = best_parameters", "pass"),
    "holdout from mt19937": ("training-holdout-classes", training._hold_out, "MT64", "MT32"),
    "holdout without restore": (
        "training-holdout-unused", training._hold_out, "config.restore_best_epoch and ", ""),
    "crop offset rounded up": (
        "packing-crop", packing._centre,
        "(height - rows) // 2, (width - columns) // 2",
        "(height - rows + 1) // 2, (width - columns + 1) // 2"),
    "one edge scale a batch": ("packing-dual", packing._edges, "axis=(1, 2)", "axis=None"),
}
# fmt: on


def plant(monkeypatch, function, right, wrong):
    """Swap the function's code, so that every module that imported it has the mistake."""
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@property\n")
    assert right in source, f"{function.__qualname__} changed: update this mistake"
    scope = dict(function.__globals__)
    exec(source.replace(right, wrong), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)


def first_small_cases(cases, before):
    """The first three cases of each stage that comes before the stage `before`."""
    chosen = {}
    for case in cases.values():
        if case.stage == before:
            break
        chosen.setdefault(case.stage, []).append(case)
    return [case for group in chosen.values() for case in group[:3]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_fails_at_its_own_stage(name, cases, monkeypatch, request):
    case_id, *mistake = MISTAKES[name]
    case = cases[case_id]
    if case.stage != "radius":
        request.getfixturevalue("calibrate_once")
    plant(monkeypatch, *mistake)
    result = check_backend(case, "numpy")
    assert result.worst is not None, f"the mistake must give numbers, but: {result.reason}"
    assert not result.passed
    assert result.worst.ratio > 3  # not a near thing that another CPU's rounding could undo
    for earlier in first_small_cases(cases, before=case.stage):
        assert check_backend(earlier, "numpy").passed, earlier.id


def test_a_plain_second_visit_to_the_turn_is_no_mistake(cases, monkeypatch):
    """It reads the same neighbours as the first, so no golden could tell the two apart."""
    case = cases["transit-subcube-3"]
    before = check_backend(case, "numpy")
    plant(monkeypatch, exciter._walk, "positions[:-1]", "positions")
    assert check_backend(case, "numpy") == before
