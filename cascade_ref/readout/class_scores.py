"""How good a classifier's probabilities are: the area under the ROC curve, and log loss.

`probabilities` is (samples, classes). `labels` are class indices, or −1 for an unknown class.
"""

import numpy as np

LEAST_PROBABILITY = float(np.finfo(np.float32).eps)  # where scikit-learn clips those of float32


def auc(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The mean over the classes, each against the rest. It is NaN if only one class occurs."""
    areas = []
    for k, column in enumerate(probabilities.T):
        rank = np.unique(column, return_inverse=True)[1]
        own, rest = (np.bincount(rank, weights * side) for side in (labels == k, labels != k))
        if own.any() and rest.any():  # a tie counts half
            areas.append(own @ (rest.cumsum() - rest / 2) / (own.sum() * rest.sum()))
    return float(np.mean(areas)) if areas else np.nan


def log_loss(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    given = np.where(labels < 0, 0, probabilities[np.arange(len(labels)), labels])
    return float(np.average(-np.log(np.maximum(given, LEAST_PROBABILITY)), weights=weights))
