#include "tuning/folds.h"

#include "math/random.h"

#include <stdlib.h>

/* A row, or a group of them. Units go by falling rank, and at random within a rank. */
typedef struct {
    int64_t rank, size, number;
    double luck;
} unit;

static int in_dealing_order(const void *left, const void *right)
{
    const unit *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->luck > b->luck) - (a->luck < b->luck);
}

bl_status bl_folds_deal(bl_pool *pool, const bl_dataset *data, int64_t rows, const int32_t *groups,
                        uint64_t seed, bl_folds *out, bl_error *err)
{
    int64_t count = groups ? 0 : rows, filled = 0;
    for (int64_t i = 0; groups && i < rows; i++)
        count = bl_max_int(count, groups[i] + 1);
    unit *units = BL_NEW(pool, unit, count);
    int8_t *unit_fold = BL_NEW(pool, int8_t, count), *fold = BL_NEW(pool, int8_t, rows);
    if (!units || !unit_fold || !fold)
        return bl_pool_fail(pool, "the folds", err);
    for (int64_t i = 0; i < rows; i++)
        units[groups ? groups[i] : i].size++;
    for (int64_t u = 0; u < count; u++) {
        units[u].number = u;
        units[u].rank = groups ? units[u].size : data->classes > 0 ? data->labels[u] : 0;
        units[u].luck =
            bl_random_uniform((bl_stream){seed, BL_PURPOSE('f', 'o', 'l', 'd')}, 0, (uint64_t)u);
        filled += units[u].size > 0;
    }
    if (filled < 3)
        return bl_fail(err, BL_ERR_DATA, "cross-validation needs 3 %s at least, and there %s %lld",
                       groups ? "groups" : "rows", filled == 1 ? "is" : "are", (long long)filled);

    qsort(units, (size_t)count, sizeof *units, in_dealing_order);
    int64_t sizes[BL_FOLDS] = {0};
    for (int64_t u = 0; u < count; u++) {
        int smallest = 0;
        for (int k = 1; k < BL_FOLDS; k++)
            if (sizes[k] < sizes[smallest])
                smallest = k;
        unit_fold[units[u].number] = (int8_t)smallest;
        sizes[smallest] += units[u].size;
    }
    for (int64_t i = 0; i < rows; i++)
        fold[i] = unit_fold[groups ? groups[i] : i];
    bl_pool_drop(pool, units);
    bl_pool_drop(pool, unit_fold);
    *out = (bl_folds){data, rows, count, (int)bl_min_int(filled, BL_FOLDS), fold};
    return BL_OK;
}

bl_status bl_folds_rows(bl_pool *pool, const bl_folds *folds, unsigned mask, bl_subset *out,
                        bl_error *err)
{
    int64_t *rows = BL_NEW(pool, int64_t, folds->rows), count = 0;
    if (!rows)
        return bl_pool_fail(pool, "the rows of a fold", err);
    for (int64_t i = 0; i < folds->rows; i++)
        if (mask >> folds->fold[i] & 1)
            rows[count++] = i;
    *out = (bl_subset){folds->data, count, rows};
    return BL_OK;
}
