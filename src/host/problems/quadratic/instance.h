/* The numbers of a quadratic problem, on the host. */
#pragma once

#include "problems/problem.h"

typedef struct {
    int64_t p, q;
    double het, reg;
    const bl_node *given;
} bl_quadratic_options;

/* Rows of terms, all laid out as `shape` says. */
typedef struct {
    bl_quadratic shape;
    int64_t row_length, bundle;
    double *agents; /* those held, interleaved in bundles */
    double *mean;   /* the problem whose losses are the means over all agents */
    double *solved; /* the same, but with B and b such that y*(x) = B x + b */
    double *solution;
} bl_quadratic_instance;

/* Draws or reads the terms into the problem's pool, solves, and sets the problem's constants. */
bl_status bl_quadratic_make(bl_problem *problem, const bl_quadratic_options *options,
                            bl_quadratic_instance *out, bl_error *err);
