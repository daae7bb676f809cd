"""Launching the optimiser, for all of a readout's small arrays at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cascade_ref.backends import slices
from cascade_ref.backends.tuned.optimiser import corrections
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.optimiser import BETA1, BETA2, EPSILON, Optimiser, Step

from .launching import dense, launch
from .source import source

SLOTS = 16  # arrays in one launch: seven convs with biases, in under a quarter of the 4 KB allowed

# The structs of optimiser.cuh and optimiser.cu. CuPy passes an array of one record by value.
STEP = np.dtype("f4, f4, f4, f4", align=True)
TRAINED = np.dtype("u8, u8, u8, f4", align=True)
SLOT = np.dtype([("", TRAINED), ("", "u8"), ("", "i8"), ("", "i8")], align=True)
ALL_SLOTS = np.dtype([("at", SLOT, SLOTS)])


class Trainable(NamedTuple):
    """The arrays change in place, so they must be contiguous float32 already."""

    weights: Array
    moments: list[Array]
    decay: float

    def record(self) -> tuple[int, int, int, float]:
        first, second = self.moments[0], self.moments[-1]
        return self.weights.data.ptr, first.data.ptr, second.data.ptr, self.decay


def optimiser_source(name: str, optimiser: Optimiser, **constants: int) -> str:
    rule = {"ADAM": optimiser == "adam", "BETA1": BETA1, "BETA2": BETA2, "EPSILON": EPSILON}
    return source("optimiser.cuh", name, **rule, **constants)


def update_source(optimiser: Optimiser) -> str:
    return optimiser_source("optimiser.cu", optimiser, SLOTS=SLOTS)


def step_struct(step: Step) -> np.ndarray:
    return np.array([(step.rate, step.momentum, *corrections(step))], STEP)


def update(arrays: Sequence[tuple[Trainable, Array]], step: Step) -> None:
    """Each array comes with its gradient, which may have a first axis still to be summed."""
    arrays = [(trained, dense(gradient)) for trained, gradient in arrays]
    for group in slices(len(arrays), SLOTS):
        slots, count = np.zeros(1, ALL_SLOTS), 0
        for i, (trained, gradient) in enumerate(arrays[group]):
            size = trained.weights.size
            slots["at"][0, i] = trained.record(), gradient.data.ptr, size, gradient.size // size
            count += size
        launch(update_source(step.optimiser), "update", count, slots, step_struct(step))
