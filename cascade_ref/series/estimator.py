"""What the series models share: scikit-learn's parameters, the backend, files and pickles."""

import inspect
from typing import Any, ClassVar, Generic, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from .. import checks
from ..backends import Backend, BackendChoice
from ..config import CascadeConfig
from ..errors import NotFittedError
from ..storage.archive import naming_damage, read_archive, require_format, write_archive
from ..storage.files import PathLike

VERSION = 1
Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, np.ndarray]


class Packable(Protocol):
    def pack(self) -> tuple[Header, Arrays]: ...

    @classmethod
    def unpack(cls, header: Header, arrays: Arrays) -> Self: ...


Model = TypeVar("Model", bound=Packable)


class Estimator(Generic[Model]):
    """A subclass keeps its constructor's arguments as they were given, as `clone` requires.

    All that a fit learns is in `model_`, which is replaced whole: a fit that fails changes nothing.
    """

    model_type: ClassVar[type[Packable]]
    backend: str
    threads: int | None
    model_: Model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        for name, value in changes.items():
            setattr(self, checks.choice("a parameter", name, list(self.get_params())), value)
        return self

    def save(self, path: PathLike) -> None:
        """Write the fitted model: an .npz of plain arrays, with no training data."""
        self._fitted()
        write_archive(path, *self.to_archive())

    @classmethod
    def load(cls, path: PathLike, backend: str = "auto", threads: int | None = None) -> Self:
        with naming_damage(path, cls.__name__):
            return cls.from_archive(*read_archive(path), backend, threads)

    def to_archive(self) -> tuple[Header, Arrays]:
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        del settings["backend"], settings["threads"]
        model, arrays = self.model_.pack() if hasattr(self, "model_") else (None, {})
        header = {"format": self._format(), "version": VERSION}
        return header | {"settings": settings, "model": model}, arrays

    @classmethod
    def from_archive(
        cls, header: Header, arrays: Arrays, backend: str = "auto", threads: int | None = None
    ) -> Self:
        require_format(header, cls._format(), VERSION)
        settings = header["settings"] | {"backend": backend, "threads": threads}
        if settings.get("config") is not None:
            settings["config"] = CascadeConfig.from_dict(settings["config"])
        estimator = cls(**settings)
        if header["model"] is not None:
            vars(estimator)["model_"] = cls.model_type.unpack(header["model"], arrays)
        return estimator

    def __getstate__(self) -> tuple[Any, ...]:
        return *self.to_archive(), self.backend, self.threads

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        header, arrays, backend, threads = state
        backend = str(BackendChoice.restored(backend, threads).name)
        vars(self).update(vars(self.from_archive(header, arrays, backend, threads)))

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    @classmethod
    def _format(cls) -> str:
        return f"cascade-ref series {cls.model_type.__name__.lower()}"

    @property
    def _choice(self) -> BackendChoice:
        return BackendChoice(self.backend, self.threads)

    def _backend(self) -> Backend:
        return self._choice.get()

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"this {type(self).__name__} is not trained: call fit first")
        return self.model_


def _plain(setting: Any) -> Any:
    return setting.to_dict() if isinstance(setting, CascadeConfig) else np.asarray(setting).tolist()
