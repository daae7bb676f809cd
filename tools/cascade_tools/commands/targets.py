"""`--target`: columns of the data file, or a file of their own."""

import argparse
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cascade_ref.checks import require_memory
from cascade_ref.data.columns import (
    Frame,
    Origin,
    Targets,
    folded,
    is_id,
    is_number,
    parse_number,
    read_targets,
)
from cascade_ref.spec.head import Task

from ..console import note
from ..tables import Format, Hints, Table, is_npy, read_npy, read_table
from .options import format_of

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # the spellings that int64 gives back unchanged
WHOLE = re.compile(r"^(-?\d+)[.,]0+$")


def target_columns(args: argparse.Namespace, table: Table) -> list[int]:
    """Those of the data file."""
    keys = getattr(args, "target", ())
    return [] if _target_file(keys, table) else table.columns.find_all(keys)


def id_columns(table: Table, columns: Sequence[int]) -> list[int]:
    if not table.columns.names:
        return []
    frame = table.frame(columns)
    return [j for k, j in enumerate(columns) if is_id(frame, k)]


class TargetColumns:
    """The targets as they are stored. Labels are read only once the task is known."""

    def __init__(self, args: argparse.Namespace, data: Table) -> None:
        self._table: Table | None = None
        path = _target_file(args.target, data)
        if path and is_npy(path):
            array = read_npy(path, text=True)
            columns = list(array.reshape(len(array), -1).T)
            self._frame = Frame.of_columns(columns, len(array), origin=Origin(path))
        else:
            self._table = table = _open_target_file(path, format_of(args)) if path else data
            self._columns = _without_ids(table, data) if path else target_columns(args, data)
            self._frame = table.frame(self._columns)
        if len(self._frame) != len(data):
            raise ValueError(
                f"{data.path} has {len(data)} row(s), but {path} has {len(self._frame)}"
            )
        named = [data.columns.find_all([keys]) for keys, kind in args.kind if kind == "category"]
        if not path and self._columns in named:
            self._frame = replace(self._frame, categorical=frozenset(self._frame.columns))

    def read(self, task: Task | None) -> Targets:
        if task == "classification" and self._frame.width > 1:
            raise ValueError(f"classification takes one target column, got {self._frame.width}")
        targets = read_targets(self._frame, task)
        is_labels = targets.task == "classification" and len(targets.y) > 0
        if not (is_labels and self._table and self._table.is_text):
            return targets
        cells = np.array(self._table.text(self._columns[0]), object)[targets.known]
        return replace(targets, y=_labels(cells.tolist()))


def _target_file(keys: Sequence[str], table: Table) -> str | None:
    if len(keys) != 1 or is_number(keys[0]) or table.columns.named(keys[0]) is not None:
        return None
    return keys[0] if is_npy(keys[0]) or Path(keys[0]).is_file() else None


def _open_target_file(path: str, form: Format) -> Table:
    own = Format(decimal=form.decimal, encoding=form.encoding)
    return read_table(path, own, Hints(sure=True, keep_empty_rows=True))


def _without_ids(table: Table, data: Table) -> list[int]:
    """A file of targets may carry an index, as pandas writes it. It must agree with the data's."""
    columns = list(range(table.columns.width))
    ids = id_columns(table, columns)[: len(columns) - 1]
    for j in ids:
        name, theirs = table.columns.name(j), data.columns.names or ()
        twin = data.columns.named(name) if theirs else None
        if twin is not None and len(data) == len(table) and data.text(twin) != table.text(j):
            raise ValueError(
                f"{table.path} and {data.path} differ in {table.columns.label(j)}: "
                "put their rows in the same order"
            )
        note(f"{table.columns.label(j)} of {table.path} is an ID, so it is not a target")
    return [j for j in columns if j not in ids]


def _labels(cells: list[str]) -> np.ndarray:
    """As written. Two spellings are one class if they differ as 1 and 1.0 do, or as forms of é."""
    first: dict[str, str] = {}
    spelling = {
        cell: first.setdefault(WHOLE.sub(r"\1", unicodedata.normalize("NFC", cell)), cell)
        for cell in dict.fromkeys(cells)
    }
    classes = list(first.values())
    _mention_lookalikes(classes)
    require_memory(4 * len(cells) * max(map(len, classes)), "the labels")
    labels = np.array(list(map(spelling.__getitem__, cells)))
    return labels.astype(np.int64) if all(map(INTEGER.fullmatch, classes)) else labels


def _mention_lookalikes(classes: list[str]) -> None:
    """They stay apart, since "a" and "A" may well be two classes."""
    first: dict[object, str] = {}
    for label in classes:
        value = parse_number(label)
        other = first.setdefault(folded(label).rstrip(".") if np.isnan(value) else value, label)
        if other != label:
            note(f"{other!r} and {label!r} are separate classes")
            return
