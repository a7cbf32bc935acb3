#include "tuning/folds.h"

#include "data/raw.h"
#include "math/random.h"

#include <stdlib.h>

#define ENOUGH_ROWS 2000.0

enum { MIXED = BL_MOST_CLASSES };

/* A row, or a group of them. Units go class by class, the larger first, and else at random. */
typedef struct {
    int32_t label;
    int64_t size, number;
    double luck;
} unit;

static int in_dealing_order(const void *left, const void *right)
{
    const unit *a = left, *b = right;
    if (a->label != b->label)
        return a->label > b->label ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->luck > b->luck) - (a->luck < b->luck);
}

/* Each unit goes to the fold with the fewest rows of its class, and among those, of all. */
static void deal(const unit *units, int64_t count, int8_t *unit_fold)
{
    int64_t sizes[BL_FOLDS] = {0}, of_class[BL_FOLDS] = {0};
    for (int64_t u = 0; u < count; u++) {
        if (u > 0 && units[u].label != units[u - 1].label)
            memset(of_class, 0, sizeof of_class);
        int smallest = 0;
        for (int k = 1; k < BL_FOLDS; k++)
            if (of_class[k] < of_class[smallest] ||
                (of_class[k] == of_class[smallest] && sizes[k] < sizes[smallest]))
                smallest = k;
        unit_fold[units[u].number] = (int8_t)smallest;
        sizes[smallest] += units[u].size;
        of_class[smallest] += units[u].size;
    }
}

/* A rare class is seen in few rows, however many the others have. */
static double telling_rows(const bl_dataset *data, const unit *units, int64_t count, int64_t rows)
{
    enum { RARE = 10 };
    int64_t commonest = 0;
    for (int64_t u = 0, run = 0; data->classes > 0 && u < count; u++) {
        run = (u > 0 && units[u].label == units[u - 1].label ? run : 0) + units[u].size;
        commonest = bl_max_int(commonest, units[u].label == MIXED ? 0 : run);
    }
    return (double)bl_min_int(rows, RARE * (rows - commonest) + 1);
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
    for (int64_t i = 0; i < rows; i++) {
        unit *own = &units[groups ? groups[i] : i];
        const int32_t label = data->classes > 0 ? data->labels[i] : 0;
        own->label = own->size++ == 0 || own->label == label ? label : MIXED;
    }
    for (int64_t u = 0; u < count; u++) {
        units[u].number = u;
        units[u].luck =
            bl_random_uniform((bl_stream){seed, BL_PURPOSE('f', 'o', 'l', 'd')}, 0, (uint64_t)u);
        filled += units[u].size > 0;
    }
    if (filled < 3)
        return bl_fail(err, BL_ERR_DATA, "cross-validation needs 3 %s at least, and there %s %lld",
                       groups ? "groups" : "rows", filled == 1 ? "is" : "are", (long long)filled);

    qsort(units, (size_t)count, sizeof *units, in_dealing_order);
    deal(units, count, unit_fold);
    for (int64_t i = 0; i < rows; i++)
        fold[i] = unit_fold[groups ? groups[i] : i];
    const int folds = (int)bl_min_int(filled, BL_FOLDS);
    const double wanted = ceil(ENOUGH_ROWS * folds / telling_rows(data, units, count, rows));
    *out = (bl_folds){data, rows, count, folds, (int)fmin(wanted, folds), fold};
    bl_pool_drop(pool, units);
    bl_pool_drop(pool, unit_fold);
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
