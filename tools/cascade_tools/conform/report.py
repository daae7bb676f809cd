"""The report on a run: by stage, as text or JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from ..console import text_table
from .manifest import VERSION
from .verdict import Result, Status


@dataclass(frozen=True)
class Report:
    subject: str
    results: list[Result]

    @classmethod
    def of(cls, subject: str, results: Sequence[Result], required: Sequence[str] = ()) -> "Report":
        """Only a whole stage may be unsupported, and not one that is `required`."""
        attempted = {result.stage for result in results if result.status != "unsupported"}

        def settle(result: Result) -> Result:
            if result.status != "unsupported" or result.stage not in {*attempted, *required}:
                return result
            why = "other cases of it ran" if result.stage in attempted else "it was asked for"
            return replace(result, status="failed", reason=f"stage unsupported, though {why}")

        return cls(subject, [settle(result) for result in results])

    @property
    def passed(self) -> bool:
        counts = _counts(self.results)
        return counts["passed"] > 0 and counts["failed"] == 0

    @property
    def stages(self) -> dict[str, list[Result]]:
        stages: dict[str, list[Result]] = {}
        for result in self.results:
            stages.setdefault(result.stage, []).append(result)
        return stages

    def to_text(self) -> str:
        rows = [[stage, *_counts(rs).values(), _nearest(rs)] for stage, rs in self.stages.items()]
        blocks = [text_table(["stage", *get_args(Status), "error/tolerance"], rows)]
        for stage, results in self.stages.items():
            lines = [
                f"  {result.id}: {result.reason}\n    built to catch: {result.catches}"
                for result in results
                if result.status == "failed"
            ]
            blocks += ["\n".join([f"{stage}:", *lines])] * bool(lines)
        return "\n\n".join([*blocks, self._summary()])

    def to_dict(self) -> dict[str, Any]:
        stages = [
            {"stage": stage, "counts": _counts(results), "cases": [_plain(r) for r in results]}
            for stage, results in self.stages.items()
        ]
        header = {"version": VERSION, "subject": self.subject, "passed": self.passed}
        return header | {"counts": _counts(self.results), "stages": stages}

    def _summary(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in _counts(self.results).items() if n)
        if self.passed:
            return f"PASS {self.subject}: {counts}"
        first = next((result.stage for result in self.results if result.status == "failed"), None)
        advice = f"Fix the {first} stage first." if first else "No case ran."
        return f"FAIL {self.subject}: {counts or 'nothing selected'}. {advice}"


def _counts(results: Sequence[Result]) -> dict[str, int]:
    found = Counter(result.status for result in results)
    return {status: found[status] for status in get_args(Status)}


def _nearest(results: Sequence[Result]) -> str:
    ratios = [result.worst.ratio for result in results if result.worst]
    return f"{max(ratios):.3g}" if ratios else "-"


def _plain(result: Result) -> dict[str, Any]:
    """JSON has no NaN or infinity, and its readers round 64-bit words, so those become text."""
    entry = asdict(result)
    for key, value in (entry["worst"] or {}).items():
        if isinstance(value, int) or (isinstance(value, float) and not math.isfinite(value)):
            entry["worst"][key] = str(value)
    return entry
