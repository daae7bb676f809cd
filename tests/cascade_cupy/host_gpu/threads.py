"""Running a grid on the host: one thread at a time, each until it ends or must wait for others.

All that a thread holds is in its frame, a row of 64-bit words, so a kernel is a function of a frame
that can return at a barrier and be called again. Threads run in the order of their numbers or in
its reverse, and whole warps run ahead of each other, so a missing barrier changes the result.
"""

import ctypes
import math

import numpy as np
from numba import cfunc, njit

# The words of a frame. The three axes of each index follow its first. Registers follow HEADER.
STATE, RESUME, FAULT, OFFERED, LANE, RECEIVED = range(6)
THREAD, BLOCK_SIZE, BLOCK, GRID_SIZE = 6, 9, 12, 15
PARAMETERS, PARAMETER_BYTES, SHARED, SHARED_BYTES, FRAME, FRAME_BYTES = range(18, 24)
ARENA, OWNERS, DEVICE, OWN_LANE = range(24, 28)
SINK, HEADER = 28, 32

READY, ENDED, AT_BARRIER, AT_EXCHANGE = range(4)
BAD_ADDRESS, MISALIGNED, SPLIT_BARRIER, SPLIT_WARP = range(1, 5)
FAULTS = {
    BAD_ADDRESS: "it reached outside its arrays, its shared memory or its device",
    MISALIGNED: "it used a misaligned address",
    SPLIT_BARRIER: "only some threads reached a barrier",
    SPLIT_WARP: "a shuffle read from a lane that was not there",
}

WARP = 32
ARENA_BYTES = 1 << 35
EVERY_DEVICE = 255  # as a byte's owner; otherwise the owner is a device's number plus 1, or 0
Kernel = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


def launch(compiled, grid, block, parameters, shared_bytes, card, backwards, strict):
    """Run a kernel, and return its fault or None. `card` gives DEVICE, ARENA and OWNERS."""
    numbers = np.arange(math.prod(block))
    frames = np.zeros((len(numbers), compiled.frame_words), np.int64)
    shared = np.empty(-(-shared_bytes // 4), np.int32)
    frames[:, THREAD : THREAD + 3] = np.transpose(np.unravel_index(numbers, block, order="F"))
    frames[:, BLOCK_SIZE : BLOCK_SIZE + 3], frames[:, GRID_SIZE : GRID_SIZE + 3] = block, grid
    frames[:, [PARAMETERS, PARAMETER_BYTES]] = parameters.ctypes.data, parameters.nbytes
    frames[:, [SHARED, SHARED_BYTES]] = shared.ctypes.data, shared_bytes
    frames[:, FRAME] = frames.ctypes.data + numbers * frames.strides[0]
    frames[:, FRAME_BYTES], frames[:, OWN_LANE] = frames.strides[0], numbers % WARP
    frames[:, [DEVICE, ARENA, OWNERS]] = card
    return FAULTS.get(_run_grid(compiled.run, frames, shared, backwards, strict))


@cfunc("int64(CPointer(int64), CPointer(uint8), int64, int64)")
def checked_address(frame, owners, address, size):
    """`address`, if the thread may touch it. If not, note the fault and give a harmless one."""
    offset = address - frame[ARENA]
    if 0 <= offset < ARENA_BYTES - size:
        owner = min(owners[offset], owners[offset + size - 1])
        allowed = owner == frame[DEVICE] + 1 or owner == EVERY_DEVICE
    else:
        allowed = (
            0 <= address - frame[SHARED] <= frame[SHARED_BYTES] - size
            or 0 <= address - frame[FRAME] <= frame[FRAME_BYTES] - size
            or 0 <= address - frame[PARAMETERS] <= frame[PARAMETER_BYTES] - size
        )
    if allowed and address & (size - 1) == 0:
        return address
    frame[FAULT] = MISALIGNED if allowed else BAD_ADDRESS
    return frame[FRAME] + 8 * SINK


@njit
def _run_grid(kernel, frames, shared, backwards, strict):
    """Run every block, given the frames of the first. Return a key of FAULTS, or 0.

    On a card, a thread that has ended counts as waiting at every barrier. `strict` forbids that.
    """
    across, down = frames[0, GRID_SIZE], frames[0, GRID_SIZE + 1]
    blocks = across * down * frames[0, GRID_SIZE + 2]
    for turn in range(blocks):
        block = blocks - 1 - turn if backwards else turn
        x, y, z = block % across, block // across % down, block // across // down
        for t in range(len(frames)):
            frames[t, STATE], frames[t, RESUME] = READY, 0
            frames[t, BLOCK], frames[t, BLOCK + 1], frames[t, BLOCK + 2] = x, y, z
        for i in range(len(shared)):
            shared[i] = -1  # NaN
        fault = _run_block(kernel, frames, backwards, strict)
        if fault:
            return fault
    return 0


@njit
def _run_block(kernel, frames, backwards, strict):
    threads = len(frames)
    warps = (threads + WARP - 1) // WARP
    while True:
        for turn in range(warps):
            first = WARP * (warps - 1 - turn if backwards else turn)
            fault = _run_warp(kernel, frames, first, min(first + WARP, threads), backwards)
            if fault:
                return fault
        waiting, together = 0, True
        for t in range(threads):
            if frames[t, STATE] == AT_BARRIER:
                frames[t, STATE] = READY
                waiting += 1
                together &= frames[t, RESUME] == frames[0, RESUME]
        if waiting == 0:
            return 0
        if strict and not (waiting == threads and together):
            return SPLIT_BARRIER


@njit
def _run_warp(kernel, frames, first, end, backwards):
    """Run until every lane has ended or is at a barrier."""
    while True:
        exchanging = False
        for turn in range(first, end):
            t = first + end - 1 - turn if backwards else turn
            if frames[t, STATE] == READY:
                frames[t, STATE] = kernel(frames[t, FRAME])
                if frames[t, FAULT]:
                    return frames[t, FAULT]
            if frames[t, STATE] == AT_EXCHANGE:
                exchanging = True
        if not exchanging:
            return 0
        for t in range(first, end):
            if frames[t, STATE] != AT_EXCHANGE:
                continue
            other = first + frames[t, LANE]
            if other >= end or frames[other, STATE] != AT_EXCHANGE:
                return SPLIT_WARP
            frames[t, RECEIVED] = frames[other, OFFERED]
        for t in range(first, end):
            if frames[t, STATE] == AT_EXCHANGE:
                frames[t, STATE] = READY
