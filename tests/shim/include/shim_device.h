/* What nvcc gives device code, for the host. There are no atomics on reals, since the order of
 * their sums is not fixed. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __grid_constant__
/* Always, or the linker would take one precision's member function for the other's. */
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
/* Blocks run one at a time. Being thread-local gathers the arrays where they can be poisoned. */
#define __shared__ static thread_local

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_)
    {
    }
};

/* The only memory of the host that a kernel may read. */
extern struct shim_builtins {
    dim3 thread, block, block_size, grid_size;
    void *dynamic_shared;
} shim_place;

static constexpr dim3 &threadIdx = shim_place.thread, &blockIdx = shim_place.block;
static constexpr dim3 &blockDim = shim_place.block_size, &gridDim = shim_place.grid_size;
static constexpr void *&shim_dynamic_shared = shim_place.dynamic_shared;

/* Waits for the block. All its threads must come to the same line. */
void __syncthreads(int line = __builtin_LINE());

/* Waits for the lanes in `mask`, and gives what lane `from` offered; all ones if absent. */
uint64_t shim_exchange(unsigned mask, uint64_t offer, unsigned from);

template <typename T> static inline T __shfl_xor_sync(unsigned mask, T value, int bits)
{
    static_assert(sizeof value == 4 || sizeof value == 8);
    uint64_t offer = 0;
    memcpy(&offer, &value, sizeof value);
    offer = shim_exchange(mask, offer, threadIdx.x % 32 ^ bits);
    memcpy(&value, &offer, sizeof value);
    return value;
}

template <typename T> static inline T __ldg(const T *from)
{
    return *from;
}

#define __ffs __builtin_ffs
#define __popc __builtin_popcount
