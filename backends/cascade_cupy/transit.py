"""Launching the transit: a small face lives in registers, and a large one in memory."""

from functools import partial

from numpy import float32, int32, int64

from cascade_ref.spec.arrays import Array
from cascade_ref.spec.exciter import Exciter
from cascade_ref.spec.stages import FieldMap

from . import card
from .launching import dense, empty, launch
from .source import THREADS, source

LARGEST_SMALL_FACE = 5  # a warp; its 160 weights and 32 states nearly fill a thread's 255 registers
SAMPLES_A_THREAD = 16  # by then, loading the weights is under 1% of a thread's instructions
BUSY_THREADS = 1 << 17  # four times what 132 multiprocessors hold of this kernel
MOST_STEPS = 1 << 32  # of all walks in one launch, so that no launch holds the card for long


def faces_fit(subcube_dim: int, shared_bytes: int) -> bool:
    return 4 * THREADS << subcube_dim <= shared_bytes


def transit_source(dim: int, subcube_dim: int, shared_bytes: int) -> str:
    if subcube_dim <= LARGEST_SMALL_FACE:
        return source("transit_small.cu", DIM=dim, SUBCUBE=subcube_dim)
    in_shared = faces_fit(subcube_dim, shared_bytes)
    return source("transit_large.cu", DIM=dim, SUBCUBE=subcube_dim, IN_SHARED=in_shared)


def transit(exciter: Exciter) -> FieldMap:
    code = transit_source(exciter.weights.shape[1], exciter.subcube_dim, card.shared_bytes())
    settings = code, dense(exciter.weights.T), float32(exciter.input_scaling)
    card.wait()  # later calls may come on other streams
    if exciter.subcube_dim <= LARGEST_SMALL_FACE:
        return partial(_small, *settings)
    return partial(_large, *settings, exciter.subcube_dim)


def _small(code: str, weights: Array, scale: float32, fields: Array) -> Array:
    samples, size = fields.shape
    groups = min(samples, max(-(-samples // SAMPLES_A_THREAD), BUSY_THREADS // size))
    out, counts = empty(fields.shape), (int32(groups), int32(samples))
    launch(code, "walk", groups * size, dense(fields), weights, out, scale, *counts)
    return out


def _large(code: str, weights: Array, scale: float32, subcube_dim: int, fields: Array) -> Array:
    fields, count, face = dense(fields), fields.size, 1 << subcube_dim
    sums, out = empty(fields.shape), empty(fields.shape)
    launch(code, "off_face", count, fields, weights, sums, scale, int64(count))
    walks = MOST_STEPS // (2 * face)
    if faces_fit(subcube_dim, card.shared_bytes()):
        scratch, shared_bytes = None, 4 * THREADS * face
    else:
        blocks = max(1, min(walks, count, card.scratch_values() // face) // THREADS)
        walks, scratch, shared_bytes = blocks * THREADS, empty((blocks, face, THREADS)), 0
    for first in range(0, count, walks):
        some = min(walks, count - first)
        arguments = fields, sums, weights, out, scratch, scale, int64(first), int64(some)
        launch(code, "walk", some, *arguments, shared_bytes=shared_bytes)
    return out
