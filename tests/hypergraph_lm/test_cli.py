import json
import os
import subprocess
import sys

import pytest

from hypergraph_lm import study
from hypergraph_lm.cli import main

pytestmark = pytest.mark.slow

pytest.importorskip("pyppmd")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, prose):
    (tmp_path / "book").write_bytes(prose)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_score_repeats_compare_from_the_saved_file(folder, prose, capsys):
    main(["compare", "book", "--no-neural", "--json", "--artifact", "model"])
    report = json.loads(capsys.readouterr().out)
    assert (folder / "model").stat().st_size == report["bytes"]["artifact"]
    (folder / "test").write_bytes(study.split(prose)[2].tobytes())
    main(["score", "model", "test", "--json"])
    scores = json.loads(capsys.readouterr().out)["bits_per_byte"]
    assert "hybrid" in scores
    assert scores.items() < report["bits_per_byte"].items()


def test_no_neural_needs_neither_torch_nor_the_cascade():
    script = (
        "import runpy, sys; sys.modules.update(torch=None, cascade_ref=None, cascade_tools=None);"
        "runpy.run_module('hypergraph_lm', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "compare", "book"]
    options = {"env": os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, "text": True}
    table = subprocess.check_output([*command, "--no-neural"], **options)
    assert {"hybrid", "kneser_ney", "xz", "ppmd"} <= set(table.split())
    assert "pass --no-neural" in subprocess.run(command, capture_output=True, **options).stderr


@pytest.mark.parametrize(
    ("size", "arguments", "message"),
    [
        (0, "compare file --no-neural", "is empty"),
        (1999, "compare file --no-neural", "too small to split"),
        (study.MAX_BYTES + 1, "compare file --no-neural", "too large"),
        (0, "compare missing --no-neural", "No such file"),
        (0, "compare book --no-neural --budget 1000", "budget of 1,000 bytes is too small"),
        (0, "compare book --no-neural --artifact book", "already exists"),
        (0, "compare book --no-neural --artifact no/model", "not a folder"),
        (0, "score book book", "not a hypergraph-lm artifact"),
    ],
)
def test_bad_input_names_its_cause(folder, prose, capsys, size, arguments, message):
    (folder / "file").write_bytes(bytes(size))
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert message in capsys.readouterr().err
    assert (folder / "book").read_bytes() == prose
