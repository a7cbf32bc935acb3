/* A YAML document as a tree that remembers where each value was written. */
#pragma once

#include "core/pool.h"

#include <stdbool.h>

typedef enum { BL_NODE_SCALAR, BL_NODE_LIST, BL_NODE_MAP } bl_node_kind;

typedef struct bl_node {
    bl_node_kind kind;
    const char *key;  /* its name in the enclosing map */
    const char *text; /* of a scalar; untyped until an option reads it */
    bool quoted;
    struct bl_node **items; /* of a list or map */
    int64_t count;
    const char *origin; /* the file, or "--set" */
    int line;           /* from 1; 0 where the origin has no lines */
    const char *folder; /* what a relative path in it starts from; NULL: the working folder */
    const void *plugin, *option; /* the user's own, that it names or sets: see plugins.h */
} bl_node;

/* The tree lives in `pool`. An origin that starts with "--" is a flag, and has no lines. */
bl_status bl_node_parse(bl_pool *pool, const char *text, size_t length, const char *origin,
                        const char *folder, bl_node **out, bl_error *err);
bl_status bl_node_load(bl_pool *pool, const char *path, bl_node **out, bl_error *err);

/* YAML that reads back as the same tree; NULL if there is no memory or a text is not UTF-8. */
char *bl_node_yaml(bl_pool *pool, const bl_node *node);
char *bl_node_line(bl_pool *pool, const bl_node *node);

/* NULL if `map` is NULL, is no map, or lacks the key. */
bl_node *bl_node_find(const bl_node *map, const char *key);

/* Whether it is absent, or written as nothing, `null` or `~`. */
bool bl_node_is_null(const bl_node *node);

/* Whether it is an unquoted number. */
bool bl_node_number(const bl_node *node, double *value);

/* Numbers are compared by value, and maps in any order. */
bool bl_node_equal(const bl_node *a, const bl_node *b);

/* Fails with BL_ERR_CONFIG and "origin:line: message". */
#define bl_node_fail(node, err, ...) (bl_node_error(node, err, __VA_ARGS__), BL_ERR_CONFIG)
void bl_node_error(const bl_node *node, bl_error *err, const char *format, ...) BL_PRINTF(3, 4);

/* Reads nested lists of finite numbers as a row-major array of `rank` dimensions. An entry of
 * `shape` that is 0 is filled in; any other must match. */
bl_status bl_node_numbers(bl_pool *pool, const bl_node *node, int rank, int64_t *shape,
                          double **out, bl_error *err);

/* Building trees. New nodes share what they can with the old, which never change. Each function
 * accepts NULL for a node, and returns it when memory runs out, which bl_node_built then tells. */

/* `at` gives the origin and line. The text is not copied. */
bl_node *bl_node_scalar(bl_pool *pool, const bl_node *at, const char *text);
/* A list or map with room for `count` items, which the caller fills in. */
bl_node *bl_node_collection(bl_pool *pool, const bl_node *at, bl_node_kind kind, int64_t count);
/* `map` with `key` set to `value`, or removed if that is NULL. */
bl_node *bl_node_with(bl_pool *pool, const bl_node *map, const char *key, const bl_node *value);
/* `map` with every entry of `changes` set. */
bl_node *bl_node_merged(bl_pool *pool, const bl_node *map, const bl_node *changes);

static inline bl_status bl_node_built(const bl_pool *pool, bl_error *err)
{
    return pool->refused_bytes > 0 ? bl_pool_fail(pool, "the config", err) : BL_OK;
}
