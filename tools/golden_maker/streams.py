"""Random values from GCC's C++ library, through streams.cpp."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

DTYPES = {"words": np.uint64, "wide": np.float32, "narrow": np.float32, "shuffle": np.int32}


@functools.cache
def _built() -> tempfile.TemporaryDirectory[str]:
    folder, source = tempfile.TemporaryDirectory(), Path(__file__).with_suffix(".cpp")
    subprocess.run(["g++", "-O1", source, "-o", Path(folder.name, "streams")], check=True)
    return folder


@functools.cache
def draw(
    engine: str, seed: str | int, kind: str, count: int, low: float = 0, high: float = 1
) -> np.ndarray:
    arguments = map(str, (engine, seed, kind, count, low, high))
    lines = subprocess.check_output([Path(_built().name, "streams"), *arguments]).split()
    parse = float if DTYPES[kind] is np.float32 else int
    return np.array([parse(line) for line in lines], DTYPES[kind])
