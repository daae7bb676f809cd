"""The golden cases and their arrays. Any bytes give either cases or a ManifestError."""

import fnmatch
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cascade_golden import FOLDER
from cascade_ref.base import DAMAGE, Arrays, PathLike, checks, parse_npy

FORMAT, VERSION = "cascade-golden", 1
MAX_BYTES = 1 << 26  # of the manifest, and of all its arrays together
MAX_HEADER = 1 << 16  # bytes of an .npy file
# Each stage's inputs, in the order in which to build the stages.
STAGES = {
    "random": (),
    "transit": ("fields",),
    "radius": (),
    "orbit": ("fields",),
    "cascade": ("fields",),
    "initial": (),
    "forward": ("weights", "fields"),
    "step": ("weights", "fields", "targets"),
    "training": ("fields", "targets"),
    "packing": ("images",),
    "end_to_end": ("fields", "targets", "queries"),
    "series": ("inputs",),
    "score": ("weights", "fields", "targets"),
    "strict": (),  # those of the stage that its config names in "as"
}
WORD = r"\w[\w.-]{0,99}"  # names become file names, so they hold no separator


class ManifestError(ValueError):
    """The golden files are damaged, or of a format that this version does not know."""


class Expected(NamedTuple):
    values: np.ndarray
    tolerance: float  # absolute, for each value


@dataclass(frozen=True)
class Case:
    id: str
    stage: str
    catches: str
    origin: str
    config: dict[str, Any]
    inputs: Arrays
    rejected: bool
    expected: dict[str, Expected]

    @property
    def runs_as(self) -> str:
        """The stage whose work the case asks for."""
        return _runs_as(self.stage, self.config)

    @property
    def settings(self) -> dict[str, Any]:
        """The config as that stage takes it."""
        return {name: value for name, value in self.config.items() if name != "as"}


def load_cases(folder: PathLike = FOLDER) -> list[Case]:
    """Every case in `folder`, by default those that ship with the package."""
    path = Path(folder, "manifest.json")
    try:
        return parse_manifest(read_bounded(path, MAX_BYTES), path.parent)
    except ValueError as error:
        raise ManifestError(f"cannot use {path}: {error}") from error


def parse_manifest(content: bytes, folder: Path) -> list[Case]:
    """The cases, in build order. Their arrays are read from `folder`."""
    where = ""
    try:
        manifest = _typed("the manifest", json.loads(content), dict)
        checks.choice("format", manifest["format"], [FORMAT])
        if manifest["version"] != VERSION:
            checks.refuse("version", f"{VERSION} for this cascade-ref", manifest["version"])
        reader = _Reader(folder, MAX_BYTES)
        cases: dict[str, Case] = {}
        for i, entry in enumerate(_typed("cases", manifest["cases"], list)):
            where = f"cases[{i}]: "
            case = reader.case(_typed("a case", entry, dict))
            if cases.setdefault(case.id, case) is not case:
                raise ValueError(f"the id {case.id} is used twice")
    except json.JSONDecodeError as error:
        raise ManifestError(f"it is not valid JSON: {error}") from error
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ManifestError(f"{where}{cause}") from error
    return sorted(cases.values(), key=lambda case: list(STAGES).index(case.stage))


def select(
    cases: Sequence[Case],
    stages: Sequence[str] = (),
    ids: Sequence[str] = (),
    skip: Sequence[str] = (),
) -> list[Case]:
    """The cases of any of `stages` that match any glob in `ids` and none in `skip`."""

    def matching(patterns: Sequence[str]) -> set[str]:
        found = {p: {c.id for c in cases if fnmatch.fnmatchcase(c.id, p)} for p in patterns}
        if unmatched := [pattern for pattern, names in found.items() if not names]:
            raise ValueError(f"no case matches {unmatched[0]!r}; `cascade conform --list` has them")
        return set().union(*found.values())

    wanted = (matching(ids) if ids else {case.id for case in cases}) - matching(skip)
    return [case for case in cases if case.id in wanted and case.stage in (stages or STAGES)]


def read_bounded(path: Path, limit: int) -> bytes:
    """A regular file of at most `limit` bytes. A pipe or a device could block for ever."""
    try:
        if not path.is_file():
            raise ValueError(f"there is no file {path.name}")
        if path.stat().st_size > limit:
            raise ValueError(f"{path.name} is over the limit of {limit:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path.name}: {error.strerror}") from error


def read_numbers(path: Path, limit: int) -> np.ndarray:
    """An .npy file of integers or floats, read without trusting its header."""
    content = read_bounded(path, limit)
    try:
        array = parse_npy(content)
    except DAMAGE as error:
        raise ValueError(f"{path.name} is not a valid .npy file: {error}") from error
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{path.name} must hold integers or floats, got {array.dtype}")
    return array


def read_output(path: Path, values: int) -> np.ndarray:
    """A port's .npy file, which has room for that many values."""
    return read_numbers(path, MAX_HEADER + 8 * values)


def write_arrays(arrays: Arrays, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)


@dataclass
class _Reader:
    folder: Path
    room: int  # bytes that its arrays may still take

    def case(self, entry: dict[str, Any]) -> Case:
        stage = checks.choice("stage", entry["stage"], list(STAGES))
        config, inputs, expected = (
            _typed(key, entry[key], dict) for key in ("config", "inputs", "expected")
        )
        needed = list(STAGES[_runs_as(stage, config)])
        if set(inputs) != set(needed):
            checks.refuse(f"the inputs of {stage}", str(needed), list(inputs))
        if checks.flag("rejected", entry["rejected"]) == bool(expected):
            raise ValueError("a case must either be rejected or have expected outputs")
        return Case(
            _matching("id", entry["id"], WORD),
            stage,
            _line("catches", entry["catches"]),
            _line("origin", entry["origin"]),
            config,
            {name: self.array(file) for name, file in inputs.items()},
            entry["rejected"],
            {_matching("an output", name, WORD): self.output(o) for name, o in expected.items()},
        )

    def output(self, entry: Any) -> Expected:
        values = self.array(_typed("an output", entry, dict)["file"])
        return Expected(values, checks.number("tolerance", entry["tolerance"], 0))

    def array(self, file: Any) -> np.ndarray:
        path = self.folder / _matching("a file", file, rf"arrays/{WORD}\.npy")
        array = read_numbers(path, self.room)
        self.room -= array.nbytes
        if array.size == 0 or array.ndim == 0 or not np.isfinite(array).all():
            raise ValueError(f"{path.name} must be an array of one or more finite values")
        return array


def _runs_as(stage: str, config: dict[str, Any]) -> str:
    if stage != "strict":
        return stage
    return checks.choice("as", config["as"], [other for other in STAGES if other != "strict"])


def _typed(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        checks.refuse(name, "a JSON object" if kind is dict else "a list", value)
    return value


def _matching(name: str, value: Any, pattern: str) -> str:
    if not (isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII)):
        checks.refuse(name, f"text of the form {pattern}", value)
    return value


def _line(name: str, value: Any) -> str:
    if not (isinstance(value, str) and value and value.isprintable()):
        checks.refuse(name, "one line of text", value)
    return value
