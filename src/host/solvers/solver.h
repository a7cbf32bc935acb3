/* What a solver provides. It records oracles and algebra, and never sees a device or a rank. */
#pragma once

#include "plan/snapshot.h"
#include "problems/oracles.h"

typedef struct bl_network bl_network;

typedef struct {
    /* Set before `create`. */
    const struct bl_solver_type *type;
    const void *options;
    bl_plan *plan;
    bl_problem *problem;
    bl_network *network; /* for a decentralized solver */
    uint64_t seed;
    bl_pool pool; /* host memory that lasts as long as the solver */

    /* Set by `create`. */
    void *self;
    bl_point point;   /* the current iterate, with one row or a row per agent; v may be absent */
    bl_program *step; /* one outer step or round, for solvers without `advance` */
    bl_solver_kind kind;
    bool open_steps; /* a step holds solves to a tolerance, so its cost has no bound */

    /* Set by `advance`. */
    bool converged;   /* it has ended by its own rule, and `point` is the result */
    char remark[256]; /* what the user should know of the result, such as a solve that fell short */

    bl_snapshot undo; /* kept by bl_solver_advance */
} bl_solver;

typedef struct bl_solver_type {
    const char *name, *help;
    bl_option_set options;
    const void *preset; /* tells the members of a family apart */
    bool decentralized; /* it keeps a row per agent, and gossips */

    /* Whether it treats entries of x or y one by one, as a perturbation does. NULL: never. */
    bool (*entrywise)(const void *options);

    /* Makes and keeps its state, and records its programs. Runs nothing. Refuses a problem that
     * lacks what it needs. */
    bl_status (*create)(bl_solver *, bl_error *);
    /* Untimed work before the first step; not repeated on resuming. May be NULL. */
    bl_status (*warm_up)(bl_solver *, bl_error *);
    /* Takes `steps` steps, or fewer if it converges or fails, and says how many. The result must
     * not depend on how a run is cut into calls. NULL: replay `step`. */
    bl_status (*advance)(bl_solver *, int64_t steps, int64_t *taken, bl_error *);
    /* Records and publishes its own metrics, once, in the monitor's program. May be NULL. */
    void (*measure)(bl_solver *, bl_metrics *);
    /* Releases what is not in the pool or the plan. May be NULL. */
    void (*close)(bl_solver *);
} bl_solver_type;

/* Takes `steps` steps, or fewer if the solver converges, waits for them and says how many. Open
 * steps can take minutes, so `stop` cuts them short: they are then all taken back. */
bl_status bl_solver_advance(bl_solver *solver, int64_t steps, bl_stop stop, int64_t *taken,
                            bl_error *err);

#define BL_REGISTER_SOLVER(entry) BL_REGISTER(bl_solvers, bl_solver_type, entry)

/* Every registered solver, in no set order. */
const bl_solver_type *const *bl_solver_types(int64_t *count);
