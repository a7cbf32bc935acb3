/* The layout of sparse rows: features sorted by frequency, and equal ones merged. It depends on all
 * training and validation rows, whoever holds them. Checkpoints hold weights in this order. */
#include "problems/linear/lines.h"
#include "problems/linear/storage.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t length, train_length, first_row;
    uint64_t hash;
    int64_t feature;
} column_key;

/* Long columns first; short ones in the order of the rows, which is how they will be read. */
static int compare_keys(const void *left, const void *right)
{
    const column_key *a = left, *b = right;
    if (a->length != b->length)
        return a->length > b->length ? -1 : 1;
    if (a->train_length != b->train_length)
        return a->train_length > b->train_length ? -1 : 1;
    if (a->first_row != b->first_row)
        return a->first_row < b->first_row ? -1 : 1;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return a->feature < b->feature ? -1 : 1;
}

static bool user_columns(bl_pool *pool, const bl_linear_rows *rows, bl_lines *columns)
{
    if (!bl_lines_start(pool, columns, rows->features))
        return false;
    for (int round = 0; round < 2; round++) {
        int64_t number = 0;
        for (int set = 0; set < 3; set++) {
            const bl_subset subset = set <= BL_VAL ? rows->spec->sets[set] : rows->spec->others;
            const bl_dataset *data = subset.source;
            for (int64_t i = 0; i < subset.count; i++, number++) {
                const int64_t *ends = data->offsets + bl_subset_row(subset, i);
                for (int64_t entry = ends[0]; entry < ends[1]; entry++)
                    bl_lines_put(columns, round, data->indices[entry], number, data->values[entry]);
            }
        }
        if (round == 0 && !bl_lines_make_room(pool, columns))
            return false;
    }
    return true;
}

static column_key key_of(const bl_lines *columns, int64_t feature, int64_t train_rows)
{
    const int64_t first = columns->offsets[feature], last = columns->offsets[feature + 1];
    column_key key = {last - first, 0, last > first ? columns->index[first] : 0, 0, feature};
    for (int64_t entry = first; entry < last; entry++) {
        uint64_t bits;
        memcpy(&bits, &columns->value[entry], sizeof bits);
        key.hash = ((key.hash ^ key.hash >> 29) + bits + (uint64_t)columns->index[entry]) *
                   0x9e3779b97f4a7c15U;
        key.train_length += columns->index[entry] < train_rows;
    }
    return key;
}

static bool are_equal(const bl_lines *columns, const column_key *a, const column_key *b)
{
    if (a->length != b->length || a->hash != b->hash)
        return false;
    const int64_t *offsets = columns->offsets;
    for (int64_t i = offsets[a->feature], j = offsets[b->feature]; i < offsets[a->feature + 1];
         i++, j++)
        if (columns->index[i] != columns->index[j] || columns->value[i] != columns->value[j])
            return false;
    return true;
}

static int64_t padded_classes(int64_t classes)
{
    const int64_t rest = classes % BL_SPARSE_PANEL;
    int64_t last_panel = rest > 0;
    while (last_panel < rest)
        last_panel *= 2;
    return classes - rest + last_panel;
}

bl_status bl_sparse_arrange(bl_linear_rows *rows, bl_error *err)
{
    bl_pool *pool = &rows->problem->pool;
    bl_lines columns;
    column_key *keys = BL_NEW(pool, column_key, rows->features);
    int32_t *stored_feature = BL_NEW(pool, int32_t, rows->features);
    int32_t *copies = BL_NEW(pool, int32_t, rows->features + BL_SPARSE_PANEL);
    if (!keys || !stored_feature || !copies || !user_columns(pool, rows, &columns))
        return bl_pool_fail(pool, "the columns of the data", err);
    for (int64_t j = 0; j < rows->features; j++)
        keys[j] = key_of(&columns, j, rows->spec->sets[BL_TRAIN].count);
    qsort(keys, (size_t)rows->features, sizeof *keys, compare_keys);

    const bool merges = !rows->problem->context.entrywise;
    int64_t stored = 0;
    for (int64_t k = 0; k < rows->features; k++) {
        if (k == 0 || !merges || !are_equal(&columns, &keys[k - 1], &keys[k])) {
            stored++;
            rows->entries += (double)keys[k].length;
        }
        stored_feature[keys[k].feature] = (int32_t)(stored - 1);
        copies[stored - 1]++;
    }
    rows->layout = (bl_weight_layout){.features = bl_round_up(stored, BL_SPARSE_PANEL),
                                      .classes = rows->classes,
                                      .width = padded_classes(rows->classes),
                                      .panel = BL_SPARSE_PANEL};
    for (int64_t j = stored; j < rows->layout.features; j++)
        copies[j] = 1;
    rows->stored_feature = stored_feature;
    rows->copies = copies;
    bl_lines_drop(pool, &columns);
    bl_pool_drop(pool, keys);
    return BL_OK;
}
