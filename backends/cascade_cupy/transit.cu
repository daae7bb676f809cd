// The transit of spec/exciter.py, with one thread for each (sample, start).
// Constants: DIM, SUBCUBE, THREADS, and PLACE, which says where a thread keeps its face.
// Fields are (samples, N) and weights (DIM, N). N is a power of two, so XOR on an offset into the
// fields moves within one sample.

constexpr int N = 1 << DIM, FACE = 1 << SUBCUBE;
enum { REGISTERS, SHARED, GLOBAL };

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

// Walks from `count` offsets, starting at `first`. GLOBAL needs (blocks, FACE, THREADS) scratch.
KERNEL(THREADS) walk(
    Input fields, Input sums, Input weights, Output out, float* scratch, float scale, Index first,
    Index count
) {
    if (thread_index() >= count) return;
    const Index i = first + thread_index();
    const int start = i & (N - 1);
    fields += i - start;
    sums += i - start;

    // face[p * STRIDE] is the state at start ^ p. Registers need indices fixed by unrolling.
    constexpr int STRIDE = PLACE == REGISTERS ? 1 : THREADS;
    constexpr int UNROLL = PLACE == REGISTERS ? 2 * FACE : 1;
    float registers[PLACE == REGISTERS ? FACE : 1];
    float* face = registers;
    if (PLACE == SHARED) face = shared + threadIdx.x;
    if (PLACE == GLOBAL) face = scratch + (Index)blockIdx.x * FACE * THREADS + threadIdx.x;

#pragma unroll UNROLL
    for (int p = 0; p < FACE; ++p) face[p * STRIDE] = fields[start ^ p] * scale;
#pragma unroll UNROLL
    for (int step = 0; step < 2 * FACE - 1; ++step) {
        const int p = step < FACE ? step : 2 * FACE - 2 - step;
        const int v = start ^ p;
        float sum = sums[v];
#pragma unroll
        for (int j = 0; j < SUBCUBE; ++j) sum += weights[j * N + v] * face[(p ^ (1 << j)) * STRIDE];
        face[p * STRIDE] = tanhf(sum);
    }
    out[i] = face[0];
}
