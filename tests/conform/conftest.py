import pytest

from cascade_tools.conform import load_cases


@pytest.fixture(scope="session")
def cases():
    return {case.id: case for case in load_cases()}
