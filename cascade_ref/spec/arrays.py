"""The spec's only contact with array libraries."""

import struct
from typing import Any, TypeAlias

from array_api_compat import array_namespace, device

__all__ = ["Array", "Namespace", "array_namespace", "device", "to_float32"]

Array: TypeAlias = Any
Namespace: TypeAlias = Any


def to_float32(value: float) -> float:
    """Round to the nearest float32, as the original does with every setting."""
    return struct.unpack("f", struct.pack("f", value))[0]
