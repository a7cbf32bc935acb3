/* The problems on networks that are no linear models. */
#pragma once

#include "types.h"

#define BL_AGENT_PROBLEM_KERNELS(X) X(quadratic) X(quadratic_value) X(meta)

/* Agents whose x and y are this short may be bundled, so many together. */
enum { BL_QUADRATIC_SHORT = 8, BL_QUADRATIC_BUNDLE = 16 };

/* g = y.A y / 2 - y.(B x + b) and f = |y - c|^2 / 2 + reg |x - d|^2 / 2 + rest. x has p entries and
 * y has q. A row of `terms` holds the terms of `bundle` agents, interleaved, at these offsets. */
typedef struct {
    bl_vec terms;
    int64_t p, q, bundle;
    int64_t a, coupling, b, c, d, rest; /* `coupling` is B */
    double reg;
} bl_quadratic;

/* out.x = f fx + pull B^T v, out.y = f_in_y fy + g gy, and out.v = hvp - f fy. An absent v is y. */
typedef struct {
    bl_quadratic problem;
    bl_point at, out;
    bl_num f, f_in_y, g, pull;
    bl_num norm2[3];
} bl_quadratic_args;

typedef struct {
    bl_quadratic problem;
    bl_vec x, y;
    bl_num f, g, out;
} bl_quadratic_value_args;

/* The hidden units are padded with zeros to a multiple of this, and so many follow the images. */
enum { BL_META_PADDING = 32 };

/* x is a features x hidden matrix X, and a sample a becomes phi = tanh(X^T a). y and v hold a
 * ways x hidden matrix per task. */
typedef struct {
    const void *images; /* reals; the last feature of each is 1, for the bias */
    int64_t features, hidden, tasks, ways;
    double mu;
} bl_meta_model;

/* `per_task` image numbers by agent and task, way after way. With none, the set is left out. */
typedef struct {
    const int32_t *images;
    int64_t per_task;
} bl_meta_samples;

/* f is the loss on `upper`, and g that on `lower` plus the ridge.
 * out.x = f fx + g_in_x gx + cross_in_x cross, out.y = f_in_y fy + g gy, out.v = hvp - f fy, and
 * value = f_in_y f + g g. */
typedef struct {
    bl_meta_model model;
    bl_meta_samples lower, upper;
    bl_point at, out;
    bl_num f, f_in_y, g, g_in_x, cross_in_x, value;
    bool scores;   /* in the value, the accuracy takes the place of f */
    bool has_phi;  /* `phi` is left from an earlier call with the same x and samples */
    bool phi_only; /* it serves such a later call */

    /* Working memory, by agent, task and sample. */
    void *phi, *deltas;  /* `hidden` reals */
    void *residuals;     /* 2 `ways` reals */
    double *task_values; /* by agent and task alone */
} bl_meta_args;
