"""The spec's only contact with array libraries."""

import struct
from typing import Any, TypeAlias

from array_api_compat import array_namespace, device

__all__ = ["Array", "Namespace", "array_namespace", "device", "single", "stored_in_order"]

Array: TypeAlias = Any
Namespace: TypeAlias = Any


def single(value: float) -> float:
    """Round to the nearest float32, as the original does with every setting."""
    return struct.unpack("f", struct.pack("f", value))[0]


def stored_in_order(view: Array) -> Array:
    """The same values, laid out in memory with the last axis fastest. This is only for speed."""
    xp = array_namespace(view)
    return xp.reshape(xp.reshape(view, (-1,)), view.shape)
