"""Targets: coding labels or values for the readout and back, a chunk at a time."""

import math
import operator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import lazy
from .backend import Backend
from .config import ReadoutConfig
from .moments import Moments
from .ordering import FEW_GROUPS, task_by_order
from .rows import Rows, numeric_array, require_finite
from .spec.head import Task, one_hot

MAX_GUESSED_CLASSES = 20  # this many evenly used whole numbers are classes, with no more evidence
MAX_TALLY = 5000  # more different whole numbers than this are values
Sample: TypeAlias = tuple[np.ndarray, np.ndarray]
Tally: TypeAlias = tuple[np.ndarray, np.ndarray] | None  # (values, counts); None if not classes


@dataclass(frozen=True)
class Labels:
    """Output k stands for classes[k]."""

    classes: np.ndarray  # sorted

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def positions(self, y: Any, first_row: int = 0) -> np.ndarray:
        """Each label's class index, or −1 for one that is not a class."""
        labels = label_array(y, first_row)
        if (labels.dtype.kind == "U") != (self.classes.dtype.kind == "U"):
            raise ValueError(f"y holds labels like {labels[:1].tolist()}, but {self._known()}")
        index = np.minimum(np.searchsorted(self.classes, labels), self.outputs - 1)
        return np.where(self.classes[index] == labels, index, -1).astype(np.int64)

    def encode(self, y: Any, first_row: int = 0) -> np.ndarray:
        index = self.positions(y, first_row)
        if (index < 0).any():
            row = int(np.argmin(index))
            label = label_array(y)[row].item()
            place = f"in row {first_row + row}"
            raise ValueError(f"y has the label {label!r} {place}, but {self._known()}")
        return index

    def matrix(self, y: Any, first_row: int = 0) -> np.ndarray:
        """What a ridge fit aims at: (samples, outputs)."""
        return one_hot(self.encode(y, first_row), self.outputs)

    def _known(self) -> str:
        if self.classes.dtype.kind == "i" and (self.classes == np.arange(self.outputs)).all():
            return f"a class index is an integer from 0 to {self.outputs - 1}"
        return f"the classes are {self.classes[:20].tolist()}{' …' * (self.outputs > 20)}"


@dataclass(frozen=True)
class Values:
    """Regression targets. The readout learns (y − offset) / scale."""

    outputs: int
    flat: bool  # y was 1-D, so predictions are too
    offset: np.ndarray | None = None
    scale: np.ndarray | None = None

    def checked(self, y: Any, first_row: int = 0) -> np.ndarray:
        values = value_array(y, first_row)
        if values.shape[1] != self.outputs:
            raise ValueError(
                f"y must have {self.outputs} value(s) per sample (readout.num_outputs), "
                f"got {values.shape[1]}"
            )
        return values

    def encode(self, y: Any, first_row: int = 0) -> np.ndarray:
        values = self.checked(y, first_row)
        if self.offset is not None:
            values = (values - self.offset) / self.scale
        with np.errstate(over="ignore"):
            values = np.asarray(values, np.float32, order="C")
        return require_finite("y, as float32,", values, first_row)

    matrix = encode


Coding = Labels | Values


def paired_targets(rows: Rows, y: Any, backend: Backend) -> Any:
    """y as a NumPy or Dask array, with one entry for each of one or more rows."""
    if y is None:
        raise ValueError("y is required: give a label or a value for each sample")
    if lazy.is_lazy(y):
        y = lazy.checked_array("y", y)
    else:
        y = backend.to_host(backend.asarray(y)) if backend.owns(y) else _host_array(y)
    if rows.single and y.shape[:1] != (1,):
        y = y[None]
    if y.ndim == 0 or len(y) != rows.count:
        raise ValueError(f"X has {rows.count} samples, but y has shape {y.shape}")
    if y.ndim > 2 or 0 in y.shape[1:]:
        raise ValueError(f"y must have shape (samples,) or (samples, outputs), got {y.shape}")
    if rows.count == 0:
        raise ValueError("X has no samples")
    return y


def _host_array(y: Any) -> np.ndarray:
    if np.ma.is_masked(y):
        raise ValueError("y has masked values; fill them in or drop their rows")
    array = np.asarray(y)
    # NumPy would turn a NaN in a list of text into the label "nan".
    return np.asarray(y, object) if array.dtype.kind == "U" and isinstance(y, list) else array


def label_array(y: Any, first_row: int = 0) -> np.ndarray:
    """1-D labels, all numbers or all text, none missing."""
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label per sample, got shape {labels.shape}")
    if labels.dtype.kind in "OT":
        text = [isinstance(label, str) for label in labels]
        if any(text) and not all(text):
            row = text.index(False)
            raise ValueError(f"y mixes text labels with {labels[row]!r} in row {first_row + row}")
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "US":
        return labels.astype(str)
    return require_finite("y", numeric_array("y", labels), first_row)


def value_array(y: Any, first_row: int = 0) -> np.ndarray:
    """Finite (samples, outputs) regression targets."""
    values = numeric_array("y", y)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"y must have shape (samples,) or (samples, outputs), got {values.shape}")
    require_finite("y", values, first_row)
    return values[:, None] if values.ndim == 1 else values


def with_task(
    config: ReadoutConfig, y: Any, classes: Any = None, sample: Sample | None = None
) -> ReadoutConfig:
    """`config` with a task. Naming classes or weighting them means classification."""
    named = classes is not None or config.class_weights is not None
    return config.replace(
        task=config.task or ("classification" if named else guess_task(y, sample))
    )


def guess_task(y: Any, sample: Sample | None = None) -> Task:
    """Text and booleans are classes. Whole numbers are too, if they behave like labels.

    `sample` is some standardised rows and their targets. It settles the doubtful cases: the rows
    of a quantity drift smoothly with it, while neighbouring labels have nothing in common.
    """
    y = y if lazy.is_lazy(y) else np.asarray(y)
    if y.ndim == 2 and y.shape[1] > 1:
        return "regression"
    if label_array(y[:1]).dtype.kind in "Ub":
        return "classification"
    tally = lazy.fold(_tally, _merge_tallies, y)
    if tally is None or 2 * len(tally[0]) > max(len(y), 4):
        return "regression"
    values, counts = tally
    even = counts.min() >= max(2, counts.max() / 4)
    if len(values) <= (MAX_GUESSED_CLASSES if even else FEW_GROUPS):
        return "classification"
    if evidence := sample and task_by_order(sample[0], label_array(sample[1])):
        return evidence
    numbered = values[0] in (0, 1) and values[-1] == int(values[0]) + len(values) - 1
    thin_tail = not even and counts.min() < 5  # as counts and prices have
    names = not thin_tail and (numbered or len(values) <= MAX_GUESSED_CLASSES)
    return "classification" if names else "regression"


def _tally(first: int, y: np.ndarray) -> Tally:
    labels = label_array(y, first)
    if labels.dtype.kind not in "iu" and (labels.dtype.kind != "f" or (labels % 1).any()):
        return None
    values, counts = np.unique(labels, return_counts=True)
    return (values, counts) if len(values) <= MAX_TALLY else None


def _merge_tallies(a: Tally, b: Tally) -> Tally:
    if a is None or b is None:
        return None
    values, index = np.unique(np.concatenate([a[0], b[0]]), return_inverse=True)
    counts = np.bincount(index, np.concatenate([a[1], b[1]]))
    return (values, counts) if len(values) <= MAX_TALLY else None


def choose_coding(
    config: ReadoutConfig, y: Any, classes: Any = None, standardise: bool = False
) -> tuple[ReadoutConfig, Coding]:
    """The coding for an array of targets, and `config`, which names the task, with its outputs."""
    coding: Coding
    if config.task == "classification":
        coding = _labels(config.num_outputs, y, classes, standardise)
    else:
        offset = scale = None
        if standardise:
            moments = lazy.fold(_moments, operator.add, y)
            offset, scale = moments.mean, moments.deviation
        coding = Values(config.num_outputs or math.prod(y.shape[1:]), y.ndim == 1, offset, scale)
    return config.replace(num_outputs=coding.outputs), coding


def _moments(first: int, y: np.ndarray) -> Moments:
    return Moments.of("y", value_array(y, first))


def _distinct(first: int, y: np.ndarray) -> np.ndarray:
    return np.unique(label_array(y, first))


def _labels(outputs: int | None, y: Any, classes: Any, any_labels: bool) -> Labels:
    """Numbers are class indices when the config gives the class count, unless `any_labels`."""
    found = lazy.fold(_distinct, np.union1d, y) if classes is None else _distinct(0, classes)
    indices = outputs is not None and classes is None and found.dtype.kind in "iuf"
    if indices and not (any_labels and len(found) == outputs):
        return Labels(np.arange(outputs or 0))
    if len(found) < 2:
        raise ValueError(f"classification needs two or more classes, got 1 class: {found.tolist()}")
    if outputs not in (None, len(found)):
        raise ValueError(f"readout.num_outputs is {outputs}, but y has {len(found)} classes")
    return Labels(found)
