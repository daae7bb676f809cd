"""`SeriesClassifier`: one label for each whole series."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ... import checks
from ...backends import Backend, falls_back
from ...backends.blas import serial_blas
from ...config import ReadoutConfig
from ...data.arrays import numeric_array
from ...data.column_summary import ColumnSummary
from ...data.targets import label_array
from ...readout import Readout, Trained
from ...storage.archive import stored
from ...storage.model_file import pack_readout, unpack_readout
from ..estimator import Arrays, Estimator, Header
from ..running import pack_stages, unpack_stages
from .features import CONFIG, ORDERS, SCALES, THRESHOLDS, Features, Scale

WIDTH = SCALES * ORDERS * THRESHOLDS * CONFIG.N
LEAST_SPREAD = 1e-2  # of a feature; one that hardly varies is not blown up


def _readout(backend: Backend, trained: Trained | None = None) -> Readout:
    config = ReadoutConfig(method="ridge", task="classification")
    readout = Readout(config, dim=WIDTH.bit_length(), encode_targets=True, backend=backend)
    readout.trained = trained
    return readout


@dataclass(frozen=True)
class Classifier:
    features: Features
    gains: np.ndarray  # that give the features one spread
    readout: tuple[Header | None, Arrays]  # packed, so it holds nothing of the training cases

    def inputs(self, backend: Backend, X: Any) -> np.ndarray:
        cases, width = _cases(X), len(self.features.mean)
        if cases[0].shape[1] != width:
            raise ValueError(f"X has {cases[0].shape[1]} channel(s), but the model takes {width}")
        inputs = self.features.of(backend, cases)
        inputs *= self.gains
        return inputs

    def head(self, backend: Backend) -> Readout:
        return _readout(backend, unpack_readout(_readout(backend), *self.readout))

    def pack(self) -> tuple[Header, Arrays]:
        f, (readout, arrays) = self.features, self.readout
        header = pack_stages(f.stages) | {"scales": f.scales, "readout": readout}
        own = {name: getattr(f, name) for name in ("mean", "deviation", "wiring", "thresholds")}
        return header, arrays | own | {"gains": self.gains}

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays) -> "Classifier":
        width, stages = arrays["mean"].size, unpack_stages(header)
        scales = [
            Scale(*(checks.integer("a scale", n, 1, 2**31) for n in s)) for s in header["scales"]
        ]
        views = len(scales), ORDERS
        features = Features(
            stages,
            scales,
            stored(arrays, "mean", "f", (width,)),
            stored(arrays, "deviation", "f", (width,)),
            stored(arrays, "wiring", "f", (*views, width, stages.config.N)),
            stored(arrays, "thresholds", "f", (*views, THRESHOLDS, stages.config.N)),
        )
        readout = _readout(Backend())
        readout.trained = unpack_readout(readout, header["readout"], arrays)
        gains = stored(arrays, "gains", "f", (features.thresholds.size,))
        return cls(features, gains, pack_readout(readout, resumable=False))


class SeriesClassifier(Estimator[Classifier]):
    """Features of the reservoir's run over each case, and a ridge readout. It has nothing to tune.

    X is (cases, channels, time), or (cases, time), or a list of (channels, time) or (time,) arrays
    of any lengths.
    """

    model_type = Classifier

    def __init__(self, *, backend: str = "auto", threads: int | None = None) -> None:
        self.backend, self.threads = backend, threads

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted().readout[1]["targets.classes"].copy()

    @falls_back
    @serial_blas()
    def fit(self, X: Any, y: Any) -> Self:
        cases, backend = _cases(X), self._backend()
        labels = _labels(y, len(cases))
        if len(np.unique(labels)) < 2:
            raise ValueError(f"y has only the class {labels[0].item()!r}, and a fit needs two")
        summary = ColumnSummary.of("X", np.concatenate(cases))
        features = Features.fit(backend, cases, summary.mean, summary.deviation)
        inputs = features.of(backend, cases)
        gains = 1 / np.maximum(inputs.std(axis=0), LEAST_SPREAD)
        inputs *= gains
        readout = _readout(backend).fit(inputs, labels)
        self.model_ = Classifier(features, gains, pack_readout(readout, resumable=False))
        return self

    @falls_back
    @serial_blas()
    def predict(self, X: Any) -> np.ndarray:
        model, backend = self._fitted(), self._backend()
        return model.head(backend).predict(model.inputs(backend, X))

    @falls_back
    @serial_blas()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        model, backend = self._fitted(), self._backend()
        return model.head(backend).predict_proba(model.inputs(backend, X))

    @falls_back
    @serial_blas()
    def score(self, X: Any, y: Any) -> float:
        """Accuracy."""
        model, backend = self._fitted(), self._backend()
        inputs = model.inputs(backend, X)
        return model.head(backend).score(inputs, _labels(y, len(inputs)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(three_d_array=True),
        )


def _labels(y: Any, count: int) -> np.ndarray:
    labels = label_array(y)
    if len(labels) != count:
        raise ValueError(f"X has {count} cases, but y has {len(labels)} labels")
    return labels


def _cases(X: Any) -> list[np.ndarray]:
    """(time, channels) views."""
    is_ragged = isinstance(X, list | tuple) or (np.ndim(X) == 1 and np.asarray(X).dtype == object)
    cases = [_case(f"X[{i}]", x) for i, x in enumerate(X if is_ragged else numeric_array("X", X))]
    if not cases:
        raise ValueError("X has no cases")
    checks.require_memory(4 * WIDTH * len(cases), f"the features of {len(cases):,} cases")
    if len(widths := {case.shape[1] for case in cases}) > 1:
        raise ValueError(
            f"the cases differ in their channels, from {min(widths)} to {max(widths)}: "
            "each must be (channels, time)"
        )
    return cases


def _case(name: str, x: Any) -> np.ndarray:
    """NaN at the end of every channel is padding, as in files of ragged cases."""
    values = numeric_array(name, x)
    if values.ndim not in (1, 2) or values.size == 0:
        raise ValueError(f"{name} must be (channels, time) or (time,), got shape {values.shape}")
    case = np.atleast_2d(values).T
    if np.isfinite(case).all():
        return case
    case = case[: len(case) - np.isnan(case[::-1]).all(axis=1).argmin()]
    if not (finite := np.isfinite(case).all(axis=1)).all():
        raise ValueError(
            f"{name} must be finite, but has NaN or infinity at step {finite.argmin()}"
        )
    return case
