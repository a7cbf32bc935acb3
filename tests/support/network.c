#include "support/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bl_status build(bl_pool *pool, const char *section, uint64_t seed, bl_network **out,
                       bl_error *err)
{
    bl_node *node;
    void *options;
    BL_TRY(bl_node_parse(pool, section, strlen(section), "test", NULL, &node, err));
    BL_TRY(bl_options_read(pool, &bl_network_options, node, "network", "", &options, err));
    return bl_network_new(options, seed, out, err);
}

bl_status try_network(const char *section, uint64_t seed, bl_network **out, bl_error *err)
{
    bl_pool pool = {0};
    const bl_status status = build(&pool, section, seed, out, err);
    bl_pool_clear(&pool);
    return status;
}

bl_network *test_network(const char *format, ...)
{
    char section[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(section, sizeof section, format, args);
    va_end(args);
    bl_network *network;
    MUST(try_network(section, 1, &network, &err));
    return network;
}

double *mixing_matrix(bl_network *network)
{
    const int64_t n = bl_network_describe(network).agents;
    double *matrix = calloc((size_t)(n * n), sizeof *matrix);
    cr_assert(matrix);
    for (int64_t i = 0; i < n; i++)
        matrix[i * n + i] = 1;
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    bl_network_open(network, plan);
    const bl_vec rows = bl_vector(plan, n, n);
    bl_write_vector(plan, rows, matrix);
    bl_begin(plan);
    bl_network_begin_round(network);
    bl_gossip(network, (bl_gossip_call){rows, BL_SUM(bl_plus(rows))});
    run_recorded(plan);
    MUST(bl_read_vector(plan, rows, matrix, &err));
    bl_plan_free(plan);
    return matrix;
}
