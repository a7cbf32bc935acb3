/* Gossip of rows that fit a cache line. Sums go over many rows as one, so that registers are full,
 * and all of them are formed in the scratch before any is mixed. */
#pragma once

#include "cpu/parallel.h"
#include "cpu/simd.h"

enum {
    BATCH = 64,
    LINE_REALS = BL_FLAT_ROW_BYTES / sizeof(real),
    LINE_WIDES = (int)LINE_REALS / (int)BL_WIDE
};

typedef struct {
    const bl_gossip_args *args;
    real *formed; /* the agents' rows, then the halo's */
} flat_job;

/* The rows of up to BATCH agents, end to end. Each is written as a whole line, over the next. */
typedef struct {
    int64_t first, count, length;
    real entries[(BATCH + 1) * LINE_REALS];
} batch;

static void start_batch(batch *rows, const bl_gossip_args *args, int64_t task)
{
    rows->first = task * BATCH;
    rows->count = bl_min_int(BATCH, args->links.agents - rows->first);
    rows->length = args->out.length;
}

static void spread_over_rows(const batch *rows, bl_num times, real *spread)
{
    for (int64_t k = 0; k < rows->count; k++)
        for (int64_t w = 0; w < LINE_WIDES; w++)
            wide_store(spread + k * rows->length + w * BL_WIDE,
                       wide_of((real)bl_num_at(times, rows->first + k)));
}

/* Puts the sum into `out`, on top of the batch's entries if it `adds`. */
static void store_sum(batch *rows, bool adds, const bl_sum *sum, real *out)
{
    const int64_t count = rows->count * rows->length;
    if (!adds)
        memset(rows->entries, 0, (size_t)count * sizeof(real));
    for (const bl_term *term = sum->terms; term < sum->terms + BL_SUM_TERMS && term->vec.data;
         term++) {
        real spread[(BATCH + 1) * LINE_REALS];
        const bool varies = term->times.rows > 1;
        const wide constant = wide_of((real)bl_num_at(term->times, 0));
        const real *in = bl_row(term->vec, rows->first);
        if (varies)
            spread_over_rows(rows, term->times, spread);
        for (int64_t i = 0; i < count; i += BL_WIDE) {
            const wide times = varies ? wide_load(spread + i) : constant;
            const wide entries =
                i + BL_WIDE <= count ? wide_load(in + i) : wide_load_part(in + i, count - i);
            wide_store(rows->entries + i, wide_load(rows->entries + i) +
                                              times * wide_select(times != 0, entries, wide_of(0)));
        }
    }
    memcpy(out + rows->first * rows->length, rows->entries, (size_t)count * sizeof(real));
}

static void form_flat_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const flat_job *job = context;
    batch rows;
    for (int64_t task = first; task < last; task++) {
        start_batch(&rows, job->args, task);
        store_sum(&rows, false, &job->args->mixed, job->formed);
    }
}

static void mix_batch(const flat_job *job, batch *rows)
{
    const bl_links links = job->args->links;
    const real *weights = links.weights, strength = (real)job->args->strength;
    const int64_t length = rows->length;
    for (int64_t k = 0, agent = rows->first; k < rows->count; k++, agent++)
        for (int64_t w = 0; w < LINE_WIDES && w * BL_WIDE < length; w++) {
            const real *formed = job->formed + w * BL_WIDE;
            const wide own = wide_load(formed + agent * length);
            wide pull = wide_of(0);
            for (int64_t link = links.offsets[agent]; link < links.offsets[agent + 1]; link++)
                pull += weights[link] * (wide_load(formed + links.neighbours[link] * length) - own);
            wide_store(rows->entries + k * length + w * BL_WIDE, own + strength * pull);
        }
}

static void mix_flat_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const flat_job *job = context;
    const bl_gossip_args *args = job->args;
    batch rows;
    for (int64_t task = first; task < last; task++) {
        start_batch(&rows, args, task);
        mix_batch(job, &rows);
        store_sum(&rows, true, &args->local, args->out.data);
        for (int s = 0; s < args->sequel_count; s++)
            store_sum(&rows, false, &args->sequels[s].sum, args->sequels[s].out.data);
    }
}

static void gossip_flat(bl_device *device, const bl_gossip_args *args)
{
    const flat_job job = {args, device->scratch};
    const int64_t agents = args->links.agents, length = args->out.length;
    for (int64_t k = 0; k < args->schedule.staged_count; k++) {
        const int64_t row = args->schedule.staged[k];
        memcpy(job.formed + row * length, bl_row(args->halo, row - agents),
               (size_t)length * sizeof(real));
    }
    bl_cpu_run(device, form_flat_tasks, &job, bl_div_up(agents, BATCH), BATCH * LINE_REALS);
    bl_cpu_run(device, mix_flat_tasks, &job, bl_div_up(agents, BATCH), BATCH * LINE_REALS);
}
