// The reservoir in one launch, for a cube whose weights fit in one block's registers.
// A block takes four samples through every step, with a thread for each vertex, so a weight is
// read from memory once. The table is (ROW, N). Shared memory holds the drive and two states.

struct Vertex {
    float row[BIAS + 1];
    Quad sums[DEPTH];  // sums[a] is what the delay line has so far added to the step a from now

    __device__ __forceinline__ Vertex(Input table) {
#pragma unroll
        for (int k = 0; k <= BIAS; ++k) row[k] = table[k * N + threadIdx.x];
        sums[DEPTH - 1] = splat(0.0f);
    }

    // Step c, driven as vertex `moved` would be. A barrier must come first: by then the last step
    // has written the state that this one reads, and read the one that it writes.
    __device__ __forceinline__ void step(
        const Quad* drive, Quad* states, int c, int moved, float leak
    ) {
        const int here = (c & 1) * N + threadIdx.x;
#pragma unroll
        for (int j = 0; j < DIM; ++j) {
            add_product(sums[0], row[j], drive[moved ^ (1 << j)]);
            const Quad neighbour = states[here ^ (1 << j)];
#pragma unroll
            for (int a = 0; a < DEPTH; ++a)
                add_product(sums[a], row[RECURRENT + a * DIM + j], neighbour);
        }
        states[here ^ N] = next_state(states[here], sums[0], row[BIAS], leak);
#pragma unroll
        for (int a = 0; a + 1 < DEPTH; ++a) sums[a] = sums[a + 1];
        sums[DEPTH - 1] = splat(0.0f);
    }
};

KERNEL(N) orbit(Input drives, Input table, Output out, float leak, int passes, int samples) {
    const int v = threadIdx.x, first = 4 * blockIdx.x;
    Quad* const drive = (Quad*)shared;
    Quad* const states = drive + N;
    Vertex vertex(table);
#pragma unroll
    for (int a = 1; a < DEPTH; ++a) vertex.sums[a - 1] = splat(table[(INITIAL + a) * N + v]);
    drive[v] = read_quad(drives, first, samples, v);
    states[v] = splat(table[INITIAL * N + v]);

#pragma unroll 1
    for (int c = 0; c < passes; ++c) {
        __syncthreads();
        vertex.step(drive, states, c, v ^ (c & (N - 1)), leak);
    }
    write_quad(out, first, samples, v, states[(passes & 1) * N + v]);
}

// Through time. `drives` and `out` are (steps, series, N). `carry` is (DEPTH, series, N), the state
// and then the pending sums, and changes in place.
KERNEL(N, 1) run(
    Input drives, Input table, Output out, Output carry, float leak, int steps, int series
) {
    const int v = threadIdx.x, first = 4 * blockIdx.x;
    const Index layer = (Index)series * N;
    Quad* const drive = (Quad*)shared;
    Quad* const states = drive + N;
    Vertex vertex(table);
#pragma unroll
    for (int a = 1; a < DEPTH; ++a)
        vertex.sums[a - 1] = read_quad(carry + a * layer, first, series, v);
    states[v] = read_quad(carry, first, series, v);

#pragma unroll 1
    for (int t = 0; t < steps; ++t) {
        drive[v] = read_quad(drives + t * layer, first, series, v);
        __syncthreads();
        vertex.step(drive, states, t, v, leak);
        write_quad(out + t * layer, first, series, v, states[(~t & 1) * N + v]);
        __syncthreads();  // every thread has read this drive
    }
    write_quad(carry, first, series, v, states[(steps & 1) * N + v]);
#pragma unroll
    for (int a = 1; a < DEPTH; ++a)
        write_quad(carry + a * layer, first, series, v, vertex.sums[a - 1]);
}
