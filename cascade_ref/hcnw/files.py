"""Writing and reading the pair of files."""

import json
import os
import struct
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import Backend
from ..base import PathLike, replacing
from ..data.target_coding import Values
from ..readout import Readout
from ..spec.layers import Pool
from .sidecar import Dialect, describe, interpret

MAGIC, VERSION = b"HCNW", 1
HEADER = struct.Struct("<4sI7iQ")


class HcnwError(ValueError):
    """A file is damaged, or is for another architecture."""


def save(readout: Readout, stem: PathLike, dialect: Dialect = "cascade") -> None:
    """Write both files, for `hypercube_cascade` (dialect "cascade") or `hypercube_cnn` ("hcnn")."""
    write(readout, stem, describe(readout, dialect))


def write(readout: Readout, stem: PathLike, sidecar: Mapping[str, Any]) -> None:
    weights = _in_target_units(readout).astype("<f4")
    header = HEADER.pack(MAGIC, VERSION, *_header_fields(readout).values())
    weights_path, sidecar_path = _paths(stem)
    with replacing(weights_path) as first, replacing(sidecar_path) as second:
        first.write_bytes(header + weights.tobytes())
        second.write_text(json.dumps(sidecar, indent=2) + "\n")


def load(stem: PathLike, backend: str | Backend = "auto", threads: int | None = None) -> Readout:
    """The Readout that both files describe."""
    weights_path, sidecar_path = _paths(stem)
    if weights_path.exists() and not sidecar_path.exists():
        raise HcnwError(
            f"{sidecar_path} is missing, and the weights alone do not give the architecture; "
            "build a Readout with it and use load_into"
        )
    readout = _read_sidecar(sidecar_path, backend=backend, threads=threads)
    return _initialise(readout, weights_path)


def load_into(readout: Readout, stem: PathLike) -> None:
    """Put the weights into a readout of the same architecture. The sidecar may be missing."""
    weights_path, sidecar_path = _paths(stem)
    if sidecar_path.exists():
        theirs = describe(_read_sidecar(sidecar_path), "hcnn")
        _require_equal(sidecar_path, theirs, describe(readout, "hcnn"))
    _initialise(readout, weights_path)


def _paths(stem: PathLike) -> tuple[Path, Path]:
    base = os.fspath(stem).removesuffix(".hcnw").removesuffix(".arch.json")
    return Path(base + ".hcnw"), Path(base + ".arch.json")


def _header_fields(readout: Readout) -> dict[str, int]:
    architecture = readout.architecture
    pools = sum(isinstance(layer, Pool) for layer in architecture.layers)
    return {
        "start_dim": architecture.dim,
        "final_dim": architecture.dim - pools,
        "num_outputs": architecture.outputs,
        "input_channels": architecture.input_channels,
        "task": int(readout.config.task == "regression"),
        "conv_count": len(architecture.layers) - pools,
        "pool_count": pools,
        "weight_count": architecture.weight_count,
    }


def _in_target_units(readout: Readout) -> np.ndarray:
    """The weights, with any scaling of the targets folded into the head: the file has no other."""
    weights = readout.weights.astype(np.float64)
    assert readout.model_ is not None
    coding = readout.model_.coding
    if isinstance(coding, Values) and coding.scale is not None:
        *_, (channels, dim) = readout.architecture.extents()
        bias = weights[-coding.outputs :]
        head = weights[-coding.outputs * ((channels << dim) + 1) : -coding.outputs]
        head *= np.repeat(coding.scale, channels << dim)
        bias[:] = bias * coding.scale + coding.offset
    return weights


def _read_sidecar(path: Path, **options: Any) -> Readout:
    try:
        return interpret(json.loads(path.read_bytes()), **options)
    except KeyError as error:
        raise HcnwError(f"{path} lacks the field {error}") from error
    except (ValueError, RecursionError) as error:
        raise HcnwError(f"{path} is not a usable sidecar: {error}") from error


def _initialise(readout: Readout, path: Path) -> Readout:
    content = path.read_bytes()
    if len(content) < HEADER.size or not content.startswith(MAGIC):
        raise HcnwError(f"{path} does not start with an HCNW header")
    expected = {"version": VERSION} | _header_fields(readout)
    found = dict(zip(expected, HEADER.unpack_from(content)[1:], strict=True))
    _require_equal(path, found, expected)
    if len(content) != (size := HEADER.size + 4 * expected["weight_count"]):
        raise HcnwError(f"{path} has {len(content)} bytes, but its weight_count needs {size}")
    try:
        readout.initialise(np.frombuffer(content, "<f4", offset=HEADER.size))
    except ValueError as error:
        raise HcnwError(f"{path}: {error}") from error
    if readout.model_ and isinstance(coding := readout.model_.coding, Values):
        unscaled = Values(coding.outputs, coding.flat)  # as the file's outputs are
        readout.model_ = replace(readout.model_, coding=unscaled)
    return readout


def _require_equal(path: Path, found: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    for key, value in expected.items():
        if found[key] != value:
            raise HcnwError(f"{path} has a mismatch on {key}: {found[key]!r}, not {value!r}")
