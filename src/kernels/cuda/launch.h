/* How CUDA kernels are launched, and the sums that they share.
 *
 *     static __global__ void __launch_bounds__(THREADS) my_kernel(BL_ARGS(bl_my_args) args)
 *     {
 *         ...
 *     }
 *     BL_KERNEL(my)
 *     {
 *         bl_launch(device, my_kernel, blocks, THREADS, 0, *args);
 *     }
 *
 * Each file is compiled once per precision and all are linked together, so every function is
 * static or named by BL_SYMBOL. Blocks are one-dimensional, and made of whole warps. A launch may
 * be captured in a graph, so its caller must not allocate, copy or wait. */
#pragma once

#include "cuda/state.h"
#include "math/real.h"
#include "math/scalar.h"

#define BL_DEVICE_FUNCTION static __device__ __forceinline__

/* A parameter that a kernel may index or point into, without a copy in local memory. */
#define BL_ARGS(type) const __grid_constant__ type

enum { BL_WARP = 32, BL_BLOCK_LIMIT = 1024 };
#define BL_WHOLE_WARP 0xffffffffU

/* `shared_bytes` sizes bl_dynamic_shared(). With the static shared memory it may reach 48 KB. */
template <typename... Parameters, typename... Arguments>
static void bl_launch(bl_device *device, void (*kernel)(Parameters...), bl_grid grid, int threads,
                      size_t shared_bytes, const Arguments &...arguments)
{
    cudaLaunchConfig_t config = {};
    if (bl_cuda_configure(device, grid, threads, shared_bytes, &config))
        bl_cuda_check(device, cudaLaunchKernelEx(&config, kernel, arguments...),
                      "launching a kernel");
}

/* The smallest power of two in [least, most] that reaches `wanted`, or else `most`. */
static inline int bl_power_of_two(int64_t wanted, int least, int most)
{
    int power = least;
    while (power < most && power < wanted)
        power *= 2;
    return power;
}

/* Aligned to 16 bytes. */
BL_DEVICE_FUNCTION void *bl_dynamic_shared(void)
{
#ifdef BL_CUDA_SHIM
    return shim_dynamic_shared;
#else
    extern __shared__ uint4 dynamic_shared[];
    return dynamic_shared;
#endif
}

BL_DEVICE_FUNCTION int64_t bl_thread_number(void)
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The reductions below go in a fixed order and give every thread the result. The whole warp, or
 * block, must call them. `lanes`, a power of two, cuts a warp into groups with a result each. */

template <typename T> BL_DEVICE_FUNCTION T bl_warp_sum(T value, int lanes = BL_WARP)
{
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(BL_WHOLE_WARP, value, distance);
    return value;
}

/* `op` is BL_ADD, BL_MIN or BL_MAX. */
BL_DEVICE_FUNCTION double bl_warp_join(bl_scalar_op op, double value, int lanes = BL_WARP)
{
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = bl_scalar_result(op, value, __shfl_xor_sync(BL_WHOLE_WARP, value, distance), 0);
    return value;
}

/* Also a barrier. */
BL_DEVICE_FUNCTION double bl_block_join(bl_scalar_op op, double value)
{
    __shared__ double parts[BL_BLOCK_LIMIT / BL_WARP];
    value = bl_warp_join(op, value);
    if (threadIdx.x % BL_WARP == 0)
        parts[threadIdx.x / BL_WARP] = value;
    __syncthreads();
    value = parts[0];
    for (unsigned warp = 1; warp < blockDim.x / BL_WARP; warp++)
        value = bl_scalar_result(op, value, parts[warp], 0);
    __syncthreads();
    return value;
}

BL_DEVICE_FUNCTION double bl_block_sum(double value)
{
    return bl_block_join(BL_ADD, value);
}
