"""All that a fit settles before the readout is trained: the stages, and a table's encoder."""

from typing import Any

import numpy as np

from ..config import CascadeConfig
from ..data.intake import targets_alone
from ..data.rows import Rows
from ..frozen.stages import FrozenStages
from ..readout.readout import require_trainable
from . import choice
from .encoder import TableEncoder
from .survey import Survey


def prepare(
    given: FrozenStages | None,
    settings: choice.Settings,
    rows: Rows,
    y: Rows | None,
    classes: Any = None,
    whole: bool = True,
) -> tuple[FrozenStages, TableEncoder | None]:
    """For the `whole` set, or a first batch. With no `given` stages, they are chosen."""
    stages = given or FrozenStages(choice.planned(rows.count, rows.width, settings))
    config: CascadeConfig = stages.config
    if config.input == "table" and rows.one_sample:
        raise ValueError("X must be 2-D to fit a table; for one column, X.reshape(-1, 1)")
    if y is not None:
        require_trainable(config.readout, rows, y, config.N)
    if config.input == "field":
        return stages, None
    survey = Survey.of(rows, y or targets_alone(np.broadcast_to(0, rows.count)))
    if given is None:
        config = choice.choose(survey, y, classes, settings, rows.backend)
        stages = FrozenStages(config if whole else choice.unclamped(config, settings))
    return stages, TableEncoder.fit(survey, stages.config)
