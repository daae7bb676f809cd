"""A model whose config is settled, and the one way through it: rows, fields, features."""

import copy
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..backends import Backend, BackendChoice
from ..base.errors import ExtrapolationWarning, NotFittedError
from ..config import CascadeConfig
from ..data import Dataset, Frame, Progress, Rows, read_dataset
from ..data.columns.kinds import Category
from ..data.input_coding import InputCoding
from ..data.intake import as_fields, plain_fields
from ..encoding.encoder import TableEncoder
from ..frozen.stages import FrozenStages
from ..readout import METHODS, Readout
from ..spec.arrays import Array

NEW_LEVEL = "some rows have a category that training lacked in {}; it is taken as the average one"
FAR_ROWS = (
    "some rows lie far outside the range of training in {}; "
    "only straight-line effects are continued there"
)


@dataclass(frozen=True)
class FittedModel:
    """All is fitted but perhaps the readout, which is the only part that ever changes."""

    stages: FrozenStages
    readout: Readout
    inputs: InputCoding = field(default_factory=InputCoding)
    encoder: TableEncoder | None = None  # for a table or images

    def read(self, X: Any, y: Any, *per_row: Any, **options: Any) -> Dataset[Frame]:
        """Samples to score, or to learn from. `options` win over the model's task and classes."""
        readout, is_table = self.readout, self.stages.config.input == "table"
        options.setdefault("task", readout.config.task)
        options.setdefault("labels", readout.classes if readout.model_ else None)
        frame = self.inputs.frame(X, readout.backend)
        return read_dataset(frame, y, *per_row, is_table=is_table, **options)

    def rows(self, frame: Frame) -> Rows:
        """Finite numbers, in the columns of training."""
        if self.encoder is None and self.stages.config.input == "table":
            raise NotFittedError("a table's scaling comes from its data: call fit first")
        return self.inputs.rows(frame, self.readout.backend)

    def fields(self, rows: Rows) -> Rows:
        config = self.stages.config
        if self.encoder:
            return rows.map(self.encoder.fields, config.N)
        if rows.width != config.N:
            raise ValueError(
                f"X has {rows.width} values a sample, which must equal N ({config.N}) at dim "
                f"{config.dim}; pack it into fields, or use Cascade() with no config"
            )
        return as_fields(rows)

    def features(self, rows: Rows, progress: Progress | None = None) -> Rows:
        self.stages.calibrated(rows.backend)  # here, so that other processes all get the same one
        features = self.fields(rows).map(self.stages.transform, self.stages.config.N)
        return replace(features, progress=progress) if progress else features

    def mapped(self, data: Dataset[Frame]) -> Dataset[Rows]:
        """The samples with their features."""
        return data.with_rows(self.features(self.rows(data.X)))

    def plain_features(self, X: Any, backend: Backend) -> np.ndarray | None:
        """The features at once, if X is `plain_fields` and there are stages to make new ones."""
        config = self.stages.config
        if config.input != "field" or config.stages == "bypass":
            return None
        fields = plain_fields(X, backend, config.N, config.N)
        return None if fields is None else self.stages.transform(backend, fields).reshape(X.shape)

    def watched(self, rows: Rows) -> Rows:
        """The same rows, which warn as they are read if any is unlike all those of training."""
        if self.inputs.coder is None or self.encoder is None or self.encoder.seen is None:
            return rows
        return rows.map(partial(_warn, self.encoder, *self.coded_columns), rows.width)

    @cached_property
    def coded_columns(self) -> tuple[np.ndarray, list[int]]:
        """For messages, a name for each of the coder's columns; and which are a category's."""
        coder = self.inputs.coder
        assert coder is not None
        names, sources = coder.names or range(len(coder.kinds)), [c.source for c in coder.coded]
        levels = [k for k, j in enumerate(sources) if isinstance(coder.kinds[j], Category)]
        return np.array([f"column {names[j]!r}" for j in sources], object), levels

    def __copy__(self) -> Self:
        return replace(self, readout=copy.copy(self.readout))


def readout_for(config: CascadeConfig, choice: BackendChoice) -> Readout:
    options: dict[str, Any] = {"backend": choice.name, "threads": choice.threads}
    if config.input == "table":
        method = METHODS[config.readout.method].for_table(config.direct_vertices // 2)
        options |= {"encode_targets": True, "method": method}
    return Readout(config.readout, dim=config.dim, **options)


def _warn(
    encoder: TableEncoder, names: np.ndarray, levels: list[int], backend: Backend, x: Array
) -> Array:
    def warn(message: str, columns: np.ndarray) -> None:
        if len(columns):
            named = ", ".join(list(dict.fromkeys(columns))[:5])
            warnings.warn(message.format(named), ExtrapolationWarning, stacklevel=1)

    if levels:  # one that is like none of training's is coded as their shares, not as 0 and 1
        indicators = backend.memory.to_host(x)[:, levels]
        warn(NEW_LEVEL, names[levels][((indicators > 0) & (indicators < 1)).any(axis=0)])
    warn(FAR_ROWS, names[encoder.far_values(backend, x) > 0])
    return x
