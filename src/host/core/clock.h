#pragma once

#include <time.h>

/* Wall time in seconds, from an arbitrary start. */
static inline double bl_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
