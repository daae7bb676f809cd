"""Ordinary columns as numbers. docs/columns.md gives the rules."""

from .cells import spell
from .frames import Frame, Origin, as_frame
from .names import Names, folded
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
from .times import is_time, parse_times

__all__ = [
    "AmbiguousError",
    "Frame",
    "Names",
    "Origin",
    "as_frame",
    "find_decimal",
    "folded",
    "is_gap",
    "is_infinity",
    "is_number",
    "is_time",
    "parse_number",
    "parse_numbers",
    "parse_times",
    "spell",
    "split_amount",
]
