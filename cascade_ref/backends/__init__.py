"""Where and how fast the spec's maths runs: kernels, the memory they use, and their scheduling."""

from .backend import Backend
from .kernels import Kernels
from .lookup import NAMES, BackendChoice, falls_back, get_backend, why_unavailable
from .memory import Memory
from .scheduler import Scheduler, slices

__all__ = [
    "NAMES",
    "Backend",
    "BackendChoice",
    "Kernels",
    "Memory",
    "Scheduler",
    "falls_back",
    "get_backend",
    "slices",
    "why_unavailable",
]
