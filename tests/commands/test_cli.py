import os
import subprocess
import sys

import pytest

from cascade_tools.cli import main
from tests.commands.small_table import FIT, WORDS


def test_no_bar_is_drawn_into_a_pipe(cascade):
    cascade(FIT)
    assert cascade.notes == ""


@pytest.mark.slow
def test_a_few_rows_import_nothing_slow(cascade):
    cascade(FIT)
    program = "import sys, cascade_tools.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", program, "predict", "m.npz", "t.csv"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    words = subprocess.check_output(command, env=environment, encoding="utf-8").split()
    assert words[1:61] == WORDS.tolist()
    assert {"numba", "cupy", "scipy", "pandas", "pyarrow", "narwhals", "tqdm"}.isdisjoint(words)


def test_ctrl_c_during_the_imports_is_quiet(monkeypatch, capsys):
    def interrupt(name):
        raise KeyboardInterrupt

    monkeypatch.setattr("importlib.import_module", interrupt)
    assert main(["fit", "--help"]) == 130
    assert capsys.readouterr() == ("", "")
