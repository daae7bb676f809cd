import numpy as np
import pytest

from hypergraph_lm import study
from hypergraph_lm.artifact import Artifact
from hypergraph_lm.models import Models
from hypergraph_lm.settings import DEFAULT_BUDGET, NetworkSize


@pytest.fixture(scope="session")
def prose():
    """About 13 KB of made-up words with Zipf frequencies."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlucm")
    words = ["".join(rng.choice(letters, rng.integers(2, 8))) for _ in range(150)]
    return " ".join(words[i % 150] for i in rng.zipf(1.3, 2500)).encode()


@pytest.fixture(scope="session")
def text(prose):
    return np.frombuffer(prose, np.uint8)


@pytest.fixture(scope="session")
def tiny_network():
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # on matrices this small, threads only wait for each other
    yield NetworkSize(layers=2, width=32, window=11, steps=40)
    torch.set_num_threads(threads)


@pytest.fixture(scope="session", params=["no-neural", "neural"])
def network(request):
    return request.getfixturevalue("tiny_network") if request.param == "neural" else None


@pytest.fixture(scope="session")
def models(prose, network):
    train, tuning, _ = study.split(prose)
    return Models(Artifact.from_bytes(study.build(train, tuning, DEFAULT_BUDGET, network, 0)[0]))
