// The antipodal pool of spec/pool.py, with a thread for each pair. Constants: MAX, THREADS.
// The pooled cube has `half` vertices, a power of two.

__device__ __forceinline__ Index low_offset(Index i, int half) { return 2 * i - (i & (half - 1)); }

__device__ __forceinline__ Index antipode(Index low, int half) { return low ^ (2 * half - 1); }

KERNEL(THREADS) pool(Input x, Output y, int half, Index count) {
    const Index i = thread_index();
    if (i >= count) return;
    const Index low = low_offset(i, half);
    const float a = x[low], b = x[antipode(low, half)];
    if (MAX) y[i] = a >= b || a != a ? a : b;  // a NaN on either side comes through
    else y[i] = (a + b) * 0.5f;
}

KERNEL(THREADS) pool_backward(Input x, Input gradient, Output at_x, int half, Index count) {
    const Index i = thread_index();
    if (i >= count) return;
    const Index low = low_offset(i, half), high = antipode(low, half);
    const float share = MAX ? (x[low] >= x[high] ? 1.0f : 0.0f) : 0.5f;
    at_x[low] = gradient[i] * share;
    at_x[high] = gradient[i] * (1.0f - share);
}
