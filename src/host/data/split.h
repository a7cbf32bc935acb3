/* Dividing rows between training and validation, and among agents. Results live in `pool`. */
#pragma once

#include "core/pool.h"
#include "data/dataset.h"

#define BL_HOLDOUT_NAMES "random|alternate"
typedef enum { BL_HOLDOUT_RANDOM, BL_HOLDOUT_ALTERNATE } bl_holdout;

/* Halves `rows`: at random within each class, or rows 0, 2, 4, ... for training. */
bl_status bl_split_halves(bl_pool *pool, bl_subset rows, bl_holdout holdout, uint64_t seed,
                          bl_subset *train, bl_subset *val, bl_error *err);

#define BL_PARTITION_NAMES "iid|by-label|dirichlet"
typedef enum { BL_PARTITION_IID, BL_PARTITION_BY_LABEL, BL_PARTITION_DIRICHLET } bl_partition_kind;

typedef struct {
    bl_partition_kind kind;
    int64_t agents;
    double alpha;         /* dirichlet */
    uint64_t seed;        /* dirichlet: one seed gives training and validation the same shares */
    const double *shares; /* dirichlet: classes x agents; NULL: drawn */
} bl_partition;

/* The agent that holds each row. Every agent gets one at least, so more agents than rows are
 * refused; `part` ("training") names the rows in that message. */
bl_status bl_partition_rows(bl_pool *pool, bl_subset rows, const bl_partition *partition,
                            const char *part, int64_t **owners, bl_error *err);
