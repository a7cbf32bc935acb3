/* What the files of the linear model share. */
#pragma once

#include "problems/linear/storage.h"

/* A choice of rows, and the arrays by place that passes over it fill. Those are made on demand. */
typedef struct bl_view {
    bl_selection each, pooled;
    int64_t places;
    void *prediction, *loss, *other_loss, *hit, *slope, *controlled_weight;

    bl_sampling sampling;   /* all zero for the view of every row */
    bl_draw_rows_args draw; /* of a sampled one */
    struct bl_view *next;
} bl_view;

typedef struct {
    bl_linear_spec spec;
    bl_linear_rows rows;
    const bl_linear_storage *storage;
    int64_t *offsets[2]; /* by part: where each held agent's stored rows start */

    /* On the device. */
    bl_view all;       /* the sampled views follow it */
    bl_selection test; /* the test rows, as upper rows of `all` */
    bl_num draws;
    const void *x_scale;                   /* 1 / sqrt(copies) */
    const int64_t *x_entry;                /* by stored training row */
    bl_vec ridge[2], per_feature[2], ones; /* by whether there is a row per agent */
    bl_vec look[2][BL_LANES];              /* likewise */
} bl_linear;

extern const bl_problem_ops bl_linear_ops;

/* selection.c */
bl_status bl_linear_order_rows(bl_linear *model, bl_error *err);
bl_status bl_linear_upload_rows(bl_linear *model, bl_error *err);
/* The view that problem->sampling asks for. */
bl_view *bl_linear_view(bl_problem *problem);
void bl_linear_resample(bl_problem *problem);
double bl_linear_samples(const bl_problem *problem, bool upper, bool lower);

/* model.c */
void bl_linear_start(const bl_problem *problem, double *x);
void bl_linear_to_user(const bl_problem *problem, bl_space space, const double *stored,
                       double *user);
void bl_linear_from_user(const bl_problem *problem, bl_space space, const double *user,
                         double *stored);
