/* Kernels written once for both back ends, in the C that gcc and nvcc share.
 *
 *     BL_TEAM(my_team, bl_my_args)       sees `args`, and its number as `team`
 *     {
 *         double part = 0;
 *         BL_EACH(i, args->length)       the members share the iterations
 *             part += ...;
 *         const double sum = bl_team_sum(part);
 *         if (bl_team_leads())
 *             args->out.data[team] = sum;
 *     }
 *     BL_KERNEL(my)
 *     {
 *         BL_RUN_TEAMS(my_team, args, args->rows, args->length);
 *     }
 *
 * A team is one thread on the CPU and one block on the GPU. bl_team_sync() separates a BL_EACH that
 * writes from code that reads what other members wrote; bl_team_sum() and bl_team_max() do so too,
 * and give every member the result. All members must reach them. Memory that members share comes
 * from `args`. Functions that a team calls are BL_DEVICE_FUNCTION, or BL_FUSED_FUNCTION to be
 * inlined always, so that constant arguments pick their code.
 *
 * BL_ITEM and BL_RUN_ITEMS are the same for independent items: the body sees `args` and `item`.
 *
 * The last argument of both launches is the rough number of operations in one team or item. */
#pragma once

#if defined(__CUDACC__) || defined(BL_CUDA_SHIM)
#include "cuda/team.h"
#define BL_FUSED_FUNCTION BL_DEVICE_FUNCTION
#else
#include "cpu/team.h"
#define BL_FUSED_FUNCTION BL_INLINE
#endif
