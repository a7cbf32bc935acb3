/* The edges of each kind of graph, and its spectral gap where that has a closed form. */
#include "network/families.h"

#include <inttypes.h>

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

static bl_status check_size(const bl_sketch *graph, double mean_degree)
{
    const double edges = mean_degree * (double)graph->agents / 2;
    if (edges > BL_MAX_EDGES)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "this graph has %.0f edges, and %d at most can be stored one by one", edges,
                       BL_MAX_EDGES);
    return BL_OK;
}

static void add_lattice(bl_sketch *graph, int64_t rows, bool wrapped)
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

static bl_status ring(bl_sketch *graph)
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

static bl_status lattice_rows(const bl_sketch *graph, int64_t *rows)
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
static void add_grid(bl_sketch *graph, int64_t rows)
{
    const int64_t across = bl_min_int(rows, graph->agents / rows), along = graph->agents / across;
    add_lattice(graph, rows, false);
    if (across <= 2 && along >= 3)
        graph->gap = cycle_mode(1, 2 * along) / (double)(across + 2);
}

static bl_status grid(bl_sketch *graph)
{
    int64_t rows;
    BL_TRY(lattice_rows(graph, &rows));
    add_grid(graph, rows);
    return BL_OK;
}

static bl_status ladder(bl_sketch *graph)
{
    if (graph->agents % 2 != 0 && graph->agents > 1)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "a ladder needs an even number of agents, not %" PRId64, graph->agents);
    add_grid(graph, bl_min_int(2, graph->agents));
    return BL_OK;
}

static bl_status torus(bl_sketch *graph)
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

static bl_status exponential(bl_sketch *graph)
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

static bl_status star(bl_sketch *graph)
{
    for (int64_t agent = 1; agent < graph->agents; agent++)
        bl_add_edge(&graph->list, 0, agent);
    graph->gap = 1 / (double)graph->agents;
    return BL_OK;
}

static bl_status complete(bl_sketch *graph)
{
    BL_TRY(check_size(graph, (double)graph->agents - 1));
    for (int64_t a = 0; a < graph->agents; a++)
        for (int64_t b = 0; b < a; b++)
            bl_add_edge(&graph->list, a, b);
    graph->gap = 1;
    return BL_OK;
}

static bl_status erdos_renyi(bl_sketch *graph)
{
    const double n = (double)graph->agents, given = graph->settings->prob;
    const double prob = isnan(given) ? fmin(1, 2 * log(n) / n) : given;
    BL_TRY(check_size(graph, prob * (n - 1)));
    bl_draw_erdos_renyi(&graph->list, graph->draw, prob);
    return BL_OK;
}

static bl_status degree_of(const bl_sketch *graph, int64_t *degree)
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

static bl_status random_regular(bl_sketch *graph)
{
    int64_t degree;
    BL_TRY(degree_of(graph, &degree));
    if (degree * graph->agents % 2 != 0)
        return bl_fail(graph->err, BL_ERR_CONFIG,
                       "in a regular graph, degree and agents cannot both be odd");
    bl_draw_regular(&graph->list, graph->draw, degree);
    return BL_OK;
}

static bl_status small_world(bl_sketch *graph)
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

static bl_status listed_edges(bl_sketch *graph)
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

static bl_status edges(bl_sketch *graph)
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

const bl_family bl_families[] = {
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
    return index < (int)(sizeof bl_families / sizeof *bl_families) ? &bl_families[index].about
                                                                   : NULL;
}
