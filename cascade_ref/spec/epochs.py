"""The rules of a whole training run.

Split the samples once with `holdout`. For each epoch e from 0, put the training set in
`epoch_order`, and take a step at the `cosine_rate` on each run of batch_size samples; the last may
be short. With restore_best_epoch, the parameters of the first epoch with the lowest `rank` on the
scored set are the result, and the moments stay as the last epoch left them.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .arrays import to_float32
from .random import shuffle
from .twister import MT32, MT64, Engine, stream

WordStream: TypeAlias = Callable[[Engine, int], Iterator[int]]  # `stream`, or its equal


def holdout(
    count: int, fraction: float, seed: int, restore_best_epoch: bool, words: WordStream = stream
) -> tuple[list[int], list[int]]:
    """The samples that are (trained on, scored on). The held count is worked out in float32."""
    if not (restore_best_epoch and fraction > 0 and count >= 2):
        return list(range(count)), list(range(count))
    order = shuffle(words(MT64, seed ^ 0x484F4C444F555400), MT64.bits, count)
    held = max(1, math.floor(to_float32(to_float32(count * to_float32(fraction)) + 0.5)))
    return order[:-held], order[-held:]


def epoch_order(e: int, count: int, words: WordStream = stream) -> list[int]:
    """Place i of epoch e holds sample order[i] of the training set."""
    return shuffle(words(MT32, e + 1), MT32.bits, count)


def cosine_rate(
    e: int, epochs: int, decay_epochs: int | None, lr_max: float, lr_min_frac: float
) -> float:
    """The rate falls from lr_max to its floor over E epochs, and then stays there."""
    E, peak = decay_epochs or epochs, to_float32(lr_max)
    if E == 1:
        return peak
    floor = peak * to_float32(lr_min_frac)
    progress = min(e, E - 1) / (E - 1)
    return to_float32(floor + (peak - floor) * (1 + math.cos(math.pi * progress)) / 2)


def rank(loss: float, accuracy: float | None) -> tuple[float, float]:
    """Lower is better: the accuracy decides, if there is one, and the mean loss breaks ties."""
    return (0.0 if accuracy is None else -accuracy), loss
