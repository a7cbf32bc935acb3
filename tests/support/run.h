/* Runs made from YAML text, on the device under test. Each helper ends the test if it fails. */
#pragma once

#include "experiment/run.h"
#include "support/device.h"

/* Opens and warms up the first run of a config, which is formatted as by printf:
 *     test_run("{problem: quadratic, solver: {name: sldbo, step_size: %g}}", step)
 * Relative paths start from $BILEVEL_DATA. What it makes is released when the test ends. */
bl_run *test_run(const char *format, ...) BL_PRINTF(1, 2);
/* The same with so many threads, where test_run takes the default. */
bl_run *test_run_on(int threads, const char *format, ...) BL_PRINTF(2, 3);
/* Releases a run early. */
void test_close(bl_run *run);

/* Only the problem of a config, open on problem->plan. The config needs no solver. Its equal
 * features stay apart, as oracles called from outside need. */
bl_problem *test_problem(const char *format, ...) BL_PRINTF(1, 2);

/* Expects that the config is refused before its first step, with `words` in the message. */
void expect_refusal(const char *words, const char *format, ...) BL_PRINTF(2, 3);

void test_advance(bl_run *run, int64_t steps);
/* Advances until the true hypergradient norm is within the run's tolerance, for `most` steps at
 * most. Says whether it got there. */
bool test_converge(bl_run *run, int64_t most);

/* A metric or cost counter now. solved_* and hypergrad_norm solve the lower level. */
double test_metric(bl_run *run, const char *name);
bool test_has_metric(bl_run *run, const char *name);

/* These give arrays that last until the test ends. `count` may be NULL. */

/* The mean over the agents, in the user's layout. */
double *test_point(bl_run *run, bl_space space, int64_t *count);
/* The state kept under `name`, as stored, a row after the other. */
double *test_state(bl_run *run, const char *name, int64_t *count);

/* Host memory that is released when the test ends. */
bl_pool *test_pool(void);

/* The path of a file in $BILEVEL_DATA. Skips the test, saying why, if it is not there. */
const char *test_data(const char *name);

/* A file of tests/golden: its path, and its tree. */
const char *test_golden_path(const char *name);
const bl_node *test_golden(const char *name);
/* An entry of a map, which must be there, and the same as a number. */
const bl_node *node_at(const bl_node *map, const char *key);
double number_at(const bl_node *map, const char *key);
/* A tree as one line of YAML, for use in a config. */
const char *node_text(const bl_node *node);
