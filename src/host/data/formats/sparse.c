#include "data/formats/sparse.h"

enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };

typedef struct bl_sparse_entry {
    int32_t index;
    double value;
} entry;

/* One pass of a radix sort, which takes a third of qsort's time on rows of words. */
static void sort_by_digit(const entry *from, int64_t count, int shift, entry *to)
{
    int64_t next[DIGITS + 1] = {0};
    for (int64_t k = 0; k < count; k++)
        next[(from[k].index >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (int64_t k = 0; k < count; k++)
        to[next[(from[k].index >> shift) % DIGITS]++] = from[k];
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
    if (!BL_RESERVE(pool, rows->sorting, 2 * count))
        return false;
    int32_t *indices = rows->indices.items + rows->row_start;
    double *values = rows->values.items + rows->row_start;
    entry *entries = rows->sorting.items, *spare = entries + count;
    int64_t bits = 0;
    for (int64_t k = 0; k < count; k++) {
        entries[k] = (entry){indices[k], values[k]};
        bits |= indices[k];
    }
    for (int shift = 0; bits >> shift; shift += DIGIT_BITS) {
        entry *sorted = spare;
        sort_by_digit(entries, count, shift, sorted);
        spare = entries;
        entries = sorted;
    }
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
