"""Any bytes give either cases or a ManifestError."""

import contextlib
import io
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascade_golden import FOLDER
from cascade_tools.conform import ManifestError, load_cases, manifest

WHOLE = json.loads((FOLDER / "manifest.json").read_text())
ENTRY = next(case for case in WHOLE["cases"] if case["id"] == "transit-subcube-1")
OUTPUT = ENTRY["expected"]["features"]
BRIEF = settings(max_examples=150, deadline=None, derandomize=True, database=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=3,
)


def encoded(header=None, **changes):
    return json.dumps(WHOLE | {"cases": [ENTRY | changes]} | (header or {})).encode()


def with_output(**changes):
    return encoded(expected={"features": OUTPUT | changes})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    (folder / "arrays").mkdir()
    for file in ENTRY["inputs"]["fields"], OUTPUT["file"]:
        shutil.copy(FOLDER / file, folder / file)
    header = io.BytesIO()
    claim = {"descr": "<f4", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(header, claim)
    (folder / "arrays" / "boast.npy").write_bytes(header.getvalue())
    np.save(folder / "arrays" / "pickle.npy", np.array([{}]))
    np.save(folder / "arrays" / "nan.npy", np.array([np.nan]))
    return folder


def load(folder, content):
    (folder / "manifest.json").write_bytes(content)
    return load_cases(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_reads_in_any_json_encoding(folder, encoding):
    (case,) = load(folder, encoded().decode().encode(encoding))
    assert (case.id, case.config) == (ENTRY["id"], ENTRY["config"])
    assert (case.expected["features"].values == np.load(FOLDER / OUTPUT["file"])).all()


DAMAGED = {
    "not valid JSON": b"",
    "must be a JSON object": b"[]",
    "it lacks 'format'": b"{}",
    "recursion": b"[" * 100_000,
    "version must be 1": encoded({"version": 2}),
    "used twice": encoded({"cases": [ENTRY, ENTRY]}),
    "stage must be one of": encoded(stage="transits"),
    "id must be": encoded(id="../elsewhere"),
    "one line of text": encoded(catches="\x1b[2J"),
    "inputs of transit": encoded(inputs={}),
    "it lacks 'as'": encoded(stage="strict"),
    "as must be one of": encoded(stage="strict", config={"as": "strict"}),
    "either be rejected or": encoded(expected={}),
    "tolerance must be a finite": with_output(tolerance=float("inf")),
    "a file must be": with_output(file="arrays/../../outside.npy"),
    "no file gone.npy": with_output(file="arrays/gone.npy"),
    "boast.npy is not a valid": with_output(file="arrays/boast.npy"),
    "pickle.npy is not a valid": with_output(file="arrays/pickle.npy"),
    "finite values": with_output(file="arrays/nan.npy"),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(folder, message):
    with pytest.raises(ManifestError, match=message):
        load(folder, DAMAGED[message])


def test_one_file_named_many_times_counts_against_the_limit(folder, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_BYTES", 50_000)
    entries = [ENTRY | {"id": f"case-{i}"} for i in range(100)]
    with pytest.raises(ManifestError, match="over the limit"):
        manifest.parse_manifest(encoded({"cases": entries}), folder)


def spliced(content):
    """The bytes with a short run replaced."""
    return st.builds(
        lambda at, cut, new: content[:at] + new + content[at + cut :],
        st.integers(0, len(content)),
        st.integers(0, 4),
        st.binary(max_size=4),
    )


@pytest.mark.slow
@BRIEF
@given(
    spliced(encoded())
    | st.builds(lambda key, value: encoded({key: value}), st.sampled_from(list(WHOLE)), JSON)
    | st.builds(lambda key, value: encoded(**{key: value}), st.sampled_from(list(ENTRY)), JSON)
    | st.builds(lambda key, value: with_output(**{key: value}), st.sampled_from(list(OUTPUT)), JSON)
)
def test_fuzzed_manifest(folder, content):
    with contextlib.suppress(ManifestError):
        assert all(case.rejected or case.expected for case in load(folder, content))


@BRIEF
@given(spliced((FOLDER / OUTPUT["file"]).read_bytes()[:128]))
@pytest.mark.slow
def test_fuzzed_array_header(folder, header):
    (folder / "arrays" / "fuzzed.npy").write_bytes(header + bytes(4 * 96))
    with contextlib.suppress(ManifestError):
        (case,) = load(folder, with_output(file="arrays/fuzzed.npy"))
        assert case.expected["features"].values.nbytes <= 128 + 4 * 96
