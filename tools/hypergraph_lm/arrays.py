"""Array names and the one scoring rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
VOCAB = 256


def bits_per_byte(prob: Array) -> float:
    """Mean code length, given the probability of each byte that came."""
    return float(-np.log2(prob).mean())


def lagged(text: Array, lag: int) -> Array:
    """text[t - lag] at each t. Every text is taken to follow a run of zero bytes."""
    return np.pad(text, (lag, 0))[: len(text)]
