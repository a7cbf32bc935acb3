/* Arrays in a pool that grow as a file is read. */
#pragma once

#include "core/pool.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For an array about to be filled: small pages would cost a quarter of the time of reading a file.
 * The advice covers whole pages, since realloc could not move a mapping that it had split. */
static inline void bl_ask_huge_pages(void *items, size_t bytes)
{
    if (bytes < (size_t)4 << 20)
        return;
    const size_t lead = (uintptr_t)items % (size_t)getpagesize();
    madvise((char *)items - lead, lead + bytes, MADV_HUGEPAGE);
}

static inline void *bl_alloc_large(bl_pool *pool, int64_t count, size_t size)
{
    void *items = bl_pool_alloc(pool, count, size);
    if (items)
        bl_ask_huge_pages(items, (size_t)count * size);
    return items;
}

/* BL_NEW for such an array. */
#define BL_NEW_LARGE(pool, type, count) ((type *)bl_alloc_large(pool, count, sizeof(type)))

#define BL_ARRAY(type)           \
    struct {                     \
        type *items;             \
        int64_t count, capacity; \
    }

/* `items` is the address of the array's pointer. */
static inline bool bl_grow(bl_pool *pool, void *items, int64_t *capacity, int64_t need, size_t size)
{
    void *old;
    memcpy(&old, items, sizeof old);
    const int64_t room = need + need / 2 + 16;
    void *grown = bl_pool_resize(pool, old, room, size);
    if (!grown)
        return false;
    bl_ask_huge_pages(grown, (size_t)room * size);
    memcpy(items, &grown, sizeof grown);
    *capacity = room;
    return true;
}

/* Makes room for `more` items after the present ones. False if they do not fit. */
#define BL_RESERVE(pool, array, more)                                         \
    ((array).count + (more) <= (array).capacity ||                            \
     bl_grow(pool, &(array).items, &(array).capacity, (array).count + (more), \
             sizeof *(array).items))

#define BL_PUSH(pool, array, item) \
    (BL_RESERVE(pool, array, 1) && ((array).items[(array).count++] = (item), true))
