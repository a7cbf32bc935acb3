/* The rows, or the columns, of a sparse matrix while the host arranges them. */
#pragma once

#include "plan/plan.h"

typedef struct {
    int64_t count;
    int64_t *offsets;
    int32_t *index;
    double *value;
} bl_lines;

/* Lines are built by putting every entry twice: round 0 counts, and round 1, after
 * bl_lines_make_room(), fills. Both give false when memory runs out. */
bool bl_lines_start(bl_pool *pool, bl_lines *lines, int64_t count);
bool bl_lines_make_room(bl_pool *pool, bl_lines *lines);

static inline void bl_lines_put(bl_lines *lines, int round, int64_t line, int64_t index,
                                double value)
{
    if (round == 0) {
        lines->offsets[line + 2]++;
        return;
    }
    const int64_t entry = lines->offsets[line + 1]++;
    lines->index[entry] = (int32_t)index;
    lines->value[entry] = value;
}

void bl_lines_drop(bl_pool *pool, bl_lines *lines);

/* Uploads the lines as they are, and drops them. */
bl_sparse_lines bl_lines_move(bl_pool *pool, bl_plan *plan, bl_lines *lines);

/* How the CPU is to gather lines whose indices lie in [first_index, last_index). */
typedef struct {
    const bl_sparse_block *blocks; /* with their lines only */
    int64_t count;
    int64_t first_index, last_index;
    int64_t stretch; /* how many neighbouring indices have room in the first cache */
} bl_cut;

/* Uploads the lines as runs, and drops them. */
bool bl_lines_move_cut(bl_pool *pool, bl_plan *plan, bl_lines *lines, bl_cut cut,
                       bl_sparse_blocks *out);
