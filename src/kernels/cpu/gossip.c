/* Gossip in place, by the schedule that ops/gossip.h describes. */
#include "cpu/parallel.h"
#include "cpu/simd.h"

/* A block is up to this many registers of one row. Rows are asked for about so many bytes early. */
enum { WIDES = BL_WIDE_BYTES == 64 ? 8 : 4, BLOCK = WIDES * BL_WIDE, PREFETCH_BYTES = 3072 };
enum { ROW_WORK = 64 }; /* what a row costs beyond its entries */

/* One band of columns. */
typedef struct {
    const bl_gossip_args *args;
    int64_t first, width, pieces;
    real *staged, *windows;
} band;

/* One piece of its columns. */
typedef struct {
    const bl_gossip_args *args;
    int64_t first, width;
    int64_t ahead; /* how many agents early to prefetch */
    real *staged, *window;
} piece;

/* A sum at one agent, and where it goes. */
typedef struct {
    real *out;
    int count;
    struct {
        const real *in;
        int64_t ahead;
        real times;
    } terms[BL_SUM_TERMS];
} row_sum;

/* Forms one agent's sum and mixes another's, in one loop so that the arithmetic hides behind the
 * loads. Either `out` may be NULL. */
typedef struct {
    row_sum formed, mixed, sequels[BL_GOSSIP_SEQUELS];
    const real *own;
    int64_t first_link, last_link;
} step;

/* `wides` registers from column `at`, of which the last has `tail` entries. */
typedef struct {
    int64_t at;
    int wides;
    int64_t tail;
} block;

BL_INLINE real *row_at(const piece *part, int32_t place)
{
    const bl_gossip_schedule *schedule = &part->args->schedule;
    return place >= 0 ? part->window + place * schedule->window_stride
                      : part->staged + ~place * schedule->staged_stride;
}

/* Nothing is prefetched from agent `end` on, since another thread may be writing there. */
BL_INLINE void aim(row_sum *row, const piece *part, const bl_sum *sum, int64_t agent, int64_t end)
{
    const int64_t ahead = agent + part->ahead < end ? part->ahead : 0;
    int count = 0;
    for (int t = 0; t < BL_SUM_TERMS && sum->terms[t].vec.data; t++) {
        const bl_term *term = &sum->terms[t];
        const real times = (real)bl_num_at(term->times, agent);
        row->terms[count].in = bl_row(term->vec, agent) + part->first;
        row->terms[count].ahead = ahead * term->vec.stride;
        row->terms[count].times = times;
        count += times != 0;
    }
    row->count = count;
}

BL_INLINE bool is_whole(block span, int w)
{
    return w + 1 < span.wides || span.tail == BL_WIDE;
}

BL_INLINE void add_terms(wide *sum, const row_sum *row, block span)
{
    for (int t = 0; t < row->count; t++)
        for (int w = 0; w < span.wides; w++) {
            const real *in = row->terms[t].in + span.at + (int64_t)w * BL_WIDE;
            __builtin_prefetch(in + row->terms[t].ahead);
            sum[w] += row->terms[t].times *
                      (is_whole(span, w) ? wide_load(in) : wide_load_part(in, span.tail));
        }
}

BL_INLINE void finish(wide *sum, const row_sum *row, block span)
{
    add_terms(sum, row, span);
    for (int w = 0; w < span.wides; w++) {
        real *out = row->out + span.at + (int64_t)w * BL_WIDE;
        if (is_whole(span, w))
            wide_store(out, sum[w]);
        else
            wide_store_part(out, sum[w], span.tail);
    }
}

/* Rows of scratch are padded to whole registers. */
BL_INLINE void form_block(const row_sum *row, block span)
{
    wide sum[WIDES] = {{0}};
    add_terms(sum, row, span);
    for (int w = 0; w < span.wides; w++)
        wide_store(row->out + span.at + (int64_t)w * BL_WIDE, sum[w]);
}

BL_INLINE void mix_block(const piece *part, const step *now, block span)
{
    const bl_gossip_args *args = part->args;
    const real *weights = args->links.weights;
    wide own[WIDES], pull[WIDES] = {{0}};
    for (int w = 0; w < span.wides; w++)
        own[w] = wide_load(now->own + span.at + (int64_t)w * BL_WIDE);
    for (int64_t link = now->first_link; link < now->last_link; link++) {
        const real *theirs = row_at(part, args->schedule.link_places[link]) + span.at;
        for (int w = 0; w < span.wides; w++)
            pull[w] += weights[link] * (wide_load(theirs + (int64_t)w * BL_WIDE) - own[w]);
    }
    for (int w = 0; w < span.wides; w++)
        own[w] += (real)args->strength * pull[w];
    finish(own, &now->mixed, span);
    for (int s = 0; s < args->sequel_count; s++) {
        wide sum[WIDES] = {{0}};
        finish(sum, &now->sequels[s], span);
    }
}

BL_INLINE void step_block(const piece *part, const step *now, block span)
{
    if (now->formed.out)
        form_block(&now->formed, span);
    if (now->mixed.out)
        mix_block(part, now, span);
}

static void take_step(const piece *part, const step *now)
{
    const int64_t width = part->width;
    int64_t at = 0;
    for (; at + BLOCK <= width; at += BLOCK)
        step_block(part, now, (block){at, WIDES, BL_WIDE});
    for (; at < width; at += 4 * (int64_t)BL_WIDE) {
        const int64_t wides = bl_min_int(bl_div_up(width - at, BL_WIDE), 4);
        const int64_t tail = bl_min_int(width - at - (wides - 1) * BL_WIDE, BL_WIDE);
        if (wides == 1)
            step_block(part, now, (block){at, 1, tail});
        else if (wides == 2)
            step_block(part, now, (block){at, 2, tail});
        else if (wides == 3)
            step_block(part, now, (block){at, 3, tail});
        else
            step_block(part, now, (block){at, 4, tail});
    }
}

BL_INLINE void aim_mixing(step *now, const piece *part, int64_t agent, int64_t end)
{
    const bl_gossip_args *args = part->args;
    now->own = row_at(part, args->schedule.places[agent]);
    now->first_link = args->links.offsets[agent];
    now->last_link = args->links.offsets[agent + 1];
    aim(&now->mixed, part, &args->local, agent, end);
    now->mixed.out = bl_row(args->out, agent) + part->first;
    for (int s = 0; s < args->sequel_count; s++) {
        aim(&now->sequels[s], part, &args->sequels[s].sum, agent, end);
        now->sequels[s].out = bl_row(args->sequels[s].out, agent) + part->first;
    }
}

/* Staged rows lie far apart, or in another core's cache. */
BL_INLINE void prefetch_neighbours(const piece *part, int64_t agent)
{
    const bl_gossip_args *args = part->args;
    for (int64_t link = args->links.offsets[agent]; link < args->links.offsets[agent + 1]; link++) {
        const int32_t place = args->schedule.link_places[link];
        for (int64_t at = 0; place < 0 && at < part->width; at += 64 / sizeof(real))
            __builtin_prefetch(row_at(part, place) + at);
    }
}

static void walk_segment(const piece *part, int64_t first, int64_t last)
{
    const bl_gossip_schedule *schedule = &part->args->schedule;
    const bool scattered = 4 * schedule->staged_count > part->args->links.agents;
    step now = {0};
    for (int64_t agent = first - schedule->reach; agent < last; agent++) {
        const int64_t lead = agent + schedule->reach;
        now.formed.out = NULL;
        if (lead < last && schedule->places[lead] >= 0) {
            now.formed.out = row_at(part, schedule->places[lead]);
            aim(&now.formed, part, &part->args->mixed, lead, last);
        }
        if (agent >= first)
            aim_mixing(&now, part, agent, last);
        if (scattered && agent >= first && agent + part->ahead < last)
            prefetch_neighbours(part, agent + part->ahead);
        take_step(part, &now);
    }
}

static piece piece_of(const band *job, int64_t start, int64_t width)
{
    return (piece){.args = job->args,
                   .first = job->first + start,
                   .width = width,
                   .ahead = bl_div_up(PREFETCH_BYTES, width * (int64_t)sizeof(real)),
                   .staged = job->staged + start};
}

static void stage_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    const band *job = context;
    const bl_gossip_args *args = job->args;
    const piece part = piece_of(job, 0, job->width);
    const bl_sum halo = {{{{.factor = 1}, args->halo}}};
    step now = {0};
    for (int64_t row = first; row < last; row++) {
        const int64_t agent = args->schedule.staged[row], held = args->links.agents;
        if (agent < held)
            aim(&now.formed, &part, &args->mixed, agent, agent + last - row);
        else
            aim(&now.formed, &part, &halo, agent - held, 0);
        now.formed.out = row_at(&part, ~(int32_t)row);
        take_step(&part, &now);
    }
}

static void mix_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const band *job = context;
    const bl_gossip_schedule *schedule = &job->args->schedule;
    for (int64_t task = first; task < last; task++) {
        const int64_t start = task % job->pieces * schedule->piece;
        const int64_t agent = task / job->pieces * schedule->segment;
        piece part = piece_of(job, start, bl_min_int(schedule->piece, job->width - start));
        part.window = job->windows + thread * schedule->window * schedule->window_stride;
        walk_segment(&part, agent, bl_min_int(agent + schedule->segment, job->args->links.agents));
    }
}

BL_KERNEL(gossip)
{
    const bl_gossip_schedule *schedule = &args->schedule;
    const int64_t segments = bl_div_up(args->links.agents, schedule->segment);
    band job = {.args = args, .staged = device->scratch};
    job.windows = job.staged + schedule->staged_count * schedule->staged_stride;
    for (; job.first < args->out.length; job.first += schedule->band) {
        job.width = bl_min_int(schedule->band, args->out.length - job.first);
        job.pieces = bl_div_up(job.width, schedule->piece);
        bl_cpu_run(device, stage_tasks, &job, schedule->staged_count,
                   (double)(job.width + ROW_WORK));
        bl_cpu_run(device, mix_tasks, &job, segments * job.pieces,
                   (double)(2 * schedule->segment * (schedule->piece + ROW_WORK)));
    }
}
