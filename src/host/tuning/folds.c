#include "tuning/folds.h"

#include "math/random.h"

#include <stdlib.h>

#define ENOUGH_ROWS 2000.0

enum { RARE = 10 }; /* a row outside the commonest class tells as much as so many within it */

/* A row, or a group of them. The label is the number of classes if its rows differ. */
typedef struct {
    int32_t number, size, label, turn;
} unit;

static int larger_first(const void *left, const void *right)
{
    const unit *a = left, *b = right;
    return a->size != b->size ? b->size - a->size : a->turn - b->turn;
}

/* At random, but for larger groups coming first. */
static void order_units(unit *units, int64_t count, bool grouped, uint64_t seed)
{
    const bl_stream stream = {seed, BL_PURPOSE('f', 'o', 'l', 'd')};
    for (int64_t u = 0; u < count; u++) {
        unit *drawn = &units[u + bl_random_below(stream, 0, (uint64_t)u, count - u)], next = *drawn;
        *drawn = units[u];
        next.turn = (int32_t)u;
        units[u] = next;
    }
    if (grouped)
        qsort(units, (size_t)count, sizeof *units, larger_first);
}

/* Each unit goes to the fold with the fewest rows of its class, and among those, of all. */
static void deal(const unit *units, int64_t count, int64_t *by_class, int8_t *unit_fold)
{
    int64_t sizes[BL_FOLDS] = {0};
    for (const unit *u = units; u < units + count; u++) {
        int64_t *own = by_class + (int64_t)u->label * BL_FOLDS;
        int smallest = 0;
        for (int k = 1; k < BL_FOLDS; k++)
            if (own[k] < own[smallest] || (own[k] == own[smallest] && sizes[k] < sizes[smallest]))
                smallest = k;
        unit_fold[u->number] = (int8_t)smallest;
        sizes[smallest] += u->size;
        own[smallest] += u->size;
    }
}

static int enough_folds(const bl_folds *folds, int64_t *rows_of_class)
{
    int64_t commonest = 0;
    for (int64_t i = 0; folds->data->classes > 0 && i < folds->rows; i++)
        commonest = bl_max_int(commonest, ++rows_of_class[folds->data->labels[i]]);
    const int64_t telling = bl_min_int(folds->rows, RARE * (folds->rows - commonest) + 1);
    return (int)fmin(ceil(ENOUGH_ROWS * folds->count / (double)telling), folds->count);
}

bl_status bl_folds_deal(bl_pool *pool, const bl_dataset *data, int64_t rows, const int32_t *groups,
                        uint64_t seed, bl_folds *out, bl_error *err)
{
    int64_t count = groups ? 0 : rows, filled = 0;
    for (int64_t i = 0; groups && i < rows; i++)
        count = bl_max_int(count, groups[i] + 1);
    unit *units = BL_NEW(pool, unit, count);
    int8_t *unit_fold = BL_NEW(pool, int8_t, count), *fold = BL_NEW(pool, int8_t, rows);
    int64_t *by_class = BL_NEW(pool, int64_t, (data->classes + 1) * BL_FOLDS),
            *rows_of_class = BL_NEW(pool, int64_t, data->classes);
    if (!units || !unit_fold || !fold || !by_class || !rows_of_class)
        return bl_pool_fail(pool, "the folds", err);
    for (int64_t u = 0; u < count; u++)
        units[u].number = (int32_t)u;
    for (int64_t i = 0; i < rows; i++) {
        unit *own = &units[groups ? groups[i] : i];
        const int32_t label = data->classes > 0 ? data->labels[i] : 0;
        filled += own->size == 0;
        own->label = own->size++ == 0 || own->label == label ? label : (int32_t)data->classes;
    }
    if (filled < 3)
        return bl_fail(err, BL_ERR_DATA, "cross-validation needs 3 %s at least, and there %s %lld",
                       groups ? "groups" : "rows", filled == 1 ? "is" : "are", (long long)filled);

    order_units(units, count, groups, seed);
    deal(units, count, by_class, unit_fold);
    for (int64_t i = 0; i < rows; i++)
        fold[i] = unit_fold[groups ? groups[i] : i];
    bl_pool_drop(pool, units);
    bl_pool_drop(pool, unit_fold);
    *out = (bl_folds){data, rows, count, (int)bl_min_int(filled, BL_FOLDS), .fold = fold};
    out->enough = enough_folds(out, rows_of_class);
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
