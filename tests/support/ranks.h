/* What the tests of ranks share. */
#pragma once

#include "support/command.h"

#include <bilevel/plugin.h>

/* Runs the config file into the folder `out`, with `count` threads for ranks and on the device
 * under test. It resumes what is there. Expects the same status on every rank, and gives rank 0's.
 */
bl_error run_on_threads(int count, const char *config, const char *out);
/* The same with a plug-in that the config can name. */
bl_error run_on_threads_with(const bl_plugin *plugin, int count, const char *config,
                             const char *out);

/* Expects that two results folders have the same runs, whose traces (times aside), final metrics
 * and points differ by `tolerance` at most: relatively, or absolutely below 1. */
void expect_alike(const char *folder, const char *other, double tolerance);
