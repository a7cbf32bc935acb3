/* What the linear model asks of a way to store rows. */
#pragma once

#include "problems/linear/model.h"

/* The stored rows: the held agents' training rows agent by agent, their validation rows likewise,
 * then the test rows. */
typedef struct {
    bl_problem *problem;
    const bl_linear_spec *spec;
    int64_t ends[BL_SETS];     /* where each set's stored rows end */
    const int64_t *in_set;     /* by stored row: its place in its set */
    int64_t features, classes; /* the user's; 1 class for the logistic and squared losses */

    /* Set by `arrange`. */
    bl_weight_layout layout;
    const int32_t *stored_feature; /* by user's feature; NULL: the same number */
    const int32_t *copies;         /* by stored feature: equal ones merged in it; NULL: 1 */
    double entries;                /* stored, in the training and validation rows */
    void *self;
} bl_linear_rows;

/* The data set that a stored row comes from, and its number there. */
static inline const bl_dataset *bl_row_source(const bl_linear_rows *rows, int64_t row,
                                              int64_t *source_row)
{
    const bl_subset set =
        rows->spec->sets[(row >= rows->ends[BL_TRAIN]) + (row >= rows->ends[BL_VAL])];
    *source_row = bl_subset_row(set, rows->in_set[row]);
    return set.source;
}

typedef struct {
    /* Chooses the layout, on the host. */
    bl_status (*arrange)(bl_linear_rows *, bl_error *);
    /* Puts the rows on problem->plan. */
    bl_status (*upload)(bl_linear_rows *, bl_error *);
    /* Records the pass. */
    void (*record)(bl_linear_rows *, const bl_linear_pass *);
    bool fuses_norms; /* it fills in each channel's `norm2`, `dx` and `dx_norm2` */
} bl_linear_storage;

extern const bl_linear_storage bl_sparse_storage, bl_dense_storage;

bl_status bl_sparse_arrange(bl_linear_rows *rows, bl_error *err);
