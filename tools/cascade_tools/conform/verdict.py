"""Judging what an implementation did with a case."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .manifest import Arrays, Case, Expected

Status: TypeAlias = Literal["passed", "failed", "unsupported"]


@dataclass(frozen=True)
class Worst:
    """The value that is furthest from its golden one, measured in tolerances."""

    output: str
    index: tuple[int, ...]
    got: float
    expected: float
    tolerance: float
    ratio: float  # error over tolerance; infinite for NaN, or a miss where none is allowed

    def __str__(self) -> str:
        got, expected = (
            f"{x:.9g}" if isinstance(x, float) else x for x in (self.got, self.expected)
        )
        text = f"{self.output}{list(self.index)} is {got}, expected {expected}"
        if self.tolerance == 0:
            return f"{text} exactly"
        return f"{text} ± {self.tolerance:g}: {self.ratio:,.1f} times the tolerance"


@dataclass(frozen=True)
class Result:
    id: str
    stage: str
    catches: str
    status: Status
    reason: str = ""  # why it did not pass
    worst: Worst | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @classmethod
    def of(
        cls, case: Case, status: Status, reason: str = "", worst: Worst | None = None
    ) -> "Result":
        return cls(case.id, case.stage, case.catches, status, reason, worst)


def judge_rejection(case: Case, message: str) -> Result:
    if case.rejected:
        return Result.of(case, "passed")
    return Result.of(case, "failed", f"rejected a valid case: {message or 'no message'}")


def judge(case: Case, outputs: Arrays) -> Result:
    """The verdict on a run that ended normally, with an array for each expected output."""
    if case.rejected:
        return Result.of(case, "failed", "accepted a case that must be rejected")
    for name, (values, _) in case.expected.items():
        got = outputs[name]
        if got.shape != values.shape:
            reason = f"{name} has shape {got.shape}, expected {values.shape}"
            return Result.of(case, "failed", reason)
        if values.dtype.kind != "f" and got.dtype.kind == "f":
            return Result.of(case, "failed", f"{name} must hold integers, got {got.dtype}")
    each = (_worst(name, outputs[name], expected) for name, expected in case.expected.items())
    worst = max(each, key=lambda candidate: candidate.ratio)
    if worst.ratio <= 1:
        return Result.of(case, "passed", worst=worst)
    return Result.of(case, "failed", str(worst), worst)


def _worst(name: str, got: np.ndarray, expected: Expected) -> Worst:
    values, tolerance = expected
    # As Python integers, 64-bit words neither round nor wrap.
    wide = np.float64 if values.dtype.kind == "f" else object
    with np.errstate(all="ignore"):
        got, values = got.astype(wide), values.astype(wide)
        errors = np.abs(got - values).astype(np.float64)
    errors[np.isnan(errors)] = math.inf
    index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    error = errors.item(index)
    ratio = error / tolerance if tolerance else math.inf if error else 0.0
    return Worst(name, index, got.item(index), values.item(index), tolerance, ratio)
