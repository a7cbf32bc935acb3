#include "network/border.h"
#include "network/schedule.h"
#include "network/topology.h"

#include <stdlib.h>

/* What gossips of rows of one length share. */
typedef struct layout {
    int64_t length;
    bl_gossip_schedule schedules[BL_STRETCHES];
    bl_border border;
    struct layout *next;
} layout;

struct bl_network {
    bl_pool pool;
    bl_graph graph;
    const char *topology;
    double drop;
    uint64_t seed;
    bl_ranks *ranks;
    bl_share share;

    bl_plan *plan;
    bl_exchange exchange;
    bl_links links, stretch_links[BL_STRETCHES];
    bl_drop_links_args dropping;
    layout *layouts;
    bl_gossip_args *latest[BL_STRETCHES]; /* as recorded by the last gossip */
};

static bl_status build(bl_network *network, const bl_network_settings *settings, bl_error *err)
{
    if (!settings) {
        BL_TRY(bl_graph_new(&network->pool, 1, 0, &network->graph, err));
        network->graph.gap = 1;
        return BL_OK;
    }
    network->drop = settings->drop;
    if (settings->seed != BL_UNSET)
        network->seed = (uint64_t)settings->seed;
    network->topology = bl_topology_at(settings->topology)->name;
    return bl_topology_graph(&network->pool, settings, network->seed, &network->graph, err);
}

bl_status bl_network_new(const void *options, uint64_t seed, bl_network **out, bl_error *err)
{
    *out = NULL;
    bl_network *network = malloc(sizeof *network);
    if (!network)
        return bl_fail(err, BL_ERR_MEMORY, "no memory for the network");
    *network = (bl_network){.topology = bl_topology_at(0)->name, .seed = seed};
    const bl_status status = build(network, options, err);
    if (status != BL_OK) {
        bl_network_free(network);
        return status;
    }
    network->share = bl_whole_share(&network->graph);
    *out = network;
    return BL_OK;
}

bl_status bl_network_split(bl_network *network, bl_ranks *ranks, bl_agents *held, bl_error *err)
{
    const int64_t agents = network->graph.agents;
    if (ranks && ranks->count > agents)
        return bl_fail(err, BL_ERR_CONFIG,
                       "each of the %d ranks needs an agent, but network.agents is %lld: start "
                       "fewer ranks, or share out a sweep with --shard",
                       ranks->count, (long long)agents);
    network->ranks = ranks;
    if (ranks)
        BL_TRY(bl_share_graph(&network->pool, &network->graph, ranks, &network->share, err));
    *held = network->share.agents;
    return BL_OK;
}

void bl_network_free(bl_network *network)
{
    if (network)
        bl_pool_clear(&network->pool);
    free(network);
}

bl_network_facts bl_network_describe(const bl_network *network)
{
    const bl_graph *graph = &network->graph;
    uint64_t digest = 0;
    for (int64_t agent = 0; agent < graph->agents; agent++)
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++)
            digest = (digest ^ (uint64_t)(agent << 32 | graph->neighbours[link])) * 0x100000001b3;
    return (bl_network_facts){network->topology, graph->agents, graph->edges, digest};
}

bl_status bl_network_gap(const bl_network *network, double *gap, bool *estimated, bl_error *err)
{
    *gap = network->graph.gap;
    *estimated = isnan(*gap);
    return *estimated ? bl_graph_estimate_gap(&network->graph, gap, err) : BL_OK;
}

static bl_links upload_links(bl_plan *plan, const bl_graph *graph, void *weights)
{
    return (bl_links){
        .agents = graph->agents,
        .offsets = bl_device_copy(plan, graph->offsets, graph->agents + 1, sizeof(int64_t)),
        .neighbours =
            bl_device_copy(plan, graph->neighbours, graph->offsets[graph->agents], sizeof(int32_t)),
        .weights = weights};
}

void bl_network_open(bl_network *network, bl_plan *plan)
{
    const bl_share *share = &network->share;
    const bl_graph *held = &share->held;
    const int64_t links = held->offsets[held->agents];
    char *weights = bl_device_reals(plan, held->weights, links);
    network->plan = plan;
    network->layouts = NULL;
    network->exchange =
        (bl_exchange){plan, &network->pool, network->ranks, share,
                      bl_device_copy(plan, share->packed, share->packed_count, sizeof(int32_t))};
    network->links = network->stretch_links[0] = upload_links(plan, held, weights);
    for (int s = 0; s < share->stretch_count && share->stretch_count > 1 && weights; s++) {
        const bl_stretch *stretch = &share->stretches[s];
        network->stretch_links[s] =
            upload_links(plan, &stretch->graph,
                         weights + (size_t)held->offsets[stretch->first] * bl_real_size(plan));
    }
    if (network->drop > 0)
        network->dropping = (bl_drop_links_args){
            .links = network->links,
            .all_agents = share->agents.total,
            .first_agent = share->agents.first,
            .ends = network->ranks ? bl_device_copy(plan, share->ends, links, sizeof(int32_t))
                                   : network->links.neighbours,
            .when_up = bl_device_reals(plan, held->weights, links),
            .chance = network->drop,
            .seed = network->seed,
            .round = bl_keep_counter(plan, "network_round")};
}

void bl_network_begin_round(bl_network *network)
{
    if (network->drop == 0)
        return;
    bl_plan *plan = network->plan;
    const bl_num round = network->dropping.round;
    BL_RECORD_ARGS(plan, drop_links, &network->dropping);
    bl_assign(plan, round, bl_add(plan, round, bl_const(1)));
}

/* NULL, with the plan's fault set, if there is no memory. */
static const layout *layout_for(bl_network *network, int64_t length)
{
    for (const layout *known = network->layouts; known; known = known->next)
        if (known->length == length)
            return known;
    layout *added = BL_NEW(&network->pool, layout, 1);
    if (!added) {
        bl_plan_fail(network->plan, BL_ERR_MEMORY, "no memory to schedule the gossip");
        return NULL;
    }
    const bl_share *share = &network->share;
    *added = (layout){.length = length, .next = network->layouts};
    for (int s = 0; s < share->stretch_count; s++)
        added->schedules[s] = bl_schedule_gossip(network->plan, &share->stretches[s].graph, length);
    if (share->peer_count > 0 || network->graph.through_mean)
        added->border = bl_border_new(&network->exchange, length);
    return network->layouts = added;
}

static bl_vec rows_in(const bl_network *network, int stretch, bl_vec vec)
{
    const bl_stretch *part = &network->share.stretches[stretch];
    return bl_rows(network->plan, vec, part->first, part->graph.agents);
}

static bl_sum sum_in(const bl_network *network, int stretch, bl_sum sum)
{
    const bl_stretch *part = &network->share.stretches[stretch];
    for (bl_term *term = sum.terms; term < sum.terms + BL_SUM_TERMS; term++) {
        term->vec = rows_in(network, stretch, term->vec);
        if (term->times.data && term->times.rows > 1)
            term->times =
                (bl_num){term->times.data + part->first, part->graph.agents, term->times.factor};
    }
    return sum;
}

static bool reads(const bl_sum *sum, bl_vec vec)
{
    for (int t = 0; t < BL_SUM_TERMS; t++)
        if (sum->terms[t].vec.data == vec.data)
            return true;
    return false;
}

/* The mean over the agents of the sum to mix. Unless that is a plain vector, it is first made one.
 */
static void average_mixed(bl_network *network, bl_vec mean, bl_gossip_call *call)
{
    bl_plan *plan = network->plan;
    const bl_term *terms = call->mixed.terms;
    if (terms[1].vec.data || terms[0].times.data || terms[0].times.factor != 1) {
        const bl_vec formed =
            reads(&call->local, call->out) ? bl_vector_like(plan, call->out) : call->out;
        bl_combine(plan, formed, call->mixed);
        call->mixed = BL_SUM(bl_plus(formed));
    }
    bl_network_average(network, mean, terms[0].vec);
}

void bl_gossip(bl_network *network, bl_gossip_call call)
{
    const layout *shape = layout_for(network, call.out.length);
    if (!shape)
        return;
    if (network->graph.through_mean)
        average_mixed(network, shape->border.mean, &call);
    bl_border_send(&network->exchange, shape->border, call.mixed);
    const int stretches = network->share.stretch_count, first_to_wait = stretches > 1;
    for (int s = 0; s < stretches; s++) {
        if (s == first_to_wait)
            bl_border_receive(&network->exchange, shape->border);
        BL_RECORD(network->plan, gossip, .links = network->stretch_links[s],
                  .schedule = shape->schedules[s], .strength = call.lazy ? 0.5 : 1,
                  .out = rows_in(network, s, call.out), .halo = shape->border.rows,
                  .mixed = sum_in(network, s, call.mixed), .local = sum_in(network, s, call.local));
        network->latest[s] = bl_last_recorded(network->plan, BL_KERNEL_gossip);
    }
    bl_charge(network->plan,
              (bl_cost){.floats = (double)(call.floats ? call.floats : call.out.length)});
}

void bl_gossip_then(bl_network *network, bl_vec out, bl_sum sum)
{
    const bl_gossip_args *last = bl_last_recorded(network->plan, BL_KERNEL_gossip);
    if (!last || last->sequel_count == BL_GOSSIP_SEQUELS || last->out.length != out.length ||
        network->links.agents != out.rows) {
        bl_combine(network->plan, out, sum);
        return;
    }
    for (int s = 0; s < network->share.stretch_count; s++) {
        bl_gossip_args *gossip = network->latest[s];
        gossip->sequels[gossip->sequel_count].out = rows_in(network, s, out);
        gossip->sequels[gossip->sequel_count++].sum = sum_in(network, s, sum);
    }
}

/* Room for the values of other ranks' agents, then the mean. */
static bl_num halo_for(bl_network *network, bl_num num)
{
    const bool through_mean = network->graph.through_mean;
    const bl_num mean = through_mean ? bl_network_mean(network, num) : bl_const(0);
    const int64_t received = network->share.received;
    if (received == 0)
        return mean;
    const bl_num halo = bl_number(network->plan, received + 1, 0);
    if (through_mean && halo.data)
        bl_assign(network->plan, (bl_num){halo.data + received, 1, 1}, mean);
    return halo;
}

void bl_gossip_numbers(bl_network *network, bl_num *numbers, int count)
{
    bl_plan *plan = network->plan;
    for (int first = 0; first < count; first += BL_GOSSIP_NUMBERS) {
        bl_gossip_numbers_args args = {network->links,
                                       (int)bl_min_int(count - first, BL_GOSSIP_NUMBERS)};
        for (int n = 0; n < args.count; n++) {
            args.in[n] = numbers[first + n];
            args.halo[n] = halo_for(network, args.in[n]);
            args.out[n] = numbers[first + n] = bl_number(plan, network->links.agents, 0);
        }
        bl_border_trade_numbers(&network->exchange, &args);
        BL_RECORD_ARGS(plan, gossip_numbers, &args);
    }
    bl_charge(plan, (bl_cost){.floats = count});
}

void bl_network_average(bl_network *network, bl_vec out, bl_vec in)
{
    bl_average(network->plan, out, in);
    bl_ranks_average(network->plan, network->ranks, network->share.agents, out);
}

bl_num bl_network_mean(bl_network *network, bl_num num)
{
    return bl_ranks_mean(network->plan, network->ranks, network->share.agents,
                         bl_mean(network->plan, num));
}

bl_num bl_network_max(bl_network *network, bl_num num)
{
    return bl_ranks_total(network->plan, network->ranks, BL_TOTAL_MAX,
                          bl_total(network->plan, BL_TOTAL_MAX, num));
}
