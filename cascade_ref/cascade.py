"""The model that users call: frozen stages in front of a trained readout."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from . import checks, streaming
from .auto import choice
from .backends import Backend, BackendChoice, falls_back
from .backends.blas import serial_blas
from .config import CascadeConfig
from .data.columns import ColumnCoder
from .data.columns.coder import Overrides, checked_overrides
from .data.images import Images
from .data.rows import Progress, Rows
from .errors import NotFittedError
from .fitting import Lesson, Recipe, later_lesson
from .frozen.function import as_function
from .frozen.probe import Probe, probe
from .frozen.stages import FrozenStages
from .pipeline import Pipeline, readout_for
from .readout import Readout
from .readout.cnn.training import Callback, Epoch
from .spec.arrays import Array, Namespace
from .spec.stages import FieldMap
from .storage import backlog, model_file
from .storage.archive import naming_damage, read_archive, write_archive
from .storage.files import PathLike
from .storage.model_file import Arrays, Header
from .streaming import Backlog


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
        self._backlog: Backlog | None = None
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
        sample_weight: Any = None,
        groups: Any = None,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train afresh. `progress` follows the frozen stages, and `callback` the epochs.

        Rows with the same entry in `groups` are replicates, which validation never splits.
        """
        recipe = self._recipe()
        lesson = recipe.lesson(X, y, (sample_weight, groups))
        pipeline = recipe.fit(lesson, validation, callback, progress)
        self._pipeline, self._backlog = pipeline, Backlog.of(recipe, lesson, streaming.FIT_ROWS)
        return self

    @falls_back
    @serial_blas()
    def partial_fit(
        self,
        X: Any,
        y: Any,
        *,
        classes: Any = None,
        learning_rate: float | None = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Go on training. Ridge ends as one `fit` to all the rows would; a CNN makes one pass."""
        data = X, y, (sample_weight, groups)
        self._pipeline, self._backlog = streaming.partial_fit(
            self._recipe(), self._pipeline, self._backlog, data, classes, learning_rate
        )
        return self

    @falls_back
    @serial_blas()
    def fit_stages(self, X: Any) -> Self:
        """Get ready to `transform` a table that has no targets. Any training is forgotten."""
        recipe = self._recipe()
        images = Images.of(X) if recipe.config.input == "table" else None
        lesson = Lesson(images.flat(X) if images else X, None, images=images)
        self._pipeline, self._backlog = recipe.prepared(lesson)[0], None
        return self

    @falls_back
    def predict(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        return self.readout.predict(self._features(X, progress, watched=True))

    @falls_back
    def predict_proba(self, X: Any, *, progress: Progress | None = None) -> Array:
        """Each class's probability, in the order of `classes`."""
        return self.readout.predict_proba(self._features(X, progress, watched=True))

    @falls_back
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² averaged over the outputs."""
        lesson = later_lesson(self._built(), X, y, (sample_weight, None), self._choice.get())
        return self.readout.score(self._feature_rows(lesson.X, None), lesson.y, lesson.weights)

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
        header, arrays = model_file.pack(self._built(), resumable)
        if resumable and self._backlog:
            header["backlog"], rows = backlog.pack(self._backlog)
            arrays |= rows
        return header, arrays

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
        if "backlog" in header:
            model._backlog = backlog.unpack(
                header["backlog"], arrays, model._pipeline, model._choice
            )
        return model

    def __getstate__(self) -> dict[str, Any]:
        """No training rows, and only host arrays, so that it opens on a machine with no GPU."""
        is_cnn = self._pipeline is not None and self.readout.config.method == "cnn"
        return {
            "model": self._pipeline and self.to_archive(resumable=is_cnn),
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
        self._choice = BackendChoice.restored(state["backend"], state["threads"])
        self._pipeline = self._backlog = None
        if state["model"]:
            header, arrays = state["model"]
            name, threads = self._choice.name, self._choice.threads
            self._pipeline = model_file.unpack(header, arrays, name, threads)

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy can go on training. Only its readout is ever changed."""
        twin, pipeline = object.__new__(type(self)), self._pipeline
        if pipeline:
            pipeline = replace(pipeline, readout=copy.copy(pipeline.readout))
        vars(twin).update(vars(self), _pipeline=pipeline)
        return twin

    def __deepcopy__(self, memo: Any) -> Self:
        return self.__copy__()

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

    def _features(
        self, X: Any, progress: Progress | None, watched: bool = False
    ) -> Rows | np.ndarray:
        features = None if progress else self._built().plain_features(X, self._choice.get())
        return self._feature_rows(X, progress, watched) if features is None else features

    def _feature_rows(self, X: Any, progress: Progress | None, watched: bool = False) -> Rows:
        pipeline, rows = self._built(), self._rows(X)
        features = pipeline.features(pipeline.watched(rows) if watched else rows)
        return replace(features, progress=progress) if progress else features

    def _recipe(self) -> Recipe:
        stages = None if self._automatic else self.stages
        return Recipe(stages, self._settings, self._kinds, self._choice, self._loaded)
