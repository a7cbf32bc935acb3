/* Outer steps on 20 Newsgroups, which are all sparse passes but for a few vector operations. */
#include "harness/bench.h"

#include <stdio.h>

/* Stored entries in half of the rows, and stored features. */
#define HALF_ENTRIES 853e3
#define FEATURES 60566.0
#define CLASSES 20

#define STEPS "inner_steps: 10, inner_step: 50, outer_step: 1000"

BENCH_CASE(news20, "news20")
{
    static const struct {
        const char *label, *solver;
        double halves; /* how often a step takes half of the rows forward and backward */
    } jobs[] = {
        {"lower-only", "name: lower-only, inner_steps: 10, inner_step: 50", 10},
        {"f2ba", "name: f2ba, penalty: 10, " STEPS, 30},
        {"f2ba+", "name: f2ba+, penalty: 10, inner_momentum: 0.5, " STEPS, 30},
        {"accf2ba+",
         "name: accf2ba+, penalty: 10, inner_momentum: 0.5, outer_momentum: 0.9, restart_radius: "
         "10, " STEPS,
         30},
        {"aid/neumann", "name: aid, linear_solver: neumann, linear_steps: 10, " STEPS, 20.5},
        {"aid/cg", "name: aid, linear_solver: cg, linear_steps: 10, " STEPS, 21.5},
        {"itd", "name: itd, " STEPS, 24.5},
    };
    const double class_bytes = CLASSES * bench->real_size;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        char config[512];
        snprintf(config, sizeof config, "{problem: {name: regularize, data: 20news}, solver: {%s}}",
                 jobs[i].solver);
        const bench_work work = {.gathers = jobs[i].halves * 2 * HALF_ENTRIES * class_bytes / 64,
                                 .footprint = FEATURES * class_bytes};
        BL_TRY(bench_steps(bench, jobs[i].label, config, work, err));
    }
    return BL_OK;
}
