#include "network/families.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define OPTION(...) BL_OPTION(bl_network_settings, __VA_ARGS__)

static const bl_option options[] = {
    {OPTION(agents, INT, NULL, "how many agents; auto: the nodes of the given graph, or else 8"),
     .range = BL_FROM_TO(1, BL_MAX_AGENTS)},
    {OPTION(topology, CHOICE, "ring", "who talks to whom"), .choices = BL_TOPOLOGY_NAMES},
    {OPTION(drop, REAL, "0", "the chance that a link is down in a round"),
     .range = {0, 1, .below = true}},
    {OPTION(seed, INT, NULL, "draws a random graph and the links that drop; auto: run.seed"),
     .range = BL_AT_LEAST(0)},
    {OPTION(self_weight, REAL, NULL, "ring: an agent's weight on itself; auto: 1/3"),
     .range = {0, 1, true, true}},
    {OPTION(rows, INT, NULL, "grid, torus: a divisor of agents; auto: the nearest to a square"),
     .range = BL_AT_LEAST(1)},
    {OPTION(prob, REAL, NULL, "erdos-renyi: the chance of each edge; auto: 2 ln(agents) / agents"),
     .range = {0, 1, .above = true}},
    {OPTION(degree, INT, NULL, "random-regular, small-world: links per agent; auto: 4"),
     .range = BL_FROM_TO(2, 256)},
    {OPTION(rewire, REAL, NULL, "small-world: the chance that an edge is moved; auto: 0.1"),
     .range = BL_FROM_TO(0, 1)},
    {OPTION(file, PATH, NULL, "edges: an edge list or a Matrix Market file")},
    {OPTION(edges, NODE, NULL, "edges: pairs of agents numbered from 0, in place of a file")},
    {0}};

const bl_option_set bl_network_options = {sizeof(bl_network_settings), {options}};

static bl_status refuse_foreign_options(const bl_network_settings *settings, bl_error *err)
{
    const bl_topology *about = bl_topology_at(settings->topology);
    const struct {
        const char *name;
        bool given;
    } special[] = {{"self_weight", !isnan(settings->self_weight)},
                   {"rows", settings->rows != BL_UNSET},
                   {"prob", !isnan(settings->prob)},
                   {"degree", settings->degree != BL_UNSET},
                   {"rewire", !isnan(settings->rewire)},
                   {"file", settings->file != NULL},
                   {"edges", settings->edges != NULL}};
    for (size_t i = 0; i < sizeof special / sizeof *special; i++) {
        if (!special[i].given || strstr(about->options, special[i].name))
            continue;
        const bl_family *taker = bl_families;
        while (!strstr(taker->about.options, special[i].name))
            taker++;
        return bl_fail(err, BL_ERR_CONFIG, "the topology `%s` takes no `%s`; `%s` does",
                       about->name, special[i].name, taker->about.name);
    }
    return BL_OK;
}

/* Every weight of these two graphs is 1/n, so an agent that is linked to all others gets the mean.
 * One link to the mean then does for all of its own. */
static bl_status link_through_mean(bl_pool *pool, int64_t agents, bool is_star, bl_graph *out,
                                   bl_error *err)
{
    BL_TRY(bl_graph_new(pool, agents, agents, out, err));
    out->through_mean = true;
    out->edges = is_star ? agents - 1 : agents * (agents - 1) / 2;
    out->gap = is_star ? 1 / (double)agents : 1;
    for (int64_t agent = 0; agent < agents; agent++) {
        const bool leaf = is_star && agent > 0;
        out->offsets[agent + 1] = agent + 1;
        out->neighbours[agent] = leaf ? 0 : (int32_t)agents;
        out->weights[agent] = leaf ? 1 / (double)agents : 1;
    }
    return BL_OK;
}

static bl_status refuse_disconnected(const bl_family *kind, const bl_sketch *graph, int64_t node)
{
    const char *file = graph->settings->file;
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, graph->list.first_number + node);
    const bl_span name = graph->list.names ? graph->list.names[node] : bl_span_of(number);
    return bl_fail(graph->err, file ? BL_ERR_DATA : BL_ERR_CONFIG,
                   "%s%sthe graph is not connected: node %.*s is cut off from its largest part%s",
                   file ? file : "", file ? ": " : "", BL_SHOW(name),
                   kind->random ? "; give it more edges" : "");
}

/* A random graph that falls apart is drawn `again`, for as long as that stays quick. */
static bl_status attempt(bl_pool *pool, const bl_family *kind, bl_sketch *graph, bl_graph *out,
                         bool *again)
{
    BL_TRY(kind->sketch(graph));
    BL_TRY(bl_graph_build(pool, &graph->list, out, graph->err));
    int64_t cut_off;
    BL_TRY(bl_graph_find_cut_off(out, &cut_off, graph->err));
    if (cut_off >= 0) {
        const int64_t spent = (int64_t)graph->draw.attempt * (out->agents + out->edges + 10000);
        *again = kind->random && spent < 1000000;
        return refuse_disconnected(kind, graph, cut_off);
    }
    for (int64_t link = 0; graph->weight > 0 && link < 2 * out->edges; link++)
        out->weights[link] = graph->weight;
    out->gap = out->agents <= 2 ? 1 : graph->gap;
    return BL_OK;
}

bl_status bl_topology_graph(bl_pool *pool, const bl_network_settings *settings, uint64_t seed,
                            bl_graph *out, bl_error *err)
{
    BL_TRY(refuse_foreign_options(settings, err));
    const bl_family *kind = &bl_families[settings->topology];
    const int64_t agents = settings->agents == BL_UNSET ? 8 : settings->agents;
    const bool is_star = strcmp(kind->about.name, "star") == 0;
    if ((is_star || strcmp(kind->about.name, "complete") == 0) && agents > 2 && settings->drop == 0)
        return link_through_mean(pool, agents, is_star, out, err);
    for (uint64_t count = 0;; count++) {
        bl_pool scratch = {0};
        bl_sketch graph = {settings, agents, {seed, count}, {&scratch, agents}, NAN, .err = err};
        bool again = false;
        const bl_status status = attempt(pool, kind, &graph, out, &again);
        bl_pool_clear(&scratch);
        if (!again)
            return status;
        bl_pool_clear(pool);
    }
}
