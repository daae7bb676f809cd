"""Compiling a function once per machine. Numba keeps the result on disk, and this guards it."""

import contextlib
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numba


def machine_code(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """`function`, compiled or loaded. It does not check the types of its arguments."""
    # On the main thread, a Ctrl-C that lands in one of LLVM's callbacks would be swallowed.
    with ThreadPoolExecutor(1) as aside:
        dispatcher = aside.submit(_dispatcher, function, signature, options).result()
    return dispatcher.get_overload(signature)


def _dispatcher(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Any:
    try:
        dispatcher = numba.njit(nogil=True, cache=True, **options)(function)
        _load_or_compile(dispatcher, signature)
    except (RuntimeError, OSError):  # there is no folder for the cache, or no room in it
        dispatcher = numba.njit([signature], nogil=True, **options)(function)
    return dispatcher


def _load_or_compile(dispatcher: Any, signature: Any) -> None:
    """Numba would run whatever it finds, so files that have changed since it wrote them go."""
    folder, function = Path(dispatcher.stats.cache_path), dispatcher.py_func
    stem = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}"
    seal, pattern = folder / f"{stem}.sha256", f"{stem}-*.nb[ic]"
    files = sorted(folder.glob(pattern))
    if not seal.exists() or seal.read_bytes() != _digest(files):
        for path in files:
            path.unlink(missing_ok=True)
    dispatcher.compile(signature)
    if dispatcher.stats.cache_misses:
        with contextlib.suppress(OSError):  # without its seal, it is only compiled again
            seal.write_bytes(_digest(sorted(folder.glob(pattern))))


def _digest(files: list[Path]) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()
