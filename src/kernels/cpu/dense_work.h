/* One task of a dense pass in progress, and what its three ways to multiply share. */
#pragma once

#include "math/dense.h"

enum { LINE_BYTES = 64 };

/* Memory that will be read next. Inner loops fetch a little of it at each turn, so that arithmetic
 * and memory traffic overlap. */
typedef struct {
    const char *next, *end;
} wanted;

/* The rows, then the channels' weights and the ridge. */
enum { WANTED_ROWS, WANTED_STATE, WANTED_RANGES = WANTED_STATE + BL_LANES + 1 };

typedef struct {
    const bl_dense_pass_args *args;
    int64_t agent, agents; /* only runs take several at a time */
    real *sums, *room, *logits;
    int64_t filled[BL_LANES]; /* by channel: the sums of later features are 0, and not stored */
    wanted ahead[WANTED_RANGES];
} workspace;

BL_INLINE wanted want(const void *from, int64_t bytes)
{
    return (wanted){from, (const char *)from + bytes};
}

BL_INLINE int64_t row_bytes(const bl_dense_rows *rows)
{
    return rows->pitch * (int64_t)(rows->bytes ? 1 : sizeof(real));
}

/* Unless they are sampled, the rows to come follow these. Their targets are fetched at once. */
BL_INLINE wanted rows_after(const workspace *work, bl_places places)
{
    const bl_selection *lists = &work->args->pass.rows;
    const int64_t size = row_bytes(&work->args->rows), next = places.first + places.count;
    for (int64_t r = 0; r < places.count; r += LINE_BYTES / sizeof(real)) {
        __builtin_prefetch((const real *)lists->target + next + r);
        __builtin_prefetch((const real *)lists->weight + next + r);
    }
    return want((const char *)work->args->rows.values + next * size,
                lists->row ? 0 : places.count * size);
}

/* The first range that has something left, or else the last. */
BL_INLINE wanted *most_wanted(workspace *work)
{
    wanted *range = work->ahead;
    while (range < work->ahead + WANTED_RANGES - 1 && range->next >= range->end)
        range++;
    return range;
}

BL_INLINE void fetch_ahead(wanted *range, int64_t lines)
{
    if (range->next >= range->end)
        return;
    for (int64_t line = 0; line < lines; line++)
        __builtin_prefetch(range->next + line * LINE_BYTES);
    range->next += lines * LINE_BYTES;
}

/* Into a register, where gcc would load it anew for each product. */
BL_INLINE wide load_once(const real *from)
{
    wide entries = wide_load(from);
    __asm__("" : "+v"(entries));
    return entries;
}

/* A column is one class of one channel. */
typedef struct {
    int64_t first, last;
} column_range;

BL_INLINE column_range columns_going(const bl_linear_pass *pass, bl_part part,
                                     bool (*goes)(const bl_linear_pass *, int, bl_part))
{
    const int64_t classes = pass->layout.classes;
    return (column_range){goes(pass, 0, part) ? 0 : classes,
                          goes(pass, 1, part) ? 2 * classes : classes};
}

BL_INLINE const real *weights_of(const workspace *work, int64_t agent, int64_t column)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int channel = column >= pass->layout.classes;
    return bl_row(pass->channel[channel].in, agent) +
           (column - channel * pass->layout.classes) * pass->layout.features;
}

/* Column c of the logits starts at logits + c * pitch. */
__attribute__((flatten)) static void to_residuals(const workspace *work, bl_part part,
                                                  bl_places places, real *logits, int64_t pitch)
{
    for (int64_t r = 0; r < places.count; r += BL_WIDE)
        bl_dense_residuals(&work->args->pass, part, work->agent,
                           (bl_places){places.first + r, places.count - r}, logits + r, pitch);
}
