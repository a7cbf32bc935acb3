#include "network/schedule.h"

#include <stdlib.h>

/* In bytes. A window should stay in a core's own cache, and the staged rows in the shared one. */
enum {
    LINE = 64,
    NARROWEST = 256,
    WIDEST = 2048,
    WINDOW_BYTES = 512 << 10,
    WHOLE_WINDOW_BYTES = 2 << 20,
    STAGED_BYTES = 16 << 20
};
enum { SEGMENTS_PER_THREAD = 4 };
/* One staged row in so many is a spare, so that agents a power of two apart meet different sets. */
enum { SKEW = 59 };

typedef struct {
    const bl_graph *graph;
    int64_t length, real_size, threads;
    int32_t *spans; /* by agent: how far off its furthest neighbour is */
    int32_t *places, *staged, *link_places;
} layout;

static void measure_spans(const layout *job)
{
    const bl_graph *graph = job->graph;
    for (int64_t agent = 0; agent < graph->agents; agent++)
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++) {
            const int32_t other = graph->neighbours[link];
            if (other < graph->agents)
                job->spans[other] = (int32_t)bl_max_int(job->spans[other], llabs(other - agent));
        }
}

/* The reach with the fewest rows in scratch, of which it gives the number. */
static int64_t best_reach(const layout *job, int64_t *rows)
{
    const int64_t agents = job->graph->agents;
    int32_t *with_span = job->places;
    for (int64_t agent = 0; agent < agents; agent++)
        with_span[job->spans[agent]]++;
    int64_t best = 0, staged = agents;
    *rows = INT64_MAX;
    for (int64_t reach = 0; reach < agents; reach++) {
        staged -= with_span[reach];
        if (staged + 2 * reach + 1 < *rows) {
            *rows = staged + 2 * reach + 1;
            best = reach;
        }
    }
    return best;
}

/* Equal pieces of whole blocks, of at most about so many bytes. */
static int64_t piece_within(const layout *job, int64_t bytes)
{
    const int64_t unit = bytes >= 2 * (int64_t)NARROWEST ? 2 * NARROWEST : NARROWEST;
    const int64_t block = unit / job->real_size, most = bl_max_int(bytes / unit, 1) * block;
    const int64_t pieces = bl_div_up(job->length, most);
    return bl_min_int(bl_round_up(bl_div_up(job->length, pieces), block), job->length);
}

/* A thread keeps to its own agents where it can, as it does in the oracles. But where most rows
 * would be staged and they are long, it takes a few columns of all the agents, and stages none. */
static bl_gossip_schedule cut_for_cpu(const layout *job)
{
    const int64_t agents = job->graph->agents, row_bytes = job->length * job->real_size;
    if (row_bytes <= BL_FLAT_ROW_BYTES)
        return (bl_gossip_schedule){.segment = agents,
                                    .reach = agents,
                                    .window = agents,
                                    .piece = job->length,
                                    .flat = true};
    int64_t rows, reach = best_reach(job, &rows), segments = 1;
    if (2 * rows > agents && row_bytes >= job->threads * WIDEST / 2 &&
        agents * NARROWEST <= WHOLE_WINDOW_BYTES)
        reach = agents - 1;
    else if (job->threads > 1)
        segments = job->threads * bl_min_int(bl_div_up(agents, job->threads * 64 * (reach + 1)),
                                             SEGMENTS_PER_THREAD);
    /* A load stalls if it shares a register's width with a row that has just been stored. */
    reach = bl_max_int(reach, NARROWEST / row_bytes);
    const int64_t window = bl_min_int(2 * reach + 1, agents);
    return (bl_gossip_schedule){.segment = bl_div_up(agents, segments),
                                .reach = reach,
                                .window = window,
                                .piece =
                                    piece_within(job, bl_min_int(WIDEST, WINDOW_BYTES / window))};
}

static bl_gossip_schedule cut_for_gpu(const layout *job)
{
    return (bl_gossip_schedule){.segment = BL_GPU_SEGMENT,
                                .reach = BL_GPU_SEGMENT - 1,
                                .window = BL_GPU_SEGMENT,
                                .piece = BL_GPU_PIECE_BYTES / job->real_size};
}

/* Gives each agent and each row of the halo its place. */
static void place_rows(const layout *job, bl_gossip_schedule *schedule)
{
    const bl_graph *graph = job->graph;
    int32_t *places = job->places;
    for (int64_t agent = 0; agent < graph->agents; agent++)
        places[agent] = (int32_t)(agent % schedule->window);
    for (int64_t agent = 0; agent < graph->agents; agent++)
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++) {
            const int32_t other = graph->neighbours[link];
            if (other >= graph->agents || llabs(other - agent) > schedule->reach ||
                other / schedule->segment != agent / schedule->segment)
                places[other] = -1;
        }
    for (int32_t row = 0; row < graph->agents + graph->halo; row++)
        if (places[row] < 0) {
            if (schedule->staged_count % SKEW == SKEW - 1)
                job->staged[schedule->staged_count++] = row;
            places[row] = ~(int32_t)schedule->staged_count;
            job->staged[schedule->staged_count++] = row;
        }
    for (int64_t link = 0; link < graph->offsets[graph->agents]; link++)
        job->link_places[link] = places[graph->neighbours[link]];
}

/* An odd number of cache lines, so that rows a power of two apart fall on different sets. */
static int64_t stride_for(const layout *job, int64_t columns)
{
    const int64_t lines = bl_div_up(columns * job->real_size, LINE);
    return (columns < job->length ? lines | 1 : lines) * LINE / job->real_size;
}

static bl_gossip_schedule lay_out(bl_plan *plan, const layout *job)
{
    const bl_graph *graph = job->graph;
    const bool on_cpu = bl_plan_device(plan)->kind == BL_CPU;
    measure_spans(job);
    bl_gossip_schedule schedule = on_cpu ? cut_for_cpu(job) : cut_for_gpu(job);
    place_rows(job, &schedule);

    const int64_t piece_bytes =
        bl_max_int(schedule.staged_count, 1) * schedule.piece * job->real_size;
    schedule.band =
        bl_min_int(bl_max_int(STAGED_BYTES / piece_bytes, 1) * schedule.piece, job->length);
    schedule.window_stride = on_cpu ? stride_for(job, schedule.piece) : schedule.piece;
    schedule.staged_stride = stride_for(job, schedule.band);
    const int64_t windows = on_cpu ? job->threads * schedule.window * schedule.window_stride : 0;
    const int64_t reals = schedule.flat
                              ? (graph->agents + graph->halo) * job->length + BL_FLAT_ROW_BYTES
                              : schedule.staged_count * schedule.staged_stride + windows;
    bl_need_scratch(plan, (double)(reals * job->real_size));

    schedule.staged = bl_device_copy(plan, job->staged, schedule.staged_count, sizeof(int32_t));
    schedule.places = bl_device_copy(plan, job->places, graph->agents, sizeof(int32_t));
    schedule.link_places =
        bl_device_copy(plan, job->link_places, graph->offsets[graph->agents], sizeof(int32_t));
    return schedule;
}

bl_gossip_schedule bl_schedule_gossip(bl_plan *plan, const bl_graph *graph, int64_t length)
{
    bl_pool pool = {0};
    const layout job = {.graph = graph,
                        .length = length,
                        .real_size = (int64_t)bl_real_size(plan),
                        .threads = bl_plan_device(plan)->threads,
                        .spans = BL_NEW(&pool, int32_t, graph->agents),
                        .places = BL_NEW(&pool, int32_t, graph->agents + graph->halo),
                        .staged = BL_NEW(&pool, int32_t, 2 * (graph->agents + graph->halo)),
                        .link_places = BL_NEW(&pool, int32_t, graph->offsets[graph->agents])};
    bl_gossip_schedule schedule = {0};
    if (job.spans && job.places && job.staged && job.link_places)
        schedule = lay_out(plan, &job);
    else
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to schedule the gossip");
    bl_pool_clear(&pool);
    return schedule;
}
