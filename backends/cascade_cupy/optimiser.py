"""Launching the optimiser's step. The head's two products around it are cuBLAS's."""

from numpy import float32, int64

from cascade_ref.backends.tuned.optimiser import corrections
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.optimiser import BETA1, BETA2, EPSILON, Step

from .runtime import Runtime
from .source import source


def optimiser_source() -> str:
    return source("optimiser.cu", BETA1=BETA1, BETA2=BETA2, EPSILON=EPSILON)


def update(gpu: Runtime, weights: Array, moments: list[Array], gradient: Array, step: Step) -> None:
    """The weights and moments change in place, so they must be contiguous float32 already."""
    own = corrections(step) if step.optimiser == "adam" else (step.momentum,)
    scalars = map(float32, (step.rate, step.decay, *own))
    arguments = weights, *moments, gpu.dense(gradient), *scalars, int64(weights.size)
    gpu.launch(optimiser_source(), step.optimiser, weights.size, *arguments)
