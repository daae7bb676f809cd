"""The report on a run: by stage, as text or JSON."""

import math
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from ..console import text_table
from .manifest import VERSION, Case
from .traits import in_common, traits
from .verdict import Result, Status

SHOWN = 3  # failures of a stage that the text gives in full
MIN_PASSED = 5  # beside a lone failure, for what sets that case apart to be worth saying


@dataclass(frozen=True)
class Report:
    subject: str
    results: list[Result]
    cases: dict[str, Case]
    arguments: Sequence[str] = ()  # those that run the same subject again

    @property
    def passed(self) -> bool:
        found = counts(self.results)
        return found["passed"] > 0 and found["failed"] == 0

    @property
    def stages(self) -> dict[str, list[Result]]:
        stages: dict[str, list[Result]] = {}
        for result in self.results:
            stages.setdefault(result.stage, []).append(result)
        return stages

    def rerun(self, result: Result) -> str:
        return shlex.join(["cascade", "conform", "--id", result.id, *self.arguments])

    def details(self, result: Result) -> Iterator[str]:
        """What is known about a failure beyond its reason."""
        if wrong := [str(block) for block in result.blocks if block.wrong]:
            yield f"wrong: {'; '.join(wrong)}"
        if right := [block.name for block in result.blocks if not block.wrong]:
            yield f"right: {'; '.join(right)}"
        for line in result.intermediates:
            yield f"intermediate {line}"
        yield f"rerun: {self.rerun(result)}"

    def to_text(self) -> str:
        rows = [[stage, *counts(rs).values(), _nearest(rs)] for stage, rs in self.stages.items()]
        parts = [self._times(), text_table(["stage", *get_args(Status), "error/tolerance"], rows)]
        parts += ["\n".join(self._failures(stage)) for stage in self.stages]
        return "\n\n".join(filter(None, [*parts, self._summary()]))

    def to_dict(self) -> dict[str, Any]:
        stages = [
            {
                "stage": stage,
                "counts": counts(results),
                "in_common": self._in_common(stage),
                "cases": [_plain(result) | {"rerun": self.rerun(result)} for result in results],
            }
            for stage, results in self.stages.items()
        ]
        header = {"version": VERSION, "subject": self.subject, "passed": self.passed}
        return header | {"counts": counts(self.results), "stages": stages}

    def _failures(self, stage: str) -> Iterator[str]:
        """The simplest cases first: they leave the fewest places to look."""
        failed = [result for result in self.stages[stage] if result.status == "failed"]
        if not failed:
            return
        failed.sort(key=lambda result: len(traits(self.cases[result.id])))
        yield f"{stage}: {len(failed)} of {len(self.stages[stage])} failed"
        if shared := self._in_common(stage):
            yield f"  {shared}"
        if self._is_alone(failed[0]):
            yield (
                f"  No other case of this stage, or of an earlier one, failed. It was written "
                f'against "{failed[0].catches}", but other mistakes fail it too.'
            )
        for result in failed[:SHOWN]:
            yield f"  {result.id}: {result.reason}"
            yield from (f"    {line}" for line in self.details(result))
        if rest := " ".join(result.id for result in failed[SHOWN:]):
            margins: dict[str, Any] = {"initial_indent": "  also: ", "subsequent_indent": "    "}
            yield textwrap.fill(rest, 100, break_on_hyphens=False, **margins)

    def _is_alone(self, failure: Result) -> bool:
        first = next(result for result in self.results if result.status == "failed")
        found = counts(self.stages[failure.stage])
        alone = failure is first and found["failed"] == 1 and found["passed"] >= MIN_PASSED
        return alone and failure.worst is not None

    def _in_common(self, stage: str) -> str:
        def valid(status: Status) -> list[Case]:
            found = (self.cases[one.id] for one in self.stages[stage] if one.status == status)
            return [case for case in found if not case.rejected]

        return in_common(valid("failed"), valid("passed"))

    def _times(self) -> str:
        rows = [
            [r.id, f"{1e3 * r.seconds:,.1f}", f"{1e3 * r.our_seconds:,.1f}"]
            for r in self.results
            if r.our_seconds is not None
        ]
        return text_table(["case", "ms", "ours, ms"], rows) if rows else ""

    def _summary(self) -> str:
        text = ", ".join(f"{n} {status}" for status, n in counts(self.results).items() if n)
        if self.passed:
            return f"PASS {self.subject}: {text}"
        first = next((result.stage for result in self.results if result.status == "failed"), None)
        advice = f"Fix the {first} stage first." if first else "No case ran."
        return f"FAIL {self.subject}: {text or 'nothing selected'}. {advice}"


def settled(results: Sequence[Result], required: Sequence[str] = ()) -> list[Result]:
    """Only a whole stage may be unsupported, and not one that is `required`."""
    attempted = {result.stage for result in results if result.status != "unsupported"}

    def settle(result: Result) -> Result:
        if result.status != "unsupported" or result.stage not in {*attempted, *required}:
            return result
        why = "other cases of it ran" if result.stage in attempted else "it was asked for"
        return replace(result, status="failed", reason=f"stage unsupported, though {why}")

    return [settle(result) for result in results]


def counts(results: Sequence[Result]) -> dict[str, int]:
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
