#include "problems/linear/lines.h"

#include <stdlib.h>
#include <string.h>

/* offsets[line + 2] counts, and offsets[line + 1] then fills, which leaves each start in its own.
 */
bool bl_lines_start(bl_pool *pool, bl_lines *lines, int64_t count)
{
    *lines = (bl_lines){.count = count, .offsets = BL_NEW(pool, int64_t, count + 2)};
    return lines->offsets != NULL;
}

bool bl_lines_make_room(bl_pool *pool, bl_lines *lines)
{
    for (int64_t line = 0; line < lines->count; line++)
        lines->offsets[line + 2] += lines->offsets[line + 1];
    lines->index = BL_NEW(pool, int32_t, lines->offsets[lines->count + 1]);
    lines->value = BL_NEW(pool, double, lines->offsets[lines->count + 1]);
    return lines->index && lines->value;
}

void bl_lines_drop(bl_pool *pool, bl_lines *lines)
{
    bl_pool_drop(pool, lines->offsets);
    bl_pool_drop(pool, lines->index);
    bl_pool_drop(pool, lines->value);
}

bl_sparse_lines bl_lines_move(bl_pool *pool, bl_plan *plan, bl_lines *lines)
{
    const int64_t entries = lines->offsets[lines->count];
    const bl_sparse_lines moved = {
        bl_device_copy(plan, lines->offsets, lines->count + 1, sizeof(int64_t)),
        bl_device_copy(plan, lines->index, entries, sizeof(int32_t)),
        bl_device_reals(plan, lines->value, entries)};
    bl_lines_drop(pool, lines);
    return moved;
}

/* A stretch gets runs of its own if they hold this many entries on average. */
enum { RUN_ENTRIES = 8 };

typedef struct {
    int64_t first, length; /* its entries, in the uncut lines */
    uint16_t line;
} run;

typedef struct {
    bl_plan *plan;
    const bl_lines *lines;
    bl_cut cut;
    bl_sparse_blocks out;
    int64_t runs, *offsets; /* so far */
    uint16_t *line;
    bl_lines staged; /* one block's entries, in their new order */
} cutter;

static int longest_first(const void *left, const void *right)
{
    const run *a = left, *b = right;
    return a->length != b->length ? (a->length > b->length ? -1 : 1) : a->line - b->line;
}

/* The next run of each of the block's lines: its entries from `next` on with indices below `end`.
 */
static int64_t find_runs(const bl_lines *lines, bl_sparse_block block, const int64_t *next,
                         int64_t end, run *runs)
{
    int64_t entries = 0;
    for (int64_t i = 0; i < block.last - block.first; i++) {
        int64_t last = lines->offsets[block.first + i + 1];
        if (end < INT32_MAX)
            last = bl_first_at_least(lines->index, next[i], last, end);
        runs[i] = (run){next[i], last - next[i], (uint16_t)i};
        entries += runs[i].length;
    }
    return entries;
}

static void cut_block(cutter *job, bl_sparse_block block)
{
    const bl_lines *lines = job->lines;
    const int64_t count = block.last - block.first, start = job->offsets[job->runs];
    int64_t next[BL_SPARSE_RANGE];
    run runs[BL_SPARSE_RANGE];
    memcpy(next, lines->offsets + block.first, (size_t)count * sizeof *next);
    for (int64_t end = job->cut.first_index; count > 0 && end < INT32_MAX;) {
        end += job->cut.stretch;
        if (find_runs(lines, block, next, end, runs) < RUN_ENTRIES * count)
            find_runs(lines, block, next, end = INT32_MAX, runs);
        qsort(runs, (size_t)count, sizeof *runs, longest_first);
        for (const run *own = runs; own < runs + count && own->length > 0; own++) {
            const int64_t place = job->offsets[job->runs] - start;
            memcpy(job->staged.index + place, lines->index + own->first,
                   (size_t)own->length * sizeof(int32_t));
            memcpy(job->staged.value + place, lines->value + own->first,
                   (size_t)own->length * sizeof(double));
            next[own->line] += own->length;
            job->line[job->runs++] = own->line;
            job->offsets[job->runs] = start + place + own->length;
        }
    }
}

/* Uploads the staged entries to their place among all. Short indices save a quarter of the bytes.
 */
static void upload_staged(cutter *job, int64_t first, int64_t count)
{
    char *values = (char *)job->out.runs.value + (size_t)first * bl_real_size(job->plan);
    bl_write_vector(job->plan, (bl_vec){values, 1, count}, job->staged.value);
    if (job->out.runs.index) {
        bl_upload(job->plan, (int32_t *)job->out.runs.index + first, job->staged.index,
                  (size_t)count * sizeof(int32_t));
        return;
    }
    uint16_t *shortened = (uint16_t *)job->staged.value;
    for (int64_t entry = 0; entry < count; entry++)
        shortened[entry] = (uint16_t)job->staged.index[entry];
    bl_upload(job->plan, (uint16_t *)job->out.short_index + first, shortened,
              (size_t)count * sizeof *shortened);
}

bool bl_lines_move_cut(bl_pool *pool, bl_plan *plan, bl_lines *lines, bl_cut cut,
                       bl_sparse_blocks *out)
{
    const int64_t entries = lines->offsets[lines->count];
    const int64_t most_runs = entries / RUN_ENTRIES + lines->count;
    int64_t largest = 0;
    for (const bl_sparse_block *block = cut.blocks; block < cut.blocks + cut.count; block++)
        largest = bl_max_int(largest, lines->offsets[block->last] - lines->offsets[block->first]);
    bl_sparse_block *blocks = BL_NEW(pool, bl_sparse_block, cut.count);
    cutter job = {plan,
                  lines,
                  cut,
                  .offsets = BL_NEW(pool, int64_t, most_runs + 1),
                  .line = BL_NEW(pool, uint16_t, most_runs),
                  .staged = {.index = BL_NEW(pool, int32_t, largest),
                             .value = BL_NEW(pool, double, largest)}};
    job.out.runs.value = bl_vector(plan, 1, entries).data;
    if (cut.last_index <= UINT16_MAX + 1)
        job.out.short_index = bl_device_array(plan, entries, sizeof(uint16_t));
    else
        job.out.runs.index = bl_device_array(plan, entries, sizeof(int32_t));
    if (!blocks || !job.offsets || !job.line || !job.staged.index || !job.staged.value)
        return false;

    for (int64_t b = 0; b < cut.count && bl_plan_status(plan, NULL) == BL_OK; b++) {
        blocks[b] = (bl_sparse_block){cut.blocks[b].first, cut.blocks[b].last, job.runs};
        cut_block(&job, blocks[b]);
        blocks[b].last_run = job.runs;
        const int64_t first = job.offsets[blocks[b].first_run];
        upload_staged(&job, first, job.offsets[job.runs] - first);
    }
    *out = job.out;
    out->count = cut.count;
    out->blocks = bl_device_copy(plan, blocks, cut.count, sizeof *blocks);
    out->runs.offsets = bl_device_copy(plan, job.offsets, job.runs + 1, sizeof *job.offsets);
    out->line = bl_device_copy(plan, job.line, job.runs, sizeof *job.line);
    bl_lines_drop(pool, lines);
    bl_lines_drop(pool, &job.staged);
    bl_pool_drop(pool, job.offsets);
    bl_pool_drop(pool, job.line);
    bl_pool_drop(pool, blocks);
    return true;
}
