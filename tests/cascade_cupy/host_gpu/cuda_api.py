"""The calls of the CUDA runtime and driver that CuPy makes, under their own names."""

import ctypes
import itertools
from ctypes import c_char_p
from dataclasses import dataclass

import numpy as np
from cuda.bindings import runtime
from cuda.bindings.driver import CUfunction_attribute as Property
from cuda.bindings.runtime import cudaDeviceAttr as Attribute
from cuda.bindings.runtime import cudaError_t as Status
from cuda.bindings.runtime import cudaMemoryType as MemoryType

from . import ptx, threads, translate
from .entry_points import Long, get, last_error, put, succeed
from .machine import CARDS, MACHINE, CudaError, Stream

NAME = b"host stand-in"
VERSION = 13000
PLAIN_SHARED_BYTES = 48 << 10
MOST_BLOCKS = (2**31 - 1, 65535, 65535)

_handles = itertools.count(1 << 12)
_events, _modules, _functions, _compiled = {}, {}, {}, {}


def new_handle(out: Long):
    put(out, next(_handles), Long)


# Devices and errors


def cudaGetDeviceCount(out: Long):
    put(out, CARDS)


def cudaGetDevice(out: Long):
    put(out, MACHINE.device)


def cudaSetDevice(number):
    MACHINE.device = number


def cudaDriverGetVersion(out: Long):
    put(out, VERSION)


def cudaDeviceGetAttribute(out: Long, attribute):
    values = {
        Attribute.cudaDevAttrComputeCapabilityMajor: 9,
        Attribute.cudaDevAttrMaxSharedMemoryPerBlockOptin: MACHINE.settings.shared_bytes,
        Attribute.cudaDevAttrMultiProcessorCount: 132,
        Attribute.cudaDevAttrWarpSize: threads.WARP,
    }
    put(out, values.get(attribute, 0))


def cudaGetDeviceProperties(out: Long):
    properties = runtime.cudaDeviceProp(out)
    properties.name = NAME.ljust(256, b"\0")
    properties.warpSize, properties.major = threads.WARP, 9
    properties.totalGlobalMem = MACHINE.settings.memory_bytes


def cudaDeviceCanAccessPeer(out: Long):
    put(out, False)  # as with most desktop cards: arrays must be copied across


def cudaGetErrorString():
    return ctypes.addressof(last_error)


def cuGetErrorString(status, out: Long):
    put(out, ctypes.addressof(last_error), Long)


def cuCtxGetCurrent(out: Long):
    put(out, MACHINE.device + 1, Long)


# Memory


def cudaMemGetInfo(free: Long, total: Long):
    put(free, MACHINE.free_bytes(), Long)
    put(total, MACHINE.settings.memory_bytes, Long)


def cudaMalloc(out: Long, size: Long):
    if size > MACHINE.free_bytes():
        raise CudaError("out of memory", Status.cudaErrorMemoryAllocation)
    put(out, MACHINE.allocate(size, MACHINE.device), Long)


def cudaHostAlloc(out: Long, size: Long):
    put(out, MACHINE.allocate(size, None), Long)


def cudaFree(address: Long):
    if address:
        MACHINE.free(address)


def cudaPointerGetAttributes(out: Long, address: Long):
    attributes, region = runtime.cudaPointerAttributes(out), MACHINE.region(address)
    attributes.type, attributes.device = MemoryType.cudaMemoryTypeUnregistered, -1
    attributes.devicePointer = attributes.hostPointer = 0
    if region and region.device is None:
        attributes.type, attributes.hostPointer = MemoryType.cudaMemoryTypeHost, address
    elif region:
        attributes.type, attributes.device = MemoryType.cudaMemoryTypeDevice, region.device
        attributes.devicePointer = address


def cudaMemcpyAsync(target: Long, source: Long, size: Long, kind, stream: Long):
    """Pageable memory is read or written before the call returns. Pinned memory is not."""
    to, origin = MACHINE.region(target), MACHINE.region(source)
    if origin is None or origin.device is None:
        MACHINE.counts.uploaded += size
    if to is None or to.device is None:
        MACHINE.counts.downloaded += size
    content = source if origin else ctypes.string_at(source, size)
    MACHINE.queue(stream, lambda: ctypes.memmove(target, content, size))
    if to is None:
        cudaStreamSynchronize(stream)


def cudaMemcpy(target: Long, source: Long, size: Long, kind):
    cudaMemcpyAsync(target, source, size, kind, 0)
    cudaStreamSynchronize(0)


def cudaMemcpyPeerAsync(target: Long, to, source: Long, origin, size: Long, stream: Long):
    cudaMemcpyAsync(target, source, size, None, stream)


def cudaMemcpyPeer(target: Long, to, source: Long, origin, size: Long):
    MACHINE.wait_for_all()
    cudaMemcpy(target, source, size, None)


def cudaMemsetAsync(address: Long, value, size: Long, stream: Long):
    MACHINE.launch(stream, "memset", lambda: ctypes.memset(address, value, size))


# Streams and events


def cudaStreamCreateWithFlags(out: Long, flags):
    new_handle(out)
    if flags & runtime.cudaStreamNonBlocking:
        MACHINE.streams[get(out, Long)] = Stream()


def cudaStreamSynchronize(handle: Long):
    stream = MACHINE.stream(handle)
    MACHINE.wait(stream, stream.queued)


def cudaStreamIsCapturing(stream: Long, out: Long):
    put(out, False)


def cudaEventRecord(event: Long, handle: Long):
    stream = MACHINE.stream(handle)
    _events[event] = stream, stream.queued


def cudaEventQuery(event: Long):
    stream, count = _events[event]
    return Status.cudaErrorNotReady if stream.done < count else Status.cudaSuccess


def cudaEventSynchronize(event: Long):
    MACHINE.wait(*_events[event])


def cudaStreamWaitEvent(handle: Long, event: Long):
    stream, count = _events[event]
    MACHINE.queue(handle, lambda: stream.run_to(count))


# Kernels


@dataclass
class Function:
    compiled: translate.Compiled
    ours: bool  # not one of CuPy's own
    dynamic_shared_bytes: int = PLAIN_SHARED_BYTES


def cuModuleLoadData(out: Long, image: c_char_p):
    new_handle(out)
    _modules[get(out, Long)] = image.decode()


def cuModuleGetFunction(out: Long, module: Long, name: c_char_p):
    key = text, name = _modules[module], name.decode()
    if key not in _compiled:
        _compiled[key] = translate.compile_kernel(ptx.Module(text), name, MACHINE.place_constant)
    new_handle(out)
    _functions[get(out, Long)] = Function(_compiled[key], ours=not name.startswith("cupy"))


def cuFuncGetAttribute(out: Long, attribute, handle: Long):
    function = _functions[handle]
    values = {
        Property.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: function.compiled.most_threads,
        Property.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: function.dynamic_shared_bytes,
    }
    put(out, values[attribute])


def cuFuncSetAttribute(handle: Long, attribute, size):
    assert attribute == Property.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    if size > MACHINE.settings.shared_bytes:
        raise CudaError(f"this card has no {size} bytes of shared memory")
    _functions[handle].dynamic_shared_bytes = size


def cuLaunchKernel(handle: Long, gx, gy, gz, bx, by, bz, shared, stream: Long, arguments: Long):
    function, grid, block = _functions[handle], (gx, gy, gz), (bx, by, bz)
    kernel, card = function.compiled, MACHINE.card
    rules = MACHINE.settings.backwards, function.ours
    fits = all(0 < size <= most for size, most in zip(grid, MOST_BLOCKS, strict=True))
    if not (fits and 0 < bx * by * bz <= kernel.most_threads):
        raise CudaError(f"{kernel.name} cannot run as {grid} blocks of {block} threads")
    if shared > function.dynamic_shared_bytes:
        raise CudaError(f"{kernel.name} did not ask for {shared} bytes of shared memory")
    parameters, shared = _copied(arguments, kernel.parameters), kernel.static_shared_bytes + shared

    def run():
        fault = threads.launch(kernel, grid, block, parameters, shared, card, *rules)
        if fault and not MACHINE.fault:
            MACHINE.fault = f"{kernel.name}: {fault}"

    MACHINE.launch(stream, kernel.name, run)


def _copied(arguments, places):
    """A launch takes its arguments' values at once, through an array of pointers to them."""
    parameters = np.zeros(sum(translate.aligned(size) for _, size in places), np.uint8)
    start = parameters.ctypes.data
    for i, (offset, size) in enumerate(places):
        ctypes.memmove(start + offset, get(arguments + 8 * i, Long), size)
    return parameters


FUNCTIONS = {name: value for name, value in globals().items() if name.startswith("cu")} | {
    "cuCtxGetDevice": cudaGetDevice,
    "cuGetErrorName": cuGetErrorString,
    "cuModuleUnload": succeed,
    "cudaDeviceSynchronize": MACHINE.wait_for_all,
    "cudaEventCreate": new_handle,
    "cudaEventCreateWithFlags": new_handle,
    "cudaEventDestroy": succeed,
    "cudaFreeHost": cudaFree,
    "cudaGetErrorName": cudaGetErrorString,
    "cudaGetLastError": succeed,
    "cudaRuntimeGetVersion": cudaDriverGetVersion,
    "cudaStreamCreate": new_handle,
    "cudaStreamCreateWithPriority": cudaStreamCreateWithFlags,
    "cudaStreamDestroy": succeed,
}
