"""Two CUDA cards made of host memory, on which the real CuPy runs the PTX that NVRTC gives it.

    python -m pytest -p tests.cascade_cupy.host_gpu.plugin TESTS

plugin.py        installs all this in a pytest process, before CuPy is imported
entry_points.py  points CuPy's C calls at Python functions
cuda_api.py      those of the CUDA runtime and driver
libraries.py     those of cuBLAS and cuSOLVER, computed by SciPy
machine.py       memory, streams and counters
precompiled.py   the CUB reductions that CuPy ships as machine code
allocator.py     poisons and guards each new array
arguments.py     checks a RawKernel's arguments against its source
ptx.py           reads PTX
translate.py     turns a kernel into host code, through LLVM; instructions.py has each instruction
threads.py       runs a grid's threads, one at a time

Nothing undoes the installation, so it must have a process to itself: see ../test_on_host.py.
"""
