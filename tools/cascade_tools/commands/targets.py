"""`--target`: columns of the data file, or a file of their own."""

import argparse
import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cascade_ref.base import checks
from cascade_ref.data import (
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


def file_targets(args: argparse.Namespace, data: Table, task: Task | None) -> Targets:
    path, table = _target_file(args.target, data), None
    if path and is_npy(path):
        array = read_npy(path, text=True)
        cells = list(array.reshape(len(array), -1).T)
        frame = Frame.of_columns(cells, len(array), origin=Origin(path))
    else:
        table = _open_target_file(path, format_of(args)) if path else data
        columns = _without_ids(table, data) if path else target_columns(args, data)
        frame = table.frame(columns)
    if len(frame) != len(data):
        raise ValueError(f"{data.path} has {len(data)} row(s), but {path} has {len(frame)}")
    named = [data.columns.find_all([keys]) for keys, kind in args.kind if kind == "category"]
    if not path and columns in named:
        frame = replace(frame, categorical=frozenset(frame.columns))
    if task == "classification" and frame.width > 1:
        raise ValueError(f"classification takes one target column, got {frame.width}")
    targets = read_targets(frame, task)
    if not (table and table.is_text):
        return targets

    @functools.cache
    def labels() -> np.ndarray:
        written = np.array(table.text(columns[0]), object)
        return _labels((written if targets.known is None else written[targets.known]).tolist())

    return replace(targets, labels=labels)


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
    checks.require_memory(4 * len(cells) * max(map(len, classes)), "the labels")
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
