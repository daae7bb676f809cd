"""The calls of cuBLAS and cuSOLVER that CuPy makes, under their own names, computed on the host."""

import numpy as np
from scipy.linalg import lapack

from .cuda_api import new_handle
from .entry_points import Long, get, put, succeed
from .machine import MACHINE

DTYPES = {0: np.float32, 1: np.float64}  # by cudaDataType
LOWER = 0  # CUBLAS_FILL_MODE_LOWER

_streams = {}  # by the library's handle


def set_stream(handle: Long, stream: Long):
    _streams[handle] = stream


def _launch(handle, name, job):
    MACHINE.launch(_streams.get(handle, 0), name, job)


def _scalar(address, dtype):
    return get(address, np.ctypeslib.as_ctypes_type(dtype))


def _operand(address, dtype, transposed, rows, columns, leading):
    if transposed:
        return MACHINE.matrix(address, dtype, columns, rows, leading).T
    return MACHINE.matrix(address, dtype, rows, columns, leading)


def cublasGemmStridedBatchedEx(
    handle: Long, turn_a, turn_b, m, n, k, alpha: Long,
    a: Long, kind, lda, step_a: Long, b: Long, kind_b, ldb, step_b: Long, beta: Long,
    c: Long, kind_c, ldc, step_c: Long, batch,
):  # fmt: skip
    assert kind == kind_b == kind_c
    dtype = DTYPES[kind]
    alpha, beta, size = _scalar(alpha, dtype), _scalar(beta, dtype), np.dtype(dtype).itemsize
    assert (alpha, beta) == (1, 0)
    products = [
        (
            _operand(a + i * step_a * size, dtype, turn_a, m, k, lda),
            _operand(b + i * step_b * size, dtype, turn_b, k, n, ldb),
            MACHINE.matrix(c + i * step_c * size, dtype, m, n, ldc),
        )
        for i in range(batch)
    ]

    def multiply():
        with np.errstate(all="ignore"):
            for left, right, out in products:
                out[...] = left @ right

    _launch(handle, "gemm", multiply)


def cublasGemmEx(
    handle: Long, turn_a, turn_b, m, n, k, alpha: Long,
    a: Long, kind, lda, b: Long, kind_b, ldb, beta: Long, c: Long, kind_c, ldc,
):  # fmt: skip
    operands = a, kind, lda, 0, b, kind_b, ldb, 0, beta, c, kind_c, ldc, 0
    cublasGemmStridedBatchedEx(handle, turn_a, turn_b, m, n, k, alpha, *operands, 1)


def cusolverDnXsyevd_bufferSize(
    handle: Long, params: Long, vectors, fill, n: Long, kind, a: Long, lda: Long, kind_w, w: Long,
    kind_sums, on_device: Long, on_host: Long,
):  # fmt: skip
    put(on_device, 1, Long)
    put(on_host, 1, Long)


def cusolverDnXsyevd(
    handle: Long, params: Long, vectors, fill, n: Long, kind, a: Long, lda: Long, kind_w, w: Long,
    kind_sums, work: Long, work_bytes: Long, host_work: Long, host_bytes: Long, info: Long,
):  # fmt: skip
    a, w = MACHINE.matrix(a, DTYPES[kind], n, n, lda), MACHINE.matrix(w, DTYPES[kind_w], n)
    info = MACHINE.matrix(info, np.int32, 1)

    def decompose():
        w[:, 0], a[...], info[...] = lapack.dsyevd(a, lower=fill == LOWER)

    _launch(handle, "syevd", decompose)


FUNCTIONS = {name: value for name, value in globals().items() if name.startswith("cu")} | {
    "cublasCreate": new_handle,
    "cublasDestroy": succeed,
    "cublasSetStream": set_stream,
    "cusolverDnCreate": new_handle,
    "cusolverDnCreateParams": new_handle,
    "cusolverDnDestroy": succeed,
    "cusolverDnDestroyParams": succeed,
    "cusolverDnSetStream": set_stream,
}
