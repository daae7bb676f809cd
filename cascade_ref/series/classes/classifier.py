"""`SeriesClassifier`: one label for each whole series."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from ...backends import Backend, on_backend
from ...base import INLINE, Archive, Arrays, Axes, Header, checks, pack, unpack
from ...config import ReadoutConfig
from ...data.arrays import numeric_array
from ...data.column_summary import ColumnSummary
from ...interface import Estimator
from ...readout import Readout, Trained
from ...readout.ridge import Ridge
from .features import CONFIG, ORDERS, SCALES, THRESHOLDS, Features

WIDTH = SCALES * ORDERS * THRESHOLDS * CONFIG.N
LEAST_SPREAD = 1e-2  # of a feature; one that hardly varies is not blown up


def _readout(backend: str | Backend, trained: Trained | None = None) -> Readout:
    config, dim = ReadoutConfig(method="ridge", task="classification"), WIDTH.bit_length()
    method = Ridge.for_table(trend_columns=0)
    readout = Readout(config, dim=dim, encode_targets=True, method=method, backend=backend)
    readout.model_ = trained
    return readout


@dataclass(frozen=True)
class ScaledFeatures:
    features: Annotated[Features, INLINE]
    gains: Annotated[np.ndarray, Axes(WIDTH)]  # that give the features one spread

    def of(self, backend: Backend, X: Any) -> np.ndarray:
        cases, width = _cases(X), len(self.features.mean)
        if cases[0].shape[1] != width:
            raise ValueError(f"X has {cases[0].shape[1]} channel(s), but the model takes {width}")
        inputs = self.features.of(backend, cases)
        inputs *= self.gains
        return inputs


class SeriesClassifier(Estimator[tuple[ScaledFeatures, Trained]]):
    """Features of the reservoir's run over each case, and a ridge readout. It has nothing to tune.

    X is (cases, channels, time), or (cases, time), or a list of (channels, time) or (time,) arrays
    of any lengths.
    """

    FORMAT, ROLE = "cascade-ref series classifier", "classifier"

    def __init__(self, *, backend: str = "auto", threads: int | None = None) -> None:
        self.backend, self.threads = backend, threads

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(_readout("auto", self._fitted()[1]).classes)

    @on_backend
    def fit(self, X: Any, y: Any) -> Self:
        cases, backend = _cases(X), self.backend_choice.get()
        summary = ColumnSummary.of("X", np.concatenate(cases))
        features = Features.fit(backend, cases, summary.mean, summary.deviation)
        inputs = features.of(backend, cases)
        gains = 1 / np.maximum(inputs.std(axis=0), LEAST_SPREAD)
        inputs *= gains
        trained = _readout(backend).fit(inputs, y).model_
        assert trained is not None
        self.model_ = ScaledFeatures(features, gains), replace(trained, statistics=None)
        return self

    @on_backend
    def predict(self, X: Any) -> np.ndarray:
        return self._through(Readout.predict, X)

    @on_backend
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._through(Readout.predict_proba, X)

    @on_backend
    def score(self, X: Any, y: Any) -> float:
        """Accuracy."""
        return self._through(Readout.score, X, y)

    def _through(self, method: Callable[..., Any], X: Any, *arguments: Any) -> Any:
        (features, trained), backend = self._fitted(), self.backend_choice.get()
        return method(_readout(backend, trained), features.of(backend, X), *arguments)

    def _pack_model(self, model: tuple[ScaledFeatures, Trained]) -> Archive:
        (header, arrays), (readout, weights) = pack(model[0]), model[1].pack(resumable=False)
        return header | {"readout": readout}, weights | arrays

    def _unpack_model(self, header: Header, arrays: Arrays) -> tuple[ScaledFeatures, Trained]:
        trained = _readout("auto").unpack_trained(header["readout"], arrays)
        return unpack(ScaledFeatures, header, arrays), trained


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
