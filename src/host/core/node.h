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
} bl_node;

/* The tree lives in `pool`. */
bl_status bl_node_parse(bl_pool *pool, const char *text, size_t length, const char *origin,
                        const char *folder, bl_node **out, bl_error *err);

/* NULL if `map` is NULL, is no map, or lacks the key. */
bl_node *bl_node_find(const bl_node *map, const char *key);

/* Fails with BL_ERR_CONFIG and "origin:line: message". */
bl_status bl_node_fail(const bl_node *node, bl_error *err, const char *format, ...) BL_PRINTF(3, 4);

/* Reads nested lists of finite numbers as a row-major array of `rank` dimensions. An entry of
 * `shape` that is 0 is filled in; any other must match. */
bl_status bl_node_numbers(bl_pool *pool, const bl_node *node, int rank, int64_t *shape,
                          double **out, bl_error *err);
