// The gradient at the outputs, as in spec/head.py. Constants: LARGEST_FLOAT, THREADS.
// `products` is the head's (samples, outputs) before its bias, and the gradient takes its place.

// A thread for each output of each sample.
KERNEL(THREADS) regression(float* products, Input bias, Input targets, int outputs, int samples) {
    const Index i = thread_index();
    if (i >= (Index)samples * outputs) return;
    products[i] = (products[i] + bias[i % outputs] - targets[i]) / samples;
}

// A warp for each sample, whose lanes share out the classes. `class_weights` may be null.
KERNEL(THREADS) classification(
    float* products, Input bias, const Index* labels, Input class_weights, int outputs, int samples
) {
    const int sample = thread_index() / WARP, lane = threadIdx.x % WARP;
    if (sample >= samples) return;
    float* row = products + (Index)sample * outputs;

    float largest = -LARGEST_FLOAT;
    for (int k = lane; k < outputs; k += WARP) largest = fmaxf(largest, row[k] + bias[k]);
    for (int bit = 1; bit < WARP; bit *= 2) largest = fmaxf(largest, from_lane(largest, bit));

    float total = 0.0f;  // a NaN that fmaxf passed over comes through here
    for (int k = lane; k < outputs; k += WARP) total += expf(row[k] + bias[k] - largest);
    for (int bit = 1; bit < WARP; bit *= 2) total += from_lane(total, bit);

    const Index label = labels[sample];
    const float weight = class_weights ? class_weights[label] : 1.0f;
    for (int k = lane; k < outputs; k += WARP) {
        const float probability = expf(row[k] + bias[k] - largest) / total;
        row[k] = weight * (k == label ? probability - 1.0f : probability) / samples;
    }
}
