"""The one convention for estimators, which is scikit-learn's. It needs no scikit-learn."""

import inspect
from typing import Any, ClassVar, Generic, Self, TypeVar

from ..backends import BackendChoice
from ..base import NotFittedError, checks
from .stored import Stored

Model = TypeVar("Model")


class Estimator(Stored, Generic[Model]):
    """A subclass keeps its constructor's arguments in its `vars`, as given, which `clone` requires.

    All that a fit learns is in `model_`, which is replaced whole: a fit that fails changes nothing.
    """

    ROLE: ClassVar[str | None] = None  # "classifier" or "regressor", if it is always one
    model_: Model | None = None

    @property
    def backend_choice(self) -> BackendChoice:
        given = vars(self)
        return given.get("_choice") or BackendChoice(given["backend"], given["threads"])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: vars(self)[name] for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        """Change some of the constructor's arguments. What was learnt stays until the next fit."""
        given = self.get_params()
        for name in changes:
            checks.choice("a parameter", name, list(given))
        vars(self).update(vars(type(self)(**given | changes)))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self.model_ is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        classifier = ClassifierTags() if self.ROLE == "classifier" else None
        regressor = RegressorTags() if self.ROLE == "regressor" else None
        return Tags(self.ROLE, TargetTags(self.ROLE is not None), None, classifier, regressor)

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    def _fitted(self) -> Model:
        if self.model_ is None:
            raise NotFittedError(f"this {type(self).__name__} is not trained: call fit first")
        return self.model_
