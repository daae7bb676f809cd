"""The original's folders: Training/ and Validation/, of X.data.txt, X.label.txt and xaxis.txt."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..tables import read_line

DATA, LABEL, AXIS = ".data.txt", ".label.txt", "xaxis.txt"


@dataclass(frozen=True)
class Labelled:
    axis: np.ndarray
    spectra: np.ndarray  # (count, points)
    baselines: np.ndarray


def axis_for(path: Path, points: int) -> np.ndarray:
    """The axis of an X.data.txt: the one beside it, or else the point numbers."""
    beside = path.with_name(AXIS)
    return _line(beside, points) if beside.is_file() else np.arange(points, dtype=np.float64)


def read_split(folder: Path) -> Labelled:
    paths = sorted(folder.glob(f"*{DATA}"), key=lambda path: (len(path.name), path.name))
    if not paths:
        raise ValueError(f"{folder} holds no X{DATA} files")
    labels = [path.with_name(path.name.removesuffix(DATA) + LABEL) for path in paths]
    for label in labels:
        if not label.is_file():
            raise ValueError(f"{label} is missing: every X{DATA} needs its X{LABEL}")
    points = len(read_line(paths[0]))
    spectra, baselines = (np.array([_line(p, points) for p in files]) for files in (paths, labels))
    return Labelled(axis_for(paths[0], points), spectra, baselines)


def _line(path: Path, points: int) -> np.ndarray:
    values = read_line(path)
    if len(values) != points:
        raise ValueError(f"{path} has {len(values)} values, but the first spectrum has {points}")
    return values
