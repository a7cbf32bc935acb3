/* A deterministic chain seen through random or adversarial frames. */
#pragma once

#include "problems/chain/frame.h"
#include "problems/chain/plain.h"

enum { BL_CHAIN_FRAMES = 3 }; /* of x, z and w */

typedef struct {
    bl_plain_chain plain;      /* without mu_x and mu_y, whose terms span the whole space */
    bl_matrix of_x, of_y;      /* a row for each stored entry of the plain chain */
    bl_vec x, y, out_x, out_y; /* in the plain chain's coordinates */
    bl_frame_reveal_args adversary[BL_CHAIN_FRAMES];
    bl_num clock; /* the calls so far; absent without an adversary */
    bool paired;  /* the next gradient of f belongs to the call before it */
} bl_rotated_chain;

/* Turns a loaded plain chain, whose `self` has room for this struct, into a rotated one. */
bl_status bl_rotated_chain_load(bl_problem *problem, bl_error *err);
bl_status bl_rotated_chain_open(bl_problem *problem, bl_error *err);
