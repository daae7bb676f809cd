"""The model that users call: frozen stages in front of a trained readout."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from . import auto, checks, lazy, model_file, scoring
from .archive import naming_damage, read_archive, write_archive
from .backend import Backend, slices
from .backends import BackendChoice
from .config import CascadeConfig
from .files import PathLike
from .model_file import Parts
from .probe import DEAD, Probe, StageProbe
from .readout import NotFittedError, Readout, refuse_lazy_cnn
from .ridge_statistics import require_room
from .rows import Progress, Rows, as_fields
from .spec.arrays import Array
from .stages import FrozenStages
from .survey import Survey
from .table import TableEncoder
from .targets import paired_targets
from .threads import serial_blas
from .training import Callback, Epoch

PROBE_ROWS = 256


class Cascade:
    """Transit, orbit and readout on one hypercube.

    With a config, rows are fields of length N. Without one, they are rows of any table, and `fit`
    chooses the config, keeping whatever `settings` fixes. `backend` is "auto", "cupy", "numba" or
    "numpy"; `threads` defaults to every core. Given a Dask array, `transform` and the predictions
    return one, uncomputed, and a ridge fit runs on its workers.
    """

    def __init__(
        self,
        config: CascadeConfig | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        if not isinstance(config, CascadeConfig | None):
            checks.refuse("config", "a CascadeConfig or None", config)
        if not isinstance(settings, Mapping | None):
            checks.refuse("settings", "a dict of settings, or None", settings)
        self._settings = copy.deepcopy(dict(settings or {}))
        if config is None:
            auto.fixed(self._settings)
        self._choice = BackendChoice(backend, threads)
        self._automatic = config is None
        self._parts = None if config is None else self._new(config.replace(**self._settings))

    @property
    def config(self) -> CascadeConfig | None:
        """The config in use. In automatic mode it is None until `fit` has chosen one."""
        if self._parts is None:
            return None
        return self._parts.stages.config.replace(readout=self._parts.readout.config)

    @property
    def backend(self) -> str:
        """The name of the backend in use."""
        return self._choice.get().name

    @property
    def stages(self) -> FrozenStages:
        return self._built().stages

    @property
    def readout(self) -> Readout:
        return self._built().readout

    @property
    def classes(self) -> np.ndarray | None:
        return self.readout.classes

    @property
    def history(self) -> list[Epoch]:
        return self.readout.history

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The column names of the DataFrame that it was trained on, if it was."""
        return self._built().columns

    @property
    def realized_spectral_radius(self) -> float | None:
        calibration = self.stages.calibration
        return calibration.realized_radius if calibration else None

    @serial_blas()
    def transform(self, X: Any, *, out: Array = None, progress: Progress | None = None) -> Array:
        """The (samples, N) float32 features, written into `out` if it is given."""
        if lazy.is_lazy(X):
            if out is not None:
                raise ValueError("out cannot take a Dask result; write it with dask.array.store")
            return self._lazily(self._built(), Cascade.transform, X)
        rows = self._features(self._built(), X, progress)
        return rows.finish(rows.collect(self._choice.get(), out))

    @serial_blas()
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train afresh. `progress` follows the frozen stages, and `callback` the epochs."""
        rows = lazy.any_rows(X, self._choice.get())
        y = paired_targets(rows, y, self._choice.get())
        parts = self._fresh(rows, y)
        if validation is not None:
            validation = self._features(parts, validation[0]), validation[1]
        features = self._features(parts, rows, progress)
        parts.readout.fit(features, y, validation=validation, callback=callback)
        self._parts = parts
        return self

    @serial_blas()
    def partial_fit(
        self, X: Any, y: Any, *, classes: Any = None, learning_rate: float | None = None
    ) -> Self:
        """Go on training: see `Readout.partial_fit`. The first call fixes config and scaling."""
        rows, parts = lazy.any_rows(X, self._choice.get()), self._parts
        y = paired_targets(rows, y, self._choice.get())
        if parts is None or parts.readout.trained is None:
            parts = self._fresh(rows, y, classes, whole=False)
        features = self._features(parts, rows)
        parts.readout.partial_fit(features, y, classes=classes, learning_rate=learning_rate)
        self._parts = parts
        return self

    @serial_blas()
    def fit_stages(self, X: Any) -> Self:
        """Get ready to `transform` a table that has no targets. Any training is forgotten."""
        rows = lazy.any_rows(X, self._choice.get())
        if rows.count == 0:
            raise ValueError("X has no samples")
        self._parts = self._fresh(rows, None)
        return self

    def predict(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        if lazy.is_lazy(X):
            return self._lazily(self._built(), Cascade.predict, X)
        parts = self._built()
        return parts.readout.predict(self._features(parts, X, progress))

    def predict_proba(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Each class's probability, in the order of `classes`."""
        if lazy.is_lazy(X):
            return self._lazily(self._built(), Cascade.predict_proba, X)
        parts = self._built()
        return parts.readout.predict_proba(self._features(parts, X, progress))

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² averaged over the outputs."""
        parts, backend = self._built(), self._choice.get()
        if not lazy.is_lazy(X):
            return parts.readout.score(self._features(parts, X), y)
        outputs = lazy.any_rows(self._lazily(parts, Cascade._outputs, X), backend)
        assert parts.readout.trained is not None
        coding = parts.readout.trained.coding
        return scoring.score(coding, outputs, paired_targets(outputs, y, backend), backend)

    @serial_blas()
    def probe(self, X: Any) -> Probe:
        """Each stage's field, level and variation, on the first 256 rows of X."""
        return self._probe(self._built(), X)

    def save(self, path: PathLike, *, resumable: bool = False) -> None:
        """Write one .npz. `resumable` adds what `partial_fit` needs to go on as if never saved."""
        write_archive(path, *model_file.pack(self._built(), resumable))

    @classmethod
    def load(
        cls, path: PathLike, backend: str | Backend = "auto", threads: int | None = None
    ) -> Self:
        model = cls(backend=backend, threads=threads)
        with naming_damage(path, "cascade-ref model"):
            model._parts = model_file.unpack(*read_archive(path), backend, threads)
        model._automatic = False
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Only host arrays, so that a pickle made on a GPU opens on a machine without one."""
        return {
            "model": self._parts and model_file.pack(self._parts, resumable=True),
            "automatic": self._automatic,
            "settings": self._settings,
            "threads": self._choice.threads,
            "backend": self._choice.name,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._automatic, self._settings = state["automatic"], state["settings"]
        self._choice = BackendChoice.restored(state["backend"], state["threads"])
        name, threads = self._choice.name, self._choice.threads
        self._parts = state["model"] and model_file.unpack(
            state["model"][0], state["model"][1], name, threads
        )

    def __repr__(self) -> str:
        if (c := self.config) is None:
            return "Cascade(automatic, untrained)"
        state = c.readout.task if self.readout.trained else "untrained"
        return f"Cascade(dim={c.dim}, stages={c.stages!r}, readout={c.readout.method!r}, {state})"

    def _built(self) -> Parts:
        if self._parts is None:
            raise NotFittedError("this model has no config yet: call fit first, or give it one")
        return self._parts

    def _new(self, config: CascadeConfig, stages: FrozenStages | None = None) -> Parts:
        readout = model_file.readout_for(config, self._choice.name, self._choice.threads)
        return Parts(stages or FrozenStages(config), readout)

    def _fresh(self, rows: Rows, y: Any, classes: Any = None, whole: bool = True) -> Parts:
        """Everything but the readout's training, for these samples: the `whole` set, or a batch."""
        backend, encoder = self._choice.get(), None
        if self._automatic:
            stages = FrozenStages(auto.planned(rows.count, rows.width, self._settings))
        else:
            stages = self.stages
        _require_feasible(stages.config, rows, y)
        if stages.config.input == "table":
            survey = Survey.of(rows, np.broadcast_to(0, rows.count) if y is None else y, backend)
            if self._automatic:
                config = auto.choose(survey, y, classes, self._settings, backend)
                stages = auto.stages_for(
                    config if whole else auto.unclamped(config, self._settings)
                )
            encoder = TableEncoder.fit(survey, stages.config)
        parts = replace(self._new(stages.config, stages), encoder=encoder, columns=rows.columns)
        if y is not None:
            self._require_lively(parts, rows)
        return parts

    def _lazily(self, parts: Parts, method: Callable[..., Any], X: Any) -> Any:
        """`method` of each block, by a copy of the model as it is now, less its training sums."""
        header, arrays = model_file.pack(parts, resumable=False)
        sent = Cascade(backend=self._choice.name, threads=1)  # Dask brings the threads
        sent._parts = model_file.unpack(header, arrays, self._choice.name, 1)
        return lazy.map_blocks(partial(method, sent), lazy.any_rows(X, self._choice.get()))

    def _outputs(self, X: Any) -> Array:
        return self.readout.outputs(self._features(self._built(), X))

    def _fields(self, parts: Parts, X: Any) -> Rows:
        backend, config = self._choice.get(), parts.stages.config
        rows = lazy.any_rows(X, backend).ordered(parts.columns, backend)
        if config.input == "field":
            if rows.width != config.N:
                raise ValueError(
                    f"X has {rows.width} values a sample, which must equal N ({config.N}) at dim "
                    f"{config.dim}; pack it into fields, or use Cascade() with no config"
                )
            return as_fields(rows, backend)
        if parts.encoder is None:
            raise NotFittedError("a table's scaling comes from its data: call fit first")
        if rows.width != parts.encoder.width:
            raise ValueError(
                f"X has {rows.width} columns, but the model takes {parts.encoder.width}"
            )
        return parts.encoder.fields(rows, backend)

    def _features(self, parts: Parts, X: Any, progress: Progress | None = None) -> Rows:
        if (array := lazy.array_of(X)) is not None:
            return lazy.any_rows(self._lazily(parts, Cascade.transform, array), self._choice.get())
        rows = self._features_here(parts, X)
        return replace(rows, progress=progress) if progress else rows

    def _features_here(self, parts: Parts, X: Any) -> Rows:
        backend, fields = self._choice.get(), self._fields(parts, X)
        return fields.map(lambda x: parts.stages.transform(backend, x), fields.width, backend)

    def _probe(self, parts: Parts, X: Any) -> Probe:
        backend, rows = self._choice.get(), self._fields(parts, X)
        if rows.count == 0:
            raise ValueError("X has no samples")
        fields = rows.read(slice(0, min(rows.count, rows.chunk, PROBE_ROWS)))
        stages = {}
        for name, field in [("input", fields), *parts.stages.trace(backend, fields)]:
            host = np.array(backend.to_host(field))
            stages[name] = StageProbe.of(rows.finish(field if rows.on_device else host), host)
        return Probe(stages)

    def _require_lively(self, parts: Parts, rows: Rows) -> None:
        """Refuse features that are all alike. The first few rows nearly always settle it."""
        if rows.count < 2:
            return
        backend, features = self._choice.get(), self._features_here(parts, rows)
        first = None
        for part in [slice(0, 2), *slices(rows.count, features.chunk)]:
            values = backend.to_host(features.read(part)).astype(np.float64)
            first = values[:1] if first is None else first
            if np.square(values - first).mean() > DEAD**2 * np.square(values).mean():
                return
        raise ValueError(
            f"the features vary across samples by under {DEAD:g} of their size, so nothing can "
            f"be learnt from them: {self._probe(parts, rows).advice()}"
        )


def _require_feasible(config: CascadeConfig, rows: Rows, y: Any) -> None:
    """Refuse what cannot be trained, before any of it is read."""
    if config.input == "table" and rows.single:
        raise ValueError("X must be 2-D to fit a table; for one column, X.reshape(-1, 1)")
    if y is None:
        return
    if config.readout.method == "ridge":
        require_room(rows.count, config.N, config.readout.num_outputs or math.prod(y.shape[1:]))
    else:
        refuse_lazy_cnn(rows, y)
        what = f"keeping {rows.count:,} samples for CNN training"
        checks.require_memory(4 * rows.count * config.N, what)
