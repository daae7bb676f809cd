"""What the user has fixed before any data is seen, and reading the data by it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from ..auto import choice
from ..backends import Backend
from ..config import CascadeConfig
from ..data.columns.frames import Frame
from ..data.dask_rows import is_dask
from ..data.dataset import Dataset, read_dataset
from ..data.images import Images
from ..data.intake import as_table
from ..data.task import stated_task
from ..frozen.stages import FrozenStages
from ..readout import METHODS
from ..readout.method import Method


@dataclass(frozen=True)
class FitOptions:
    stages: FrozenStages | None  # if None, a fit chooses them, and keeps the `settings`
    settings: dict[str, Any]
    kinds: dict[Any, str]
    loaded: bool = False  # if so, its task may have been a guess, which new targets overrule

    @cached_property
    def config(self) -> CascadeConfig:
        """As far as it is known."""
        return self.stages.config if self.stages else choice.fixed(self.settings)

    @property
    def method(self) -> type[Method]:
        return METHODS[self.config.readout.method]

    def without_stages(self) -> Self:
        if self.stages is None:
            return replace(self, settings=self.settings | {"stages": "bypass"})
        return replace(self, stages=FrozenStages(self.config.replace(stages="bypass")))

    def frame(self, X: Any, backend: Backend) -> tuple[Frame, Images | None]:
        images = Images.of(X) if self.config.input == "table" else None
        if self.kinds and (images or self.config.input != "table"):
            raise ValueError("kinds are for tables, but this model takes images or fields")
        return as_table(images.flat(X) if images else X, backend), images

    def read(
        self, backend: Backend, X: Any, y: Any, *per_row: Any, classes: Any = None
    ) -> tuple[Dataset[Frame], Images | None]:
        """`per_row` are the weights and groups. A job that is too large is refused unread."""
        (frame, images), config = self.frame(X, backend), self.config
        if self.stages is None:
            config = choice.planned(len(frame), 1 if images else frame.width, self.settings)
        outputs = config.readout.num_outputs or math.prod(getattr(y, "shape", ())[1:])
        self.method.require_room(len(frame), config.N, outputs, is_dask(X) or is_dask(y))
        task, is_table = stated_task(config.readout, classes), config.input == "table"
        is_named = classes is not None or config.readout.class_weights is not None
        is_open = self.loaded and is_table and task == "classification" and not is_named
        stated = None if is_open else task
        data = read_dataset(frame, y, *per_row, task=stated, classes=classes, is_table=is_table)
        return replace(data, y=data.y.settled(data.y.task or task)), images


def stored_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Less those that the readout's method has no use for, which release 0.2 let through."""
    if not isinstance(readout := settings.get("readout"), Mapping):
        return dict(settings)
    unused = choice.BASE.readout.replace(method=readout.get("method", "ridge")).unused(readout)
    return {**settings, "readout": {k: v for k, v in readout.items() if k not in unused}}
