#include "core/pool.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

typedef struct bl_pool_block {
    struct bl_pool_block *older, *newer;
    max_align_t items[];
} block;

/* Linux grants more than it has and kills the process later, so large requests are checked. */
#define CHECKED_BYTES 256e6

static block *block_of(void *items)
{
    return (block *)((char *)items - offsetof(block, items));
}

static void *attach(bl_pool *pool, block *added)
{
    added->older = pool->newest;
    added->newer = NULL;
    if (pool->newest)
        pool->newest->newer = added;
    pool->newest = added;
    return added->items;
}

static void detach(bl_pool *pool, block *removed)
{
    if (removed->older)
        removed->older->newer = removed->newer;
    if (removed->newer)
        removed->newer->older = removed->older;
    else
        pool->newest = removed->older;
}

static bool fits(int64_t count, size_t size)
{
    const double bytes = (double)count * (double)size;
    return count >= 0 && (bytes < CHECKED_BYTES || bytes < bl_host_free_bytes());
}

static void *refuse(bl_pool *pool, int64_t count, size_t size)
{
    pool->refused_bytes = (double)count * (double)size;
    return NULL;
}

void *bl_pool_alloc(bl_pool *pool, int64_t count, size_t size)
{
    block *added = fits(count, size) ? calloc(1, sizeof(block) + (size_t)count * size) : NULL;
    return added ? attach(pool, added) : refuse(pool, count, size);
}

void *bl_pool_resize(bl_pool *pool, void *items, int64_t count, size_t size)
{
    if (!items)
        return bl_pool_alloc(pool, count, size);
    if (!fits(count, size))
        return refuse(pool, count, size);
    block *old = block_of(items);
    detach(pool, old);
    block *moved = realloc(old, sizeof(block) + (size_t)count * size);
    if (moved)
        return attach(pool, moved);
    attach(pool, old);
    return refuse(pool, count, size);
}

char *bl_pool_printf(bl_pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : BL_NEW(pool, char, length + 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void bl_pool_drop(bl_pool *pool, void *items)
{
    if (!items)
        return;
    detach(pool, block_of(items));
    free(block_of(items));
}

void bl_pool_clear(bl_pool *pool)
{
    while (pool->newest) {
        block *older = pool->newest->older;
        free(pool->newest);
        pool->newest = older;
    }
}

/* The number after `prefix` in a file of the kernel's; `otherwise` if there is none. */
static double kernel_figure(const char *path, const char *prefix, double otherwise)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    char line[256];
    const size_t skip = strlen(prefix);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, prefix, skip) == 0) {
            char *end;
            const double figure = (double)strtoull(line + skip, &end, 10);
            fclose(file);
            return end == line + skip ? otherwise : figure;
        }
    fclose(file);
    return otherwise;
}

double bl_host_free_bytes(void)
{
    const double machine = 1024 * kernel_figure("/proc/meminfo", "MemAvailable:", 1e12);
    const double group = kernel_figure("/sys/fs/cgroup/memory.max", "", INFINITY) -
                         kernel_figure("/sys/fs/cgroup/memory.stat", "anon ", 0);
    struct rlimit limit;
    double process = INFINITY;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        process = (double)limit.rlim_cur - 1024 * kernel_figure("/proc/self/status", "VmSize:", 0);
    return fmin(machine, fmin(group, process));
}
