/* What stackelberg and graph-energy share: y lies between a linear layer Ax and targets b, as
 * `bl_layer` describes, and F is a least-squares loss. */
#pragma once

#include "problems/examples/data.h"

typedef struct {
    const void *options;
    bl_layer layer;
    bl_layer_room rooms[BL_LANES];
    /* With r = response x - b, y* is b + reach r, and F is gain |r|^2 / 2. */
    bl_matrix response;
    double reach, gain;
} bl_layer_example;

/* Makes problem->self a copy of `example`, which has its options and its constants so far. */
bl_status bl_layer_load(bl_problem *problem, bl_layer_example example, int64_t x_length,
                        int64_t y_length, bl_error *err);

/* Puts both matrices on the device, draws b around the response to a random x, and sets the
 * constants of F. Gives the spectrum of the response's Gram matrix. */
bl_spectrum bl_layer_open(bl_workshop *shop, bl_blocks a, bl_blocks response, double noise);
