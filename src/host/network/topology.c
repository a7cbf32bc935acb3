#include "network/topology.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TOPOLOGY_NAMES                                                                         \
    "ring|grid|torus|ladder|exponential|star|complete|erdos-renyi|random-regular|small-world|" \
    "edges"

#define OPTION(...) BL_OPTION(bl_network_settings, __VA_ARGS__)

static const bl_option options[] = {
    {OPTION(agents, INT, NULL, "how many agents; auto: the nodes of the given graph, or else 8"),
     .range = BL_FROM_TO(1, BL_MAX_AGENTS)},
    {OPTION(topology, CHOICE, "ring", "who talks to whom"), .choices = TOPOLOGY_NAMES},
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

/* What a topology is given, and what it fills in. */
typedef struct {
    const bl_network_settings *settings;
    int64_t agents;
    bl_graph_draw draw;
    bl_edge_list list;
    double gap;
    double weight; /* of every link; 0: Metropolis weights */
    bl_error *err;
} sketch;

/* 2 - 2 cos(2 pi k / n), the eigenvalues of a cycle's Laplacian, without the cancellation. */
static double cycle_mode(int64_t k, int64_t n)
{
    return pow(2 * sin(M_PI * (double)(k % n) / (double)n), 2);
}

/* From the least nonzero and the largest eigenvalue of the Laplacian, when weights are equal. */
static double gap_between(double weight, double least, double most)
{
    return fmin(weight * least, 2 - weight * most);
}

static bl_status check_size(const sketch *graph, double mean_degree)
{
    const double edges = mean_degree * (double)graph->agents / 2;
    if (edges > BL_MAX_EDGES)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "this graph has %.0f edges, and %d at most can be stored one by one", edges,
                       BL_MAX_EDGES);
    return BL_OK;
}

static void add_lattice(sketch *graph, int64_t rows, bool wrapped)
{
    const int64_t columns = graph->agents / rows;
    for (int64_t agent = 0; agent < graph->agents; agent++) {
        const int64_t row = agent / columns, column = agent % columns;
        if (wrapped || column + 1 < columns)
            bl_add_edge(&graph->list, agent, row * columns + (column + 1) % columns);
        if (wrapped || row + 1 < rows)
            bl_add_edge(&graph->list, agent, (row + 1) % rows * columns + column);
    }
}

static bl_status ring(sketch *graph)
{
    const int64_t n = graph->agents;
    const double self_weight = graph->settings->self_weight;
    if (!isnan(self_weight) && n < 3)
        return bl_fail(graph->err, BL_ERR_CONFIG, "self_weight needs a ring of 3 agents or more");
    add_lattice(graph, 1, true);
    if (n >= 3) {
        graph->weight = isnan(self_weight) ? 1.0 / 3 : (1 - self_weight) / 2;
        graph->gap = gap_between(graph->weight, cycle_mode(1, n), cycle_mode(n / 2, n));
    }
    return BL_OK;
}

static bl_status lattice_rows(const sketch *graph, int64_t *rows)
{
    *rows = graph->settings->rows;
    if (*rows == BL_UNSET)
        for (*rows = (int64_t)sqrt((double)graph->agents); graph->agents % *rows != 0;)
            --*rows;
    if (graph->agents % *rows != 0)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "rows (%" PRId64 ") must divide agents (%" PRId64 ")", *rows, graph->agents);
    return BL_OK;
}

/* The slowest mode of a path or a ladder is constant across it, and meets only equal weights. */
static void add_grid(sketch *graph, int64_t rows)
{
    const int64_t across = bl_min_int(rows, graph->agents / rows), along = graph->agents / across;
    add_lattice(graph, rows, false);
    if (across <= 2 && along >= 3)
        graph->gap = cycle_mode(1, 2 * along) / (double)(across + 2);
}

static bl_status grid(sketch *graph)
{
    int64_t rows;
    BL_TRY(lattice_rows(graph, &rows));
    add_grid(graph, rows);
    return BL_OK;
}

static bl_status ladder(sketch *graph)
{
    if (graph->agents % 2 != 0 && graph->agents > 1)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "a ladder needs an even number of agents, not %" PRId64, graph->agents);
    add_grid(graph, bl_min_int(2, graph->agents));
    return BL_OK;
}

static bl_status torus(sketch *graph)
{
    int64_t rows;
    BL_TRY(lattice_rows(graph, &rows));
    add_lattice(graph, rows, true);
    const int64_t sides[] = {rows, graph->agents / rows};
    double degree = 0, least = INFINITY, most = 0;
    for (int s = 0; s < 2; s++)
        if (sides[s] > 1) {
            const double share = sides[s] == 2 ? 0.5 : 1; /* its two ways round are one edge */
            degree += 2 * share;
            least = fmin(least, share * cycle_mode(1, sides[s]));
            most += share * cycle_mode(sides[s] / 2, sides[s]);
        }
    graph->gap = gap_between(1 / (1 + degree), least, most);
    return BL_OK;
}

static bl_status exponential(sketch *graph)
{
    const int64_t n = graph->agents;
    double degree = 0, shares[32], least = INFINITY, most = 0;
    int hops = 0;
    BL_TRY(check_size(graph, 2 * ceil(log2((double)n))));
    for (int64_t hop = 1; hop < n; hop *= 2) {
        for (int64_t agent = 0; agent < n; agent++)
            bl_add_edge(&graph->list, agent, (agent + hop) % n);
        /* If the way back is a hop too, the two give the same edges. */
        shares[hops] = ((n - hop) & (n - hop - 1)) == 0 ? 0.5 : 1;
        degree += 2 * shares[hops++];
    }
    for (int64_t k = 1; k <= n / 2; k++) {
        double mode = 0;
        for (int h = 0; h < hops; h++)
            mode += shares[h] * cycle_mode(k << h, n);
        least = fmin(least, mode);
        most = fmax(most, mode);
    }
    graph->gap = gap_between(1 / (1 + degree), least, most);
    return BL_OK;
}

static bl_status star(sketch *graph)
{
    for (int64_t agent = 1; agent < graph->agents; agent++)
        bl_add_edge(&graph->list, 0, agent);
    graph->gap = 1 / (double)graph->agents;
    return BL_OK;
}

static bl_status complete(sketch *graph)
{
    BL_TRY(check_size(graph, (double)graph->agents - 1));
    for (int64_t a = 0; a < graph->agents; a++)
        for (int64_t b = 0; b < a; b++)
            bl_add_edge(&graph->list, a, b);
    graph->gap = 1;
    return BL_OK;
}

static bl_status erdos_renyi(sketch *graph)
{
    const double n = (double)graph->agents, given = graph->settings->prob;
    const double prob = isnan(given) ? fmin(1, 2 * log(n) / n) : given;
    BL_TRY(check_size(graph, prob * (n - 1)));
    bl_draw_erdos_renyi(&graph->list, graph->draw, prob);
    return BL_OK;
}

static bl_status degree_of(const sketch *graph, int64_t *degree)
{
    *degree = graph->settings->degree;
    if (*degree == BL_UNSET)
        *degree = bl_min_int(4, graph->agents - 1);
    if (*degree >= graph->agents)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "degree (%" PRId64 ") must be less than agents (%" PRId64 ")", *degree,
                       graph->agents);
    return check_size(graph, (double)*degree);
}

static bl_status random_regular(sketch *graph)
{
    int64_t degree;
    BL_TRY(degree_of(graph, &degree));
    if (degree * graph->agents % 2 != 0)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "in a regular graph, degree and agents cannot both be odd");
    bl_draw_regular(&graph->list, graph->draw, degree);
    return BL_OK;
}

static bl_status small_world(sketch *graph)
{
    int64_t degree;
    BL_TRY(degree_of(graph, &degree));
    if (degree % 2 != 0 && graph->settings->degree != BL_UNSET)
        return bl_fail(graph->err, BL_ERR_CONFIG, "a small-world graph needs an even degree");
    const double rewire = graph->settings->rewire;
    bl_draw_small_world(&graph->list, graph->draw, degree + degree % 2,
                        isnan(rewire) ? 0.1 : rewire);
    return BL_OK;
}

static bl_status listed_edges(sketch *graph)
{
    const bl_node *node = graph->settings->edges;
    const bool sized = graph->settings->agents != BL_UNSET;
    const int64_t limit = sized ? graph->agents : BL_MAX_AGENTS;
    int64_t shape[] = {0, 2};
    double *ends;
    BL_TRY(bl_node_numbers(graph->list.pool, node, 2, shape, &ends, graph->err));
    graph->list.nodes = sized ? graph->agents : 1;
    for (int64_t i = 0; i < 2 * shape[0]; i++) {
        if (ends[i] < 0 || ends[i] >= (double)limit || ends[i] != floor(ends[i]))
            return bl_node_fail(node->items[i / 2], graph->err,
                                "an edge must join two agents numbered from 0 to %" PRId64,
                                limit - 1);
        graph->list.nodes = bl_max_int(graph->list.nodes, (int64_t)ends[i] + 1);
        if (i % 2)
            bl_add_edge(&graph->list, (int64_t)ends[i - 1], (int64_t)ends[i]);
    }
    return BL_OK;
}

static bl_status edges(sketch *graph)
{
    const bl_network_settings *settings = graph->settings;
    if (!settings->file == !settings->edges)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "the topology `edges` takes either `file` or a list `edges`");
    if (settings->edges)
        return listed_edges(graph);
    BL_TRY(bl_read_edges(settings->file, &graph->list, graph->err));
    if (settings->agents != BL_UNSET && settings->agents != graph->list.nodes)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "%s has %" PRId64 " nodes, but agents is %" PRId64
                       ": leave agents out to take the file's number",
                       settings->file, graph->list.nodes, settings->agents);
    return BL_OK;
}

typedef struct {
    bl_topology about;
    bl_status (*sketch)(sketch *);
    bool random;
} family;

/* In the order of TOPOLOGY_NAMES. */
static const family families[] = {
    {{"ring", "each agent to the next, in a circle", "self_weight"}, ring},
    {{"grid", "rows and columns", "rows"}, grid},
    {{"torus", "the grid, wrapped both ways", "rows"}, torus},
    {{"ladder", "the grid with two rows", ""}, ladder},
    {{"exponential", "each agent to those 1, 2, 4, ... places on", ""}, exponential},
    {{"star", "agent 0 to all others", ""}, star},
    {{"complete", "all pairs", ""}, complete},
    {{"erdos-renyi", "each pair with the same chance", "prob"}, erdos_renyi, true},
    {{"random-regular", "a random graph with equal degrees", "degree"}, random_regular, true},
    {{"small-world", "a thick ring with some edges moved", "degree|rewire"}, small_world, true},
    {{"edges", "a graph from a file or a list", "file|edges"}, edges},
};

const bl_topology *bl_topology_at(int index)
{
    return index < (int)(sizeof families / sizeof *families) ? &families[index].about : NULL;
}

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
        const family *taker = families;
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

static bl_status refuse_disconnected(const family *kind, const sketch *graph, int64_t node)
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
static bl_status attempt(bl_pool *pool, const family *kind, sketch *graph, bl_graph *out,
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
    const family *kind = &families[settings->topology];
    const int64_t agents = settings->agents == BL_UNSET ? 8 : settings->agents;
    if ((kind->sketch == star || kind->sketch == complete) && agents > 2 && settings->drop == 0)
        return link_through_mean(pool, agents, kind->sketch == star, out, err);
    for (uint64_t count = 0;; count++) {
        bl_pool scratch = {0};
        sketch graph = {settings, agents, {seed, count}, {&scratch, agents}, NAN, .err = err};
        bool again = false;
        const bl_status status = attempt(pool, kind, &graph, out, &again);
        bl_pool_clear(&scratch);
        if (!again)
            return status;
        bl_pool_clear(pool);
    }
}
