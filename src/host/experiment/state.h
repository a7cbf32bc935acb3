/* The arrays that a run keeps, to and from one file. Ranks pass their rows through rank 0. */
#pragma once

#include "experiment/run.h"

#include <stdio.h>

/* A file, and the CRC-32 of all that was put into it. */
typedef struct {
    FILE *file;
    uint32_t checksum;
} bl_summed_file;

void bl_summed_put(bl_summed_file *out, const void *bytes, size_t size);

/* Maps each array's name to its shape. NULL if two have one name, or memory runs out. */
bl_node *bl_state_shapes(bl_pool *pool, const bl_run *run);

/* Writes the arrays in that order. Ranks other than 0 have no `out`. */
bl_status bl_state_put(bl_summed_file *out, const bl_run *run, bl_error *err);

/* On rank 0: reads arrays of the stored `shapes`, and deals them out. */
bl_status bl_state_take(bl_pool *pool, FILE *file, const bl_run *run, const bl_node *shapes,
                        bl_error *err);
/* On every rank, whether or not rank 0 got as far as bl_state_take: receives what it deals. */
void bl_state_finish_taking(const bl_run *run);
