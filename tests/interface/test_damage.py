"""Any bytes give a model or a ValueError, and no allocation is sized by an unchecked header."""

import contextlib
import copy
import io
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig, Conv, Pool, compat, hcnw
from cascade_ref.base.archive import read_archive, write_archive

pytestmark = pytest.mark.slow

X = np.random.default_rng(0).normal(size=(12, 32))
ODD = [
    None,
    True,
    -1,
    0,
    3,
    2**31 - 1,
    2**70,
    10**400,
    0.5,
    1e308,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    {},
]


def damaged_bytes(content, count):
    rng = random.Random(0)
    for _ in range(count):
        data = bytearray(content)
        at = rng.randrange(min(len(data), rng.choice([64, 1024, len(data)])))
        new = rng.choice(
            [b"", rng.randbytes(1), rng.randbytes(8), b"\xff\xff\xff\x7f", b"99999999"]
        )
        data[at : rng.choice([at, at + len(new), at + len(new), at + 1, len(data)])] = new
        yield bytes(data)


def damaged_json(document):
    """Every node in turn is dropped, or replaced by odd values."""
    rng = random.Random(0)

    def paths(node, path):
        keys = (
            node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        )
        for key in keys:
            yield path, key
            yield from paths(node[key], (*path, key))

    for path, key in paths(document, ()):
        for odd in [..., *rng.sample(ODD, 7)]:
            node = root = copy.deepcopy(document)
            for step in path:
                node = node[step]
            if odd is ...:
                del node[key]
            else:
                node[key] = odd
            yield root


@contextlib.contextmanager
def survey():
    """Yield `attempt(load)`. At the end, some must have been refused, in little memory."""
    refused = []

    def attempt(load):
        try:
            load()
        except ValueError as error:
            refused.append(str(error))

    tracemalloc.start()
    try:
        yield attempt
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert len(refused) > 20 and all(refused)


@pytest.fixture(params=["cnn", "ridge"])
def model(request):
    readout = {"epochs": 1, "layers": [Conv(2, batch_norm=True), Pool()]}
    if request.param == "ridge":
        settings = {"dim": 5}
        return Cascade(settings=settings, backend="numpy").fit(X[:, :3], list("abc") * 4)
    return Cascade(CascadeConfig(dim=5).replace(readout=readout), backend="numpy").fit(X, X[:, 0])


def test_model_files(model, tmp_path):
    path = tmp_path / "model.npz"
    model.save(path, resumable=True)
    content, (header, arrays) = path.read_bytes(), read_archive(path)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with survey() as attempt:
        for data in [
            *damaged_bytes(content, 100),
            *(d[::-1] for d in damaged_bytes(content[::-1], 200)),
        ]:
            path.write_bytes(data)
            attempt(lambda: Cascade.load(path, "numpy"))
        for document in damaged_json(header):
            write_archive(path, document, arrays)
            attempt(lambda: Cascade.load(path, "numpy"))
        for name, member in members.items():  # a fresh zip, so that its checksums are right
            for data in damaged_bytes(member, 12):
                with zipfile.ZipFile(path, "w") as archive:
                    for other, value in (members | {name: data}).items():
                        archive.writestr(other, value)
                attempt(lambda: Cascade.load(path, "numpy"))


@pytest.mark.parametrize("dialect", ["cascade", "hcnn"])
def test_hcnw_files_and_sidecars(tmp_path, dialect):
    config = CascadeConfig(dim=5).replace(readout={"epochs": 1, "layers": [Conv(2), Pool()]})
    hcnw.save(Cascade(config, backend="numpy").fit(X, X[:, 0]).readout, tmp_path / "r", dialect)
    weights, sidecar = tmp_path / "r.hcnw", tmp_path / "r.arch.json"
    documents = [json.dumps(d).encode() for d in damaged_json(json.loads(sidecar.read_text()))]
    with survey() as attempt:
        for path, extra in [(weights, []), (sidecar, [*documents, b"[" * 100_000])]:
            good = path.read_bytes()
            for data in [*damaged_bytes(good, 300), *extra]:
                path.write_bytes(data)
                attempt(lambda: hcnw.load(tmp_path / "r", "numpy"))
            path.write_bytes(good)


def test_the_originals_pickles(tmp_path):
    path = tmp_path / "model"
    gains = {"exciter_input_scaling": 1, "reservoir_input_scaling": 1, "exciter_subcube_dim": 2}
    model = compat.Cascade(5, **gains, readout_epochs=1, readout_conv_channels=1, backend="numpy")
    model.fit(X, X[:, 0]).save(path)

    def load():
        try:
            compat.Cascade.load(path, backend="numpy")
        except TypeError as error:  # the original's answer to a pickle of something else
            assert "Expected Cascade" in str(error)

    with survey() as attempt:
        for data in damaged_bytes(path.read_bytes(), 500):
            path.write_bytes(data)
            attempt(load)
