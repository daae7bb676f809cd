"""Turning a ridge fit's class scores into logits whose softmax is a calibrated probability."""

import numpy as np

from .spec.head import log_softmax


def calibrate_scores(
    scores: np.ndarray, one_hot: np.ndarray, class_weights: tuple[float, ...] | None
) -> tuple[float, np.ndarray]:
    """Return (gain, shift) such that softmax(gain · score + shift) fits the labels.

    The scores are leave-one-out ones, so they are as unsure as those of new samples. A class
    weight multiplies its class's odds, as it does when it weights a cross-entropy.
    """
    count, classes = scores.shape
    smooth = (one_hot * count + 1) / (count + classes)  # keeps the gain finite if none is wrong

    def loss(gain: float) -> float:
        return float(-(smooth * log_softmax(gain * scores)).sum())

    gain = min(np.logspace(0, 2, 41).tolist(), key=loss)
    shift = np.zeros(classes)
    if class_weights is not None:
        shift += np.log(np.maximum(class_weights, 1e-30))
    return gain, shift
