/* Builds sparse rows from entries in any order. */
#pragma once

#include "data/dataset.h"
#include "data/growth.h"

/* All zero: no rows. */
typedef struct {
    BL_ARRAY(int64_t) offsets;
    BL_ARRAY(int32_t) indices;
    BL_ARRAY(double) values;
    BL_ARRAY(struct bl_sparse_entry) sorting;
    int64_t row_start;
} bl_sparse_builder;

/* These return false if there is no memory. */

static inline bool bl_sparse_add(bl_pool *pool, bl_sparse_builder *rows, int32_t index,
                                 double value)
{
    return BL_PUSH(pool, rows->indices, index) && BL_PUSH(pool, rows->values, value);
}

/* Spares the growing, where the number of entries is about known. */
static inline bool bl_sparse_reserve(bl_pool *pool, bl_sparse_builder *rows, int64_t count,
                                     int64_t entries)
{
    return BL_RESERVE(pool, rows->offsets, count + 1) && BL_RESERVE(pool, rows->indices, entries) &&
           BL_RESERVE(pool, rows->values, entries);
}

/* Sorts the row. `repeated`, which may be NULL, gets an index that occurs twice in it, or -1. */
bool bl_sparse_end_row(bl_pool *pool, bl_sparse_builder *rows, int32_t *repeated);

/* Sets the rows, storage and arrays of `out`. */
bool bl_sparse_finish(bl_pool *pool, bl_sparse_builder *rows, bl_dataset *out);
