// The head's step of spec/head.py. Constants: OUTPUTS, BAND, THREADS, and optimiser.cuh's.
//
// A thread takes one feature's weights to BAND outputs. It sums their gradients over the samples in
// registers and applies them at once, so the head's gradient never reaches memory. If one band is
// the whole head, the thread also has all that the gradient at its feature needs.

constexpr int BANDS = (OUTPUTS + BAND - 1) / BAND;
constexpr int ROW_ALIGNMENT = OUTPUTS % 4 == 0 && BAND % 4 == 0 ? 16 : 4;  // 16 allows wide loads

KERNEL(THREADS) head_step(
    Input features, Input gradient, Output at_features, const Trained head, const Step step,
    Index width, int samples
) {
    const Index feature = thread_index() % width, first = thread_index() / width * BAND;
    if (first >= OUTPUTS) return;
    const int count = OUTPUTS % BAND == 0 ? BAND : min((Index)BAND, OUTPUTS - first);

    float weights[BAND], sums[BAND] = {};
#pragma unroll
    for (int o = 0; o < BAND; ++o)
        weights[o] = o < count ? head.weights[(first + o) * width + feature] : 0.0f;

#pragma unroll 2
    for (Index sample = 0; sample < samples; ++sample) {
        const float* row = gradient + sample * OUTPUTS + first;
        row = (const float*)__builtin_assume_aligned(row, ROW_ALIGNMENT);
        const float x = features[sample * width + feature];
        float back = 0.0f;
#pragma unroll
        for (int o = 0; o < BAND; ++o) {
            const float g = o < count ? row[o] : 0.0f;
            sums[o] += g * x;
            back += g * weights[o];
        }
        if (BANDS == 1) at_features[sample * width + feature] = back;
    }

#pragma unroll
    for (int o = 0; o < BAND; ++o)
        if (o < count) descend(head, (first + o) * width + feature, weights[o], sums[o], step);
}
