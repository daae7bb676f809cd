"""A text column as a target: class labels as the user wrote them, or values."""

import re
import sys
import unicodedata
from collections.abc import Iterable

import numpy as np

from cascade_ref.checks import require_memory
from cascade_ref.data.columns import folded, is_number
from cascade_ref.data.columns import is_gap as is_missing
from cascade_ref.data.columns import parse_number as parse
from cascade_ref.data.intake import targets_alone
from cascade_ref.data.task import MAX_GUESSED_CLASSES, guess_task
from cascade_ref.spec.head import Task

from ..tables import Table

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # the spellings that int64 gives back unchanged
CODE = re.compile(r"0\d+")  # 007 is a name, not an amount
WHOLE = re.compile(r"^(-?\d+)[.,]0+$")


def read_target(table: Table, column: int, task: Task | None) -> tuple[np.ndarray, Task | None]:
    """The targets and their task, which stays None where only the features can settle it."""
    cells = table.text(column)
    if "" in cells:
        row = cells.index("")
        raise ValueError(f"{table.place(row, column)}: the target is empty")
    task = task or _guess(table, column, cells)
    if task == "regression" or (task is None and not all(map(INTEGER.fullmatch, cells))):
        return table.numbers([column])[:, 0], task
    spelling = _spellings(dict.fromkeys(cells))
    classes = list(dict.fromkeys(spelling.values()))
    _mention_lookalikes(classes)
    require_memory(4 * len(cells) * max(map(len, classes)), f"the labels of {table.path}")
    known = np.array(list(spelling.values()))
    if all(map(INTEGER.fullmatch, classes)):
        known = known.astype(np.int64)
    place = {cell: k for k, cell in enumerate(spelling)}
    return known[np.fromiter(map(place.__getitem__, cells), np.intp)], task


def _guess(table: Table, column: int, cells: list[str]) -> Task | None:
    """A few bad cells among values must be reported, and not turn every value into a class."""
    distinct = set(cells)
    numbers = set(filter(is_number, distinct))
    words = [cell for cell in distinct - numbers if not is_missing(cell)]
    if len(numbers) > len(words) and not any(map(CODE.fullmatch, numbers)):
        values = table.numbers([column], gaps=True)[:, 0]
        known = np.isfinite(values)
        task, few = guess_task(targets_alone(values[known])), len(distinct) <= MAX_GUESSED_CLASSES
        return task if (few and task == "classification") or not known.all() else None
    if len(distinct) > max(MAX_GUESSED_CLASSES, len(cells) // 2):
        raise ValueError(
            f"{table.path}: the target, {table.columns.label(column)}, has {len(distinct)} "
            f"different texts in {len(cells)} rows, such as {cells[0][:40]!r}: "
            "make them plain numbers, or if they are classes give --task classification"
        )
    return "classification"


def _spellings(cells: Iterable[str]) -> dict[str, str]:
    """Each cell's first spelling, where two differ only as 1 and 1.0 do, or as forms of é do."""
    first: dict[str, str] = {}
    return {
        cell: first.setdefault(WHOLE.sub(r"\1", unicodedata.normalize("NFC", cell)), cell)
        for cell in cells
    }


def _mention_lookalikes(classes: list[str]) -> None:
    """They stay apart, since "a" and "A" may well be two classes."""
    first: dict[object, str] = {}
    for label in classes:
        value = parse(label, ".")
        other = first.setdefault(folded(label).rstrip(".") if np.isnan(value) else value, label)
        if other != label:
            print(f"cascade: note: {other!r} and {label!r} are separate classes", file=sys.stderr)
            return
