import pytest

from cascade_ref.backends import lookup


@pytest.mark.slow
def test_auto_says_so_and_uses_numpy_if_numba_cannot_compile(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("numba").config, "DISABLE_JIT", 1)
    monkeypatch.setattr(lookup, "_failed", {"cupy"})
    with pytest.warns(UserWarning, match="numba backend to NumPy, because Numba cannot compile"):
        assert lookup.get_backend("auto").name == "numpy"
