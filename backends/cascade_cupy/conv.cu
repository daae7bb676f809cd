// The convolution of spec/conv.py. Constants: DIM, ACTIVATION, LEAKY_SLOPE, THREADS.
// Activations are (samples, channels, N) and kernels (outputs, inputs, TAPS).

constexpr int N = 1 << DIM, TAPS = DIM + 1;
enum { NONE, RELU, LEAKY_RELU, TANH };

// Comparisons, not fmaxf: a NaN must come through, so that divergence is seen.
__device__ __forceinline__ float activate(float z) {
    if (ACTIVATION == RELU) return z < 0.0f ? 0.0f : z;
    if (ACTIVATION == LEAKY_RELU) return z < 0.0f ? LEAKY_SLOPE * z : z;
    if (ACTIVATION == TANH) {
        const float y = z * (27.0f + z * z) / (27.0f + 9.0f * z * z);
        return y < -1.0f ? -1.0f : y > 1.0f ? 1.0f : y;
    }
    return z;
}

__device__ __forceinline__ float slope(float y) {
    if (ACTIVATION == RELU) return y > 0.0f ? 1.0f : 0.0f;
    if (ACTIVATION == LEAKY_RELU) return y > 0.0f ? 1.0f : LEAKY_SLOPE;
    if (ACTIVATION == TANH) return 1.0f - y * y;
    return 1.0f;
}

// The vertex that tap j of vertex v reads: its neighbours, and last itself.
__device__ __forceinline__ int tap(int v, int j) { return j < DIM ? v ^ (1 << j) : v; }

// A thread for each value of y. `bias` may be null.
KERNEL(THREADS) conv(
    Input x, Input kernel, Input bias, Output y, int inputs, int outputs, Index count
) {
    const Index i = thread_index();
    if (i >= count) return;
    const int v = i & (N - 1), o = (i >> DIM) % outputs;
    x += (i >> DIM) / outputs * inputs * N;
    kernel += (Index)o * inputs * TAPS;
    float z = 0.0f;
    for (int channel = 0; channel < inputs; ++channel, x += N, kernel += TAPS) {
#pragma unroll
        for (int j = 0; j < TAPS; ++j) z += kernel[j] * x[tap(v, j)];
    }
    y[i] = activate(bias ? z + bias[o] : z);
}

KERNEL(THREADS) activate_backward(Input y, Input gradient, Output at_z, Index count) {
    const Index i = thread_index();
    if (i < count) at_z[i] = gradient[i] * slope(y[i]);
}

// A block for each (output, input, group). The groups share out the `count` (sample, vertex) pairs.
// Each leaves its part of the gradients: (groups, outputs, inputs, TAPS) and (groups, outputs).
KERNEL(THREADS) gradient_parts(
    Input x, Input at_z, Output at_kernel, Output at_bias, int inputs, int outputs, int groups,
    Index count
) {
    const int group = blockIdx.x % groups, pair = blockIdx.x / groups;
    const int channel = pair % inputs, o = pair / inputs;
    float sums[TAPS + 1] = {};
    for (Index i = group * THREADS + threadIdx.x; i < count; i += groups * THREADS) {
        const int v = i & (N - 1);
        const float* field = x + ((i >> DIM) * inputs + channel) * N;
        const float gradient = at_z[((i >> DIM) * outputs + o) * N + v];
#pragma unroll
        for (int j = 0; j < TAPS; ++j) sums[j] += gradient * field[tap(v, j)];
        sums[TAPS] += gradient;
    }
#pragma unroll
    for (int j = 0; j <= TAPS; ++j) shared[threadIdx.x * (TAPS + 1) + j] = sums[j];
    __syncthreads();
    if (threadIdx.x > TAPS) return;
    float total = 0.0f;
    for (int t = 0; t < THREADS; ++t) total += shared[t * (TAPS + 1) + threadIdx.x];
    const Index row = (Index)group * outputs + o;
    if (threadIdx.x < TAPS) at_kernel[(row * inputs + channel) * TAPS + threadIdx.x] = total;
    else if (channel == 0) at_bias[row] = total;
}
