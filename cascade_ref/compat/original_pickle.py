"""The pickle that the original's `Cascade.save` writes, read without running anything in it."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np

from ..base import PathLike, replacing

MAX_OPERATIONS = 2000  # a real file has about 200

# Enough for dicts of plain values and the few calls below, at protocols 4 and 5.
_TUPLES = {"EMPTY_TUPLE", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"}
_OPERATIONS = _TUPLES | {
    "PROTO", "FRAME", "STOP", "MARK", "MEMOIZE", "BINGET", "STACK_GLOBAL", "NEWOBJ", "REDUCE",
    "BUILD", "NONE", "NEWTRUE", "NEWFALSE", "BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT",
    "SHORT_BINUNICODE", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8", "EMPTY_DICT",
    "SETITEM", "SETITEMS",
}  # fmt: skip


class _Inert:
    """Stands in for an object of the file, and only remembers what it was given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Model(_Inert):
    pass


class _Array(_Inert):
    """From `_frombuffer(data, dtype, …)`, or `_reconstruct` and a state (…, dtype, _, data)."""

    def value(self) -> np.ndarray:
        data, dtype = self.arguments[:2] if self.state is None else self.state[-1:-4:-2]
        code, order = dtype.arguments[0], dtype.state[1]
        if code not in _NUMBER_CODES or order not in ("<", ">", "|"):
            raise ValueError("it holds an array that is not of numbers")
        return np.frombuffer(data, order + code)


_NUMBER_CODES = ("b1", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name == "Cascade" and module in ("hypercube_cascade", "cascade_ref.compat"):
            return _Model
        if module.partition(".")[0] == "numpy":
            if name in ("dtype", "ndarray"):
                return _Inert
            if name in ("_frombuffer", "_reconstruct"):
                return _Array
            if name == "scalar":  # a keyword that was given as a NumPy number
                return lambda dtype, data: _Array(data, dtype).value().item()
        raise ValueError(f"it refers to {module}.{name}, which a saved Cascade does not")


def _screen(content: bytes) -> None:
    """Walk the file before the real unpickler does, which would trust the sizes in it."""
    remembered: list[str] = []
    last = ""
    for count, (operation, argument, _) in enumerate(pickletools.genops(content)):
        name = operation.name
        if name not in _OPERATIONS or count > MAX_OPERATIONS:
            raise ValueError(f"it uses the pickle operation {name} as a saved Cascade does not")
        if name == "FRAME" and int(argument or 0) > len(content):
            raise ValueError("it is cut short")
        if name == "BINGET" and remembered[int(argument or 0)] in {*_TUPLES, "BINGET", "MEMOIZE"}:
            raise ValueError("it nests a tuple in itself")  # which can take for ever to hash
        if name == "MEMOIZE":
            remembered.append(last)
        last = last if name in ("FRAME", "PROTO") else name


def read(path: PathLike) -> dict[str, Any]:
    """The saved state, with its weights as an array. TypeError if it is another object's pickle."""
    content = Path(path).read_bytes()
    try:
        _screen(content)
        model = _Unpickler(io.BytesIO(content)).load()
        if isinstance(model, _Model):
            readout = model.state["readout_state"]
            readout = readout | {"weights": readout["weights"].value()}
            return model.state | {"readout_state": readout}
    except (ValueError, TypeError, LookupError, AttributeError, pickle.UnpicklingError) as error:
        raise ValueError(f"{path} is not a file written by Cascade.save: {error}") from error
    raise TypeError(f"Expected Cascade in {path}, got {type(model).__name__}")


def write(path: PathLike, state: dict[str, Any]) -> None:
    """Pickle `state` as a `hypercube_cascade.Cascade`.

    pickle will not name a class that it cannot import, so the few operations that make the
    object are put around the state's own pickle by hand.
    """
    protocol, body = pickle.PROTO + b"\x05", pickle.dumps(state, protocol=5)[2:-1]
    names = [
        pickle.SHORT_BINUNICODE + bytes([len(n)]) + n for n in (b"hypercube_cascade", b"Cascade")
    ]
    make = b"".join(names) + pickle.STACK_GLOBAL + pickle.EMPTY_TUPLE + pickle.NEWOBJ
    with replacing(path) as temporary:
        temporary.write_bytes(protocol + make + body + pickle.BUILD + pickle.STOP)
