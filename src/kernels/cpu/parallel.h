/* The one place where kernels meet threads. */
#pragma once

#include "kernels.h"

/* Does the tasks in [first, last). `thread` is below device->threads, for picking scratch. */
typedef void bl_tasks(const void *context, int64_t first, int64_t last, int thread);

void bl_cpu_spread(const bl_device *device, bl_tasks *tasks, const void *context, int64_t count,
                   double task_work);

/* Below this many operations, waking the threads costs more than they save. */
#define BL_CPU_PARALLEL_WORK 65536.0

/* Runs `count` tasks of about `task_work` operations each. Threads take them in any order and
 * grouping, so a result must depend on the task's number alone. */
static inline void bl_cpu_run(const bl_device *device, bl_tasks *tasks, const void *context,
                              int64_t count, double task_work)
{
    if (device->threads > 1 && count > 1 && (double)count * task_work >= BL_CPU_PARALLEL_WORK)
        bl_cpu_spread(device, tasks, context, count, task_work);
    else if (count > 0)
        tasks(context, 0, count, 0);
}
