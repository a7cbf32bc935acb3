/* Gossip in place, by the schedule that ops/gossip.h describes. */
#include "cpu/gossip_flat.h"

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

/* `wides` registers from column `at` of a piece, of which the last has `tail` entries. */
typedef struct {
    int64_t at;
    int wides;
    int64_t tail;
} block;

/* The agents of one turn: the sum of one is formed and the other is mixed, in one loop so that the
 * arithmetic hides behind the loads. */
typedef struct {
    const bl_sum *sum;
    real *formed;        /* NULL: none is */
    int64_t lead, mixed; /* negative: none is */
    int64_t ahead;       /* how many agents early to prefetch */
} turn;

BL_INLINE real *row_at(const piece *part, int32_t place)
{
    return place >= 0 ? part->window + place * part->args->schedule.window_stride
                      : part->staged + ~place * part->args->schedule.staged_stride;
}

BL_INLINE bool is_whole(block span, int w)
{
    return w + 1 < span.wides || span.tail == BL_WIDE;
}

BL_INLINE void add_terms(wide *total, const piece *part, const bl_sum *sum, int64_t agent,
                         int64_t ahead, block span)
{
#pragma GCC unroll 4
    for (int t = 0; t < BL_SUM_TERMS; t++) {
        const bl_term *term = &sum->terms[t];
        if (!term->vec.data)
            return;
        const real times = (real)bl_num_at(term->times, agent);
        const real *in = bl_row(term->vec, agent) + part->first + span.at;
        for (int w = 0; times != 0 && w < span.wides; w++, in += BL_WIDE) {
            __builtin_prefetch(in + ahead * term->vec.stride);
            total[w] += times * (is_whole(span, w) ? wide_load(in) : wide_load_part(in, span.tail));
        }
    }
}

BL_INLINE void store_block(real *out, const wide *total, block span)
{
    for (int w = 0; w < span.wides; w++, out += BL_WIDE)
        if (is_whole(span, w))
            wide_store(out, total[w]);
        else
            wide_store_part(out, total[w], span.tail);
}

/* Rows of scratch are padded to whole registers. */
BL_INLINE void form_block(const piece *part, turn now, block span)
{
    wide total[WIDES] = {{0}};
    add_terms(total, part, now.sum, now.lead, now.ahead, span);
    store_block(now.formed + span.at, total, (block){span.at, span.wides, BL_WIDE});
}

BL_INLINE void mix_block(const piece *part, turn now, block span)
{
    const bl_gossip_args *args = part->args;
    const real *weights = args->links.weights;
    const int64_t agent = now.mixed, column = part->first + span.at;
    const real *formed = row_at(part, args->schedule.places[agent]) + span.at;
    wide own[WIDES], pull[WIDES] = {{0}};
    for (int64_t w = 0; w < span.wides; w++)
        own[w] = wide_load(formed + w * BL_WIDE);
    for (int64_t link = args->links.offsets[agent]; link < args->links.offsets[agent + 1]; link++) {
        const real *theirs = row_at(part, args->schedule.link_places[link]) + span.at;
        for (int64_t w = 0; w < span.wides; w++)
            pull[w] += weights[link] * (wide_load(theirs + w * BL_WIDE) - own[w]);
    }
    for (int w = 0; w < span.wides; w++)
        own[w] += (real)args->strength * pull[w];
    add_terms(own, part, &args->local, agent, now.ahead, span);
    store_block(bl_row(args->out, agent) + column, own, span);
    for (int s = 0; s < args->sequel_count; s++) {
        wide total[WIDES] = {{0}};
        add_terms(total, part, &args->sequels[s].sum, agent, now.ahead, span);
        store_block(bl_row(args->sequels[s].out, agent) + column, total, span);
    }
}

BL_INLINE void turn_block(const piece *part, turn now, block span)
{
    if (now.formed)
        form_block(part, now, span);
    if (now.mixed >= 0)
        mix_block(part, now, span);
}

BL_INLINE void take_turn(const piece *part, turn now)
{
    const int64_t width = part->width;
    int64_t at = 0;
    for (; at + BLOCK <= width; at += BLOCK)
        turn_block(part, now, (block){at, WIDES, BL_WIDE});
    const int64_t left = width - at;
#pragma GCC unroll 8
    for (int wides = 1; wides <= WIDES; wides++)
        if (bl_div_up(left, BL_WIDE) == wides)
            turn_block(part, now, (block){at, wides, left - (int64_t)(wides - 1) * BL_WIDE});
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
    for (int64_t agent = first - schedule->reach; agent < last; agent++) {
        const int64_t lead = agent + schedule->reach;
        const bool forms = lead < last && schedule->places[lead] >= 0;
        /* Nothing is prefetched past the segment, since another thread may be writing there. */
        const int64_t ahead = (forms ? lead : agent) + part->ahead < last ? part->ahead : 0;
        if (scattered && agent >= first && agent + part->ahead < last)
            prefetch_neighbours(part, agent + part->ahead);
        take_turn(part, (turn){.sum = &part->args->mixed,
                               .formed = forms ? row_at(part, schedule->places[lead]) : NULL,
                               .lead = lead,
                               .mixed = agent >= first ? agent : -1,
                               .ahead = ahead});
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
    for (int64_t row = first; row < last; row++) {
        const int64_t agent = args->schedule.staged[row], held = args->links.agents;
        take_turn(&part, (turn){.sum = agent < held ? &args->mixed : &halo,
                                .formed = row_at(&part, ~(int32_t)row),
                                .lead = agent < held ? agent : agent - held,
                                .mixed = -1,
                                .ahead = row + part.ahead < last ? part.ahead : 0});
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
    if (schedule->flat) {
        gossip_flat(device, args);
        return;
    }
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
