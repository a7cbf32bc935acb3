/* Portable kernels on the GPU, where a team is a block. See portable/portable.h. */
#pragma once

#include "cuda/launch.h"

enum { BL_TEAM_LIMIT = 512, BL_ITEM_THREADS = 128 };

/* A small team is one warp, so that many fit on a multiprocessor. */
static inline int bl_team_size(double work)
{
    return work > 32768 ? BL_TEAM_LIMIT
                        : bl_power_of_two((int64_t)(work / 8), BL_WARP, BL_TEAM_LIMIT / 2);
}

#define BL_TEAM(name, type)                                                                     \
    BL_DEVICE_FUNCTION void name(const type *args, int64_t team);                               \
    static __global__ void __launch_bounds__(BL_TEAM_LIMIT) name##_kernel(BL_ARGS(type) shared) \
    {                                                                                           \
        name(&shared, blockIdx.x);                                                              \
    }                                                                                           \
    BL_DEVICE_FUNCTION void name(const type *args, [[maybe_unused]] int64_t team)

#define BL_ITEM(name, type)                                       \
    BL_DEVICE_FUNCTION void name(const type *args, int64_t item); \
    static __global__ void __launch_bounds__(BL_ITEM_THREADS)     \
        name##_kernel(BL_ARGS(type) shared, int64_t count)        \
    {                                                             \
        if (bl_thread_number() < count)                           \
            name(&shared, bl_thread_number());                    \
    }                                                             \
    BL_DEVICE_FUNCTION void name(const type *args, [[maybe_unused]] int64_t item)

#define BL_RUN_TEAMS(name, args, count, work) \
    bl_launch(device, name##_kernel, count, bl_team_size((double)(work)), 0, *(args))
#define BL_RUN_ITEMS(name, args, count, work)                                          \
    ((void)(work), bl_launch(device, name##_kernel, bl_div_up(count, BL_ITEM_THREADS), \
                             BL_ITEM_THREADS, 0, *(args), (int64_t)(count)))

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is being declared */
#define BL_EACH(i, count) \
    for (int64_t i = threadIdx.x, i##_end = (count); i < i##_end; i += blockDim.x)
/* NOLINTEND(bugprone-macro-parentheses) */

BL_DEVICE_FUNCTION void bl_team_sync(void)
{
    __syncthreads();
}

BL_DEVICE_FUNCTION bool bl_team_leads(void)
{
    return threadIdx.x == 0;
}

BL_DEVICE_FUNCTION double bl_team_sum(double part)
{
    return bl_block_sum(part);
}

BL_DEVICE_FUNCTION double bl_team_max(double part)
{
    return bl_block_join(BL_MAX, part);
}
