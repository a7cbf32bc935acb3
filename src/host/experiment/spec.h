/* Everything that defines one run, checked against the option tables. */
#pragma once

#include "solvers/solver.h"

typedef enum { BL_DEVICE_AUTO, BL_DEVICE_CPU, BL_DEVICE_CUDA } bl_device_wish;
typedef enum { BL_SOLVE_NEVER, BL_SOLVE_FINAL, BL_SOLVE_RECORDED } bl_solve_time;

/* The `run` section. */
typedef struct {
    int64_t steps;
    double tolerance, max_seconds, max_calls, max_floats;
    int64_t record_every, seed;
    int device;    /* bl_device_wish */
    int precision; /* bl_precision */
    int solve;     /* bl_solve_time */
    const char *rank_by;
    double checkpoint_every;
} bl_run_options;

extern const bl_option_set bl_run_option_set;
/* What every problem and every solver takes beside its own options. */
extern const bl_option_set bl_any_problem_options, bl_any_solver_options;

typedef struct {
    const bl_problem_type *problem;
    const bl_solver_type *solver;
    const void *problem_options, *solver_options;
    const void *network_options; /* NULL: one agent */
    uint64_t data_seed;
    bool entrywise; /* see bl_problem_context */
    bl_run_options run;
    const char *label;
    const bl_node *sections; /* as given */

    /* Its place in an experiment. */
    int64_t index;
    char id[64];
    const bl_node *swept; /* dotted keys and their values; may be NULL */
} bl_spec;

/* Reads a mapping with the sections `problem`, `solver`, `network` and `run`. The last two may be
 * absent, and the first two may be just a name. The spec lives in `pool`. */
bl_status bl_spec_read(bl_pool *pool, const bl_node *sections, bl_spec *out, bl_error *err);

/* The sections with every option filled in. */
bl_node *bl_spec_resolved(bl_pool *pool, const bl_spec *spec);

/* Whether a run with the resolved sections `before` can go on as one with `now`. The message names
 * the first option that differs. Budgets, the device and the label may. */
bl_status bl_spec_continues(const bl_node *before, const bl_node *now, bl_error *err);

/* A section that is just a name, as a mapping. Anything else is given back. */
bl_node *bl_named_section(bl_pool *pool, const bl_node *section);

/* The type that a section names. */
bl_status bl_find_problem(bl_pool *pool, const bl_node *section, const bl_problem_type **out,
                          bl_error *err);
bl_status bl_find_solver(bl_pool *pool, const bl_node *section, const bl_solver_type **out,
                         bl_error *err);
