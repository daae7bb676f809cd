"""The configs, and their checking."""

from .sections import MIN_DIM, CascadeConfig, ExciterConfig
from .sections import ReadoutConfig, ReservoirConfig, TableConfig
