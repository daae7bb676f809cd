"""Checks of single settings. Each returns the plain Python value or raises ValueError."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .memory_limits import least_room

FLOAT32_MAX = float(np.finfo(np.float32).max)
SMALL_JOB = 1 << 24  # bytes; below this, reading the limits would be a fair share of the job's time


def refuse(name: str, allowed: str, value: object) -> NoReturn:
    shown = repr(value)
    if len(shown) > 80:
        shown = shown[:80] + "…"
    raise ValueError(f"{name} must be {allowed}, got {shown}")


def integer(name: str, value: object, low: int, high: int) -> int:
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_integer and low <= int(value) <= high):  # type: ignore[call-overload]
        refuse(name, f"an integer from {low} to {high}", value)
    return int(value)  # type: ignore[call-overload]


def seed(name: str, value: object) -> int:
    """A 64-bit seed. JSON holds them as strings, since many readers round large numbers."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= 20:
        value = int(value)
    return integer(name, value, 0, 2**64 - 1)


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """A number that is finite in float32, from `low` (or strictly `above` it) to `high`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (
        real
        and max(low, -FLOAT32_MAX) <= value <= min(high, FLOAT32_MAX)
        and not (above and np.float32(value) <= low)
    ):
        bounds = []
        if low > -math.inf:
            bounds.append(f"above {low:g}" if above else f"at least {low:g}")
        if high < math.inf:
            bounds.append(f"at most {high:g}")
        refuse(name, f"a finite number {' and '.join(bounds)}".strip(), value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, "True or False", value)
    return bool(value)


def choice(name: str, value: object, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        refuse(name, "one of " + ", ".join(map(repr, options)), value)
    return str(value)


def require_memory(needed: int, what: str) -> None:
    """Refuse a job that needs more bytes than this process can have, before any is allocated."""
    if needed < SMALL_JOB:
        return
    room = least_room()
    if needed > room.size:
        raise ValueError(
            f"{what} would need {_size(needed)} of memory, and {room.source} {_size(room.size)}"
        )


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def interval_level(level: Any) -> None:
    if not 0 < number("level", level) < 1:
        refuse("level", "between 0 and 1, such as 0.9", level)
