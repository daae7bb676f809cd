// The whole orbit in one launch, for a cube whose weights fit in one block's registers.
// A block takes four samples through every pass, with a thread for each vertex, so a weight is
// read from memory once. The table is (ROW, N). Shared memory holds the drive and two states.

KERNEL(N) orbit(Input drives, Input table, Output out, float leak, int passes, int samples) {
    const int v = threadIdx.x, first = 4 * blockIdx.x;
    Quad* const drive = (Quad*)shared;
    Quad* const states = drive + N;

    float row[BIAS + 1];
#pragma unroll
    for (int k = 0; k <= BIAS; ++k) row[k] = table[k * N + v];
    Quad sums[DEPTH];  // sums[a] is what the delay line has so far added to the pass a from now
#pragma unroll
    for (int a = 0; a < DEPTH; ++a)
        sums[a] = splat(a + 1 < DEPTH ? table[(INITIAL + 1 + a) * N + v] : 0.0f);
    drive[v] = read_quad(drives, first, samples, v);
    states[v] = splat(table[INITIAL * N + v]);

#pragma unroll 1
    for (int c = 0; c < passes; ++c) {
        // The last pass has written the state that this one reads, and read the one it writes.
        __syncthreads();
        const int here = (c & 1) * N + v, moved = v ^ (c & (N - 1));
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
    write_quad(out, first, samples, v, states[(passes & 1) * N + v]);
}
