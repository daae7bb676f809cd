"""Looking inside the frozen stages: how large each field is, and how much the input moves it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .spec.arrays import Array

DEAD = 1e-5  # below this share of its size, a field's variation is lost in float32 rounding


@dataclass(frozen=True)
class StageProbe:
    field: Array  # (samples, N)
    level: float  # mean |value|
    variation: float  # the deviation across samples, as a share of the field's RMS: 0 to 1

    @classmethod
    def of(cls, field: Array, host: np.ndarray) -> "StageProbe":
        size = np.square(host, dtype=np.float64).mean()
        spread = host.var(axis=0, dtype=np.float64).mean()
        level = float(np.abs(host).mean(dtype=np.float64))
        return cls(field, level, float(np.sqrt(spread / size)) if size else 0.0)


class Probe(Mapping[str, StageProbe]):
    """Each step's StageProbe by name, in order. Printing it gives a table."""

    def __init__(self, stages: dict[str, StageProbe]) -> None:
        self._stages = stages

    def __getitem__(self, name: str) -> StageProbe:
        return self._stages[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)

    def __repr__(self) -> str:
        lines = [f"{name:<12}{s.level:>10.3g}{s.variation:>12.3g}" for name, s in self.items()]
        return "\n".join([f"{'stage':<12}{'level':>10}{'variation':>12}", *lines])

    def to_dict(self) -> dict[str, Any]:
        return {name: {"level": s.level, "variation": s.variation} for name, s in self.items()}

    def advice(self) -> str:
        """Which gain to raise, given that the features are dead."""
        names = list(self)
        first = next((name for name in names if self[name].variation < DEAD), "features")
        if first == "input":
            return "the samples in X are all but identical; centre and scale them"
        gains = ["exciter.input_scaling", "exciter.weight_scaling"] * ("transit" in names)
        gains += ["interstage_scale"] * ("interstage" in names)
        gains += ["reservoir.input_scaling"] * ("orbit" in names)
        return f"the input is lost in the {first}; raise {' or '.join(gains) or 'readout_scale'}"
