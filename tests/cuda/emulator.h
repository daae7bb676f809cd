// Enough of CUDA to run the backend's kernels on a CPU. Blocks run one after another. Threads do
// too, forwards or backwards, each as far as its next barrier: the two most unfair schedules.
#include <setjmp.h>
#include <ucontext.h>
#include <utility>

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define tanhf __builtin_tanhf
#define sqrtf __builtin_sqrtf

static struct { unsigned x; } threadIdx, blockIdx, blockDim;

constexpr unsigned SHARED_FLOATS = 1 << 16, GUARD_FLOATS = 1 << 10;
alignas(16) float shared[SHARED_FLOATS + GUARD_FLOATS];

namespace emulator {

enum Status { OK, UNEVEN_BARRIER, SHARED_OVERRUN };
static void (*body)(void**);
static void** arguments;
static jmp_buf scheduler;
static struct { jmp_buf resume; bool made, done; char stack[1 << 14]; } fibers[1024];

static void yield() {
    if (!_setjmp(fibers[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

static void serve() {
    for (;;) {
        body(arguments);
        fibers[threadIdx.x].done = true;
        yield();
    }
}

// ucontext only starts a fiber, because each of its switches costs a system call.
static void resume() {
    auto& fiber = fibers[threadIdx.x];
    if (_setjmp(scheduler)) return;
    if (fiber.made) _longjmp(fiber.resume, 1);
    fiber.made = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, serve, 0);
    setcontext(&context);
}

static Status run_block(bool barriers, bool backwards) {
    for (unsigned done = 0; done < blockDim.x;) {
        if (done) return UNEVEN_BARRIER;  // some threads wait where others will never come
        for (unsigned t = 0; t < blockDim.x; ++t) {
            threadIdx.x = backwards ? blockDim.x - 1 - t : t;
            fibers[threadIdx.x].done = !barriers;
            barriers ? resume() : body(arguments);
            done += fibers[threadIdx.x].done;
        }
    }
    return OK;
}

static Status run(int grid, int block, int shared_bytes, bool barriers, bool backwards) {
    const unsigned used = shared_bytes / 4;
    blockDim.x = block;
    for (int b = 0; b < grid; ++b) {
        blockIdx.x = backwards ? grid - 1 - b : b;
        for (unsigned i = 0; i < used + GUARD_FLOATS; ++i) shared[i] = __builtin_nanf("");
        if (Status status = run_block(barriers, backwards)) return status;
        for (unsigned i = used; i < used + GUARD_FLOATS; ++i)
            if (shared[i] == shared[i]) return SHARED_OVERRUN;
    }
    return OK;
}

// A kernel's signature, as the compiler sees it. The letters for scalars are NumPy's.
template <class T> constexpr char letter = '?';
template <class T> constexpr char letter<T*> = 'P';
template <> constexpr char letter<int> = 'i';
template <> constexpr char letter<long long> = 'q';
template <> constexpr char letter<float> = 'f';

template <class... A> const char* signature(void (*)(A...)) {
    static const char letters[] = {letter<A>..., 0};
    return letters;
}

template <class... A, std::size_t... I>
void call(void (*kernel)(A...), void** values, std::index_sequence<I...>) {
    kernel(*(A*)values[I]...);
}

template <class... A> void call(void (*kernel)(A...), void** values) {
    call(kernel, values, std::index_sequence_for<A...>());
}

}  // namespace emulator

static void __syncthreads() { emulator::yield(); }

#define EXPORT(kernel, threads)                                                                  \
    extern "C" const char* kernel##_signature() { return emulator::signature(kernel); }         \
    extern "C" int kernel##_most_threads() { return threads; }                                  \
    extern "C" int kernel##_run(                                                                 \
        void** values, int grid, int block, int shared_bytes, int barriers, int backwards        \
    ) {                                                                                          \
        emulator::body = [](void** values) { emulator::call(kernel, values); };                  \
        emulator::arguments = values;                                                            \
        return emulator::run(grid, block, shared_bytes, barriers, backwards);                    \
    }
