// The orbit with one launch a pass, for any dim and history. The table is (N, ROW).
//
// A working field is `count` Quads laid out (tiles, N, lanes), with 2^lane_bits lanes and a thread
// for each Quad. At 32 lanes a warp is one vertex of 128 samples: each weight is one broadcast
// load for all of them, and each neighbour is 512 contiguous bytes. `pending` is DEPTH - 1 fields.

__device__ __forceinline__ int vertex(int i, int lane_bits) { return (i >> lane_bits) & (N - 1); }

__device__ __forceinline__ int first_sample(int i, int lane_bits) {
    const int tile = i >> (lane_bits + DIM), lane = i & ((1 << lane_bits) - 1);
    return 4 * ((tile << lane_bits) + lane);
}

KERNEL(THREADS) begin(
    Input drives, Input table, Quad* drive, Quad* state, Quad* pending, int samples, int lane_bits,
    int count
) {
    const int i = thread_index();
    if (i >= count) return;
    const int v = vertex(i, lane_bits);
    drive[i] = read_quad(drives, first_sample(i, lane_bits), samples, v);
    state[i] = splat(table[v * ROW + INITIAL]);
    for (int a = 1; a < DEPTH; ++a)
        pending[(a - 1) * count + i] = splat(table[v * ROW + INITIAL + a]);
}

// Pass c, where shift = c mod N.
KERNEL(THREADS) advance(
    const Quad* __restrict__ drive, Input table, const Quad* __restrict__ state,
    Quad* __restrict__ next, Quad* __restrict__ pending, float leak, int shift, int lane_bits,
    int count
) {
    const int i = thread_index();
    if (i >= count) return;
    const float* row = table + vertex(i, lane_bits) * ROW;

    Quad star[DIM];
    Quad sum = DEPTH > 1 ? pending[i] : splat(0.0f);
#pragma unroll
    for (int j = 0; j < DIM; ++j) {
        const int neighbour = i ^ (1 << (j + lane_bits));
        star[j] = state[neighbour];
        add_product(sum, row[j], drive[neighbour ^ (shift << lane_bits)]);
        add_product(sum, row[RECURRENT + j], star[j]);
    }
    next[i] = next_state(state[i], sum, row[BIAS], leak);

    // The slice's share of later passes. A thread touches only its own pending sums.
#pragma unroll 4
    for (int a = 1; a < DEPTH; ++a) {
        Quad later = a + 1 < DEPTH ? pending[a * count + i] : splat(0.0f);
#pragma unroll
        for (int j = 0; j < DIM; ++j) add_product(later, row[RECURRENT + a * DIM + j], star[j]);
        pending[(a - 1) * count + i] = later;
    }
}

KERNEL(THREADS) finish(const Quad* state, Output out, int samples, int lane_bits, int count) {
    const int i = thread_index();
    if (i >= count) return;
    write_quad(out, first_sample(i, lane_bits), samples, vertex(i, lane_bits), state[i]);
}
