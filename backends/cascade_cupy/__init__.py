"""The GPU backend: the spec's hot functions as CUDA kernels, launched through CuPy.

`backend.create_backend` is the way in. It imports CuPy, which is slow, only if there is a driver.
"""
