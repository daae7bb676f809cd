"""The pool, on a copy of the high half: NumPy's vector loops do not run backwards."""

import numpy as np

from ...spec.pool import PoolKind, antipodes


def pool(x: np.ndarray, kind: PoolKind) -> np.ndarray:
    low, high = antipodes(x)
    return np.maximum(low, high.copy()) if kind == "max" else (low + high.copy()) * 0.5


def pool_backward(x: np.ndarray, gradient: np.ndarray, kind: PoolKind) -> np.ndarray:
    low, high = antipodes(x)
    share = (low >= high.copy()).astype(x.dtype) if kind == "max" else 0.5
    at_low = gradient * share
    return np.concatenate([at_low, (gradient - at_low)[:, :, ::-1]], axis=2)
