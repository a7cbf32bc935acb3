/* Made-up files, in a folder that lasts as long as the case. */
#pragma once

#include "harness/bench.h"

#include <stdio.h>

/* Labelled rows. With `entries`, they are a LIBSVM file whose rows have that many on average, of
 * features that follow a power law. Without, they are a CSV table. */
typedef struct {
    int64_t rows, features, entries, classes;
} bench_rows;

typedef void bench_line(FILE *file, uint64_t row, const void *context);

bl_status bench_path(bench_context *bench, const char *name, const char **path, bl_error *err);

bl_status bench_write(bench_context *bench, const char *name, bench_line *write_line,
                      const void *context, int64_t lines, const char **path, bl_error *err);

/* Writes each shape only once. */
bl_status bench_write_rows(bench_context *bench, bench_rows shape, const char **path,
                           bl_error *err);

void bench_remove_files(bench_context *bench);
