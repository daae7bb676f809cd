"""Reading MNIST's IDX files, gzipped or not."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np

MAX_BYTES = 1 << 30


def read_mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 images and labels of part "train" or "t10k"."""
    images = _read_idx(_find(folder, f"{part}-images", 3), 3)
    labels = _read_idx(_find(folder, f"{part}-labels", 1), 1)
    if len(images) != len(labels):
        raise ValueError(f"{folder} has {len(images)} {part} images but {len(labels)} labels")
    return images, labels


def _find(folder: Path, stem: str, axes: int) -> Path:
    for path in sorted(folder.glob(f"{stem}[-.]idx{axes}-ubyte*")):
        if path.is_file():
            return path
    raise FileNotFoundError(f"{folder} has no {stem}-idx{axes}-ubyte, with or without .gz")


def _read_idx(path: Path, axes: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if file.read(4) != bytes([0, 0, 8, axes]):
                raise ValueError(f"it does not start like bytes on {axes} axes")
            shape = [int.from_bytes(file.read(4)) for _ in range(axes)]
            if (size := math.prod(shape)) > MAX_BYTES:
                raise ValueError(f"its shape {shape} is past the limit of {MAX_BYTES:,} bytes")
            if len(content := file.read(size + 1)) != size:
                raise ValueError(f"its data does not match its shape {shape}")
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a usable IDX file: {error}") from error
    return np.frombuffer(content, np.uint8).reshape(shape)
