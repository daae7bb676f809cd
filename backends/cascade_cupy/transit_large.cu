// The transit of spec/exciter.py, for a large face, with a thread for each (sample, start).
// Constants: DIM, SUBCUBE, THREADS, and IN_SHARED: whether shared memory has room for the faces.
// Fields are (samples, N) and weights (DIM, N). N is a power of two, so XOR on an offset into the
// fields moves within one sample.

constexpr int N = 1 << DIM, FACE = 1 << SUBCUBE;

// The taps that leave the face read only the input, so one sum serves every start.
KERNEL(THREADS) off_face(Input fields, Input weights, Output sums, float scale, Index count) {
    const Index i = thread_index();
    if (i >= count) return;
    const int v = i & (N - 1);
    float sum = 0.0f;
#pragma unroll
    for (int j = SUBCUBE; j < DIM; ++j) sum += weights[j * N + v] * (fields[i ^ (1 << j)] * scale);
    sums[i] = sum;
}

// Walks from `count` offsets, starting at `first`. `scratch` is (blocks, FACE, THREADS) or null.
KERNEL(THREADS) walk(
    Input fields, Input sums, Input weights, Output out, float* scratch, float scale, Index first,
    Index count
) {
    if (thread_index() >= count) return;
    const Index i = first + thread_index();
    const int start = i & (N - 1);
    fields += i - start;
    sums += i - start;

    // face[p * THREADS] is the state at start ^ p.
    float* face = (IN_SHARED ? shared : scratch + (Index)blockIdx.x * FACE * THREADS) + threadIdx.x;
#pragma unroll 1
    for (int p = 0; p < FACE; ++p) face[p * THREADS] = fields[start ^ p] * scale;
#pragma unroll 1
    for (int step = 0; step < 2 * FACE - 1; ++step) {
        const int p = step < FACE ? step : 2 * FACE - 2 - step;
        const int v = start ^ p;
        float sum = sums[v];
#pragma unroll
        for (int j = 0; j < SUBCUBE; ++j)
            sum += weights[j * N + v] * face[(p ^ (1 << j)) * THREADS];
        face[p * THREADS] = tanhf(sum);
    }
    out[i] = face[0];
}
