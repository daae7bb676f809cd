// The transit of spec/exciter.py, for a face of at most 32 vertices.
// Constants: DIM, SUBCUBE, THREADS.
//
// A thread keeps one start, and the weights of its face, in registers across many samples. A face's
// starts are lanes of one warp, so the values at start ^ p come from lane ^ p.
// Weights are (DIM, N).

constexpr int N = 1 << DIM, FACE = 1 << SUBCUBE;
static_assert(FACE <= WARP && N % WARP == 0, "a face lies in one warp, and a warp in one sample");

// There are N threads for each of `groups` groups. Group g takes samples g, g + groups, ...
KERNEL(THREADS) walk(
    Input fields, Input weights, Output out, float scale, int groups, int samples
) {
    const int start = thread_index() & (N - 1), group = thread_index() >> DIM;
    if (group >= groups) return;

    float on_face[FACE][SUBCUBE], off_face[DIM];
#pragma unroll
    for (int j = 0; j < DIM; ++j) {
        if (j >= SUBCUBE) {
            off_face[j] = weights[j * N + start];
            continue;
        }
#pragma unroll
        for (int p = 0; p < FACE; ++p) on_face[p][j] = weights[j * N + (start ^ p)];
    }

#pragma unroll 1
    for (int sample = group; sample < samples; sample += groups) {
        const float* field = fields + (Index)sample * N;
        // The taps that leave the face read only the input, so one sum serves every start.
        float outside = 0.0f;
#pragma unroll
        for (int j = SUBCUBE; j < DIM; ++j)
            outside += off_face[j] * (field[start ^ (1 << j)] * scale);

        float face[FACE];  // face[p] is the state at start ^ p
        face[0] = field[start] * scale;
#pragma unroll
        for (int p = 1; p < FACE; ++p) face[p] = from_lane(face[0], p);
#pragma unroll
        for (int step = 0; step < 2 * FACE - 1; ++step) {
            const int p = step < FACE ? step : 2 * FACE - 2 - step;
            float sum = from_lane(outside, p);
#pragma unroll
            for (int j = 0; j < SUBCUBE; ++j) sum += on_face[p][j] * face[p ^ (1 << j)];
            face[p] = tanhf(sum);
        }
        out[(Index)sample * N + start] = face[0];
    }
}
