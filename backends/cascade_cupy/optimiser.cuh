// The updates of spec/optimiser.py. Constants: ADAM, BETA1, BETA2, EPSILON.

// The settings of one step. Adam uses the corrections, and SGD the momentum.
struct Step {
    float rate, momentum, first_correction, second_correction;
};

// One array of weights and its moments. SGD has no second moment.
struct Trained {
    float* weights;
    float* first;
    float* second;
    float decay;
};

// Move weight i, whose value is w, against its gradient g.
__device__ __forceinline__ void descend(Trained p, Index i, float w, float g, Step step) {
    if (ADAM) {
        const float m = BETA1 * p.first[i] + (1.0f - BETA1) * g;
        const float v = BETA2 * p.second[i] + (1.0f - BETA2) * g * g;
        p.first[i] = m;
        p.second[i] = v;
        const float root = sqrtf(v * step.second_correction) + EPSILON;
        p.weights[i] = w - step.rate * (m * step.first_correction / root + p.decay * w);
    } else {
        const float m = step.momentum * p.first[i] + (g + p.decay * w);
        p.first[i] = m;
        p.weights[i] = w - step.rate * m;
    }
}
