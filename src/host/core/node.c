/* Reading, comparing and building trees. */
#include "core/node.h"

#include "core/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

bl_node *bl_node_find(const bl_node *map, const char *key)
{
    for (int64_t i = 0; map && map->kind == BL_NODE_MAP && i < map->count; i++)
        if (strcmp(map->items[i]->key, key) == 0)
            return map->items[i];
    return NULL;
}

bool bl_node_is_null(const bl_node *node)
{
    return !node || (node->kind == BL_NODE_SCALAR && !node->quoted &&
                     (!*node->text || !strcmp(node->text, "null") || !strcmp(node->text, "~")));
}

bool bl_node_number(const bl_node *node, double *value)
{
    if (!node || node->kind != BL_NODE_SCALAR || node->quoted)
        return false;
    return bl_parse_number(strcmp(node->text, ".inf") == 0 ? "inf" : node->text, value);
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
bool bl_node_equal(const bl_node *a, const bl_node *b)
{
    if (!a || !b || a->kind != b->kind || a->count != b->count)
        return a == b;
    if (a->kind == BL_NODE_SCALAR) {
        double first, second;
        return strcmp(a->text, b->text) == 0 ||
               (bl_node_number(a, &first) && bl_node_number(b, &second) && first == second);
    }
    for (int64_t i = 0; i < a->count; i++) {
        const bl_node *item = a->items[i];
        if (!bl_node_equal(item, a->kind == BL_NODE_MAP ? bl_node_find(b, item->key) : b->items[i]))
            return false;
    }
    return true;
}

void bl_node_error(const bl_node *node, bl_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    bl_error_vset(err, BL_ERR_CONFIG, format, args);
    va_end(args);
    if (node && node->origin && node->line > 0)
        bl_error_set(err, BL_ERR_CONFIG, "%s:%d: %s", node->origin, node->line, err->message);
    else if (node && node->origin)
        bl_error_set(err, BL_ERR_CONFIG, "%s: %s", node->origin, err->message);
}

/* With no `*next` it only checks, so that nothing is allocated for a shape that is not there. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the rank */
static bl_status gather_numbers(const bl_node *node, const char *name, int rank, int64_t *shape,
                                double **next, bl_error *err)
{
    if (rank == 0) {
        double value;
        if (!bl_node_number(node, &value) || !isfinite(value))
            return bl_node_fail(node, err, "%s must hold a finite number here", name);
        if (*next)
            *(*next)++ = value;
        return BL_OK;
    }
    if (node->kind != BL_NODE_LIST || node->count == 0)
        return bl_node_fail(node, err, "%s must hold a list of %s here", name,
                            rank > 1 ? "lists" : "numbers");
    if (*shape == 0)
        *shape = node->count;
    if (*shape != node->count)
        return bl_node_fail(node, err, "%s has a list of %lld entries where %lld are needed", name,
                            (long long)node->count, (long long)*shape);
    for (int64_t i = 0; i < node->count; i++)
        BL_TRY(gather_numbers(node->items[i], name, rank - 1, shape + 1, next, err));
    return BL_OK;
}

bl_status bl_node_numbers(bl_pool *pool, const bl_node *node, int rank, int64_t *shape,
                          double **out, bl_error *err)
{
    if (!node)
        return bl_fail(err, BL_ERR_CONFIG, "an array of numbers is missing");
    const char *name = node->key ? node->key : "the array";
    double *next = NULL;
    BL_TRY(gather_numbers(node, name, rank, shape, &next, err));
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    *out = next = BL_NEW(pool, double, count);
    return next ? gather_numbers(node, name, rank, shape, &next, err)
                : bl_pool_fail(pool, name, err);
}

static bl_node *new_node(bl_pool *pool, const bl_node *at, bl_node_kind kind)
{
    bl_node *node = BL_NEW(pool, bl_node, 1);
    if (node && at)
        *node =
            (bl_node){.key = at->key, .origin = at->origin, .line = at->line, .folder = at->folder};
    if (node)
        node->kind = kind;
    return node;
}

bl_node *bl_node_scalar(bl_pool *pool, const bl_node *at, const char *text)
{
    bl_node *node = text ? new_node(pool, at, BL_NODE_SCALAR) : NULL;
    if (node)
        node->text = text;
    return node;
}

bl_node *bl_node_collection(bl_pool *pool, const bl_node *at, bl_node_kind kind, int64_t count)
{
    bl_node *node = new_node(pool, at, kind);
    bl_node **items = BL_NEW(pool, bl_node *, count);
    if (!node || !items)
        return NULL;
    node->items = items;
    node->count = count;
    return node;
}

bl_node *bl_node_with(bl_pool *pool, const bl_node *map, const char *key, const bl_node *value)
{
    const int64_t count = map && map->kind == BL_NODE_MAP ? map->count : 0;
    bl_node *changed = bl_node_collection(pool, map ? map : value, BL_NODE_MAP, count + 1);
    bl_node *entry = value ? BL_NEW(pool, bl_node, 1) : NULL;
    if (!changed)
        return NULL;
    if (entry) {
        *entry = *value;
        entry->key = key;
    }
    changed->count = 0;
    for (int64_t i = 0; i < count; i++) {
        bl_node *kept = strcmp(map->items[i]->key, key) == 0 ? entry : map->items[i];
        if (kept)
            changed->items[changed->count++] = kept;
    }
    if (entry && !bl_node_find(map, key))
        changed->items[changed->count++] = entry;
    return changed;
}

bl_node *bl_node_merged(bl_pool *pool, const bl_node *map, const bl_node *changes)
{
    bl_node *merged = (bl_node *)map;
    for (int64_t i = 0; changes && changes->kind == BL_NODE_MAP && i < changes->count; i++)
        merged = bl_node_with(pool, merged, changes->items[i]->key, changes->items[i]);
    return merged;
}
