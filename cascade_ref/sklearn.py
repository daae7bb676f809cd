"""scikit-learn estimators over `Cascade`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

try:
    from sklearn import base
    from sklearn.utils import check_array, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(f"cascade_ref.sklearn needs scikit-learn 1.6 or later: {error}") from error

from . import checks
from .backends.gpu_arrays import off_gpu
from .backends.threads import cores
from .cascade import Cascade
from .config import CascadeConfig
from .data.columns import read_targets
from .data.columns.frames import is_categorical, is_labelled
from .data.dask_rows import is_dask
from .data.table_intake import target_frame


class _CascadeEstimator(base.BaseEstimator):
    """The parameters that the three estimators share.

    `config`, `settings`, `kinds` and `backend` are those of `Cascade`. `n_jobs` is the threads:
    None means one, and −1 every core. `random_state` draws new seeds for the frozen stages and the
    CNN; None keeps the config's, so a fit is repeatable either way. `model_` is the fitted Cascade.
    """

    def __init__(
        self,
        config: CascadeConfig | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        kinds: Mapping[Any, str] | None = None,
        backend: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.config = config
        self.settings = settings
        self.kinds = kinds
        self.backend = backend
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"kinds": None} | state)  # release 0.1.0 had no `kinds`

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.config is None or self.config.input == "table"
        return tags

    def _new(self, **readout: Any) -> Cascade:
        settings = dict(self.settings or {})
        sections = {"readout": readout}
        if self.random_state is not None:
            seeds = check_random_state(self.random_state).randint(2**31 - 1, size=3).tolist()
            sections = {"exciter": {}, "reservoir": {}, **sections}
            for section, seed in zip(sections.values(), seeds, strict=True):
                section["seed"] = seed
        for name, changes in sections.items():
            given = settings.get(name, {})
            plain = isinstance(given, Mapping)
            settings[name] = {**given, **changes} if plain else given.replace(**changes)
        return Cascade(
            self.config,
            settings=settings,
            kinds=self.kinds,
            backend=self.backend,
            threads=self._threads(),
        )

    def _threads(self) -> int:
        jobs = 1 if self.n_jobs is None else checks.integer("n_jobs", self.n_jobs, -4096, 4096)
        if jobs == 0:
            checks.refuse("n_jobs", "None or an integer other than 0", jobs)
        return jobs if jobs > 0 else max(1, cores() + 1 + jobs)

    def _validate(self, X: Any, *y: Any, reset: bool = True) -> Any:
        """scikit-learn checks the shape and the names. The cells are the Cascade's to read."""
        if any(map(is_dask, (X, *y))):
            raise ValueError("scikit-learn would compute a Dask array whole; give it to a Cascade")
        if not (is_labelled(X) and len(X.shape) == 2):
            X = off_gpu(X)
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")
        validate_data(self, X, *y, reset=reset, skip_check_array=True)
        return X

    def _samples(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validate(X, reset=False)


class CascadeTransformer(
    base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _CascadeEstimator
):
    """The frozen stages' N features. It needs no y, and takes mild gains unless told otherwise."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = self._new().fit_stages(self._validate(X))
        assert self.model_.config is not None
        self._n_features_out = self.model_.config.N
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.model_.transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class CascadeClassifier(base.ClassifierMixin, _CascadeEstimator):
    """A Cascade that classifies."""

    def fit(self, X: Any, y: Any) -> Self:
        X, categorical = self._validate(X, y), is_categorical(y)
        labels = target_frame(column_or_1d(off_gpu(y), warn=True), categorical)
        is_float = labels.cells(0).dtype.kind == "f"  # scikit-learn has a message for fractions
        targets = read_targets(labels, None if is_float else "classification")
        check_classification_targets(targets.y)
        index = np.full(len(labels), np.nan)
        classes, index[targets.known] = np.unique(targets.y, return_inverse=True)
        outputs = len(classes) if len(classes) > 1 else None
        self.model_ = self._new(task="classification", num_outputs=outputs).fit(X, index)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.classes_[self.model_.predict(X).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.model_.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, off_gpu(y), off_gpu(sample_weight))


class CascadeRegressor(base.MultiOutputMixin, base.RegressorMixin, _CascadeEstimator):
    """A Cascade that predicts one value or many."""

    def fit(self, X: Any, y: Any) -> Self:
        X = self._validate(X, y)
        self.model_ = self._new(task="regression").fit(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.model_.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, off_gpu(y), off_gpu(sample_weight))
