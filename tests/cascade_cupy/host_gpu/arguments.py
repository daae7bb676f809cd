"""CuPy passes a RawKernel any value as raw bytes. This one first compares them with its source."""

import re

import cupy
import numpy as np

from .machine import MACHINE

DTYPES = {"int": np.int32, "long long": np.int64, "float": np.float32, "double": np.float64}
DTYPES["Quad"] = np.float32


class ArgumentError(AssertionError):
    """On a card, this launch would read nonsense."""


def install():
    cupy.RawKernel = CheckedKernel


class CheckedKernel(cupy.RawKernel):
    def __new__(cls, code, name):
        return super().__new__(cls)

    def __init__(self, code, name):
        super().__init__(MACHINE.settings.edit(code), name)
        self.wanted = _parameters(code, name)

    def __call__(self, grid, block, args, **options):
        if len(args) != len(self.wanted):
            raise ArgumentError(f"{self.name} takes {len(self.wanted)} arguments")
        for argument, (kind, is_pointer) in zip(args, self.wanted, strict=True):
            if not (_fits_pointer if is_pointer else _fits_value)(argument, kind):
                given = f"{type(argument).__name__} {getattr(argument, 'strides', '')}"
                raise ArgumentError(f"{self.name} was given {given} for {kind}{'*' * is_pointer}")
        super().__call__(grid, block, args, **options)


def _parameters(code, name):
    """The (C type, whether it is a pointer) of each."""
    text = re.search(rf"^KERNEL\(.*?\) {name}\(([^)]*)\)", code, re.MULTILINE)[1]
    for meaning, alias in reversed(re.findall(r"^typedef (.*) (\w+);", code, re.MULTILINE)):
        text = re.sub(rf"\b{alias}\b", meaning, text)
    declarations = re.sub(r"\bconst\b|__\w+__", "", text).split(",")
    return [(" ".join(d.replace("*", " ").split()[:-1]), "*" in d) for d in declarations]


def _fits_pointer(argument, kind):
    if not isinstance(argument, cupy.ndarray):
        return argument is None
    return argument.dtype == DTYPES[kind] and argument.flags.c_contiguous


def _fits_value(argument, kind):
    if kind in DTYPES:
        return type(argument) is DTYPES[kind]
    return isinstance(argument, np.ndarray) and argument.dtype.names is not None  # a struct
