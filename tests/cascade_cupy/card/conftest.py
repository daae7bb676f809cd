import pytest

from cascade_cupy import launching, trials
from cascade_ref.backends import get_backend, lookup


@pytest.fixture
def gpu():
    return get_backend("cupy")


@pytest.fixture
def machine(request):
    """The host's stand-in for the cards, for a test that must count, limit or break something."""
    try:
        return request.getfixturevalue("host_gpu")
    except pytest.FixtureLookupError:
        pytest.skip("this test needs the host GPU")


@pytest.fixture
def plant(machine, gpu, monkeypatch):
    """`plant(old, new)` edits every kernel's source, on a card that has had no trials."""

    def forget():
        launching.raw_kernel.cache_clear()
        trials.run_once.cache_clear()

    def edit(old, new):
        forget()
        machine.settings.edit = lambda source: source.replace(old, new)

    monkeypatch.setattr(lookup, "_failed", set())
    yield edit
    forget()


@pytest.fixture(autouse=True)
def without_numba(monkeypatch):
    """When `auto` leaves the card, there is then nothing to compile."""
    monkeypatch.setattr(lookup, "NAMES", ("cupy", "numpy"))
