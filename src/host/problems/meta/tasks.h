/* The few-shot tasks of meta-learning, on the host. */
#pragma once

#include "problems/problem.h"

typedef struct {
    const char *data;
    int64_t tasks, ways, shots, queries, hidden;
    double mu;
    const bl_node *given;
} bl_meta_options;

enum { BL_META_SUPPORT, BL_META_QUERY, BL_META_TEST, BL_META_SETS };

typedef struct {
    int64_t tasks, features; /* the features include the constant 1 */
    int64_t image_count;
    double *images;
    struct {
        int64_t per_task;
        int32_t *images; /* by held agent, task and sample */
    } sets[BL_META_SETS];
    double *x0; /* in the user's layout */
} bl_meta_tasks;

/* Draws the tasks or reads the given ones, into the problem's pool. */
bl_status bl_meta_make_tasks(bl_problem *problem, const bl_meta_options *options,
                             bl_meta_tasks *out, bl_error *err);
