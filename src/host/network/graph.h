/* Undirected, connected graphs with mixing weights, on the host. */
#pragma once

#include "data/text.h"

/* Numbering pairs of agents for the random generator needs their count below 2^24. */
enum { BL_MAX_AGENTS = 10000000, BL_MAX_EDGES = 100000000 };

typedef struct {
    int32_t a, b;
} bl_edge;

/* Edges in any order, with loops and repeats. */
typedef struct {
    bl_pool *pool;
    int64_t nodes, count, capacity;
    bl_edge *items;
    bool overflowed;
    /* What the user calls each node: its name, or else its number counted from `first_number`. */
    const bl_span *names;
    int64_t first_number;
} bl_edge_list;

/* A failure is kept in the list, for bl_graph_build to report. */
void bl_add_edge(bl_edge_list *list, int64_t a, int64_t b);

/* Reads an edge list or a Matrix Market file into an empty list. */
bl_status bl_read_edges(const char *path, bl_edge_list *list, bl_error *err);

/* Each agent's links, by rising neighbour. W_ii is what they leave of 1. */
typedef struct {
    int64_t agents, edges;
    int64_t *offsets;
    int32_t *neighbours;
    double *weights;
    /* The links are not the edges: some lead to node `agents`, the mean over all agents. */
    bool through_mean;
    int64_t halo; /* in a part of a graph: how many nodes after the agents a link may lead to */
    double gap;   /* NAN where no closed form is known */
} bl_graph;

/* Allocates the arrays, for `links` links. */
bl_status bl_graph_new(bl_pool *pool, int64_t agents, int64_t links, bl_graph *out, bl_error *err);

/* Gives the distinct edges Metropolis weights. */
bl_status bl_graph_build(bl_pool *pool, const bl_edge_list *list, bl_graph *out, bl_error *err);

/* `*node` is the first node outside the largest component, or -1 if the graph is connected. */
bl_status bl_graph_find_cut_off(const bl_graph *graph, int64_t *node, bl_error *err);

/* An upper estimate of the spectral gap. */
bl_status bl_graph_estimate_gap(const bl_graph *graph, double *gap, bl_error *err);
