"""The model that users call: frozen stages in front of a trained readout."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from . import checks
from .auto import choice
from .auto.preparation import prepare
from .backends import Backend, BackendChoice, falls_back
from .backends.blas import serial_blas
from .config import CascadeConfig
from .data.columns import ColumnCoder
from .data.columns.coder import Overrides, checked_overrides
from .data.intake import as_rows, as_targets
from .data.rows import Progress, Rows
from .data.table_intake import Labelled, as_table, coded_rows, fit_coder, unread_rows
from .errors import NotFittedError
from .frozen.function import as_function
from .frozen.probe import Probe, probe, require_lively
from .frozen.stages import FrozenStages
from .pipeline import Pipeline, readout_for
from .readout import Readout
from .readout.cnn.training import Callback, Epoch
from .readout.readout import require_trainable
from .spec.arrays import Array, Namespace
from .spec.head import Task
from .spec.stages import FieldMap
from .storage import model_file
from .storage.archive import naming_damage, read_archive, write_archive
from .storage.files import PathLike
from .storage.model_file import Arrays, Header


class Cascade:
    """Transit, orbit and readout on one hypercube.

    With a config, rows are fields of length N. Without one, they are rows of any table, and `fit`
    chooses the config, keeping whatever `settings` fixes. `kinds` overrides how a table's columns
    are read, as in {"zip": "category"}. `backend` is "auto", "cupy", "numba", "numpy" or "spec";
    `threads` defaults to every core. Given a Dask array, `transform` and the predictions return
    one, uncomputed, and a ridge fit runs on its workers.
    """

    def __init__(
        self,
        config: CascadeConfig | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        kinds: Overrides | None = None,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        if not isinstance(config, CascadeConfig | None):
            checks.refuse("config", "a CascadeConfig or None", config)
        if not isinstance(settings, Mapping | None):
            checks.refuse("settings", "a dict of settings, or None", settings)
        self._settings = copy.deepcopy(dict(settings or {}))
        self._kinds = checked_overrides(kinds)
        self._choice = BackendChoice(backend, threads)
        self._automatic = config is None
        self._loaded = False  # if so, its task may have been a guess, which new targets overrule
        self._pipeline: Pipeline | None = None
        if config is None:
            choice.fixed(self._settings)
        else:
            config = config.replace(**self._settings)
            self._pipeline = Pipeline(FrozenStages(config), readout_for(config, backend, threads))

    @property
    def config(self) -> CascadeConfig | None:
        """The config in use. In automatic mode it is None until `fit` has chosen one."""
        if self._pipeline is None:
            return None
        return self.stages.config.replace(readout=self.readout.config)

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
        """The names of the columns that it uses, if those of training had names."""
        return self._built().columns

    @property
    def coder(self) -> ColumnCoder | None:
        """How each column of a table is read: print it. None if the rows are fields."""
        return self._built().coder

    @property
    def realized_spectral_radius(self) -> float | None:
        calibration = self.stages.calibrated(self._choice.get())
        return calibration.realized_radius if calibration else None

    def fields(self, X: Any) -> Array:
        """The (samples, N) float32 fields that enter the frozen stages."""
        return self._built().fields(self._rows(X)).collect()

    @falls_back
    def transform(self, X: Any, *, out: Array = None, progress: Progress | None = None) -> Array:
        """The (samples, N) float32 features, written into `out` if it is given."""
        if out is not None:
            return self._feature_rows(X, progress).collect(out=out)
        features = self._features(X, progress)
        return features.collect() if isinstance(features, Rows) else features

    def as_function(
        self, xp: Namespace, device: Any = None, *, every_pass: bool = False
    ) -> FieldMap:
        """The frozen stages as a pure function of (..., N) fields of the array library `xp`.

        It gives the features, or with `every_pass` the orbit's (..., T, N) states.
        """
        return as_function(self.stages, self._choice.get(), xp, device, every_pass)

    @falls_back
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
        pipeline, rows, y = self._untrained(X, y)
        if validation is not None:
            validation = self._scored(pipeline, *validation)
        features = replace(pipeline.features(rows), progress=progress)
        pipeline.readout.fit(features, y, validation=validation, callback=callback)
        self._pipeline = pipeline
        return self

    @falls_back
    @serial_blas()
    def partial_fit(
        self, X: Any, y: Any, *, classes: Any = None, learning_rate: float | None = None
    ) -> Self:
        """Go on training: see `Readout.partial_fit`. The first call fixes config and scaling."""
        pipeline = self._pipeline
        if pipeline is None or pipeline.readout.trained is None:
            pipeline, rows, y = self._untrained(X, y, classes, whole=False)
            features = pipeline.features(rows)
        else:
            features, y = self._scored(pipeline, X, y)
        pipeline.readout.partial_fit(features, y, classes=classes, learning_rate=learning_rate)
        self._pipeline = pipeline
        return self

    @falls_back
    @serial_blas()
    def fit_stages(self, X: Any) -> Self:
        """Get ready to `transform` a table that has no targets. Any training is forgotten."""
        rows, coder = self._training_rows(X)
        if rows.count == 0:
            raise ValueError("X has no samples")
        self._pipeline = self._prepared(rows, coder, None)
        return self

    @falls_back
    def predict(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        return self.readout.predict(self._features(X, progress))

    @falls_back
    def predict_proba(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Each class's probability, in the order of `classes`."""
        return self.readout.predict_proba(self._features(X, progress))

    @falls_back
    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² averaged over the outputs."""
        return self.readout.score(*self._scored(self._built(), X, y))

    @falls_back
    @serial_blas()
    def probe(self, X: Any) -> Probe:
        """Each stage's field, level and variation, on the first 256 rows of X."""
        return probe(self.stages, self._built().fields(self._rows(X)))

    def save(self, path: PathLike, *, resumable: bool = False) -> None:
        """Write one .npz. `resumable` adds what `partial_fit` needs to go on as if never saved."""
        write_archive(path, *self.to_archive(resumable))

    @classmethod
    def load(
        cls, path: PathLike, backend: str | Backend = "auto", threads: int | None = None
    ) -> Self:
        BackendChoice(backend, threads)  # a backend that cannot run is not the file's fault
        with naming_damage(path, "cascade-ref model"):
            return cls.from_archive(*read_archive(path), backend, threads)

    def to_archive(self, resumable: bool = False) -> tuple[Header, Arrays]:
        """What `save` writes, for a file that holds a model among other things."""
        return model_file.pack(self._built(), resumable)

    @classmethod
    def from_archive(
        cls,
        header: Header,
        arrays: Arrays,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> Self:
        model = cls(backend=backend, threads=threads)
        model._pipeline = model_file.unpack(header, arrays, backend, threads)
        model._automatic, model._loaded = False, True
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Only host arrays, so that a pickle made on a GPU opens on a machine without one."""
        return {
            "model": self._pipeline and self.to_archive(resumable=True),
            "automatic": self._automatic,
            "settings": self._settings,
            "kinds": self._kinds,
            "loaded": self._loaded,
            "threads": self._choice.threads,
            "backend": self._choice.portable_name,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._automatic, self._settings = state["automatic"], state["settings"]
        # Release 0.1.0 had neither of these.
        self._kinds, self._loaded = state.get("kinds", {}), state.get("loaded", False)
        self._choice, self._pipeline = (
            BackendChoice.restored(state["backend"], state["threads"]),
            None,
        )
        if state["model"]:
            header, arrays = state["model"]
            self._pipeline = model_file.unpack(
                header, arrays, self._choice.name, self._choice.threads
            )

    def __repr__(self) -> str:
        if (c := self.config) is None:
            return "Cascade(automatic, untrained)"
        state = c.readout.task if self.readout.trained else "untrained"
        return f"Cascade(dim={c.dim}, stages={c.stages!r}, readout={c.readout.method!r}, {state})"

    def _built(self) -> Pipeline:
        if self._pipeline is None:
            raise NotFittedError("this model has no config yet: call fit first, or give it one")
        return self._pipeline

    def _rows(self, X: Any) -> Rows:
        return self._built().rows(X, self._choice.get())

    def _features(self, X: Any, progress: Progress | None) -> Rows | np.ndarray:
        features = None if progress else self._built().plain_features(X, self._choice.get())
        return self._feature_rows(X, progress) if features is None else features

    def _feature_rows(self, X: Any, progress: Progress | None) -> Rows:
        features = self._built().features(self._rows(X))
        return replace(features, progress=progress) if progress else features

    def _given_config(self) -> CascadeConfig:
        """What is known before any data is seen."""
        return choice.fixed(self._settings) if self._automatic else self.stages.config

    def _scored(self, pipeline: Pipeline, X: Any, y: Any) -> tuple[Rows, Rows]:
        """The features and targets of rows that a settled pipeline is to learn from or score."""
        backend, readout = self._choice.get(), pipeline.readout
        if pipeline.coder:
            classes = readout.classes if readout.trained else None
            labelled = Labelled.of(X, y, backend, readout.config.task, classes)
            X, y = labelled.frame, labelled.y
        rows = pipeline.rows(X, backend)
        return pipeline.features(rows), as_targets(y, rows)

    def _untrained(
        self, X: Any, y: Any, classes: Any = None, whole: bool = True
    ) -> tuple[Pipeline, Rows, Rows]:
        """All but the readout's training, and the rows and targets for that."""
        given, task = self._given_config(), None
        if given.input == "table":
            X = as_table(X, self._choice.get())
            self._require_trainable(unread_rows(X, self._choice.get()), y)
            named = classes is not None or given.readout.class_weights is not None
            task = given.readout.task or ("classification" if named else None)
            is_open = self._loaded and task == "classification" and not named
            labelled = Labelled.of(X, y, self._choice.get(), None if is_open else task, classes)
            X, y, task = labelled.frame, labelled.y, labelled.task or task
        rows, coder = self._training_rows(X)
        y = as_targets(y, rows)
        pipeline = self._prepared(rows, coder, y, task, classes, whole)
        require_lively(pipeline.stages, pipeline.fields(rows))
        return pipeline, rows, y

    def _require_trainable(self, rows: Rows, y: Any) -> None:
        """Refuse a table that is too large before it, or even its targets, are read."""
        config = self._given_config()
        if self._automatic:
            config = choice.planned(rows.count, rows.width, self._settings)
        require_trainable(config.readout, rows, as_targets(y, rows), config.N)

    def _training_rows(self, X: Any) -> tuple[Rows, ColumnCoder | None]:
        backend = self._choice.get()
        if self._given_config().input == "field":
            if self._kinds:
                raise ValueError("kinds are for tables, but this config takes fields of numbers")
            return as_rows(X, backend), None
        frame = replace(as_table(X, backend), training=True)
        coder = fit_coder(frame, self._kinds, backend)
        return coded_rows(coder, frame, backend), coder

    def _prepared(
        self,
        rows: Rows,
        coder: ColumnCoder | None,
        y: Rows | None,
        task: Task | None = None,
        classes: Any = None,
        whole: bool = True,
    ) -> Pipeline:
        given, settings = None if self._automatic else self.stages, self._settings
        if task:
            settings = _with_task(settings, task)
        stages, encoder = prepare(given, settings, rows, y, classes, whole)
        config = stages.config.replace(readout={"task": task}) if task else stages.config
        readout = readout_for(config, self._choice.name, self._choice.threads)
        return Pipeline(
            stages, readout, encoder, coder.used_names if coder else rows.columns, coder
        )


def _with_task(settings: dict[str, Any], task: Task) -> dict[str, Any]:
    readout = settings.get("readout", {})
    is_plain = isinstance(readout, Mapping)
    return settings | {
        "readout": {**readout, "task": task} if is_plain else readout.replace(task=task)
    }
