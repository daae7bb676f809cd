"""A bounded random sample of rows, which two sets of rows can merge into that of both."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..spec.random import mix64
from .arrays import numeric_array, require_finite
from .columns.cells import Texts
from .intake import as_targets, targets_alone
from .rows import Chunk, Rows

ALONE = -1  # the group of a row that has no replicates
RESERVED = 4  # one place in this many is shared out evenly among the classes


@dataclass(frozen=True)
class Sample:
    numbers: np.ndarray  # each row's place in the whole
    x: Any
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, x: Any, y: np.ndarray, first_row: int = 0, notes: Any = None) -> "Sample":
        """Consecutive rows, with their part of `row_notes`."""
        numbers = np.arange(first_row, first_row + len(y))
        if notes is None:
            return cls(numbers, x, y, np.ones(len(y)), np.full(len(y), ALONE))
        return cls(numbers, x, y, np.array(notes[:, 0]), notes[:, 1].astype(np.int64))

    @classmethod
    def of_chunk(cls, chunk: Chunk, x: Any, y: np.ndarray, rows_before: int = 0) -> "Sample":
        """From a fold beside (targets, notes). Rows that weigh nothing are left out."""
        sample = cls.of(x, y, rows_before + chunk.first_row, chunk.beside[1])
        return sample if sample.weights.all() else sample.take(np.flatnonzero(sample.weights))

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, index: np.ndarray | slice) -> "Sample":
        return Sample(*(getattr(self, field.name)[index, ...] for field in fields(self)))


def random_order(numbers: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """An order of which any start is a random sample, and holds some of even the rarest label.

    It goes by row number, so it does not depend on how the rows were cut into chunks.
    """
    order = np.argsort(mix64(numbers.astype(np.uint64)), kind="stable")  # type: ignore[arg-type]
    if labels is None:
        return order
    _, index, counts = np.unique(labels[order], return_inverse=True, return_counts=True)
    place = np.arange(len(order))
    within = np.empty(len(order), np.int64)
    within[np.argsort(index, kind="stable")] = place - np.repeat(np.cumsum(counts) - counts, counts)
    return order[np.argsort(np.minimum(place, within * RESERVED * len(counts)), kind="stable")]


def own_groups(groups: np.ndarray) -> np.ndarray:
    """The same groups, with a number of its own for each row that is alone."""
    return np.where(groups == ALONE, -1 - np.arange(len(groups)), groups)


def row_weights(sample_weight: Any, rows: Rows) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = numeric_array("sample_weight", _column(sample_weight, rows, "sample_weight"))
    weights = require_finite("sample_weight", weights.astype(np.float64))
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but is in row {weights.argmin()}")
    if weights.max() == 0:
        raise ValueError("sample_weight is zero for every row: some weights must be above zero")
    return weights


def row_groups(groups: Any, rows: Rows) -> np.ndarray | None:
    """A number for each row's group. It depends on the name alone, so later batches agree."""
    if groups is None:
        return None
    texts = Texts.of(_column(groups, rows, "groups"))
    numbers = [zlib.crc32(text.encode()) if text else ALONE for text in texts.distinct]
    return np.array(numbers, np.int64)[texts.index]


def row_notes(count: int, weights: np.ndarray | None, groups: np.ndarray | None) -> Rows:
    """Each row's (weight, group), to go beside the targets in a fold."""
    notes = np.broadcast_to([1.0, ALONE], (count, 2))
    if weights is not None or groups is not None:
        notes = notes.copy()
    if weights is not None:
        notes[:, 0] = weights
    if groups is not None:
        notes[:, 1] = groups
    return targets_alone(notes)


def _column(values: Any, rows: Rows, name: str) -> np.ndarray:
    column = np.asarray(as_targets(values, rows, name).source)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one entry for each sample, got shape {column.shape}")
    return column
