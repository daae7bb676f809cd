"""A case before the original has been run on it."""

import zlib
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

Config: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class Recipe:
    stage: str
    name: str
    catches: str
    config: Config
    inputs: Arrays = field(default_factory=dict)
    rejected: bool = False
    own_rule: bool = False  # this package rejects it, whatever the original does

    @property
    def id(self) -> str:
        return f"{self.stage}-{self.name}"


def uniform(label: str, *shape: int) -> np.ndarray:
    """float32 values on (−1, 1). RandomState's stream is the same in every NumPy release."""
    return np.random.RandomState(zlib.crc32(label.encode())).uniform(-1, 1, shape).astype("f4")
