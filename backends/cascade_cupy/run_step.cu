// One step of the run through time, for any dim and history. The table is (ROW, N).
//
// A run often has one series, so a thread takes one vertex of one, not of four as in the orbit.
// Fields are `count` values, (series, N). `pending` is DEPTH - 1 of them, and changes in place.

KERNEL(THREADS) run_step(
    Input drive, Input table, Input state, Output next, Output pending, float leak, Index count
) {
    const Index i = thread_index();
    if (i >= count) return;
    table += i & (N - 1);

    float star[DIM], sum = DEPTH > 1 ? pending[i] : 0.0f;
#pragma unroll
    for (int j = 0; j < DIM; ++j) {
        star[j] = state[i ^ (1 << j)];
        sum += table[j * N] * drive[i ^ (1 << j)];
        sum += table[(RECURRENT + j) * N] * star[j];
    }
    next[i] = next_state(state[i], sum, table[BIAS * N], leak);

#pragma unroll 4
    for (int a = 1; a < DEPTH; ++a) {
        float later = a + 1 < DEPTH ? pending[a * count + i] : 0.0f;
#pragma unroll
        for (int j = 0; j < DIM; ++j) later += table[(RECURRENT + a * DIM + j) * N] * star[j];
        pending[(a - 1) * count + i] = later;
    }
}
