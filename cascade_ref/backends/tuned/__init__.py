"""The `numpy` backend's kernels: the spec's equations, rearranged for speed."""
