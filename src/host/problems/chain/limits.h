/* Refusing a chain that is too short to be valid or too long for memory. */
#pragma once

#include "problems/problem.h"

/* How long a chain is for any kappa and eps. It grows with the one and shrinks with the other. */
typedef struct {
    const char *name;
    const void *options;
    /* The stored entries of y; 0 if the chain would be too short. */
    double (*length)(const void *options, double kappa, double eps);
    double kappa, least_kappa;
    double eps; /* NAN if the length was given instead */
} bl_chain_sizing;

/* Refuses a chain that is too short, or whose sizes would overflow. */
bl_status bl_chain_check_length(const bl_chain_sizing *sizing, bl_error *err);

/* Refuses a chain that no solver could hold on the plan's device. */
bl_status bl_chain_check_memory(const bl_chain_sizing *sizing, bl_plan *plan, bl_error *err);

/* Rounds a size down, but not one that is whole except for rounding. */
static inline double bl_whole(double size)
{
    return floor(size * (1 + 1e-12));
}
