#include "problems/linear/given.h"

enum { MOST_CLASSES = 1 << 16 };

static const char *const set_names[BL_SETS] = {"train", "val", "test"};
static const char *const field_names[] = {"a", "label", "owner"};

/* `map` must have the first `required` of the three names, and no key but them. */
static bl_status check_keys(const bl_node *map, const char *const names[3], int required,
                            bl_error *err)
{
    int64_t known = 0;
    for (int i = 0; i < 3; i++) {
        const bool found = bl_node_find(map, names[i]);
        if (!found && i < required)
            return bl_node_fail(map, err, "%s lacks '%s'", map->key, names[i]);
        known += found;
    }
    if (known < map->count)
        return bl_node_fail(map, err, "%s takes only %s, %s and %s", map->key, names[0], names[1],
                            names[2]);
    return BL_OK;
}

/* One number per row, each a whole number below `limit`, or else a sign, which becomes 0 or 1. */
static bl_status read_indices(bl_pool *pool, const bl_node *list, int64_t rows, int64_t limit,
                              bool signs, int64_t **out, bl_error *err)
{
    double *values;
    BL_TRY(bl_node_numbers(pool, list, 1, &rows, &values, err));
    *out = BL_NEW(pool, int64_t, rows);
    if (!*out)
        return bl_pool_fail(pool, "the given rows", err);
    for (int64_t i = 0; i < rows; i++) {
        const double index = signs ? (values[i] + 1) / 2 : values[i];
        if (index != floor(index) || index < 0 || index >= (double)limit)
            return signs ? bl_node_fail(list->items[i], err, "a label must be -1 or 1")
                         : bl_node_fail(list->items[i], err,
                                        "each %s must be a whole number from 0 to %lld", list->key,
                                        (long long)limit - 1);
        (*out)[i] = (int64_t)index;
    }
    return BL_OK;
}

/* `data` comes with the width and the classes that it must fit, or 0 for any. */
static bl_status read_set(bl_pool *pool, const bl_node *map, bool signs, bl_dataset *data,
                          bl_error *err)
{
    int64_t shape[2] = {0, data->features}, *classes;
    double *values;
    BL_TRY(bl_node_numbers(pool, bl_node_find(map, "a"), 2, shape, &values, err));
    if (shape[0] < 1 || shape[1] < 1)
        return bl_node_fail(map, err, "%s has no rows", map->key);
    BL_TRY(read_indices(pool, bl_node_find(map, "label"), shape[0],
                        data->classes > 0 ? data->classes : MOST_CLASSES, signs, &classes, err));
    int32_t *labels = BL_NEW(pool, int32_t, shape[0]);
    if (!labels)
        return bl_pool_fail(pool, "the given rows", err);
    *data = (bl_dataset){.rows = shape[0],
                         .features = shape[1],
                         .storage = BL_DENSE_ROWS,
                         .values = values,
                         .classes = data->classes,
                         .labels = labels};
    for (int64_t i = 0; i < data->rows; i++) {
        labels[i] = (int32_t)classes[i];
        data->classes = bl_max_int(data->classes, classes[i] + 1);
    }
    return BL_OK;
}

bl_status bl_given_rows(bl_problem *problem, const bl_node *given, int64_t classes,
                        bl_linear_spec *spec, bl_error *err)
{
    const bool signs = spec->loss == BL_LOSS_LOGISTIC;
    bl_dataset *sets = BL_NEW(&problem->pool, bl_dataset, BL_SETS);
    if (!sets)
        return bl_pool_fail(&problem->pool, "the given rows", err);
    BL_TRY(check_keys(given, set_names, BL_SETS, err));
    int64_t most_classes = 2;
    for (int set = 0; set < BL_SETS; set++) {
        const bl_node *map = bl_node_find(given, set_names[set]);
        BL_TRY(check_keys(map, field_names, 2, err));
        sets[set] = (bl_dataset){.features = sets[0].features, .classes = signs ? 2 : classes};
        BL_TRY(read_set(&problem->pool, map, signs, &sets[set], err));
        spec->sets[set] = (bl_subset){&sets[set], sets[set].rows};
        most_classes = bl_max_int(most_classes, sets[set].classes);
        const bl_node *list = bl_node_find(map, "owner");
        if (list && set != BL_TEST) {
            int64_t *owners;
            BL_TRY(read_indices(&problem->pool, list, sets[set].rows, problem->context.agents.total,
                                false, &owners, err));
            spec->owners[set] = owners;
        }
    }
    for (int set = 0; set < BL_SETS; set++)
        sets[set].classes = most_classes;
    return BL_OK;
}
