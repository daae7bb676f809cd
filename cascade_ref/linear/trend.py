"""What a table's ridge fit does past the range of training, where no row can tell it."""

from dataclasses import replace

import numpy as np

from ..backends import Backend
from ..config import ReadoutConfig
from ..data import Sample
from .solution import Solution, solve
from .statistics import Statistics

LINE = ReadoutConfig(method="ridge", task="regression")


def continued(backend: Backend, found: Solution, kept: Sample, columns: int) -> Solution:
    """The same fit, going on past the range at the slopes of the straight line nearest to it.

    The last features are `columns` held to their range, and then how far each is past it. The fit's
    own weights on the held ones are no guide, as the curved features can offset any slope.
    """
    held, past = slice(-2 * columns, -columns), slice(-columns, None)
    outputs = (kept.x - found.mean.astype(np.float32)) @ found.weights.astype(np.float32)
    line = solve(backend, LINE, Statistics(replace(kept, x=kept.x[:, held], y=outputs)))
    weights = np.array(found.weights)
    weights[past] = line.weights
    return replace(found, weights=weights)
