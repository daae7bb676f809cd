"""Ordinary columns as numbers. docs/columns.md gives the rules."""

from .cells import spell
from .coder import Coded, ColumnCoder
from .frames import Frame, Origin, as_frame
from .guess import OVERRIDES, is_id
from .names import Names, folded, match_columns
from .numbers import (
    AmbiguousError,
    find_decimal,
    is_gap,
    is_infinity,
    is_number,
    parse_number,
    parse_numbers,
    split_amount,
)
from .targets import Targets, read_targets
from .times import is_time, parse_times

__all__ = [
    "OVERRIDES",
    "AmbiguousError",
    "Coded",
    "ColumnCoder",
    "Frame",
    "Names",
    "Origin",
    "Targets",
    "as_frame",
    "find_decimal",
    "folded",
    "is_gap",
    "is_id",
    "is_infinity",
    "is_number",
    "is_time",
    "match_columns",
    "parse_number",
    "parse_numbers",
    "parse_times",
    "read_targets",
    "spell",
    "split_amount",
]
