"""The configs, and their checking."""

from .sections import (
    MIN_DIM,
    CascadeConfig,
    ExciterConfig,
    ReadoutConfig,
    ReservoirConfig,
    TableConfig,
)
