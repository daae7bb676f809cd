import ctypes.util
import subprocess
import sys

import pytest


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
@pytest.mark.slow
def test_without_a_driver_auto_is_silent_and_never_imports_cupy():
    code = (
        f"import sys; sys.path = {sys.path}; from cascade_ref.backends import why_unavailable; "
        "assert why_unavailable('cupy') and 'cupy' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
