/* One process's share of the graph, on the host.
 *
 * Its agents read all others from the border, whose rows are: those received from other ranks, by
 * rising agent; the mean over all agents; and those packed here, the sent ones first. */
#pragma once

#include "network/graph.h"
#include "network/ranks.h"

typedef struct {
    int rank;
    int64_t sent, received; /* rows, which follow those of the peer before */
} bl_peer;

/* Consecutive agents that are mixed together. Neighbours outside are rows of the border. */
typedef struct {
    int64_t first; /* among the agents held */
    bl_graph graph;
} bl_stretch;

enum { BL_STRETCHES = 3 };

typedef struct {
    bl_agents agents;
    bl_graph held;       /* its halo ends with the mean */
    const int32_t *ends; /* by link: the neighbour's number among all agents */

    int64_t received, sent, packed_count;
    int32_t *packed; /* the held agent of each packed row */
    int peer_count;
    bl_peer *peers;

    int stretch_count; /* the first of several is the interior, which reads no received row */
    bl_stretch stretches[BL_STRETCHES];
} bl_share;

/* The share of a process that holds every agent. */
bl_share bl_whole_share(const bl_graph *graph);

/* The share lives in `pool`, and points into the graph. */
bl_status bl_share_graph(bl_pool *pool, const bl_graph *graph, const bl_ranks *ranks, bl_share *out,
                         bl_error *err);
