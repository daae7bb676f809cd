"""A bounded random sample of rows, which two sets of rows can merge into that of both."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np

from ..base import Axes
from ..spec.random import mix64

ALONE = -1  # the group of a row that has no replicates
RESERVED = 4  # one place in this many is shared out evenly among the classes


@dataclass(frozen=True)
class Sample:
    numbers: Annotated[np.ndarray, Axes("rows", kinds="i")]  # each row's place in the whole
    x: Annotated[Any, Axes("rows", "width")]
    y: Annotated[np.ndarray, Axes("rows", "outputs")]
    weights: Annotated[np.ndarray, Axes("rows")]
    groups: Annotated[np.ndarray, Axes("rows", kinds="i")]

    @classmethod
    def of(cls, x: Any, y: np.ndarray) -> "Sample":
        return cls(np.arange(len(y)), x, y, np.ones(len(y)), np.full(len(y), ALONE))

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, index: np.ndarray | slice) -> "Sample":
        return Sample(*(getattr(self, field.name)[index, ...] for field in fields(self)))

    def with_weight(self) -> "Sample":
        """Less the rows that weigh nothing."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))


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
