"""The generator's own guards. CI runs the whole of `make_golden.py --check`."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def maker(oracle):
    for wheel in ("cascade", "cnn", "esn", "etalon", "wtf"):
        oracle(f"hypercube_{wheel}")
    return importlib.import_module("make_golden")


@pytest.fixture
def fresh(maker, monkeypatch, tmp_path):
    """The packing cases alone, written to tmp_path."""
    monkeypatch.setattr(maker, "STAGES", [maker.packing_cases.packing_cases])
    maker.write(tmp_path, *maker.generate())
    return maker.generate()


def test_the_generator_never_imports_the_library(maker):
    code = "import sys, make_golden; sys.exit('cascade_ref' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(maker.__file__).parent, check=True)


@pytest.mark.parametrize(
    ("file", "shift", "status"),
    [("out.fields", 5e-6, 0), ("out.fields", 2e-5, 1), ("in.images", 1e-6, 1)],
)
def test_check_allows_rounding_in_outputs_only(
    maker, fresh, tmp_path, monkeypatch, file, shift, status
):
    path = tmp_path / "arrays" / f"packing-low.{file}.npy"
    np.save(path, np.load(path) + np.float32(shift))
    before = path.read_bytes()
    monkeypatch.setattr(sys, "argv", ["make_golden.py", "--check", "--folder", str(tmp_path)])
    assert maker.main() == status
    assert path.read_bytes() == before


def test_check_finds_an_edited_manifest_and_a_lost_file(maker, fresh, tmp_path):
    stored = json.loads((tmp_path / "manifest.json").read_text())
    stored["cases"][0]["expected"]["fields"]["tolerance"] *= 1.5
    stored["cases"][1]["config"]["pad_value"] = 0.0
    del stored["cases"][2]
    (tmp_path / "manifest.json").write_text(json.dumps(stored))
    (tmp_path / "arrays" / "packing-full.in.images.npy").unlink()
    found = "\n".join(maker.differences(tmp_path, *fresh))
    for phrase in ("packing-low:", "packing-mnist:", "'packing-crop'", "images.npy is missing"):
        assert phrase in found


def test_a_rejection_must_be_the_originals(maker):
    valid = next(maker.packing_cases.packing_cases())
    with pytest.raises(ValueError, match="the original accepts it"):
        maker.build(replace(valid, rejected=True), {})


@pytest.mark.parametrize(("seed", "cause"), [(1, "a stop test"), (4, "a secant step")])
def test_a_seed_that_is_sensitive_to_rounding_is_refused(maker, seed, cause):
    if not shutil.which("g++") and os.environ.get("CI") != "true":
        pytest.skip("there is no g++")
    config = {"dim": 6, "reservoir": maker.frozen_cases.recurrence(3, seed)}
    with pytest.raises(ValueError, match=cause):
        maker.build(maker.Recipe("radius", "close", "", config), {})
