/* Portable kernels on the CPU, where a team is one thread. See portable/portable.h. */
#pragma once

#include "cpu/parallel.h"
#include "math/real.h"

#define BL_DEVICE_FUNCTION static inline

#define BL_CPU_BODY(name, type, index)                                                     \
    BL_INLINE void name(const type *args, int64_t index);                                  \
    static void name##_tasks(const void *context, int64_t first, int64_t last, int thread) \
    {                                                                                      \
        (void)thread;                                                                      \
        for (int64_t task = first; task < last; task++)                                    \
            name((const type *)context, task);                                             \
    }                                                                                      \
    BL_INLINE void name(const type *args, int64_t index __attribute__((unused)))

#define BL_TEAM(name, type) BL_CPU_BODY(name, type, team)
#define BL_ITEM(name, type) BL_CPU_BODY(name, type, item)
#define BL_RUN_TEAMS(name, args, count, work) \
    bl_cpu_run(device, name##_tasks, args, count, (double)(work))
#define BL_RUN_ITEMS BL_RUN_TEAMS

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is being declared */
#define BL_EACH(i, count) for (int64_t i = 0, i##_end = (count); i < i##_end; i++)

BL_INLINE void bl_team_sync(void)
{
}

BL_INLINE bool bl_team_leads(void)
{
    return true;
}

BL_INLINE double bl_team_sum(double part)
{
    return part;
}

BL_INLINE double bl_team_max(double part)
{
    return part;
}
