"""HypercubeCascade in Python: a frozen transit and orbit on a hypercube, and a trained readout."""

from . import presets
from .backends import BackendUnavailableError
from .cascade import Cascade
from .config import CascadeConfig, ExciterConfig, ReadoutConfig, ReservoirConfig
from .packing import pack_images
from .readout import NotFittedError, Readout
from .spec.layers import Conv, Pool
from .training import DivergenceError, Epoch

__version__ = "0.1.0"

__all__ = [
    "BackendUnavailableError",
    "Cascade",
    "CascadeConfig",
    "Conv",
    "DivergenceError",
    "Epoch",
    "ExciterConfig",
    "NotFittedError",
    "Pool",
    "Readout",
    "ReadoutConfig",
    "ReservoirConfig",
    "pack_images",
    "presets",
]
