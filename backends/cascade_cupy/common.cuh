// Put before every .cu file, after the constants that specialise it.
//
// Every grid and block is one-dimensional. No kernel uses atomics, and threads meet only at block
// barriers and whole-warp shuffles, so results do not depend on the order in which threads run.

// Given a block's threads, and perhaps how many blocks a multiprocessor must hold.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

typedef const float* __restrict__ Input;
typedef float* __restrict__ Output;
typedef long long Index;  // element offsets can pass 2^31

constexpr int WARP = 32;

extern __shared__ __align__(16) float shared[];

__device__ __forceinline__ Index thread_index() {
    return (Index)blockIdx.x * blockDim.x + threadIdx.x;
}

// The value held by lane (own ^ bits). Every lane of the warp must call this together.
template <typename T>
__device__ __forceinline__ T from_lane(T value, int bits) {
    return __shfl_xor_sync(~0u, value, bits);
}
