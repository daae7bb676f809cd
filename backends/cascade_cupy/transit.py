"""Launching the transit."""

from enum import IntEnum

from numpy import float32, int64

from cascade_ref.spec.arrays import Array
from cascade_ref.spec.exciter import Exciter
from cascade_ref.spec.stages import FieldMap

from .runtime import Runtime
from .source import THREADS, source

MOST_STEPS = 1 << 32  # of all walks in one launch, so that no launch holds the card for long


class Place(IntEnum):
    """Where a thread keeps its face."""

    REGISTERS = 0
    SHARED = 1
    GLOBAL = 2


def place_for(subcube_dim: int, shared_bytes: int) -> Place:
    if subcube_dim <= 5:
        return Place.REGISTERS
    return Place.SHARED if 4 * THREADS << subcube_dim <= shared_bytes else Place.GLOBAL


def transit_source(dim: int, subcube_dim: int, place: Place) -> str:
    return source("transit.cu", DIM=dim, SUBCUBE=subcube_dim, PLACE=place)


def transit(gpu: Runtime, exciter: Exciter) -> FieldMap:
    place = place_for(exciter.subcube_dim, gpu.shared_bytes())
    code = transit_source(exciter.weights.shape[1], exciter.subcube_dim, place)
    face, scale = 1 << exciter.subcube_dim, float32(exciter.input_scaling)
    shared_bytes = 4 * THREADS * face if place == Place.SHARED else 0
    weights = gpu.dense(exciter.weights.T)
    gpu.wait()  # later calls may come on other streams

    def apply(fields: Array) -> Array:
        fields, count = gpu.dense(fields), fields.size
        sums, out = gpu.empty(fields.shape), gpu.empty(fields.shape)
        gpu.launch(code, "off_face", count, fields, weights, sums, scale, int64(count))
        walks, scratch = MOST_STEPS // (2 * face), None
        if place == Place.GLOBAL:
            blocks = max(1, min(walks, count, gpu.scratch_values() // face) // THREADS)
            walks, scratch = blocks * THREADS, gpu.empty((blocks, face, THREADS))
        for first in range(0, count, walks):
            some = min(walks, count - first)
            arguments = fields, sums, weights, out, scratch, scale, int64(first), int64(some)
            gpu.launch(code, "walk", some, *arguments, shared_bytes=shared_bytes)
        return out

    return apply
