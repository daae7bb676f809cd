"""Targets: telling the task, and coding labels or values for the readout and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .config import ReadoutConfig
from .rows import numeric_array, require_finite
from .spec.head import Task

MAX_GUESSED_CLASSES = 20


@dataclass(frozen=True)
class Labels:
    """Output k stands for classes[k]."""

    classes: np.ndarray  # sorted

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def positions(self, y: Any) -> np.ndarray:
        """Each label's class index, or −1 for one that is not a class."""
        labels = label_array(y)
        if (labels.dtype.kind == "U") != (self.classes.dtype.kind == "U"):
            raise ValueError(f"y holds labels like {labels[:1].tolist()}, but {self._known()}")
        index = np.minimum(np.searchsorted(self.classes, labels), self.outputs - 1)
        return np.where(self.classes[index] == labels, index, -1).astype(np.int64)

    def encode(self, y: Any) -> np.ndarray:
        index = self.positions(y)
        if (index < 0).any():
            row = int(np.argmin(index))
            label = label_array(y)[row].item()
            raise ValueError(f"y has the label {label!r} in row {row}, but {self._known()}")
        return index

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

    def checked(self, y: Any) -> np.ndarray:
        values = value_array(y)
        if values.shape[1] != self.outputs:
            raise ValueError(
                f"y must have {self.outputs} value(s) per sample (readout.num_outputs), "
                f"got shape {np.shape(y)}"
            )
        return values

    def encode(self, y: Any) -> np.ndarray:
        values = self.checked(y)
        if self.offset is not None:
            values = (values - self.offset) / self.scale
        with np.errstate(over="ignore"):
            return require_finite("y, as float32,", np.asarray(values, np.float32, order="C"))


Coding = Labels | Values


def label_array(y: Any) -> np.ndarray:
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
            raise ValueError(f"y mixes text labels with {labels[row]!r} in row {row}")
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "US":
        return labels.astype(str)
    return require_finite("y", numeric_array("y", labels))


def value_array(y: Any) -> np.ndarray:
    """Finite (samples, outputs) regression targets."""
    values = numeric_array("y", y)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"y must have shape (samples,) or (samples, outputs), got {values.shape}")
    require_finite("y", values)
    return values[:, None] if values.ndim == 1 else values


def guess_task(y: Any) -> Task:
    """Text and booleans are classes. So are whole numbers that repeat like labels."""
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        return "regression"
    labels = label_array(y)
    if labels.dtype.kind in "Ub":
        return "classification"
    distinct = np.unique(labels)
    whole = bool((distinct == np.floor(distinct)).all())
    few = len(distinct) <= MAX_GUESSED_CLASSES and 2 * len(distinct) <= max(len(labels), 4)
    return "classification" if whole and few else "regression"


def choose_coding(
    config: ReadoutConfig, y: Any, classes: Any = None, standardise: bool = False
) -> tuple[ReadoutConfig, Coding]:
    """The coding for these targets, and `config` with its task and outputs filled in."""
    named = classes is not None or config.class_weights is not None
    task = config.task or ("classification" if named else guess_task(y))
    coding: Coding
    if task == "classification":
        coding = _labels(config.num_outputs, y, classes, standardise)
    else:
        values = value_array(y)
        offset = scale = None
        if standardise:
            offset, scale = values.mean(axis=0, dtype=np.float64), values.std(0, dtype=np.float64)
            scale[scale == 0] = 1
        coding = Values(config.num_outputs or values.shape[1], np.ndim(y) == 1, offset, scale)
    return config.replace(task=task, num_outputs=coding.outputs), coding


def _labels(outputs: int | None, y: Any, classes: Any, any_labels: bool) -> Labels:
    """Numbers are class indices when the config gives the class count, unless `any_labels`."""
    found = np.unique(label_array(y if classes is None else classes))
    indices = outputs is not None and classes is None and found.dtype.kind in "iuf"
    if indices and not (any_labels and len(found) == outputs):
        return Labels(np.arange(outputs or 0))
    if len(found) < 2:
        raise ValueError(f"classification needs two or more classes, got 1 class: {found.tolist()}")
    if outputs not in (None, len(found)):
        raise ValueError(f"readout.num_outputs is {outputs}, but y has {len(found)} classes")
    return Labels(found)
