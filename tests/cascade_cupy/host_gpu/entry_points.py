"""Pointing CuPy's calls on CUDA at Python functions.

CuPy takes each C function from a table in NVIDIA's Cython bindings, when it is imported. Here the
table's entries are replaced first.
"""

import ctypes
import inspect
import sys
import traceback
from ctypes import c_char_p, c_int, c_int64, c_void_p, py_object

from .machine import MACHINE, CudaError

Long = c_int64  # annotates a pointer, a handle or a size. A parameter with no annotation is an int.

_name_of = ctypes.PYFUNCTYPE(c_void_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule = ctypes.PYFUNCTYPE(py_object, *[c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
last_error = ctypes.create_string_buffer(1000)


def put(address, value, kind=c_int):
    kind.from_address(address).value = value


def get(address, kind=c_int):
    return kind.from_address(address).value


def succeed():
    """For a call that has nothing to do here."""


def replace(bindings, functions):
    """Any entry that `functions` lacks fails by name. A function may ignore its last arguments."""
    for name, old in bindings.__pyx_capi__.items():
        callback = _callback(functions.get(name) or _missing(name))
        bindings.__pyx_capi__[name] = _capsule(ctypes.cast(callback, c_void_p), _name_of(old), None)
        ctypes.pythonapi.Py_IncRef(py_object((old, callback)))  # CuPy calls them until the very end


def _missing(name):
    def fail():
        raise NotImplementedError(f"the host GPU has no {name}")

    return fail


def _callback(function):
    def call(*arguments, exiting=sys.is_finalizing):
        if exiting():  # CuPy frees its memory after this module's names have gone
            return 0
        with MACHINE.lock:
            try:
                return function(*arguments) or 0
            except CudaError as error:
                last_error.value = str(error).encode()[:999]
                return error.status
            except Exception as error:  # ctypes would print it, and go on as if all were well
                traceback.print_exc()
                last_error.value = repr(error).encode()[:999]
                return 1

    kinds = [
        p.annotation if p.annotation in (Long, c_char_p) else c_int
        for p in inspect.signature(function).parameters.values()
    ]
    return ctypes.CFUNCTYPE(Long, *kinds)(call)
