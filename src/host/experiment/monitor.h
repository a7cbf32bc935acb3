/* Measures a run at the mean over its agents. It leaves the solver's state and cost as they are. */
#pragma once

#include "solvers/solver.h"

enum { BL_ROW_VALUES = 2 * BL_METRICS };

/* Metrics by name. The names last as long as the run. */
typedef struct {
    int count;
    const char *names[BL_ROW_VALUES];
    double values[BL_ROW_VALUES];
    const char *shortfall; /* why the solved metrics are rough, or NULL; until the next solve */
} bl_row;

void bl_row_add(bl_row *row, const char *name, double value);
/* NULL if the row lacks it. */
const double *bl_row_find(const bl_row *row, const char *name);

typedef struct bl_monitor bl_monitor;

/* Records its programs on the solver's plan, and lives in the solver's pool. `solves` prepares it
 * for bl_monitor_solve on a problem with no closed form. */
bl_status bl_monitor_new(bl_solver *solver, bl_network *network, bool solves, bl_monitor **out,
                         bl_error *err);

/* Adds the metrics at the solver's own point. */
bl_status bl_monitor_measure(bl_monitor *monitor, bl_row *row, bl_error *err);

/* Adds the metrics at y*(x). Call it right after bl_monitor_measure. */
bl_status bl_monitor_solve(bl_monitor *monitor, bl_row *row, bl_error *err);
/* Adds them as NAN, for a point that is no use solving at. */
void bl_monitor_skip_solve(const bl_monitor *monitor, bl_row *row);

/* The norm of the true hypergradient alone, for a problem with a closed form. */
bl_status bl_monitor_exact_norm(bl_monitor *monitor, double *norm, bl_error *err);

/* The largest entry in size of any agent's x, y or v; infinite if any is NaN. */
bl_status bl_monitor_largest(bl_monitor *monitor, double *largest, bl_error *err);

/* Brings the mean point up to date, and gives it. */
bl_status bl_monitor_mean(bl_monitor *monitor, bl_point *mean, bl_error *err);
