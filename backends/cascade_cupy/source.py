"""The text that NVRTC compiles: constants, then headers, then a .cu file."""

from functools import cache
from importlib.resources import files

THREADS = 128  # a block's threads, unless a source says otherwise


@cache
def source(*names: str, **constants: float) -> str:
    """The named files, specialised. They are joined here because CuPy's cache ignores includes."""
    lines = [
        f"constexpr float {name} = {value!r}f;"
        if isinstance(value, float)
        else f"constexpr int {name} = {value:d};"
        for name, value in ({"THREADS": THREADS} | constants).items()
    ]
    folder = files(__package__)
    return "\n".join(lines + [(folder / n).read_text("ascii") for n in ("common.cuh", *names)])
