// Updating several small arrays in one launch. Constants: SLOTS, THREADS, and optimiser.cuh's.

// The gradient comes as (parts, size), and is summed here, in the order of its parts.
struct Slot {
    Trained trained;
    const float* gradient;
    Index size, parts;
};

struct Slots {
    Slot at[SLOTS];  // an unused one has size 0
};

// A thread for each weight of each slot in turn.
KERNEL(THREADS) update(const __grid_constant__ Slots slots, const Step step) {
    Index i = thread_index();
    int k = 0;
    for (; k < SLOTS && i >= slots.at[k].size; ++k) i -= slots.at[k].size;
    if (k == SLOTS) return;
    const Slot& slot = slots.at[k];
    float gradient = 0.0f;
    for (Index part = 0; part < slot.parts; ++part) gradient += slot.gradient[part * slot.size + i];
    descend(slot.trained, i, slot.trained.weights[i], gradient, step);
}
