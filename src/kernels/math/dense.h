/* How both back ends cut a dense pass into tasks, and add up what the tasks leave. */
#pragma once

#include "math/linear.h"

typedef struct {
    int64_t first, count;
} bl_places;

/* The most rows in a slice of a list of `count`. */
BL_INLINE int64_t bl_dense_slice_rows(const bl_dense_pass_args *args, int64_t count)
{
    return args->slices > 1 ? bl_round_up(bl_div_up(count, args->slices), BL_DENSE_TILE_ROWS)
                            : count;
}

BL_INLINE bl_places bl_dense_slice(const bl_dense_pass_args *args, bl_part part, int64_t agent,
                                   int64_t slice)
{
    const int64_t *ends = args->pass.rows.offsets[part] + agent;
    const int64_t count = ends[1] - ends[0], size = bl_dense_slice_rows(args, count);
    const int64_t skipped = bl_min_int(slice * size, count);
    const bl_places places = {ends[0] + skipped, bl_min_int(size, count - skipped)};
    return places;
}

BL_INLINE int64_t bl_stored_row(const bl_selection *rows, int64_t place)
{
    return rows->row ? rows->row[place] : place;
}

/* bl_residuals for the first wide of the places. Column c of their logits
 * starts at logits + c * pitch. */
BL_DEVICE_FUNCTION void bl_dense_residuals(const bl_linear_pass *pass, bl_part part, int64_t agent,
                                           bl_places places, real *logits, int64_t pitch)
{
    const bl_row_tile tile = {part,
                              agent,
                              places.first,
                              bl_min_int(places.count, BL_WIDE),
                              {logits, logits + pass->layout.classes * pitch},
                              pitch};
    bl_residuals(pass, &tile);
}

enum { BL_FOLD_SLICES = 32, BL_FOLD_ENTRIES = 256 };

/* One level of a tree: in each group, slices that lie `gap` apart are added into the first. */
typedef struct {
    real *partials;
    int64_t length, slices, gap, groups, chunks;
} bl_dense_fold;

BL_TEAM(fold_team, bl_dense_fold)
{
    const int64_t chunk = team % args->chunks, group = team / args->chunks % args->groups;
    const int64_t agent = team / args->chunks / args->groups;
    const int64_t slice = group * args->gap * BL_FOLD_SLICES;
    const int64_t count = bl_min_int(BL_FOLD_SLICES, bl_div_up(args->slices - slice, args->gap));
    const int64_t first = chunk * BL_FOLD_ENTRIES;
    real *sums = args->partials + (agent * args->slices + slice) * args->length + first;
    BL_EACH (i, bl_min_int(BL_FOLD_ENTRIES, args->length - first) / BL_WIDE) {
        wide sum = wide_load(sums + i * BL_WIDE);
        for (int64_t k = 1; k < count; k++)
            sum += wide_load(sums + k * args->gap * args->length + i * BL_WIDE);
        wide_store(sums + i * BL_WIDE, sum);
    }
}

/* Leaves each agent's total in the partial sums of its first slice. */
static inline void bl_dense_add_slices(bl_device *device, const bl_dense_pass_args *args)
{
    const int64_t length = bl_dense_sum_reals(&args->pass);
    for (int64_t gap = 1; gap < args->slices; gap *= BL_FOLD_SLICES) {
        const bl_dense_fold fold = {(real *)device->scratch,
                                    length,
                                    args->slices,
                                    gap,
                                    bl_div_up(args->slices, gap * BL_FOLD_SLICES),
                                    bl_div_up(length, BL_FOLD_ENTRIES)};
        BL_RUN_TEAMS(fold_team, &fold, args->pass.rows.agents * fold.groups * fold.chunks,
                     BL_FOLD_ENTRIES * bl_min_int(BL_FOLD_SLICES, args->slices / gap));
    }
}
