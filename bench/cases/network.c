/* Gossip, and whole rounds of the solvers on networks. */
#include "network/network.h"
#include "harness/bench.h"

#include <string.h>

static const char *const topologies[] = {"ring", "torus",    "exponential",
                                         "star", "complete", "random-regular"};
enum { TOPOLOGIES = sizeof topologies / sizeof *topologies };

static bl_status open_network(bench_context *bench, const char *topology, int agents,
                              bl_network **out, bl_error *err)
{
    const char *text = bl_pool_printf(&bench->pool, "{agents: %d, topology: %s}", agents, topology);
    bl_node *section;
    void *options;
    BL_TRY(bl_node_parse(&bench->pool, text, strlen(text), "bench", NULL, &section, err));
    BL_TRY(
        bl_options_read(&bench->pool, &bl_network_options, section, "network", "", &options, err));
    BL_TRY(bl_network_new(options, 1, out, err));
    bl_network_open(*out, bench->plan);
    return BL_OK;
}

static double far_links(const char *topology, int agents)
{
    if (strcmp(topology, "exponential") == 0)
        return 2 * log2(agents);
    return strcmp(topology, "random-regular") == 0 ? 4 : 0;
}

/* b = W (b - a d) on each topology. */
static bl_status time_gossip(bench_context *bench, int agents, int length, bl_error *err)
{
    bl_plan *plan = bench->plan;
    const bl_vec b = bl_vector(plan, agents, length), d = bl_vector_like(plan, b);
    const bl_num a = bl_number(plan, agents, 0.1);
    const double bytes = (double)agents * length * bench->real_size;
    for (int t = 0; t < TOPOLOGIES; t++) {
        const char *label = bl_pool_printf(&bench->pool, "%dx%d/%s", agents, length, topologies[t]);
        if (!bench_wants(bench, label))
            continue;
        /* Pages that were never written are all one page, and would be read from cache. */
        bl_begin(plan);
        bl_clear(plan, d);
        BL_TRY(bl_replay(plan, bl_end(plan), 1, err));

        bl_network *network;
        BL_TRY(open_network(bench, topologies[t], agents, &network, err));
        bl_begin(plan);
        bl_gossip(network, (bl_gossip_call){b, BL_SUM(bl_plus(b), bl_less(a, d))});
        bl_network_free(network);
        bench_work work = {.read = 2 * bytes, .written = bytes, .footprint = 2 * bytes};
        /* Neighbours that lie far off cost a gather each, unless the rows are cut into pieces. */
        if (length < 256)
            work.gathers = far_links(topologies[t], agents) * bytes / 64;
        BL_TRY(bench_program(bench, label, bl_end(plan), work, err));
    }
    return BL_OK;
}

BENCH_CASE(gossip, "gossip")
{
    const int shapes[][2] = {{8, 7840},  {64, 7840},  {512, 7840}, {4096, 7840},
                             {1000, 50}, {10000, 50}, {100000, 50}};
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
        BL_TRY(time_gossip(bench, shapes[s][0], shapes[s][1], err));
    return BL_OK;
}

static bl_status time_rounds(bench_context *bench, const char *problem, const char *solver,
                             const char *topology, int agents, bench_work work, bl_error *err)
{
    const char *label = bl_pool_printf(&bench->pool, "%s/%s/%d", solver, topology, agents);
    const char *config = bl_pool_printf(
        &bench->pool, "{problem: %s, solver: %s, network: {agents: %d, topology: %s}}", problem,
        solver, agents, topology);
    return bench_steps(bench, label, config, work, err);
}

BENCH_CASE(quadratic_rounds, "rounds/quadratic")
{
    const char *const solvers[] = {"adasdbo", "adasdbo+", "sldbo", "d-soba", "sparkle",
                                   "dbo",     "ma-dsbo",  "mdbo",  "soba",   "fsla"};
    for (size_t s = 0; s < sizeof solvers / sizeof *solvers; s++)
        BL_TRY(time_rounds(bench, "quadratic", solvers[s], "ring", 1024, (bench_work){0}, err));
    for (int t = 0; t < TOPOLOGIES; t++)
        for (int agents = 1000; agents <= 100000; agents *= 10)
            BL_TRY(time_rounds(bench, "quadratic", "adasdbo", topologies[t], agents,
                               (bench_work){0}, err));
    return BL_OK;
}

/* An agent takes 400 images forwards and backwards through 192 x 32 weights. */
BENCH_CASE(meta_rounds, "rounds/meta-learning")
{
    for (int agents = 8; agents <= 512; agents *= 8)
        BL_TRY(time_rounds(bench, "meta-learning", "adasdbo", "ring", agents,
                           (bench_work){.flops = 4.0 * agents * 400 * 192 * 32}, err));
    return BL_OK;
}
