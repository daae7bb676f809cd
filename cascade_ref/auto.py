"""Choosing a config from the data."""

from collections.abc import Mapping
from typing import Any

from .config import CascadeConfig, ReadoutConfig
from .rows import Rows

BASE = CascadeConfig(input="table", readout=ReadoutConfig(method="ridge"))


def choose_config(rows: Rows, settings: Mapping[str, Any]) -> CascadeConfig:
    """A config for this table. What the user fixed in `settings` stays as it is."""
    return BASE.replace(**{"dim": max(BASE.dim, rows.width.bit_length()), **settings})
