"""Judging what an implementation did with a case."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from cascade_ref.base import Arrays

from .manifest import Case, Expected
from .places import OUTPUT_AXES, WeightBlock, blocks, place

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
    place: str  # the index in words, or empty

    def __str__(self) -> str:
        got, expected = (
            f"{x:.9g}" if isinstance(x, float) else x for x in (self.got, self.expected)
        )
        where = f" ({self.place})" if self.place else ""
        text = f"{self.output}{list(self.index)}{where} is {got}, expected {expected}"
        if self.tolerance == 0:
            return f"{text} exactly"
        return f"{text} ± {self.tolerance:g}: {self.ratio:,.1f} times the tolerance"


@dataclass(frozen=True)
class Tally:
    """How many values of an output, or of one block of the weights, are out of tolerance."""

    name: str
    wrong: int
    total: int
    moved: float | None = None  # if the step changed every one by this multiple of what it should

    def __str__(self) -> str:
        moved = "" if self.moved is None else f", moved {self.moved:.3g} times as far as expected"
        return f"{self.wrong:,} of {self.total:,} in {self.name}{moved}"


@dataclass(frozen=True)
class Result:
    id: str
    stage: str
    catches: str
    status: Status
    reason: str = ""  # why it did not pass
    worst: Worst | None = None
    outputs: tuple[Tally, ...] = ()
    blocks: tuple[Tally, ...] = ()  # only if a weight is wrong
    intermediates: tuple[str, ...] = ()  # a line on each that a failing port wrote
    seconds: float = field(default=0.0, compare=False)
    our_seconds: float | None = field(default=None, compare=False)

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @classmethod
    def of(cls, case: Case, status: Status, reason: str = "", **more: Any) -> "Result":
        return cls(case.id, case.stage, case.catches, status, reason, **more)


def judge_rejection(case: Case, message: str) -> Result:
    if case.rejected:
        return Result.of(case, "passed")
    return Result.of(case, "failed", f"rejected a valid case: {message or 'no message'}")


def judge(case: Case, outputs: Arrays) -> Result:
    """The verdict on a run that ended normally, with an array for each expected output."""
    if case.rejected:
        return Result.of(case, "failed", f"accepted a case that must be rejected: {case.catches}")
    for name, (values, _) in case.expected.items():
        got = outputs[name]
        if got.shape != values.shape:
            reason = f"{name} has shape {got.shape}, expected {values.shape}"
            return Result.of(case, "failed", reason)
        if values.dtype.kind != "f" and got.dtype.kind == "f":
            return Result.of(case, "failed", f"{name} must hold integers, got {got.dtype}")
    ratios = {name: in_tolerances(outputs[name], one) for name, one in case.expected.items()}
    each = (_worst(case, name, outputs[name], ratios[name]) for name in ratios)
    worst = max(each, key=lambda candidate: candidate.ratio)
    tallies = tuple(Tally(name, int((r > 1).sum()), r.size) for name, r in ratios.items())
    if worst.ratio <= 1:
        return Result.of(case, "passed", worst=worst, outputs=tallies)
    counts = " and ".join(str(tally) for tally in tallies if tally.wrong)
    by_block: tuple[Tally, ...] = ()
    if "weights" in ratios and (ratios["weights"] > 1).any():
        weights = outputs["weights"].ravel(), ratios["weights"].ravel()
        by_block = tuple(_block_tally(case, block, *weights) for block in blocks(case))
    reason = f"{worst}. Wrong values: {counts}"
    return Result.of(case, "failed", reason, worst=worst, outputs=tallies, blocks=by_block)


def in_tolerances(got: np.ndarray, expected: Expected) -> np.ndarray:
    """Each value's error over the tolerance. Over 1 is wrong, and NaN counts as infinite."""
    values, tolerance = expected
    # As Python integers, 64-bit words neither round nor wrap.
    wide = np.float64 if values.dtype.kind == "f" else object
    with np.errstate(all="ignore"):
        errors = np.abs(got.astype(wide) - values.astype(wide)).astype(np.float64)
        errors[np.isnan(errors)] = math.inf
        return np.where(errors == 0, 0.0, errors / tolerance)


def _worst(case: Case, name: str, got: np.ndarray, ratios: np.ndarray) -> Worst:
    values, tolerance = case.expected[name]
    index = tuple(map(int, np.unravel_index(ratios.argmax(), ratios.shape)))
    where = place(case, OUTPUT_AXES.get(name, ()), index)
    found = float(got[index]) if values.dtype.kind == "f" else got.item(index)
    return Worst(name, index, found, values.item(index), tolerance, ratios.item(index), where)


def _block_tally(case: Case, block: WeightBlock, got: np.ndarray, ratios: np.ndarray) -> Tally:
    wrong = int((ratios[block.part] > 1).sum())
    moved = _common_factor(case, block.part, got) if wrong and "weights" in case.inputs else None
    return Tally(block.name, wrong, math.prod(block.shape), moved)


def _common_factor(case: Case, part: slice, got: np.ndarray) -> float | None:
    """The one factor, if there is one, that takes every expected change to the change made."""
    values, tolerance = case.expected["weights"]
    start = case.inputs["weights"][part].astype(np.float64)
    wanted, made = values[part] - start, got[part] - start
    if (np.abs(wanted) > tolerance).sum() < 2 or not np.isfinite(made).all():
        return None  # any one change is some multiple of another
    with np.errstate(all="ignore"):
        factor = float(made @ wanted / (wanted @ wanted))
        return factor if np.abs(made - factor * wanted).max() <= tolerance else None
