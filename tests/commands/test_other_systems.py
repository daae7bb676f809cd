"""What Windows does to a command, as far as it can be imitated."""

import io
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest

from cascade_ref.base import replacing
from cascade_tools.cli import main
from cascade_tools.raman.results import result_names


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_a_report_survives_a_legacy_code_page(monkeypatch):
    Path("s.csv").write_text("\n".join(["CO₂", *map(str, range(30))]), "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["forecast", "s.csv", "--horizon", "2", "--backend", "numpy"]) == 0
    assert rb"CO\u2082" in sys.stdout.buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("absolute", [False, True])
def test_a_wildcard_that_the_shell_left_is_expanded(rng, tmp_path, capsys, absolute):
    for name in ("a.txt", "b.txt", "c.dat"):
        np.savetxt(name, np.c_[np.arange(200, 400), 500 + rng.normal(size=200)])
    assert main(["raman", "correct", str(tmp_path / "*.txt") if absolute else "*.txt"]) == 0
    assert "corrected 2 of 2" in capsys.readouterr().out


def test_files_of_one_name_on_two_drives_are_told_apart():
    class OnDrive(PureWindowsPath):
        def resolve(self):
            return self

    names = result_names([OnDrive("C:/data/a.txt"), OnDrive("D:/a.txt")])
    assert names == ["C_data_a.txt", "D_a.txt"]


@pytest.mark.parametrize("refused", ["open", "replace"])
def test_a_file_that_another_program_holds_is_named_and_kept(monkeypatch, refused):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    Path("p.csv").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(Path, refused, refuse)
        cause = "cannot write p.csv: Access is denied. It may be open in another program"
        with pytest.raises(PermissionError, match=cause), replacing("p.csv"):
            assert refused == "replace"  # or else it was refused before the work
    assert Path("p.csv").read_text() == "old"
