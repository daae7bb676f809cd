// The updates of spec/optimiser.py, each one pass over memory.
// Constants: BETA1, BETA2, EPSILON, THREADS.

KERNEL(THREADS) sgd(
    Output weights, Output moment, Input gradient, float rate, float decay, float momentum,
    Index count
) {
    const Index i = thread_index();
    if (i >= count) return;
    const float w = weights[i], m = momentum * moment[i] + (gradient[i] + decay * w);
    moment[i] = m;
    weights[i] = w - rate * m;
}

KERNEL(THREADS) adam(
    Output weights, Output first, Output second, Input gradient, float rate, float decay,
    float first_correction, float second_correction, Index count
) {
    const Index i = thread_index();
    if (i >= count) return;
    const float w = weights[i], g = gradient[i];
    const float m = BETA1 * first[i] + (1.0f - BETA1) * g;
    const float v = BETA2 * second[i] + (1.0f - BETA2) * g * g;
    first[i] = m;
    second[i] = v;
    const float root = sqrtf(v * second_correction) + EPSILON;
    weights[i] = w - rate * (m * first_correction / root + decay * w);
}
