"""The configs, and their checking."""

from .sections import (
    MAX_DIM,
    MAX_LAYERS,
    MIN_DIM,
    CascadeConfig,
    ExciterConfig,
    ReadoutConfig,
    ReservoirConfig,
    TableConfig,
)

__all__ = [
    "MAX_DIM",
    "MAX_LAYERS",
    "MIN_DIM",
    "CascadeConfig",
    "ExciterConfig",
    "ReadoutConfig",
    "ReservoirConfig",
    "TableConfig",
]
