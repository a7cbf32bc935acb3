/* Labelled rows in host memory. */
#pragma once

#include "core/pool.h"

typedef enum { BL_SPARSE_ROWS, BL_DENSE_ROWS, BL_BYTE_ROWS } bl_storage;

typedef struct bl_dataset {
    int64_t rows, features;
    bl_storage storage;
    const int64_t *offsets; /* sparse: rows + 1 */
    const int32_t *indices; /* sparse: from 0, strictly rising within a row */
    const double *values;   /* sparse: one per index; dense: rows x features */
    const uint8_t *bytes;   /* bytes: rows x features, each standing for byte / 255 */
    /* Dense, in place of `values`: computes a row on demand, from any thread. */
    void (*make_row)(const struct bl_dataset *, int64_t row, double *values);

    int64_t classes;       /* 0 for regression */
    const int32_t *labels; /* in 0..classes-1, numbered in sorted order of the label values */
    const double *targets; /* for regression */
    const char *const *class_names;
    const char *const *feature_names; /* NULL where the source has none */

    /* Holds `indices` and `values`, if whoever copies sparse rows may drop them. Otherwise NULL. */
    bl_pool *lender;
} bl_dataset;

static inline int64_t bl_entries(const bl_dataset *data)
{
    return data->storage == BL_SPARSE_ROWS ? data->offsets[data->rows]
                                           : data->rows * data->features;
}

/* Runs the statement for each stored entry of a row, with its feature `j` and its `value`. */
#define BL_FOR_ENTRIES(data, row, statement)                                                    \
    do {                                                                                        \
        const bool sparse_ = (data)->storage == BL_SPARSE_ROWS;                                 \
        const int64_t first_ = sparse_ ? (data)->offsets[row] : (row) * (data)->features;       \
        const int64_t last_ = sparse_ ? (data)->offsets[(row) + 1] : first_ + (data)->features; \
        for (int64_t entry_ = first_; entry_ < last_; entry_++) {                               \
            const int64_t j = sparse_ ? (data)->indices[entry_] : entry_ - first_;              \
            const double value = (data)->storage == BL_BYTE_ROWS                                \
                                     ? (data)->bytes[entry_] * (1.0 / 255)                      \
                                     : (data)->values[entry_];                                  \
            statement;                                                                          \
        }                                                                                       \
    } while (0)

/* Some rows of a data set, in a given order. */
typedef struct {
    const bl_dataset *source;
    int64_t count;
    const int64_t *rows; /* NULL: the first `count` */
} bl_subset;

static inline int64_t bl_subset_row(bl_subset subset, int64_t place)
{
    return subset.rows ? subset.rows[place] : place;
}
