#include "network/schedule.h"
#include "network/topology.h"

#include <stdlib.h>

/* A run gossips rows of two lengths, those of x and y. */
enum { SCHEDULES = 4 };

struct bl_network {
    bl_pool pool;
    bl_graph graph;
    const char *topology;
    double drop;
    uint64_t seed;

    bl_plan *plan;
    bl_links links;
    const void *when_up; /* the weights of links that can drop */
    bl_num round;
    int scheduled;
    struct {
        int64_t length;
        bl_gossip_schedule schedule;
    } schedules[SCHEDULES];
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
    if (status == BL_OK)
        *out = network;
    else
        bl_network_free(network);
    return status;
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

void bl_network_open(bl_network *network, bl_plan *plan)
{
    const bl_graph *graph = &network->graph;
    const int64_t links = graph->offsets[graph->agents];
    network->plan = plan;
    network->scheduled = 0;
    network->links =
        (bl_links){.agents = graph->agents,
                   .offsets = bl_device_copy(plan, graph->offsets, graph->agents + 1, sizeof links),
                   .neighbours = bl_device_copy(plan, graph->neighbours, links, sizeof(int32_t)),
                   .weights = bl_device_reals(plan, graph->weights, links)};
    if (network->drop > 0) {
        network->when_up = bl_device_reals(plan, graph->weights, links);
        network->round = bl_keep_number(plan, "network_round", bl_number(plan, 1, 0));
    }
}

void bl_network_begin_round(bl_network *network)
{
    if (network->drop == 0)
        return;
    bl_plan *plan = network->plan;
    BL_RECORD(plan, drop_links, .links = network->links, .when_up = network->when_up,
              .chance = network->drop, .seed = network->seed, .round = network->round);
    bl_assign(plan, network->round, bl_add(plan, network->round, bl_const(1)));
}

static bl_gossip_schedule schedule_for(bl_network *network, int64_t length)
{
    for (int s = 0; s < network->scheduled; s++)
        if (network->schedules[s].length == length)
            return network->schedules[s].schedule;
    const bl_gossip_schedule schedule = bl_schedule_gossip(network->plan, &network->graph, length);
    if (network->scheduled < SCHEDULES) {
        network->schedules[network->scheduled].length = length;
        network->schedules[network->scheduled++].schedule = schedule;
    }
    return schedule;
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
static bl_vec mean_of_mixed(bl_network *network, bl_gossip_call *call)
{
    bl_plan *plan = network->plan;
    const bl_term *terms = call->mixed.terms;
    if (terms[1].vec.data || terms[0].times.data || terms[0].times.factor != 1) {
        const bl_vec formed =
            reads(&call->local, call->out) ? bl_vector_like(plan, call->out) : call->out;
        bl_combine(plan, formed, call->mixed);
        call->mixed = BL_SUM(bl_plus(formed));
    }
    const bl_vec mean = bl_vector(plan, 1, call->out.length);
    bl_network_average(network, mean, terms[0].vec);
    return mean;
}

void bl_gossip(bl_network *network, bl_gossip_call call)
{
    const bl_vec halo = network->graph.through_mean ? mean_of_mixed(network, &call) : (bl_vec){0};
    const bl_gossip_schedule schedule = schedule_for(network, call.out.length);
    BL_RECORD(network->plan, gossip, .links = network->links, .schedule = schedule,
              .strength = call.lazy ? 0.5 : 1, .out = call.out, .halo = halo, .mixed = call.mixed,
              .local = call.local);
    bl_charge(network->plan,
              (bl_cost){.floats = (double)(call.floats ? call.floats : call.out.length)});
}

void bl_gossip_then(bl_network *network, bl_vec out, bl_sum sum)
{
    bl_gossip_args *last = bl_last_recorded(network->plan, BL_KERNEL_gossip);
    if (!last || last->sequel_count == BL_GOSSIP_SEQUELS || last->out.length != out.length ||
        last->out.rows != out.rows) {
        bl_combine(network->plan, out, sum);
        return;
    }
    last->sequels[last->sequel_count].out = out;
    last->sequels[last->sequel_count++].sum = sum;
}

void bl_gossip_numbers(bl_network *network, bl_num *numbers, int count)
{
    bl_plan *plan = network->plan;
    for (int first = 0; first < count; first += BL_GOSSIP_NUMBERS) {
        bl_gossip_numbers_args args = {network->links,
                                       (int)bl_min_int(count - first, BL_GOSSIP_NUMBERS)};
        for (int n = 0; n < args.count; n++) {
            args.in[n] = numbers[first + n];
            if (network->graph.through_mean)
                args.halo[n] = bl_network_mean(network, args.in[n]);
            args.out[n] = numbers[first + n] = bl_number(plan, network->links.agents, 0);
        }
        BL_RECORD_ARGS(plan, gossip_numbers, &args);
    }
    bl_charge(plan, (bl_cost){.floats = count});
}

void bl_network_average(bl_network *network, bl_vec out, bl_vec in)
{
    bl_average(network->plan, out, in);
}

bl_num bl_network_mean(bl_network *network, bl_num num)
{
    return bl_mean(network->plan, num);
}

bl_num bl_network_max(bl_network *network, bl_num num)
{
    return bl_total(network->plan, BL_TOTAL_MAX, num);
}
