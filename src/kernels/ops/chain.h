/* The hard instances of arXiv:2511.22331.
 *
 * In the order z_0, w_0,0 .. w_0,K-1, z_1, ... an entry of y meets only its two neighbours. That
 * order is cut into BL_CHAIN_STRANDS strands of whole rows, a row being one z and its path of w,
 * and the strands are stored side by side. So a slot, which is one entry of each strand, fills a
 * cache line and a SIMD register for any K. The last strands end in zeros. x is stored as it is. */
#pragma once

#include "math/random.h"
#include "types.h"

#define BL_CHAIN_KERNELS(X) \
    X(chain_slope)          \
    X(chain_cross)          \
    X(chain_descend)        \
    X(chain_value)          \
    X(chain_exact)          \
    X(chain_progress)       \
    X(noisy_chain_reach)    \
    X(noisy_chain_slope)    \
    X(noisy_chain_draw)     \
    X(frame_reveal)

enum { BL_CHAIN_STRANDS = 8 };

typedef struct {
    int64_t path, nodes;           /* K and T */
    int64_t rows, slots;           /* in a strand */
    int64_t last_strand, last_row; /* where z_{T-1} lies */
    double mu_x, mu_y, cf, cg, a, b, beta, root_nu, q, r;
    double z_scale, x_scale; /* p = z_scale z and u = x_scale x */
} bl_chain;

/* Where row `node` is stored: z there, and w_k at k + 1 times BL_CHAIN_STRANDS further on. */
BL_INLINE int64_t bl_chain_place(const bl_chain *chain, int64_t node)
{
    return node % chain->rows * (chain->path + 1) * BL_CHAIN_STRANDS + node / chain->rows;
}

/* out = the y-gradient of the weighted losses. An absent x is 0, which gives Hessian products. */
typedef struct {
    bl_chain chain;
    bl_num f, g;
    bl_vec x, y, out;
} bl_chain_slope_args;

/* out = the x-gradient of the weighted losses at y - less. x and `less` may be absent. */
typedef struct {
    bl_chain chain;
    bl_num f, g;
    bl_vec x, y, less, out;
} bl_chain_cross_args;

/* An inner solve goes in rounds of up to BL_CHAIN_DEPTH steps. In a round each tile of slots works
 * alone, in cache, from a copy of as many of its neighbours' slots as there are steps. */
enum { BL_CHAIN_DEPTH = 32, BL_CHAIN_LEAST_TILE = 192 };
/* Up to this many slots, the lanes run side by side. */
enum { BL_CHAIN_SHORT = 4096 };

/* Scratch: bl_chain_workspace reals, for each lane if the chain is short. */
typedef struct {
    bl_chain chain;
    bl_vec x;
    bl_lane lanes[BL_LANES];
    int count;
    int64_t steps;
} bl_chain_descend_args;

/* The look-ahead point, then for each tile and side a copy of it and of the iterate. */
BL_INLINE int64_t bl_chain_workspace(const bl_chain *chain)
{
    const int64_t edges = bl_div_up(chain->slots, BL_CHAIN_LEAST_TILE) * 4 * BL_CHAIN_DEPTH;
    return (chain->slots + edges) * BL_CHAIN_STRANDS;
}

/* Each node's share of the weighted losses. */
typedef struct {
    bl_chain chain;
    bl_num f, g;
    bl_vec x, y;
    double *shares;
} bl_chain_value_args;

/* y*(x), each node's share of F(x), and its gradient. Absent outputs are skipped. */
typedef struct {
    bl_chain chain;
    const double *response; /* B: how a path answers a unit pull at its first entry */
    bl_vec x, y, hypergradient;
    double *shares;
} bl_chain_exact_args;

/* For each node, the levels up to its last entry that is not 0, and up to itself if its x is at
 * least half of x_0. Otherwise 0. */
typedef struct {
    bl_chain chain;
    bl_vec x, y;
    double *front, *filled;
} bl_chain_progress_args;

/* The stochastic chain, at u = scale * at. The numbers that its kernels give have a part for each
 * tile of links. */
enum { BL_NOISY_TILE = 4096 };

/* The last i + 1 with |u_i| > 1/4, or else 0. */
typedef struct {
    bl_vec at;
    bl_num scale, reach;
} bl_noisy_chain_reach_args;

/* The sum over the links in `value`. Its gradient in `out`, times `noise` from entry `reach` on,
 * and the product of that with `at` in `outward`. `value` and `out` may be absent. */
typedef struct {
    bl_vec at, out;
    bl_num scale, reach, noise, value, outward;
} bl_noisy_chain_slope_args;

/* Counts the successes among `batch` trials, and adds 1 to `draws`. */
typedef struct {
    bl_stream stream;
    int64_t batch;
    double chance;
    bl_num draws, successes;
} bl_noisy_chain_draw_args;

/* Call number `clock` to an orthonormal frame that is fixed a vector at a time. The first `seen`
 * rows of `basis` span all that it has met. They take in `query`, if present. Then, unless it is
 * negative, row schedule[clock] of `frame` becomes a random direction orthogonal to them, and joins
 * them. Calls past the schedule do nothing. Scratch: a real for each row of the basis. */
typedef struct {
    bl_vec frame, basis, query;
    bl_num seen, clock;
    const int64_t *schedule;
    int64_t calls;
    bl_stream stream;
} bl_frame_reveal_args;
