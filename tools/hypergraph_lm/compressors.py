"""xz and PPMd, charged only for the bytes that a text adds after a primer."""

import lzma
from collections.abc import Callable
from functools import cache

PPMD_ORDERS = (4, 6, 8, 12)


def _xz(data: bytes) -> int:
    # The dictionary spans all the data, so the whole primer stays in reach.
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9, "pb": 0, "dict_size": len(data) + 4096}]
    return len(lzma.compress(data, lzma.FORMAT_RAW, filters=filters))


def _ppmd(order: int) -> Callable[[bytes], int]:
    import pyppmd

    # PPMd forgets everything when its memory fills; 1 GB is reserved but touched only as needed.
    return cache(lambda data: len(pyppmd.compress(data, max_order=order, mem_size=1 << 30)))


def _added_bits(size: Callable[[bytes], int], primer: bytes, text: bytes) -> float:
    return 8 * (size(primer + text) - size(primer)) / len(text)


def score(train: bytes, tuning: bytes, test: bytes) -> tuple[dict[str, float], int]:
    """Test bits per byte, and the PPMd order that the tuning part chose."""
    coders = {order: _ppmd(order) for order in PPMD_ORDERS}
    order = min(coders, key=lambda order: _added_bits(coders[order], train, tuning))
    scores = {
        "xz": _added_bits(_xz, train, test),
        "ppmd": _added_bits(coders[order], train, test),
        "ppmd_primed_with_tuning": _added_bits(coders[order], train + tuning, test),
    }
    return scores, order
