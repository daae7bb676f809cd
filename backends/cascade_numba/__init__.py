"""The CPU backend: the spec's hot functions as explicit SIMD, compiled by Numba."""
