"""Looking inside the frozen stages: how large each field is, and how much the input moves it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import slices
from ..data import Rows
from ..spec.arrays import Array
from .stages import FrozenStages

DEAD = 1e-5  # below this share of its size, a field's variation is lost in float32 rounding
GAINS = {
    "transit": ("exciter.input_scaling", "exciter.weight_scaling"),
    "interstage": ("interstage_scale",),
    "orbit": ("reservoir.input_scaling",),
}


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


class Probe(dict[str, StageProbe]):
    """Each step's StageProbe by name, in order. Printing it gives a table."""

    ROWS = 256  # the most that one is made from

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state["_stages"])  # as releases 0.1 and 0.2 pickled it

    def __repr__(self) -> str:
        lines = [f"{name:<12}{s.level:>10.3g}{s.variation:>12.3g}" for name, s in self.items()]
        return "\n".join([f"{'stage':<12}{'level':>10}{'variation':>12}", *lines])

    def to_dict(self) -> dict[str, Any]:
        return {name: {"level": s.level, "variation": s.variation} for name, s in self.items()}

    @property
    def is_dead(self) -> bool:
        """Whether the features vary too little for anything to be learnt from them."""
        return self["features"].variation < DEAD

    def advice(self) -> str:
        """Which gain to raise, given that the features are dead."""
        names = list(self)
        first = next((name for name in names if self[name].variation < DEAD), "features")
        if first == "input":
            return "the samples in X are all but identical; centre and scale them"
        gains = [gain for name in names for gain in GAINS.get(name, ())]
        return f"the input is lost in the {first}; raise {' or '.join(gains) or 'readout_scale'}"


def probe(stages: FrozenStages, fields: Rows) -> Probe:
    """Of the first rows."""
    if fields.count == 0:
        raise ValueError("X has no samples")
    x = fields.read(slice(0, min(fields.count, fields.chunk_rows, Probe.ROWS)))
    found = {}
    for name, field in [("input", x), *stages.trace(fields.backend, x)]:
        host = np.array(fields.backend.memory.to_host(field))
        shown = field if fields.on_device else host
        found[name] = StageProbe.of(shown[0, ...] if fields.one_sample else shown, host)
    return Probe(found)


def require_lively(stages: FrozenStages, fields: Rows) -> None:
    """Refuse features that are all alike. The first few rows nearly always settle it."""
    if fields.count < 2:
        return
    features, first = fields.map(stages.transform, fields.width), None
    for part in [slice(0, 2), *slices(fields.count, features.chunk_rows)]:
        values = fields.backend.memory.to_host(features.read(part)).astype(np.float64)
        first = values[:1] if first is None else first
        if np.square(values - first).mean() > DEAD**2 * np.square(values).mean():
            return
    raise ValueError(
        f"the features vary across samples by under {DEAD:g} of their size, so nothing can "
        f"be learnt from them: {probe(stages, fields).advice()}"
    )
