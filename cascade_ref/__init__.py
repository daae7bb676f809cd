"""HypercubeCascade in Python: a frozen transit and orbit on a hypercube, and a trained readout."""

from . import presets
from .cascade import Cascade
from .config import CascadeConfig, ExciterConfig, ReadoutConfig, ReservoirConfig
from .data.packing import pack_images
from .errors import BackendUnavailableError, DivergenceError, ExtrapolationWarning, NotFittedError
from .readout import Readout
from .readout.cnn.training import Epoch
from .spec.layers import Conv, Pool
from .storage.old_pickles import register_moved_modules

__version__ = "0.2.0"

__all__ = [
    "BackendUnavailableError",
    "Cascade",
    "CascadeConfig",
    "Conv",
    "DivergenceError",
    "Epoch",
    "ExciterConfig",
    "ExtrapolationWarning",
    "NotFittedError",
    "Pool",
    "Readout",
    "ReadoutConfig",
    "ReservoirConfig",
    "pack_images",
    "presets",
]

register_moved_modules()
