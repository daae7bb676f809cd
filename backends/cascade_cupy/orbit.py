"""Launching the orbit: fused where the weights fit in registers, otherwise pass by pass."""

from functools import partial
from typing import Any

import cupy
import numpy as np
from numpy import float32, int32

from cascade_ref.backends.tuned.reservoir import pending_shares
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.reservoir import Reservoir
from cascade_ref.spec.stages import FieldMap

from . import card
from .launching import dense, empty, launch
from .source import source

QUAD = 4  # samples to a thread
PASS_THREADS = 256  # eight vertices, so that three of each one's neighbours are in the same block
MOST_FUSED_PASSES = 1024  # so that no launch holds the card for long

# The same on every card from sm_75.
BLOCK_THREADS, BLOCK_REGISTERS, THREAD_REGISTERS = 1024, 1 << 16, 255
WORKING_REGISTERS = 26  # what the fused kernel needs beside its weights and sums


def fuses(dim: int, depth: int, passes: int) -> bool:
    registers = dim * (depth + 1) + QUAD * depth + WORKING_REGISTERS
    fits = registers <= min(THREAD_REGISTERS, BLOCK_REGISTERS >> dim)
    return fits and 1 << dim <= BLOCK_THREADS and passes <= MOST_FUSED_PASSES


def orbit_source(dim: int, depth: int, fused: bool) -> str:
    name = "orbit_fused.cu" if fused else "orbit_passes.cu"
    return source("orbit.cuh", name, DIM=dim, DEPTH=depth, THREADS=PASS_THREADS)


def orbit(reservoir: Reservoir, fused: bool) -> FieldMap:
    _, depth, dim = reservoir.recurrent.shape
    code, table = orbit_source(dim, depth, fused), weight_table(reservoir, transposed=fused)
    settings = code, table, float32(reservoir.leak_rate), reservoir.passes
    return partial(_fused, *settings) if fused else partial(_by_passes, *settings, depth)


def weight_table(reservoir: Reservoir, transposed: bool) -> Array:
    """Each vertex's row, as orbit.cuh describes it. Made on the host, it compiles nothing."""
    recurrent, line = cupy.asnumpy(reservoir.recurrent), cupy.asnumpy(reservoir.delay_line)
    columns = [
        cupy.asnumpy(reservoir.input_weights),
        recurrent.reshape(len(recurrent), -1),
        cupy.asnumpy(reservoir.bias),
        line[0],
        pending_shares(recurrent, line),
    ]
    rows = np.column_stack(columns)
    table = cupy.asarray(rows.T if transposed else rows, float32, order="C")
    card.wait()  # later calls may come on other streams
    return table


def launch_fused(code: str, name: str, samples: int, size: int, *arguments: Any) -> None:
    """Start a kernel of orbit_fused.cu, whose last argument is the number of samples."""
    threads, shared_bytes = -(-samples // QUAD) * size, 3 * size * QUAD * 4  # 48 KB at most
    launch(code, name, threads, *arguments, int32(samples), block=size, shared_bytes=shared_bytes)


def _fused(code: str, table: Array, leak: float32, passes: int, drives: Array) -> Array:
    (samples, size), out = drives.shape, empty(drives.shape)
    launch_fused(code, "orbit", samples, size, dense(drives), table, out, leak, int32(passes))
    return out


def _by_passes(
    code: str, table: Array, leak: float32, passes: int, depth: int, drives: Array
) -> Array:
    samples, size = drives.shape
    drives, out = dense(drives), empty(drives.shape)
    lane_bits, tiles = _tiling(samples, card.scratch_values() // (size * (depth + 2)))
    tile_rows, field = QUAD << lane_bits, (tiles, size, 1 << lane_bits, QUAD)
    drive, state, spare = (empty(field) for _ in range(3))
    pending = empty((depth - 1, *field))
    start = partial(launch, code, block=PASS_THREADS)
    for first in range(0, samples, tiles * tile_rows):
        rows = min(tiles * tile_rows, samples - first)
        part, count = slice(first, first + rows), -(-rows // tile_rows) * size << lane_bits
        layout = int32(lane_bits), int32(count)
        start("begin", count, drives[part, :], table, drive, state, pending, int32(rows), *layout)
        for c in range(passes):
            shift = int32(c % size)
            start("advance", count, drive, table, state, spare, pending, leak, shift, *layout)
            state, spare = spare, state
        start("finish", count, state, out[part, :], int32(rows), *layout)
    return out


def _tiling(samples: int, room: int) -> tuple[int, int]:
    """(lane_bits, tiles) for one round, given scratch with room for `room` samples."""
    wanted, fitting = max(1, -(-samples // QUAD)), max(1, room // QUAD)
    lane_bits = min(5, (wanted - 1).bit_length(), fitting.bit_length() - 1)
    return lane_bits, min(-(-wanted >> lane_bits), fitting >> lane_bits)
