/* Host memory that is released all at once, so that error paths have nothing to undo. */
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

/* An empty pool is all zero. One thread at a time. */
typedef struct {
    struct bl_pool_block *newest;
    double refused_bytes; /* the size of the last request that failed */
} bl_pool;

/* `count` zeroed items; NULL if they do not fit. A count of 0 succeeds. */
void *bl_pool_alloc(bl_pool *pool, int64_t count, size_t size);
#define BL_NEW(pool, type, count) ((type *)bl_pool_alloc(pool, count, sizeof(type)))

/* Like realloc: `items` may be NULL, added bytes are not zeroed, and failure leaves it as it was.
 */
void *bl_pool_resize(bl_pool *pool, void *items, int64_t count, size_t size);

char *bl_pool_printf(bl_pool *pool, const char *format, ...) BL_PRINTF(2, 3);

/* Releases one allocation early. Accepts NULL. */
void bl_pool_drop(bl_pool *pool, void *items);

/* Releases everything, and leaves the pool empty. */
void bl_pool_clear(bl_pool *pool);

/* Words the pool's last refusal; `what` completes "no memory for ...". */
#define bl_pool_fail(pool, what, err)                                          \
    bl_fail(err, BL_ERR_MEMORY, "no memory for %s: it needs %.0f bytes", what, \
            (pool)->refused_bytes)

/* What this process can still use, within its resource and control-group limits. */
double bl_host_free_bytes(void);
