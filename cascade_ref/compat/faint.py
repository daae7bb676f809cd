"""Training on features that the input hardly moves, as the original's default gains leave them.

The original's readout takes features unscaled, so what counts is their spread itself, and not its
share of their size. Long training can make up for a small one, so the result decides.
"""

import warnings

import numpy as np

from ..frozen.probe import Probe
from ..readout import Readout

# On four easy classes, default training scores 0.25 at a spread of 1e-5, 0.5 at this, 1 at 1e-2.
FAINT = 1e-3
LEAST_GAIN = 0.1  # the share of a constant answer's error that counts as having learnt something
ADVICE = (
    "Scale the fields to about ±1, and raise exciter_input_scaling, exciter_weight_scaling, "
    "interstage_scale, reservoir_input_scaling or readout_scale: try 1, 0.5, 1, 1 and 1"
)


def train_unless_dead(readout: Readout, features: np.ndarray, targets: np.ndarray) -> None:
    """Train on from the present weights. If faint features teach nothing, undo it and raise."""
    before = readout.model_
    readout.fit(features, targets, resume=True)
    rows = features[:: max(1, len(features) // Probe.ROWS)]
    spread = np.sqrt(rows.var(axis=0, dtype=np.float64).mean())
    if spread >= FAINT or len(features) == 1:
        return
    cause = f"the features vary across samples by only {spread:.1g}"
    if _has_learnt(readout, features, targets):
        warnings.warn(f"{cause}, which holds training back. {ADVICE}", stacklevel=4)
    else:
        readout.model_ = before
        raise ValueError(f"training learnt nothing, as {cause}. {ADVICE}")


def _has_learnt(readout: Readout, features: np.ndarray, targets: np.ndarray) -> bool:
    constant_score = 0.0  # the R² of the mean
    if readout.config.task == "classification":
        constant_score = np.bincount(targets).max() / len(targets)
    return readout.score(features, targets) - constant_score >= LEAST_GAIN * (1 - constant_score)
