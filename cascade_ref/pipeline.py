"""A model whose config is settled, and the one way through it: rows, fields, features."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .auto.encoder import TableEncoder
from .backends import Backend
from .config import CascadeConfig
from .data.columns import ColumnCoder
from .data.columns.kinds import Category
from .data.images import Images
from .data.intake import as_fields, as_rows, plain_fields
from .data.rows import Rows
from .data.table_intake import as_table, coded_rows
from .errors import ExtrapolationWarning, NotFittedError
from .frozen.stages import FrozenStages
from .readout import Readout
from .spec.arrays import Array


@dataclass(frozen=True)
class Pipeline:
    stages: FrozenStages
    readout: Readout
    encoder: TableEncoder | None = None
    columns: tuple[str, ...] | None = None  # the names that X had in training
    coder: ColumnCoder | None = None  # for a table
    images: Images | None = None

    def rows(self, X: Any, backend: Backend) -> Rows:
        """X as finite numbers, in the columns of training."""
        if isinstance(X, Rows):
            return X
        if self.images:
            return self.images.rows(self.images.flat(X), backend)
        if self.coder is not None:
            return coded_rows(self.coder, as_table(X, backend), backend)
        if self.stages.config.input == "table":
            raise NotFittedError("a table's scaling comes from its data: call fit first")
        return as_rows(X, backend, self.columns)

    def fields(self, rows: Rows) -> Rows:
        config = self.stages.config
        if config.input == "field":
            if rows.width != config.N:
                raise ValueError(
                    f"X has {rows.width} values a sample, which must equal N ({config.N}) at dim "
                    f"{config.dim}; pack it into fields, or use Cascade() with no config"
                )
            return as_fields(rows)
        assert self.encoder is not None
        return rows.map(self.encoder.fields, config.N)

    def features(self, rows: Rows) -> Rows:
        self.stages.calibrated(rows.backend)  # here, so that other processes all get the same one
        return self.fields(rows).map(self.stages.transform, self.stages.config.N)

    def watched(self, rows: Rows) -> Rows:
        """The same rows, which warn as they are read if any lies far outside those of training."""
        if self.coder is None or self.encoder is None or self.encoder.seen is None:
            return rows
        if self._level_names:
            rows = rows.map(partial(_warn_of_new_levels, self._level_names), rows.width)
        return rows.map(partial(_warn_of_far_rows, self.encoder, self.coded_names), rows.width)

    @cached_property
    def _level_names(self) -> dict[int, str]:
        """Those of `coded_names` that are a category's indicators, by position."""
        assert self.coder is not None
        kinds = [self.coder.kinds[coded.source] for coded in self.coder.coded]
        return {
            k: self.coded_names[k] for k, kind in enumerate(kinds) if isinstance(kind, Category)
        }

    @cached_property
    def coded_names(self) -> list[str]:
        """For messages: one for each of the encoder's columns."""
        assert self.coder is not None
        names = self.coder.names or range(len(self.coder.kinds))
        return [f"column {names[coded.source]!r}" for coded in self.coder.coded]

    def plain_features(self, X: Any, backend: Backend) -> np.ndarray | None:
        """The features at once, if X is `plain_fields` and there are stages to make new ones."""
        config = self.stages.config
        if config.input != "field" or config.stages == "bypass":
            return None
        fields = plain_fields(X, backend, config.N, config.N)
        if fields is None:
            return None
        return self.stages.transform(backend, fields).reshape(X.shape)


def _warn_of_far_rows(encoder: TableEncoder, names: list[str], backend: Backend, x: Array) -> Array:
    if far := [names[j] for j in np.flatnonzero(encoder.far_values(backend, x))]:
        named = ", ".join(dict.fromkeys(far[:5]))
        warnings.warn(
            f"some rows lie far outside the range of training in {named}; "
            "only straight-line effects are continued there",
            ExtrapolationWarning,
            stacklevel=1,
        )
    return x


def _warn_of_new_levels(levels: dict[int, str], backend: Backend, x: Array) -> Array:
    """A level that is like none of training's is coded as their shares, not as 0 and 1."""
    indicators = backend.memory.to_host(x)[:, list(levels)]
    is_new = ((indicators > 0) & (indicators < 1)).any(axis=0)
    names = list(levels.values())
    if new := dict.fromkeys(names[k] for k in np.flatnonzero(is_new)):
        warnings.warn(
            f"some rows have a category that training lacked in {', '.join(new)}; "
            "it is taken as the average one",
            ExtrapolationWarning,
            stacklevel=1,
        )
    return x


def readout_for(config: CascadeConfig, backend: str | Backend, threads: int | None) -> Readout:
    table = config.input == "table"
    return Readout(
        config.readout,
        dim=config.dim,
        encode_targets=table,
        trend_columns=config.direct_vertices // 2,
        backend=backend,
        threads=threads,
    )
