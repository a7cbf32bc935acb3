/* One run of the benchmarks: which rows are wanted, and what has been measured. */
#pragma once

#include "harness/timing.h"

#include <jansson.h>

typedef struct bench_session {
    char *const *prefixes; /* of the rows wanted; none: all */
    int prefix_count;
    const char *case_name;
    bench_rates rates;
    json_t *rows;
} bench_session;

/* Whether some row of the current case may be wanted. */
bool bench_case_wanted(const bench_session *session);

void bench_print_header(void);

bl_status bench_add_row(bench_context *bench, const char *label, double seconds, bench_work work,
                        bl_error *err);

/* Times a step of the config in a file, or of a shipped one. */
bl_status bench_config_file(bench_context *bench, const char *path, bl_error *err);
