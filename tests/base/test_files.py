import os
import signal
import stat
import subprocess
import sys

import pytest

from cascade_ref.base.files import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes, pipes and signals")


def write(path, text):
    with replacing(path) as temporary:
        temporary.write_text(text)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path, mode):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch()
    real.chmod(mode)
    link.symlink_to(real)
    with replacing(link) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
        temporary.write_text("new")
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", mode)
    assert link.is_symlink()


def test_a_new_file_has_the_usual_mode(tmp_path):
    write(tmp_path / "ours", "")
    (tmp_path / "usual").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_an_open_file_and_a_pipe_are_written_through(tmp_path):
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("a") as log:
        write(f"/dev/fd/{log.fileno()}", "new")
    assert (tmp_path / "log").read_text() == "old new"
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(tmp_path / "pipe", "through")
        assert reader.read() == "through"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_debris(tmp_path, name):
    (tmp_path / "out").write_text("old")
    program = f"""
import signal
from cascade_ref.base.files import replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with replacing("out") as first, replacing("other"):
    first.write_text("half")
    signal.raise_signal(signal.{name})
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert ended.returncode == -getattr(signal, name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_the_signal_handlers_are_put_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    write(tmp_path / "out", "")
    assert signal.getsignal(signal.SIGTERM) == before
