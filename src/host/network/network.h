/* The agents' graph, and the gossip over it that solvers record. */
#pragma once

#include "core/options.h"
#include "network/ranks.h"

typedef struct bl_network bl_network;

/* The `network` section of a config, its `seed` included. */
extern const bl_option_set bl_network_options;

typedef struct {
    const char *name, *help;
    const char *options; /* those that it takes beyond the common ones: "first|second" */
} bl_topology;

/* NULL past the last. */
const bl_topology *bl_topology_at(int index);

/* Builds the graph on the host. NULL options give one agent. `seed` is the run's. On failure `*out`
 * is NULL. */
bl_status bl_network_new(const void *options, uint64_t seed, bl_network **out, bl_error *err);
void bl_network_free(bl_network *network);

/* Keeps this rank's range of the agents, which it gives; all of them with NULL ranks. Call it
 * before bl_network_open. The network must then outlive the plan's programs. */
bl_status bl_network_split(bl_network *network, bl_ranks *ranks, bl_agents *held, bl_error *err);

typedef struct {
    const char *topology;
    int64_t agents, edges;
    uint64_t digest; /* changes when the links do */
} bl_network_facts;

bl_network_facts bl_network_describe(const bl_network *network);

/* The spectral gap of W with every link up. Without a closed form it is `estimated` from above, by
 * an iteration that stops within about a second. */
bl_status bl_network_gap(const bl_network *network, double *gap, bool *estimated, bl_error *err);

/* Puts the links on the plan, on which all that follows records. Faults go to the plan. */
void bl_network_open(bl_network *network, bl_plan *plan);

/* Draws the links that are up until the next such call. A round starts with it. */
void bl_network_begin_round(bl_network *network);

/* Each gossip charges what one agent broadcasts. Its operands have a row per agent held. */

typedef struct {
    bl_vec out; /* may be among the terms */
    bl_sum mixed, local;
    bool lazy;      /* V = (I + W) / 2 in place of W */
    int64_t floats; /* the length of a row without its padding; 0: as stored */
} bl_gossip_call;

/* out = W mixed + local. */
void bl_gossip(bl_network *network, bl_gossip_call call);

/* bl_combine, done in the same pass over memory if it directly follows a gossip. */
void bl_gossip_then(bl_network *network, bl_vec out, bl_sum sum);

/* Replaces each of the handles by a new number: W times the old one. They have a row per agent
 * held, and are not bl_scaled. */
void bl_gossip_numbers(bl_network *network, bl_num *numbers, int count);

/* Over all the agents of the run, into one row. They are free, so they are for monitoring. */
void bl_network_average(bl_network *network, bl_vec out, bl_vec in);
bl_num bl_network_mean(bl_network *network, bl_num num);
bl_num bl_network_max(bl_network *network, bl_num num);
