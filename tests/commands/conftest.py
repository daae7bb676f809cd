from pathlib import Path

import pytest

from cascade_tools.cli import main
from tests.commands.small_table import table


@pytest.fixture
def cascade(tmp_path, monkeypatch, capsys):
    """Runs a command line in a fresh folder. Gives stdout, or the one line of an error."""
    monkeypatch.chdir(tmp_path)
    Path("small.json").write_text('{"dim": 6, "T": 3}')
    table()

    def run(line, code=0):
        assert main([*line.split(), "--backend", "numpy"]) == code
        out, err = capsys.readouterr()
        run.notes = err
        if code != 2:
            return out
        assert not out
        assert err.count("\n") == 1
        return err

    return run
