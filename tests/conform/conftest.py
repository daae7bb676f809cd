import pytest

from cascade_tools.cli import main
from cascade_tools.conform import load_cases


@pytest.fixture(scope="session")
def cases():
    return {case.id: case for case in load_cases()}


@pytest.fixture
def conform(capsys):
    def run(*arguments):
        status = main(["conform", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, printed.err if status == 2 else printed.out

    return run
