#include "data/formats/sparse.h"

#include <stdlib.h>

typedef struct bl_sparse_entry {
    int32_t index;
    double value;
} entry;

static int compare_entries(const void *a, const void *b)
{
    const int32_t left = ((const entry *)a)->index, right = ((const entry *)b)->index;
    return (left > right) - (left < right);
}

/* The first place whose index is not above the one before; `count` or more if there is none. */
static int64_t first_fall(const bl_sparse_builder *rows)
{
    int64_t k = rows->row_start + 1;
    while (k < rows->indices.count && rows->indices.items[k - 1] < rows->indices.items[k])
        k++;
    return k;
}

static bool sort_row(bl_pool *pool, bl_sparse_builder *rows)
{
    const int64_t count = rows->indices.count - rows->row_start;
    if (!BL_RESERVE(pool, rows->sorting, count))
        return false;
    int32_t *indices = rows->indices.items + rows->row_start;
    double *values = rows->values.items + rows->row_start;
    entry *entries = rows->sorting.items;
    for (int64_t k = 0; k < count; k++)
        entries[k] = (entry){indices[k], values[k]};
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int64_t k = 0; k < count; k++) {
        indices[k] = entries[k].index;
        values[k] = entries[k].value;
    }
    return true;
}

bool bl_sparse_end_row(bl_pool *pool, bl_sparse_builder *rows, int32_t *repeated)
{
    const int64_t end = rows->indices.count;
    int64_t fall = first_fall(rows);
    if (fall < end) {
        if (!sort_row(pool, rows))
            return false;
        fall = first_fall(rows);
    }
    if (repeated)
        *repeated = fall < end ? rows->indices.items[fall] : -1;
    const bool fits = BL_PUSH(pool, rows->offsets, rows->row_start);
    rows->row_start = end;
    return fits;
}

bool bl_sparse_finish(bl_pool *pool, bl_sparse_builder *rows, bl_dataset *out)
{
    out->rows = rows->offsets.count;
    /* Even a matrix with no entries gets its arrays. */
    if (!BL_PUSH(pool, rows->offsets, rows->row_start) || !BL_RESERVE(pool, rows->indices, 1) ||
        !BL_RESERVE(pool, rows->values, 1))
        return false;
    out->storage = BL_SPARSE_ROWS;
    out->offsets = rows->offsets.items;
    out->indices = rows->indices.items;
    out->values = rows->values.items;
    return true;
}
