"""Small models and data that the host GPU gets through quickly."""

import numpy as np

from cascade_ref import CascadeConfig, ExciterConfig, ReadoutConfig, ReservoirConfig
from cascade_ref.spec.layers import Conv, Pool

CONFIG = CascadeConfig(
    dim=5,
    T=3,
    interstage_scale=2.0,
    exciter=ExciterConfig(subcube_dim=1),
    reservoir=ReservoirConfig(history_depth=3),
    readout=ReadoutConfig(layers=(Conv(4, "relu"),), epochs=3, batch_size=16),
)
RIDGE = CONFIG.replace(readout=ReadoutConfig(method="ridge"))
# A bias before batch norm has a gradient of pure rounding, which Adam would magnify.
DEEP = CONFIG.replace(
    readout=CONFIG.readout.replace(
        layers=(Conv(2, "leaky_relu"), Conv(3, "relu", True, bias=False), Pool("average")),
        class_weights=(1.0, 2.0, 0.5),
        weight_decay=0.01,
        holdout_frac=0.2,
    )
)


def examples(kind, count=70, width=32):
    """(X, y), where y is three "classes" or two "values"."""
    X = np.random.default_rng(1).uniform(-1, 1, (count, width)).astype(np.float32)
    return X, X[:, :3].argmax(axis=1) if kind == "classes" else X[:, :2] + X[:, 2:4]
