/* The one linear-model problem. Each named problem on labelled rows describes itself in a
 * bl_linear_spec, and takes its oracles from here. */
#pragma once

#include "data/split.h"
#include "problems/problem.h"

typedef enum {
    BL_CONTROL_PENALTIES,  /* x has an entry per feature: ridge_j = ridge * exp(x_j) */
    BL_CONTROL_ROW_WEIGHTS /* x has an entry per training row, whose weight is sigmoid(x_i) */
} bl_control;

typedef enum { BL_TRAIN, BL_VAL, BL_TEST, BL_SETS } bl_set;

typedef struct {
    /* Alike in storage, width and classes; the test set may be empty. They, and all else that is
     * pointed to, outlive the problem. The logistic loss takes class 1 as positive. */
    bl_subset sets[BL_SETS];
    bl_subset others;         /* further rows that features must be equal in to be merged */
    bl_partition partition;   /* its `agents` and `seed` come from the problem's context */
    const int64_t *owners[2]; /* of the training and validation rows; NULL: by `partition` */
    bl_loss loss;
    bl_control control;
    double ridge;
    double x0;
    const int32_t *train_labels; /* in place of the training set's own; may be NULL */

    /* Publishes further metrics of the named problem. May be NULL. */
    void (*measure)(const void *context, bl_problem *, bl_point at, bl_metrics *);
    const void *context;
} bl_linear_spec;

/* The `load` and `open` of a problem type, once it has its spec. */
bl_status bl_linear_load(bl_problem *problem, const bl_linear_spec *spec, bl_error *err);
bl_status bl_linear_open(bl_problem *problem, bl_error *err);

/* Scores one set of a problem with one agent at y, and waits. A row's predictions are its chance of
 * each class (of class 1 alone under the logistic loss), or its fitted value. Either output may be
 * NULL. */
bl_status bl_linear_score(bl_problem *problem, bl_vec y, bl_set set, double *losses,
                          double *predictions, bl_error *err);
