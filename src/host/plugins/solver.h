/* A user's solver in one run. solver.c opens and steps it, and solver_calls.c answers its calls. */
#pragma once

#include "plugins/internal.h"

enum { MOST_METRICS = 16 };

/* The weights of a gradient are numbers on the device, but whether each is 0 is recorded. */
typedef enum { UPPER, LOWER, BOTH_LOSSES, SECOND, DIRECTIONS, ORACLES } oracle;

/* An oracle has a program for each set of its outputs. A gradient's third is its value. */
enum { X, Y, THIRD, OUTPUTS };

typedef struct mixer {
    bl_vec rows;
    bl_program *program;
    struct mixer *next;
} mixer;

typedef struct {
    bl_user_solver user; /* first, so that its calls can find the rest */
    const bl_plugin *plugin;
    bl_solver *solver;
    bl_theory theory;
    bool local; /* as the plug-in declares */
    bool opening;
    bl_error fault;
    double steps; /* as checkpoints hold it */

    bl_vec in[OUTPUTS], out[OUTPUTS];
    bl_num weights[2], value;
    bl_program *oracles[ORACLES][1 << OUTPUTS], *begin_round, *draw;
    mixer *mixers;

    bl_metrics metrics;
    double *published[MOST_METRICS];
} adapter;

extern const bl_solver_calls bl_adapter_calls;

/* Host memory that checkpoints hold as PREFIX_NAME: a row per agent if the solver is local, unless
 * it is `common`. A failure is worded in `fault`. */
bl_status bl_adapter_keep(adapter *self, const char *prefix, const char *name, int64_t count,
                          bool common, double **out);

/* Records the programs behind the calls, once the solver has opened. */
void bl_adapter_record(adapter *self);
