"""The protocol, the report and the exit status, as a port's author meets them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from cascade_ref.backends import Backend, Kernels
from cascade_tools.conform import check_backend, check_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the ports here need sh"),
]
EXAMPLE = Path(__file__).parents[2] / "examples" / "transit_port" / "transit.c"
VALID, INVALID = "transit-subcube-1", "transit-rejects-subcube-0"


def shell(script):
    """A port whose $1 and $2 are the input and output folders."""
    return ["sh", "-c", script, "port"]


def compile_port(source, folder):
    if not shutil.which("cc") and os.environ.get("CI") != "true":
        pytest.skip("there is no C compiler")
    (folder / "port.c").write_text(source)
    subprocess.run(["cc", "-O1", folder / "port.c", "-o", folder / "port", "-lm"], check=True)
    return str(folder / "port")


@pytest.fixture
def answering(tmp_path):
    """A port that gives the same array, or bytes, for every case."""

    def port(answer, name="features"):
        path = tmp_path / f"{name}.npy"
        path.write_bytes(answer) if isinstance(answer, bytes) else np.save(path, answer)
        return shell(f'cp "{path}" "$2"')

    return port


def test_the_example_port_passes_the_whole_transit(conform, cases, tmp_path):
    status, text = conform("--json", "--", compile_port(EXAMPLE.read_text(), tmp_path))
    transits = sum(case.stage == "transit" for case in cases.values())
    counts = {"passed": transits, "failed": 0, "unsupported": len(cases) - transits}
    assert (status, json.loads(text)["counts"]) == (0, counts)


def test_a_wrong_port_is_told_where(conform, tmp_path):
    port = compile_port(EXAMPLE.read_text().replace("float sum = 0;", "float sum = 1;"), tmp_path)
    status, text = conform("--id", "transit-subcube-?", "--", port)
    assert status == 1
    for phrase in (f"{VALID}: features[", "(sample ", "96 of 96 in features", "4 failed"):
        assert phrase in text


def test_the_report_gives_the_worst_index_and_its_ratio(conform, cases, answering):
    values, tolerance = cases[VALID].expected["features"]
    wrong = values.astype(np.float64)
    wrong[0, 3] += 2 * tolerance
    wrong[2, 17] -= 5 * tolerance
    status, text = conform("--json", "--id", VALID, "--", *answering(wrong))
    worst = json.loads(text)["stages"][0]["cases"][0]["worst"]
    assert (status, worst["index"], worst["ratio"]) == (1, [2, 17], pytest.approx(5))


@pytest.mark.parametrize(("error", "passes"), [(0.99, True), (1.01, False), (np.nan, False)])
def test_the_tolerance_is_the_limit(cases, answering, error, passes):
    values, tolerance = cases[VALID].expected["features"]
    answer = values.astype(np.float64) + error * tolerance
    assert check_port(cases[VALID], answering(answer)).passed == passes


def test_nan_leaves_the_json_valid(conform, answering):
    _, text = conform("--json", "--id", VALID, "--", *answering(np.full((3, 32), np.nan)))
    report = json.loads(text, parse_constant=pytest.fail)
    assert report["stages"][0]["cases"][0]["worst"]["got"] == "nan"


def test_words_are_compared_to_the_last_bit(cases, answering):
    case = cases["random-mt64"]
    words = case.expected["values"].values.copy()
    assert check_port(case, answering(words, "values")).passed
    assert "integers" in check_port(case, answering(words.astype(float), "values")).reason
    words[7] ^= np.uint64(1)
    assert check_port(case, answering(words, "values")).worst.index == (7,)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (np.zeros(96), "shape (96,), expected (3, 32)"),
        (np.zeros((3, 32), "U1"), "integers or floats"),
        (np.zeros(100_000), "over the limit"),
        (b"", "not a valid .npy"),
        (b"0.1,0.2,0.3,0.4\n", "not a valid .npy"),
    ],
    ids=["shape", "text", "huge", "empty", "csv"],
)
def test_a_malformed_output_fails_by_name(cases, answering, answer, reason):
    result = check_port(cases[VALID], answering(answer))
    assert result.status == "failed" and reason in result.reason


@pytest.mark.parametrize(
    ("script", "case", "status", "reason"),
    [
        ("exit 65", INVALID, "passed", ""),
        ("echo too small >&2; exit 65", VALID, "failed", "rejected a valid case: too small"),
        ("exit 0", INVALID, "failed", "must be rejected"),
        ("exit 0", VALID, "failed", "no file features.npy"),
        ('mkfifo "$2/features.npy"', VALID, "failed", "no file features.npy"),
        ("exit 69", INVALID, "unsupported", ""),
        ("printf 'oh\\033[2J\\377'; exit 1", INVALID, "failed", "exit status 1: oh [2J"),
        ("kill -9 $$", INVALID, "failed", "signal 9"),
    ],
)
def test_exit_statuses(cases, script, case, status, reason):
    result = check_port(cases[case], shell(script))
    assert result.status == status and reason in result.reason


def test_a_time_out_is_no_rejection_and_ends_the_ports_children(cases, tmp_path):
    script = f'(sleep 0.5; touch "{tmp_path}/alive") & sleep 30; exit 65'
    result = check_port(cases[INVALID], shell(script), timeout=0.05)
    assert (result.status, result.reason) == ("failed", "timed out after 0.05 s")
    time.sleep(0.7)
    assert not (tmp_path / "alive").exists()


def test_a_port_sees_only_the_config_and_the_inputs(cases, tmp_path):
    case = cases[INVALID]
    check_port(case, shell(f'cp -r "$1/.." "{tmp_path}/seen"; echo "$@" > "{tmp_path}/arguments"'))
    seen = tmp_path / "seen"
    assert sorted(path.name for path in seen.rglob("*.*")) == ["case.json", "fields.npy"]
    request = json.loads((seen / "in" / "case.json").read_text())
    assert request == {"version": 1, "stage": "transit", "config": case.config}
    assert "reject" not in (tmp_path / "arguments").read_text()


def test_running_no_case_is_a_failure(conform):
    for arguments in (["--id", "radius-*", "--", *shell("exit 69")], ["--skip", "*"]):
        status, text = conform(*arguments)
        assert status == 1 and "No case ran" in text


def test_a_port_cannot_pick_its_cases(conform):
    picky = shell('grep -q \'"subcube_dim": 0\' "$1/case.json" && exit 65; exit 69')
    assert conform("--id", INVALID, "--id", "radius-dim-12", "--", *picky)[0] == 0
    status, text = conform("--id", INVALID, "--id", VALID, "--", *picky)
    assert status == 1 and "other cases of it ran" in text
    status, text = conform("--stage", "packing", "--", *picky)
    assert status == 1 and "it was asked for" in text


def test_a_backend_by_name_with_filters(conform, backend):
    status, text = conform("--backend", backend, "--stage", "transit", "--id", "*-subcube-[01]")
    assert (status, text.splitlines()[-1]) == (0, f"PASS {backend} backend: 2 passed")


def test_a_backend_that_crashes_fails(cases):
    broken = Backend(kernels=Kernels(transit=lambda stage: 1 / 0))
    assert "crashed with ZeroDivisionError" in check_backend(cases[VALID], broken).reason


def test_list_and_export(conform, cases, tmp_path):
    assert conform("--list", "--id", VALID)[1].split(None, 1) == [
        VALID,
        f"{cases[VALID].catches}\n",
    ]
    assert conform("--export", tmp_path, "--id", VALID)[0] == 0
    assert (np.load(tmp_path / VALID / "fields.npy") == cases[VALID].inputs["fields"]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--id", "transit"], "no case matches 'transit'"),
        (["--", "./no-such-port"], "cannot run the port ./no-such-port"),
        (["--backend", "numpy", "--", "true"], "not for a port"),
        (["--timeout", "nan", "--", "true"], "--timeout must be"),
        (["--golden", "no-such-folder"], "there is no file manifest.json"),
    ],
)
def test_bad_usage_is_named(conform, arguments, message):
    status, text = conform(*arguments)
    assert status == 2 and message in text
