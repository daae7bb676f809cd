"""The one way to save, load, pickle and copy a model: through its archive."""

import abc
import copy
from typing import Any, ClassVar, Self

from ..backends import Backend, BackendChoice
from ..base import Archive, Arrays, Header, PathLike, checks
from ..base.archive import naming_damage, read_archive, write_archive


class Stored(abc.ABC):
    """An archive is a JSON header and plain arrays. docs/files.md describes each format."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1  # the newest

    @property
    @abc.abstractmethod
    def backend_choice(self) -> BackendChoice:
        """The backend and the threads, as they were asked for."""

    @abc.abstractmethod
    def to_archive(self) -> Archive:
        """What `save` writes, for a file that holds a model among other things."""

    @classmethod
    @abc.abstractmethod
    def _unpack(cls, header: Header, arrays: Arrays, backend: Any, threads: int | None) -> Self:
        """The model of an archive that has this format."""

    def save(self, path: PathLike, **options: Any) -> None:
        """Write one .npz. The `options` are those of `to_archive`."""
        write_archive(path, *self.to_archive(**options))

    @classmethod
    def load(
        cls, path: PathLike, backend: str | Backend = "auto", threads: int | None = None
    ) -> Self:
        """Read what `save` wrote. Nothing in the file is run."""
        BackendChoice(backend, threads)  # a backend that cannot run is not the file's fault
        with naming_damage(path, cls.FORMAT):
            return cls.from_archive(*read_archive(path), backend, threads)

    @classmethod
    def from_archive(
        cls,
        header: Header,
        arrays: Arrays,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> Self:
        """The reverse of `to_archive`. "auto" is the model's own backend, if it had one."""
        if header["format"] != cls.FORMAT:
            checks.refuse("its format", repr(cls.FORMAT), header["format"])
        if checks.integer("its version", header["version"], 1, 2**31) > cls.VERSION:
            raise ValueError(f"it has format version {header['version']}; upgrade cascade-ref")
        return cls._unpack(header, arrays, BackendChoice.for_stored(header, backend), threads)

    def _envelope(self) -> Header:
        """The start of every header."""
        return {"format": self.FORMAT, "version": self.VERSION} | self.backend_choice.to_stored()

    def _pickled(self) -> Archive:
        """The archive in a pickle, which must also be able to hold a model with no training."""
        return self.to_archive()

    @classmethod
    def _upgraded(cls, state: Any) -> tuple[Any, ...]:
        """The present state of a pickle, given one that an earlier release wrote as a dict."""
        raise ValueError(f"this is not the pickle of a {cls.__name__}")

    def __getstate__(self) -> tuple[Any, ...]:
        return *self._pickled(), self.backend_choice.portable_name, self.backend_choice.threads

    def __setstate__(self, state: Any) -> None:
        header, arrays, name, *rest = self._upgraded(state) if isinstance(state, dict) else state
        choice = BackendChoice.restored(name, rest[0] if rest else None)  # 0.2's streams had none
        vars(self).update(vars(self.from_archive(header, arrays, choice.name, choice.threads)))

    def __deepcopy__(self, memo: Any = None) -> Self:
        """Unlike a pickle, a copy can always go on training. What never changes is shared."""
        twin = object.__new__(type(self))
        vars(twin).update({name: copy.copy(part) for name, part in vars(self).items()})
        return twin

    __copy__ = __deepcopy__
