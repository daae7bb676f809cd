"""What the parts of the series study have in common. A part's StudyReport draws on one Axes."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from cascade_ref.backends import Backend
from cascade_ref.linear.forward import ForwardSplit

from ...console import text_table
from ...plots import log_y
from ..report import StudyReport

Options: TypeAlias = dict[str, Any]  # a model's backend and threads
ScoreTable: TypeAlias = dict[str, dict[str, float]]  # by row, then by column
Result = TypeVar("Result")
WASHOUT = 100


def timed(job: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def nrmse(found: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square((found - truth) / truth.std(axis=0)))))


def tuned_ridge(candidates: Iterable[np.ndarray], y: np.ndarray, cut: int) -> float:
    """The NRMSE after `cut`, of the features and penalty that do best in the fifth before it."""
    scores = []
    for x in candidates:
        split = ForwardSplit.of(Backend(), [(x[WASHOUT:cut], y[WASHOUT:cut])], cut - WASHOUT)
        errors = {exponent: split.error(exponent) for exponent in range(-12, 3, 2)}
        exponent = min(errors, key=errors.__getitem__)
        weights = split.weights(split.penalty(exponent))
        scores.append((errors[exponent], nrmse(x[cut:] @ weights[:-1] + weights[-1], y[cut:])))
    return min(scores)[1]


def report(title: str, results: ScoreTable, drawn: Iterable[str], **summary: float) -> StudyReport:
    """A table of the results, and a chart of the `drawn` columns."""
    columns = list(next(iter(results.values())))
    rows = [[name, *(f"{row[c]:.3g}" for c in columns)] for name, row in results.items()]
    lines = [f"{name.replace('_', ' ')}: {value:.3f}" for name, value in summary.items()]
    text = "\n".join([title, text_table(["", *columns], rows), *lines])
    return StudyReport(
        text, {"rows": results, **summary}, partial(_draw, title, results, list(drawn))
    )


def _draw(
    title: str, results: Mapping[str, Mapping[str, float]], columns: list[str], axes: Any
) -> None:
    for column, marker in zip(columns, "osx+", strict=False):
        axes.plot(list(results), [row[column] for row in results.values()], marker, label=column)
    low, high = axes.dataLim.intervaly
    if 0 < 10 * low < high:
        log_y(axes)
    axes.set_xticks(range(len(results)), results, rotation=35, ha="right", fontsize=7)
    axes.set_title(title)
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
