/* One solver on one problem, network and device. It knows nothing of files or of when to stop.
 * Ranks make the same calls in the same order. Loading and opening fail on all of them or none. */
#pragma once

#include "experiment/device.h"
#include "experiment/monitor.h"

enum { BL_MOST_THREADS = 1024 };

/* What the runs of an experiment share. It must outlive them. */
typedef struct {
    bl_data_cache *data;
    const bl_notes *notes;
    bl_ranks *ranks; /* those that share the agents; NULL: one process */
} bl_run_context;

struct bl_run;

/* Sees each row of a run's trace, and finishes the run there by returning false. May be all zero.
 */
typedef struct {
    bool (*see)(void *context, struct bl_run *run, const bl_row *row);
    void *context;
} bl_watcher;

typedef struct bl_run {
    bl_spec spec; /* what it points to must outlive the run */
    bl_watcher watcher;
    bl_stop stop; /* cuts long solves short; never with ranks, which must stay in step */

    /* Set by bl_run_load. */
    bl_ranks *ranks;
    bl_network *network;
    bl_problem *problem;
    bl_placement device;
    double tolerance; /* 0: none */

    /* Set by bl_run_open. */
    bl_plan *plan;
    bl_solver solver;
    bl_monitor *monitor;

    int64_t step;
    double seconds;       /* in the solver's steps */
    double setup_seconds; /* in loading, opening and warming up */
} bl_run;

/* Builds the graph, loads the problem and chooses the device, without using it. The caller frees
 * `*out`, which is NULL on failure. */
bl_status bl_run_load(const bl_spec *spec, const bl_run_context *context, bl_run **out,
                      bl_error *err);
/* Puts the problem alone on the device. `threads` of 0 takes all cores. */
bl_status bl_run_open_problem(bl_run *run, int threads, bl_error *err);
/* The same, and records the solver and the monitor. Under `auto` it may move the run to the CPU,
 * with a new problem and network. */
bl_status bl_run_open(bl_run *run, int threads, bl_error *err);
/* Once before the first step, unless the state comes from a checkpoint. It too may move the run. */
bl_status bl_run_warm_up(bl_run *run, bl_error *err);
void bl_run_free(bl_run *run);

/* Takes `steps` steps, or fewer if the solver converges by its own rule, and waits for them. */
bl_status bl_run_advance(bl_run *run, int64_t steps, bl_error *err);

/* The step, the cost so far and the metrics. `solved` adds those at y*(x), which run.solve, a
 * tolerance or a closed form must allow. */
bl_status bl_run_measure(bl_run *run, bool solved, bl_row *row, bl_error *err);

/* The mean over the agents, in the user's layout: bl_user_length(run->problem, space) values. A
 * rank that has no use for them passes NULL. */
bl_status bl_run_point(bl_run *run, bl_space space, double *values, bl_error *err);
