"""What a failing port is told, and the files that its author can ask for."""

import json
import re
import shlex
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from cascade_ref.backends import Backend, Kernels
from cascade_ref.backends.tuned import pool
from cascade_tools.conform import check_backend, check_port, select
from cascade_tools.conform.intermediates import intermediates
from cascade_tools.conform.ours import warm_seconds
from cascade_tools.conform.report import Report
from cascade_tools.conform.traits import in_common
from cascade_tools.conform.verdict import judge

pytestmark = pytest.mark.slow

needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="the ports here need sh")


def found(case):
    return {one.name: one.values for one in intermediates(case)}


def golden(case):
    return {name: values.copy() for name, (values, _) in case.expected.items()}


@pytest.fixture
def copying(tmp_path):
    """A port that prints a line, and answers with the given arrays."""

    def port(**arrays):
        folder = tmp_path / "the answers"
        folder.mkdir(exist_ok=True)
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        return ["sh", "-c", 'echo "hello <&>"; cp "$0"/* "$2"', str(folder)]

    return port


@pytest.mark.parametrize(
    ("index", "place"),
    [
        (0, "layers[0] kernel, out 0, in 0, tap 0"),
        (21, "layers[0] bias, channel 0"),
        (35, "layers[0] running variance, channel 2"),
        (36 + 18 + 6 + 5, "layers[2] kernel, out 1, in 1, tap 5"),
        (72, "layers[2] gamma, channel 0"),
        (80 + 64 + 3, "head weights, output 1, feature 3"),
        (209, "head bias, output 1"),
    ],
)
def test_a_weight_is_named_by_its_layer_and_block(cases, index, place):
    outputs = golden(case := cases["step-batch-norm"])
    outputs["weights"][index] += 1
    result = judge(case, outputs)
    assert f"weights[{index}] ({place}) is" in result.reason
    assert result.reason.endswith("Wrong values: 1 of 210 in weights")
    assert [block.name for block in result.blocks if block.wrong] == [place.split(",")[0]]


def test_an_unhalved_pool_gradient_is_traced_to_the_pool(cases):
    def unhalved(x, gradient, kind):
        return pool.pool_backward(x, gradient * (2 if kind == "average" else 1), kind)

    backend = Backend(kernels=Kernels(pool_backward=unhalved))
    results = [check_backend(case, backend) for case in select(list(cases.values()), ["step"])]
    report = Report("wrong", results, cases)
    assert re.search(r"All \d+ failed cases have pool kind average", report.to_text())
    assert not any(case.catches in report.to_text() for case in cases.values())
    (weighted,) = (result for result in results if result.id == "step-class-weights")
    wrong, right, _ = report.details(weighted)
    assert "36 of 36 in layers[0] kernel, moved 2 times as far as expected" in wrong
    assert right == "right: head weights; head bias"


def test_a_cases_purpose_is_quoted_only_when_it_fails_alone(cases):
    def quoted(wrong, ids):
        results = [
            judge(case, {name: x + (case.id in wrong) for name, x in golden(case).items()})
            for case in select(list(cases.values()), ids=ids)
        ]
        return cases["step-pool-tie"].catches in Report("port", results, cases).to_text()

    ids = ["forward-tanh", "step-pool-tie", "step-mix-?"]
    assert quoted({"step-pool-tie"}, ids)
    assert not quoted({"step-pool-tie"}, ["step-pool-tie"])
    assert not quoted({"step-pool-tie", "step-mix-1"}, ids)
    assert not quoted({"step-pool-tie", "forward-tanh"}, ids)


def test_failures_with_nothing_in_common_get_no_hint(cases):
    steps = select(list(cases.values()), ids=["step-mix-*"])
    assert in_common(steps[::5], [case for i, case in enumerate(steps) if i % 5]) == ""
    assert in_common(steps[:1], steps[1:]) == ""


def test_intermediates_lead_to_the_golden_values(cases):
    def last(case_id, name, output):
        values, tolerance = cases[case_id].expected[output]
        np.testing.assert_allclose(found(cases[case_id])[name][-1], values, 0, tolerance)

    last("radius-shrinks", "radii", "radius")
    last("orbit-leak", "passes", "features")
    last("step-adam-decay", "step_weights", "weights")
    last("training-sgd", "step_weights", "weights")
    assert found(cases["radius-last-step"])["estimate_steps"].max() == 1500
    scales = found(cases["radius-last-try"])["scales"]
    assert len(scales) == 21 and scales[0] == 1 and scales[2] == pytest.approx(scales[1] / 4)

    step = cases["step-regression"]
    moved = step.inputs["weights"] - step.expected["weights"].values
    np.testing.assert_allclose(0.05 * found(step)["gradients"][0], moved, atol=1e-6)

    run = found(case := cases["training-holdout"])
    assert len(run["scored_on"]) == 8 and set(run["orders"][3]) == set(run["trained_on"])
    assert run["rates"][[0, -1]] == pytest.approx([0.04, 0.004])
    assert run["losses"].argmin() + 1 == case.expected["best_epoch"].values[0]


def test_intermediates_are_written_and_marked_as_ours(conform, cases, tmp_path):
    ids = ["end_to_end-classes", "cascade-reversed", "series-leak", "score-tie", "strict-recovers"]
    status, text = conform("--intermediates", tmp_path, *(f"--id={one}" for one in ids))
    assert status == 0 and text.count("NOT the C++'s") == len(ids)
    for one in ids:
        index = (tmp_path / one / "index.txt").read_text(encoding="utf-8")
        listed = re.findall(r"\w+\.npy", index)
        assert sorted(listed) == sorted(path.name for path in (tmp_path / one).glob("*.npy"))
    assert np.load(tmp_path / ids[0] / "accuracies.npy").shape == (10,)


@needs_sh
def test_a_ports_own_intermediates_show_where_it_leaves_ours(cases, copying):
    ours = found(case := cases["training-holdout"])
    ours["rates"][4:] *= 1.1
    wrong = golden(case) | {"best_epoch": np.array([99])}
    port = copying(**wrong, rates=ours["rates"], scored_on=ours["scored_on"], losses=[[1.0]])
    scored, rates, losses = check_port(case, port).intermediates
    assert scored == "scored_on agrees"
    assert rates.startswith("rates first differs at epoch 4:")
    assert losses == "losses has shape (1, 1), ours has (12,)"


@needs_sh
def test_keep_holds_everything_and_nothing_stale(conform, cases, copying, tmp_path):
    case, kept = cases["orbit-leak"], tmp_path / "kept"
    wrong = golden(case)["features"] + 1
    assert conform("--id", case.id, "--keep", kept, "--", *copying(features=wrong))[0] == 1
    folder = kept / case.id
    assert (np.load(folder / "in" / "fields.npy") == case.inputs["fields"]).all()
    assert (np.load(folder / "out" / "features.npy") == wrong).all()
    assert (np.load(folder / "expected" / "features.npy") == golden(case)["features"]).all()
    assert case.origin in (folder / "expected" / "index.txt").read_text()
    assert (folder / "log.txt").read_text() == "hello <&>\n"
    assert np.load(folder / "intermediates" / "passes.npy").shape == (9, 3, 64)

    (folder / "notes.txt").write_text("mine")
    assert conform("--id", case.id, "--keep", kept, "--backend", "numpy")[0] == 0
    assert {path.name for path in folder.iterdir()} == {"in", "out", "expected", "notes.txt"}


def test_keep_leaves_a_folder_that_is_not_its_own(conform, tmp_path):
    (tmp_path / "orbit-leak" / "out").mkdir(parents=True)
    status, text = conform("--id", "orbit-leak", "--keep", tmp_path, "--backend", "numpy")
    assert status == 2 and "in the way" in text and (tmp_path / "orbit-leak" / "out").exists()


@needs_sh
def test_the_rerun_command_reruns_one_case(conform, copying):
    port = copying(features=np.zeros((3, 32)))
    _, text = conform("--stage", "transit", "--id", "*-subcube-1", "--timeout", 9, "--", *port)
    cascade, command, *arguments = shlex.split(re.search("rerun: (.*)", text)[1])
    assert (cascade, command) == ("cascade", "conform")
    assert conform(*arguments) == (1, text)


@needs_sh
def test_junit_has_each_verdict(conform, tmp_path):
    script = "grep -q radius\\\", $1/case.json && exit 69; printf '<\\001>'; exit 65"
    ids = ["transit-subcube-1", "transit-rejects-subcube-0", "radius-history-1"]
    path = tmp_path / "report.xml"
    conform(*(f"--id={one}" for one in ids), "--junit", path, "--", "sh", "-c", script, "\x02")
    root = ElementTree.parse(path).getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    verdicts = {test.get("name"): [part.tag for part in test] for test in root.iter("testcase")}
    assert verdicts == dict(zip(ids, (["failure"], [], ["skipped"]), strict=True))
    assert "rerun: cascade conform --id transit-subcube-1" in root.find(".//failure").text


@needs_sh
def test_times_stand_beside_ours(conform, cases, copying):
    arguments = "--id", "radius-history-3", "--times", "--backend", "numpy"
    port = copying(**golden(cases["radius-history-3"]))
    assert re.search(r"radius-history-3 +[\d.,]+ +[\d.,]+\n", conform(*arguments, "--", *port)[1])
    (entry,) = json.loads(conform(*arguments, "--json", "--", *port)[1])["stages"][0]["cases"]
    assert isinstance(entry["seconds"], float) and isinstance(entry["our_seconds"], float)


def test_our_time_includes_the_calibration(cases):
    calls, plain = [], Kernels().power_iteration
    backend = Backend(kernels=Kernels(power_iteration=lambda *x: calls.append(1) or plain(*x)))
    warm_seconds(cases["radius-history-3"], backend)
    assert len(calls) == 2 * len(found(cases["radius-history-3"])["radii"])
