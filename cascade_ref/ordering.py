"""Whether whole-number targets are amounts or names, judged by the rows that go with them."""

import numpy as np

from .spec.head import Task

FEW_GROUPS = 4  # this few can lie on a smooth curve by chance


def task_by_order(z: np.ndarray, labels: np.ndarray) -> Task | None:
    """The task that standardised rows `z` point to, or None if they do not say.

    The variance between the labels' groups is split into a parabola through them in order, and
    the rest. Amounts put nearly all of it in the parabola; names spread it evenly.
    """
    _, group, counts = np.unique(labels, return_inverse=True, return_counts=True)
    groups, count = len(counts), len(labels)
    if groups <= FEW_GROUPS or count < 1.2 * groups:
        return None
    z = np.clip(z[:, :: -(-z.shape[1] // 512)], -3, 3)
    z = np.concatenate([z, np.abs(z)], axis=1)  # the sizes show effects that are symmetric
    z -= z.mean(axis=0)
    sums = np.zeros((groups, z.shape[1]))
    np.add.at(sums, group, z)
    between = np.square(sums).sum(axis=1) @ (1 / counts)
    parabola = np.linalg.qr(np.vander(group / groups, 3))[0]
    trend = np.square(parabola.T @ z).sum()
    noise = max((np.square(z).sum() - between) / (count - groups), 1e-9)
    # Each is an F ratio less 1, so about 0 by chance.
    smooth, rough = trend / 2 / noise - 1, (between - trend) / (groups - 3) / noise - 1
    if smooth > 1.5 and smooth > 6 * rough:
        return "regression"
    return "classification" if rough > 4 * np.sqrt(1 / groups + 1 / (count - groups)) else None
