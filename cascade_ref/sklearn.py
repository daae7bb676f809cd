"""scikit-learn estimators over `Cascade`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

try:
    from sklearn import base
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(f"cascade_ref.sklearn needs scikit-learn 1.6 or later: {error}") from error

from . import checks
from .backends.gpu_arrays import off_gpu
from .backends.threads import cores
from .cascade import Cascade
from .config import CascadeConfig
from .data.dask_rows import is_dask


class _CascadeEstimator(base.BaseEstimator):
    """The parameters that the three estimators share.

    `config`, `settings` and `backend` are those of `Cascade`. `n_jobs` is the number of threads:
    None means one, and −1 every core. `random_state` draws new seeds for the frozen stages and the
    CNN; None keeps the config's, so a fit is repeatable either way. `model_` is the fitted Cascade.
    """

    def __init__(
        self,
        config: CascadeConfig | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        backend: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.config = config
        self.settings = settings
        self.backend = backend
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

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
            self.config, settings=settings, backend=self.backend, threads=self._threads()
        )

    def _threads(self) -> int:
        jobs = 1 if self.n_jobs is None else checks.integer("n_jobs", self.n_jobs, -4096, 4096)
        if jobs == 0:
            checks.refuse("n_jobs", "None or an integer other than 0", jobs)
        return jobs if jobs > 0 else max(1, cores() + 1 + jobs)

    def _validate(self, *arrays: Any, **options: Any) -> Any:
        if any(map(is_dask, arrays)):
            raise ValueError("scikit-learn would compute a Dask array whole; give it to a Cascade")
        return validate_data(self, *map(off_gpu, arrays), **options)

    def _samples(self, X: Any) -> np.ndarray:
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
        X, y = self._validate(X, y)
        check_classification_targets(y)
        classes, index = np.unique(y, return_inverse=True)
        outputs = len(classes) if len(classes) > 1 else None
        self.model_ = self._new(task="classification", num_outputs=outputs).fit(X, index)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.classes_[self.model_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.model_.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, off_gpu(y), off_gpu(sample_weight))


class CascadeRegressor(base.MultiOutputMixin, base.RegressorMixin, _CascadeEstimator):
    """A Cascade that predicts one value or many."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validate(X, y, multi_output=True, y_numeric=True)
        self.model_ = self._new(task="regression").fit(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._samples(X)
        return self.model_.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, off_gpu(y), off_gpu(sample_weight))
