/* The kinds of graph that a config can name. */
#pragma once

#include "network/topology.h"

#define BL_TOPOLOGY_NAMES                                                                      \
    "ring|grid|torus|ladder|exponential|star|complete|erdos-renyi|random-regular|small-world|" \
    "edges"

/* The random families. Each adds to a list that knows its number of nodes, and `attempt` picks one
 * of many independent graphs. */

typedef struct {
    uint64_t seed, attempt;
} bl_graph_draw;

void bl_draw_erdos_renyi(bl_edge_list *list, bl_graph_draw draw, double prob);
void bl_draw_regular(bl_edge_list *list, bl_graph_draw draw, int64_t degree);
void bl_draw_small_world(bl_edge_list *list, bl_graph_draw draw, int64_t degree, double rewire);

/* What a topology is given, and what it fills in. */
typedef struct {
    const bl_network_settings *settings;
    int64_t agents;
    bl_graph_draw draw;
    bl_edge_list list;
    double gap;
    double weight; /* of every link; 0: Metropolis weights */
    bl_error *err;
} bl_sketch;

typedef struct {
    bl_topology about;
    bl_status (*sketch)(bl_sketch *);
    bool random;
} bl_family;

/* In the order of BL_TOPOLOGY_NAMES. */
extern const bl_family bl_families[];
