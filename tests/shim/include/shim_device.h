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

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern void *shim_dynamic_shared;

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(16) double2 {
    double x, y;
};

/* Waits for the block. All its threads must come to the same line. */
void __syncthreads(int line = __builtin_LINE());

/* Waits for the lanes in `mask`, and gives what each lane offered; all ones for those absent. */
const uint64_t *shim_exchange(unsigned mask, uint64_t offer);

static inline void __syncwarp(unsigned mask = ~0U)
{
    shim_exchange(mask, 0);
}

static inline void __threadfence()
{
}

/* `source` counts within the caller's group of `width` lanes; outside it, the caller is meant. */
template <typename T> static inline T shim_shuffle(unsigned mask, T value, int source, int width)
{
    static_assert(sizeof value == 4 || sizeof value == 8);
    const int lane = (int)(threadIdx.x % 32);
    const int from = source >= 0 && source < width ? (lane & -width) + source : lane;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, shim_exchange(mask, bits) + from, sizeof value);
    return value;
}

template <typename T> static inline T __shfl_sync(unsigned mask, T value, int lane, int width = 32)
{
    return shim_shuffle(mask, value, lane & (width - 1), width);
}

template <typename T>
static inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32)
{
    return shim_shuffle(mask, value, (int)(threadIdx.x & (width - 1)) ^ bits, width);
}

template <typename T>
static inline T __shfl_down_sync(unsigned mask, T value, int distance, int width = 32)
{
    return shim_shuffle(mask, value, (int)(threadIdx.x & (width - 1)) + distance, width);
}

template <typename T> static inline T __ldg(const T *from)
{
    return *from;
}

template <typename T, typename Amount> static inline T atomicAdd(T *count, Amount amount)
{
    return __atomic_fetch_add(count, amount, __ATOMIC_RELAXED);
}

#define __ffs __builtin_ffs
