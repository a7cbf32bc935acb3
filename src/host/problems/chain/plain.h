/* The oracles of a deterministic chain in its own coordinates. */
#pragma once

#include "problems/chain/instance.h"

/* What problem->self points to. A rotated chain's begins with one. */
typedef struct {
    bl_chain_instance instance;
    bl_chain chain;         /* what the kernels evaluate */
    const double *response; /* on the device */
    bl_num shares[2];       /* a value for each node */
} bl_plain_chain;

extern const bl_problem_ops bl_plain_chain_ops;

bl_status bl_plain_chain_open(bl_problem *problem, bl_error *err);
