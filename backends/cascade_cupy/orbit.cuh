// The orbit of spec/reservoir.py, in its gather-once form. Constants: DIM, DEPTH (H), THREADS.
//
// Each vertex has a row of the weight table: U[j], W[age][j], the bias, the initial state, and
// the DEPTH - 1 initial pending sums.

constexpr int N = 1 << DIM;
constexpr int RECURRENT = DIM, BIAS = RECURRENT + DEPTH * DIM, INITIAL = BIAS + 1;
constexpr int ROW = INITIAL + DEPTH;

// One vertex's value in four samples: one 16-byte load, and one weight for four products.
struct __align__(16) Quad {
    float at[4];
};

__device__ __forceinline__ Quad splat(float value) { return {{value, value, value, value}}; }

__device__ __forceinline__ void add_product(Quad& sum, float weight, const Quad value) {
#pragma unroll
    for (int s = 0; s < 4; ++s) sum.at[s] += weight * value.at[s];
}

__device__ __forceinline__ float next_state(float state, float sum, float bias, float leak) {
    return (1.0f - leak) * state + leak * (tanhf(sum) + bias);
}

__device__ __forceinline__ Quad next_state(Quad state, const Quad sum, float bias, float leak) {
#pragma unroll
    for (int s = 0; s < 4; ++s) state.at[s] = next_state(state.at[s], sum.at[s], bias, leak);
    return state;
}

// Vertex v of samples first ... first + 3 of a (samples, N) array. Those past the end read as 0.
__device__ __forceinline__ Quad read_quad(Input rows, int first, int samples, int v) {
    Quad quad;
#pragma unroll
    for (int s = 0; s < 4; ++s)
        quad.at[s] = first + s < samples ? rows[(Index)(first + s) * N + v] : 0.0f;
    return quad;
}

__device__ __forceinline__ void write_quad(Output rows, int first, int samples, int v, Quad quad) {
#pragma unroll
    for (int s = 0; s < 4; ++s)
        if (first + s < samples) rows[(Index)(first + s) * N + v] = quad.at[s];
}
