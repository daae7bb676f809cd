"""HypercubeCascade in Python: a frozen transit and orbit on a hypercube, and a trained readout."""

from . import presets
from .base import publish
from .base.errors import BackendUnavailableError, DivergenceError
from .base.errors import ExtrapolationWarning, NotFittedError
from .config import CascadeConfig, ExciterConfig, ReadoutConfig, ReservoirConfig, TableConfig
from .data.columns.coder import ColumnCoder
from .data.packing import pack_images
from .frozen.function import FrozenFunction
from .frozen.probe import Probe, StageProbe
from .frozen.stages import FrozenStages
from .model.cascade import Cascade
from .model.holdout import HeldOutScore
from .old_pickles import register_moved_modules
from .readout import Readout
from .readout.training import Epoch
from .spec.layers import Conv, Pool

__version__ = "0.5.0"

__all__ = [
    "BackendUnavailableError", "Cascade", "CascadeConfig", "ColumnCoder", "Conv", "DivergenceError",
    "Epoch", "ExciterConfig", "ExtrapolationWarning", "FrozenFunction", "FrozenStages",
    "HeldOutScore", "NotFittedError", "Pool", "Probe", "Readout", "ReadoutConfig",
    "ReservoirConfig", "StageProbe", "TableConfig", "pack_images", "presets",
]  # fmt: skip

publish(globals())
register_moved_modules()
