"""Compiles a kernel's source with g++ and emulator.h, and runs it on host memory."""

import ctypes
import re
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

HEADER = Path(__file__).with_name("emulator.h")
FLAGS = ["-std=c++17", "-O1", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
FAULTS = {1: "only some threads reached a barrier", 2: "it wrote past its shared memory"}
C_TYPES = {"P": "pointer", "i": "int", "q": "long long", "f": "float"}
SCALARS = {np.int32: "int", np.int64: "long long", np.float32: "float", np.float64: "double"}

_running = threading.Lock()  # emulator.h keeps its state in globals


class LaunchError(AssertionError):
    """On a GPU, this launch would fail or give a wrong result."""


@cache
def library(source):
    kernels = re.findall(r"^KERNEL\((\w+)\) (\w+)\(", source, re.MULTILINE)
    text = "\n".join([source, *(f"EXPORT({name}, {threads})" for threads, name in kernels)])
    with tempfile.TemporaryDirectory() as folder:
        binary = f"{folder}/kernels.so"
        command = ["g++", *FLAGS, "-include", HEADER, "-x", "c++", "-", "-o", binary]
        subprocess.run(command, input=text, text=True, check=True)
        return ctypes.CDLL(binary)


def run(source, name, grid, block, arguments, shared_bytes, backwards):
    """Arguments are NumPy arrays, None for a null pointer, or scalars."""
    signature, most_threads, launch = (
        library(source)[f"{name}_{part}"] for part in ("signature", "most_threads", "run")
    )
    signature.restype = ctypes.c_char_p
    packed = [_pack(argument) for argument in arguments]
    wanted, given = [C_TYPES[c] for c in signature().decode()], [kind for kind, _ in packed]
    if given != wanted:
        raise LaunchError(f"{name} takes {wanted}, but was given {given}")
    if not (0 < grid < 1 << 31 and 0 < block <= min(1024, most_threads())):
        raise LaunchError(f"{name} cannot run as {grid} blocks of {block} threads")
    values = (ctypes.c_void_p * len(packed))(*(value.ctypes.data for _, value in packed))
    with _running:
        status = launch(values, grid, block, shared_bytes, "__syncthreads" in source, backwards)
    if status:
        raise LaunchError(f"{name}: {FAULTS[status]}")


def _pack(argument):
    """(C type, its bytes). As in CuPy, a Python int is a long long and a float a double."""
    if argument is None:
        return "pointer", np.zeros((), np.uintp)
    if not isinstance(argument, np.ndarray):
        value = np.array(argument)
        return SCALARS.get(value.dtype.type, str(value.dtype)), value
    if argument.dtype != np.float32 or not argument.flags.c_contiguous:
        raise LaunchError("a kernel was given an array that is not contiguous float32")
    return "pointer", np.array(argument.ctypes.data, np.uintp)
