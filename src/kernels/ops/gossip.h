/* Gossip. Agent i forms s_i + the sum over its links of w_ij (s_j - s_i). Unlike W s with rounded
 * weights, this keeps the mean over the agents, and a link that is down just has no weight. */
#pragma once

#include "types.h"

#define BL_GOSSIP_KERNELS(X) X(gossip) X(gossip_numbers) X(drop_links) X(pack_rows)

/* A neighbour numbered `agents` or more is a row of the halo: values that the agents here read but
 * do not hold. The mean over all agents is such a row, which makes dense graphs cheap. */
typedef struct {
    int64_t agents;
    const int64_t *offsets; /* agents + 1 */
    const int32_t *neighbours;
    void *weights; /* reals */
} bl_links;

/* How to gossip in place, reading and writing each row once.
 *
 * A task takes `piece` columns of `segment` consecutive agents. It forms their sums in a window of
 * its own, `reach` agents ahead of the one that it mixes. Rows that someone needs from further off
 * or from another segment are staged before any task starts, `band` columns at a time. */
typedef struct {
    int64_t segment, reach, window; /* in agents */
    int64_t piece, band;            /* in columns */
    int64_t window_stride, staged_stride;
    int64_t staged_count;
    const int32_t *staged; /* the agents and halo rows to stage */
    /* Where a sum lies, by agent and by link: a row of the window, or ~row of the staged ones. */
    const int32_t *places, *link_places;
    /* On the CPU, short rows go flat: all sums lie end to end by number, and only the halo's are
     * staged. */
    bool flat;
} bl_gossip_schedule;

enum { BL_FLAT_ROW_BYTES = 64 };

/* On a GPU the window is a whole segment, in shared memory. */
enum { BL_GPU_SEGMENT = 64, BL_GPU_PIECE_BYTES = 512 };

enum { BL_GOSSIP_SEQUELS = 2 };

/* out = W mixed + local, with the weights times `strength`; then each sequel's out = sum. Scratch:
 * the staged rows, then on the CPU a window per thread. */
typedef struct {
    bl_links links;
    bl_gossip_schedule schedule;
    double strength;
    bl_vec out, halo;
    bl_sum mixed, local;
    int sequel_count;
    struct {
        bl_vec out;
        bl_sum sum;
    } sequels[BL_GOSSIP_SEQUELS];
} bl_gossip_args;

enum { BL_GOSSIP_NUMBERS = 6 };

/* out = W in, for `count` numbers. Inputs have a row per agent and a factor of 1, and are no
 * outputs. */
typedef struct {
    bl_links links;
    int count;
    bl_num out[BL_GOSSIP_NUMBERS], in[BL_GOSSIP_NUMBERS], halo[BL_GOSSIP_NUMBERS];
} bl_gossip_numbers_args;

/* Sets each weight to 0 with probability `chance`, alike at both ends, and else to `when_up`. */
typedef struct {
    bl_links links;
    int64_t all_agents, first_agent;
    const int32_t *ends; /* by link: the neighbour's number among all agents */
    const void *when_up; /* reals */
    double chance;
    uint64_t seed;
    bl_num round;
} bl_drop_links_args;

/* Row r of `out` is the sum at agents[r], rounded as a gossip rounds it. */
typedef struct {
    bl_vec out;
    const int32_t *agents;
    bl_sum sum;
} bl_pack_rows_args;
