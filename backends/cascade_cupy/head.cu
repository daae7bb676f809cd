// The head's step of spec/head.py. Constants: OUTPUTS, BAND, THREADS, and optimiser.cuh's.
//
// A thread takes one feature's weights to BAND outputs. It sums their gradients over the samples in
// registers and applies them at once, so the head's gradient never reaches memory. If one band is
// the whole head, the thread also has all that the gradient at its feature needs.

constexpr int BANDS = (OUTPUTS + BAND - 1) / BAND;

// One sample's gradients at a band's outputs. Where every band is aligned, it loads in fours.
struct __align__(OUTPUTS % BAND == 0 && BAND % 4 == 0 ? 16 : 4) Band {
    float at[BAND];
};

__device__ __forceinline__ Band read_band(Input values, int count) {
    if (OUTPUTS % BAND == 0) return *(const Band*)values;
    Band band;
#pragma unroll
    for (int o = 0; o < BAND; ++o) band.at[o] = o < count ? values[o] : 0.0f;
    return band;
}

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
        const Band g = read_band(gradient + sample * OUTPUTS + first, count);
        const float x = features[sample * width + feature];
        float back = 0.0f;
#pragma unroll
        for (int o = 0; o < BAND; ++o) {
            sums[o] += g.at[o] * x;
            back += g.at[o] * weights[o];
        }
        if (BANDS == 1) at_features[sample * width + feature] = back;
    }

#pragma unroll
    for (int o = 0; o < BAND; ++o)
        if (o < count) descend(head, (first + o) * width + feature, weights[o], sums[o], step);
}
