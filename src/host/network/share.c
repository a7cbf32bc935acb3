#include "network/share.h"

enum { UNREAD = -1, READ = -2 };

typedef struct {
    bl_pool *pool;
    const bl_graph *graph;
    bl_share *share;
    int32_t *row_of;  /* by node of the graph: its row of the border, or one of the two above */
    int32_t *read_by; /* by held agent: one more than the last rank found to read it */
} cutter;

bl_share bl_whole_share(const bl_graph *graph)
{
    bl_graph held = *graph;
    held.halo = 1;
    return (bl_share){.agents = {graph->agents, 0, graph->agents},
                      .held = held,
                      .ends = graph->neighbours,
                      .stretch_count = 1,
                      .stretches = {{0, held}}};
}

static bool holds(bl_agents agents, int64_t node)
{
    return node >= agents.first && node < agents.first + agents.count;
}

static bool is_remote(const cutter *job, int64_t node)
{
    return node < job->graph->agents && !holds(job->share->agents, node);
}

static void pack(const cutter *job, int64_t node)
{
    bl_share *share = job->share;
    job->row_of[node] = (int32_t)(share->received + 1 + share->packed_count);
    share->packed[share->packed_count++] = (int32_t)(node - share->agents.first);
}

/* Numbers the rows to receive, and gives how many links lead here from other ranks. */
static int64_t find_received(const cutter *job, const bl_ranks *ranks)
{
    const bl_graph *graph = job->graph;
    bl_share *share = job->share;
    int64_t incoming = 0;
    for (int64_t agent = 0; agent < graph->agents; agent++)
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++) {
            const int32_t other = graph->neighbours[link];
            if (holds(share->agents, agent) && is_remote(job, other))
                job->row_of[other] = READ;
            incoming += is_remote(job, agent) && holds(share->agents, other);
        }
    for (int rank = 0; rank < ranks->count; rank++) {
        const bl_agents theirs = bl_agents_of(graph->agents, rank, ranks->count);
        share->peers[rank].rank = rank;
        for (int64_t node = theirs.first; holds(theirs, node); node++)
            if (job->row_of[node] == READ) {
                job->row_of[node] = (int32_t)share->received++;
                share->peers[rank].received++;
            }
    }
    job->row_of[graph->agents] = (int32_t)share->received;
    return incoming;
}

/* Links need not go both ways, so this looks at the peer's own. */
static void pack_for(const cutter *job, bl_peer *peer, bl_agents theirs)
{
    const bl_graph *graph = job->graph;
    const bl_agents own = job->share->agents;
    const int64_t last = graph->offsets[theirs.first + theirs.count];
    for (int64_t link = graph->offsets[theirs.first]; link < last; link++)
        if (holds(own, graph->neighbours[link]))
            job->read_by[graph->neighbours[link] - own.first] = peer->rank + 1;
    for (int64_t agent = 0; agent < own.count; agent++)
        if (job->read_by[agent] == peer->rank + 1) {
            pack(job, own.first + agent);
            peer->sent++;
        }
}

static void find_peers(const cutter *job, const bl_ranks *ranks)
{
    bl_share *share = job->share;
    for (int rank = 0; rank < ranks->count; rank++) {
        bl_peer *peer = &share->peers[rank];
        if (rank != ranks->rank)
            pack_for(job, peer, bl_agents_of(job->graph->agents, rank, ranks->count));
        if (peer->sent > 0 || peer->received > 0)
            share->peers[share->peer_count++] = *peer;
    }
    share->sent = share->packed_count;
}

/* The graph of some held agents. Held neighbours outside it are packed. */
static bl_status cut_out(const cutter *job, bl_agents part, bl_graph *out, bl_error *err)
{
    const bl_graph *graph = job->graph;
    const int64_t *offsets = graph->offsets + part.first;
    const int64_t links = offsets[part.count] - offsets[0];
    *out = (bl_graph){.agents = part.count,
                      .offsets = BL_NEW(job->pool, int64_t, part.count + 1),
                      .neighbours = BL_NEW(job->pool, int32_t, links),
                      .weights = graph->weights + offsets[0]};
    if (!out->offsets || !out->neighbours)
        return bl_pool_fail(job->pool, "this rank's links", err);
    for (int64_t agent = 0; agent <= part.count; agent++)
        out->offsets[agent] = offsets[agent] - offsets[0];
    for (int64_t link = 0; link < links; link++) {
        const int32_t other = graph->neighbours[offsets[0] + link];
        if (!holds(part, other) && job->row_of[other] == UNREAD)
            pack(job, other);
        out->neighbours[link] =
            (int32_t)(holds(part, other) ? other - part.first : part.count + job->row_of[other]);
    }
    out->halo = job->share->received + 1 + job->share->packed_count;
    return BL_OK;
}

/* The longest run of held agents that read no other rank. */
static bl_agents find_interior(const cutter *job)
{
    const bl_graph *graph = job->graph;
    const bl_agents own = job->share->agents;
    bl_agents longest = {0}, run = {own.total, own.first, 0};
    for (int64_t agent = own.first; holds(own, agent); agent++) {
        run.count++;
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++)
            if (is_remote(job, graph->neighbours[link]))
                run = (bl_agents){own.total, agent + 1, 0};
        if (run.count > longest.count)
            longest = run;
    }
    return longest;
}

/* A small interior hides too little of the wait to pay for the rows that cutting it out packs. */
static bl_status cut_stretches(const cutter *job, bl_error *err)
{
    bl_share *share = job->share;
    const bl_agents own = share->agents, interior = find_interior(job);
    const bl_agents middle = 2 * interior.count >= own.count ? interior : own;
    const int64_t end = middle.first + middle.count;
    const bl_agents parts[BL_STRETCHES] = {middle,
                                           {own.total, own.first, middle.first - own.first},
                                           {own.total, end, own.first + own.count - end}};
    for (const bl_agents *part = parts; part < parts + BL_STRETCHES; part++)
        if (part->count > 0) {
            bl_stretch *stretch = &share->stretches[share->stretch_count++];
            stretch->first = part->first - own.first;
            BL_TRY(cut_out(job, *part, &stretch->graph, err));
        }
    return BL_OK;
}

bl_status bl_share_graph(bl_pool *pool, const bl_graph *graph, const bl_ranks *ranks, bl_share *out,
                         bl_error *err)
{
    const bl_agents own = bl_agents_of(graph->agents, ranks->rank, ranks->count);
    *out = (bl_share){.agents = own,
                      .ends = graph->neighbours + graph->offsets[own.first],
                      .peers = BL_NEW(pool, bl_peer, ranks->count)};
    const cutter job = {pool, graph, out, BL_NEW(pool, int32_t, graph->agents + 1),
                        BL_NEW(pool, int32_t, own.count)};
    if (!out->peers || !job.row_of || !job.read_by)
        return bl_pool_fail(pool, "this rank's links", err);
    for (int64_t node = 0; node < graph->agents; node++)
        job.row_of[node] = UNREAD;
    out->packed = BL_NEW(pool, int32_t, find_received(&job, ranks) + own.count);
    if (!out->packed)
        return bl_pool_fail(pool, "this rank's links", err);
    find_peers(&job, ranks);
    BL_TRY(cut_out(&job, own, &out->held, err));
    out->held.halo = out->received + 1;
    BL_TRY(cut_stretches(&job, err));
    bl_pool_drop(pool, job.row_of);
    bl_pool_drop(pool, job.read_by);
    return BL_OK;
}
