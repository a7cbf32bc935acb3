/* From the options of the `network` section to a graph. */
#pragma once

#include "network/graph.h"
#include "network/network.h"

typedef struct {
    int64_t agents;
    int topology;
    double drop;
    int64_t seed;
    double self_weight, prob, rewire;
    int64_t rows, degree;
    const char *file;
    const bl_node *edges;
} bl_network_settings;

/* The graph lives in `pool`, which must be empty. */
bl_status bl_topology_graph(bl_pool *pool, const bl_network_settings *settings, uint64_t seed,
                            bl_graph *out, bl_error *err);
