/* Dividing rows for cross-validation. */
#pragma once

#include "core/pool.h"
#include "data/dataset.h"

#include <stdbool.h>

enum { BL_FOLDS = 5 };

typedef struct {
    const bl_dataset *data;
    int64_t rows;
    int64_t units; /* the codes of the groups are below it; without groups it is `rows` */
    int count;     /* BL_FOLDS, unless the rows or groups are fewer */
    int enough;    /* so many of them hold the rows that it takes to compare two models */
    int8_t *fold;  /* by row */
} bl_folds;

/* Deals the first `rows` rows at random: each class evenly, and, given a code from 0 for each row,
 * each group whole. Refuses what does not make three folds. */
bl_status bl_folds_deal(bl_pool *pool, const bl_dataset *data, int64_t rows, const int32_t *groups,
                        uint64_t seed, bl_folds *out, bl_error *err);

/* The rows of the folds whose bits are set in `mask`. */
bl_status bl_folds_rows(bl_pool *pool, const bl_folds *folds, unsigned mask, bl_subset *out,
                        bl_error *err);
