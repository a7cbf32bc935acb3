/* From options to the constants and the certificate of a deterministic chain. */
#pragma once

#include "problems/chain/limits.h"

typedef enum { BL_CHAIN_NONCONVEX, BL_CHAIN_CONVEX, BL_CHAIN_STRONGLY_CONVEX } bl_chain_family;
typedef enum { BL_ROTATE_NONE, BL_ROTATE_RANDOM, BL_ROTATE_ADVERSARIAL } bl_rotation;

/* NOLINTBEGIN(readability-identifier-naming): users know these by the paper's symbols */
typedef struct {
    int64_t K, T, order, sharp;
    double kappa, eps, L1, L2, L3, Delta, D, ell_f, ell_g;
    double nu, r, beta, cf, cg, mu_x;
    int rotate;
    const bl_node *given;
} bl_chain_options;
/* NOLINTEND(readability-identifier-naming) */

typedef struct {
    bl_chain_family family;
    bl_chain_options options;
    bl_chain_sizing sizing;

    bl_chain chain;
    int64_t levels; /* the entries of y, without padding */
    bl_constants constants;
    double minimiser_norm;
    /* While only the first `reach` entries of x are not 0, the norm of the gradient of F is at
     * least `floor`. */
    int64_t reach;
    double floor;
} bl_chain_instance;

/* Takes no time or memory, however large the chain. `out` points into itself, so it must stay. */
bl_status bl_chain_design(const char *name, bl_chain_family family, const bl_chain_options *options,
                          bl_chain_instance *out, bl_error *err);

/* Entry k of the first column of the inverse of I / K^2 + the Laplacian of a path of K nodes. */
double bl_path_response(double path, double k);
