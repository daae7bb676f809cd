"""The archive of a series model: its parameters, and the record that its fit made."""

from typing import Any, ClassVar, Self

from ..base import Arrays, Header
from ..base.records import Archive, pack, to_json, unpack
from ..config import CascadeConfig
from ..interface.estimator import Estimator, Model


class SeriesEstimator(Estimator[Model]):
    """Neither its file nor its pickle holds any training data."""

    RECORD: ClassVar[Any]  # the type of `model_`

    def to_archive(self) -> Archive:
        self._fitted()
        return self._pickled()

    def _pickled(self) -> Archive:
        settings = self.get_params()
        del settings["backend"], settings["threads"]
        model, arrays = self._pack_model(self.model_) if self.model_ else (None, {})
        return self._envelope() | {"settings": to_json(settings), "model": model}, arrays

    @classmethod
    def _unpack(cls, header: Header, arrays: Arrays, backend: Any, threads: int | None) -> Self:
        settings = header["settings"] | {"backend": backend, "threads": threads}
        if settings.get("config") is not None:
            settings["config"] = CascadeConfig.from_dict(settings["config"])
        estimator = cls(**settings)
        if header["model"] is not None:
            estimator.model_ = cls._unpack_model(header["model"], arrays)
        return estimator

    def _pack_model(self, model: Model) -> Archive:
        return pack(model)

    @classmethod
    def _unpack_model(cls, header: Header, arrays: Arrays) -> Model:
        return unpack(cls.RECORD, header, arrays)
