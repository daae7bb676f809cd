"""Where and how fast the spec's maths runs: kernels, the memory they use, and their scheduling."""

from .backend import Backend
from .blas import serial_blas
from .gpu_arrays import off_gpu
from .kernels import Kernels
from .literal import SpecBackend
from .lookup import NAMES, BackendChoice, falls_back, get_backend
from .lookup import on_backend, own_backends, why_unavailable
from .memory import HOST, Memory
from .scheduler import Scheduler, slices
from .threads import cores
from .tuned.twister import stream as tuned_stream
