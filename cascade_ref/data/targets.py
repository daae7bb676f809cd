"""Targets: coding labels or values for the readout and back, a chunk at a time."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends.gpu_arrays import off_gpu
from ..config import ReadoutConfig
from ..spec.arrays import Array, array_namespace
from ..spec.head import one_hot
from .arrays import numeric_array, require_finite
from .column_summary import ColumnSummary
from .rows import Chunk, Rows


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

    def decode(self, outputs: Array) -> Array:
        if isinstance(outputs, np.ndarray):
            return self.classes[outputs.argmax(axis=1)]
        xp = array_namespace(outputs)
        return xp.take(xp.asarray(self.classes, device=outputs.device), xp.argmax(outputs, axis=1))

    def _known(self) -> str:
        if self.classes.dtype.kind == "i" and (self.classes == np.arange(self.outputs)).all():
            return f"a class index is an integer from 0 to {self.outputs - 1}"
        more = " …" if self.outputs > 20 else ""
        return f"the classes are {self.classes[:20].tolist()}{more}"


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

    def decode(self, outputs: Array) -> Array:
        if self.offset is not None:
            xp = array_namespace(outputs)
            scale, offset = (
                xp.asarray(a, device=outputs.device) for a in (self.scale, self.offset)
            )
            outputs = xp.astype(outputs, xp.float64) * scale + offset
        return outputs[:, 0] if self.flat else outputs


TargetCoding = Labels | Values


def label_array(y: Any, first_row: int = 0) -> np.ndarray:
    """1-D labels, all numbers or all text, none missing."""
    labels = np.asarray(off_gpu(y))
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


def choose_coding(
    config: ReadoutConfig, y: Rows, classes: Any, encode_targets: bool
) -> tuple[ReadoutConfig, TargetCoding]:
    """The coding for an array of targets, and `config`, which names the task, with its outputs."""
    coding: TargetCoding
    if config.task == "classification":
        coding = _labels(config.num_outputs, y, classes, encode_targets)
    else:
        offset = scale = None
        if encode_targets:
            summary = y.fold(_summary, operator.add)
            offset, scale = summary.mean, summary.deviation
        coding = Values(config.num_outputs or y.width, y.source.ndim == 1, offset, scale)
    return config.replace(num_outputs=coding.outputs), coding


def _summary(chunk: Chunk) -> ColumnSummary:
    return ColumnSummary.of("y", value_array(chunk.values, chunk.first_row))


def _distinct(chunk: Chunk) -> np.ndarray:
    return np.unique(label_array(chunk.values, chunk.first_row))


def _labels(outputs: int | None, y: Rows, classes: Any, encode_targets: bool) -> Labels:
    """Numbers are class indices when the config gives the class count, unless `encode_targets`."""
    found = y.fold(_distinct, np.union1d) if classes is None else np.unique(label_array(classes))
    indices = outputs is not None and classes is None and found.dtype.kind in "iuf"
    if indices and not (encode_targets and len(found) == outputs):
        return Labels(np.arange(outputs or 0))
    if len(found) < 2:
        raise ValueError(f"classification needs two or more classes, got 1 class: {found.tolist()}")
    if outputs not in (None, len(found)):
        raise ValueError(f"readout.num_outputs is {outputs}, but y has {len(found)} classes")
    return Labels(found)
