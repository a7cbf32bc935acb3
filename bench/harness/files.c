#include "harness/files.h"

#include "core/output.h"
#include "math/random.h"

#include <stdlib.h>

static const bl_stream stream = {1, BL_PURPOSE('f', 'i', 'l', 'e')};

bl_status bench_path(bench_context *bench, const char *name, const char **path, bl_error *err)
{
    if (!bench->folder) {
        char *folder = bl_pool_printf(&bench->pool, "%s/bilevel-bench-XXXXXX", P_tmpdir);
        if (!folder || !mkdtemp(folder))
            return bl_fail(err, BL_ERR_IO, "cannot make a folder in " P_tmpdir);
        bench->folder = folder;
    }
    *path = bl_pool_printf(&bench->pool, "%s/%s", bench->folder, name);
    return *path ? BL_OK : bl_pool_fail(&bench->pool, "a path", err);
}

bl_status bench_write(bench_context *bench, const char *name, bench_line *write_line,
                      const void *context, int64_t lines, const char **path, bl_error *err)
{
    BL_TRY(bench_path(bench, name, path, err));
    if (bl_path_exists(*path))
        return BL_OK;
    bl_output output;
    BL_TRY(bl_output_open(&output, bench->folder, name, err));
    output.care = BL_CARE_NONE;
    for (int64_t row = 0; row < lines; row++)
        write_line(output.file, (uint64_t)row, context);
    return bl_output_commit(&output, err);
}

/* The features that a class divides evenly into are larger in its rows. */
static int draw_value(const bench_rows *shape, uint64_t row, int64_t feature, int64_t label)
{
    return 1 + (int)bl_random_below(stream, 3 * row, (uint64_t)feature, 60) +
           (feature % shape->classes == label ? 30 : 0);
}

static int64_t draw_label(const bench_rows *shape, uint64_t row)
{
    return bl_random_below(stream, 3 * row + 1, 0, shape->classes);
}

static void write_table_row(FILE *file, uint64_t row, const void *context)
{
    const bench_rows *shape = context;
    const int64_t label = draw_label(shape, row);
    for (int64_t j = 0; j < shape->features; j++)
        fprintf(file, "0.%02d,", draw_value(shape, row, j, label));
    fprintf(file, "c%d\n", (int)label);
}

/* Each entry falls in its own part of a logarithmic scale of the features. */
static void write_sparse_row(FILE *file, uint64_t row, const void *context)
{
    const bench_rows *shape = context;
    const int64_t label = draw_label(shape, row);
    const int64_t count = 1 + bl_random_below(stream, 3 * row + 1, 1, 2 * shape->entries - 1);
    const double head = (double)shape->entries, range = 1 + (double)shape->features / head;
    fprintf(file, "%d", (int)label);
    for (int64_t k = 0, j = 0; k < count; k++) {
        const double at = (double)k + bl_random_uniform(stream, 3 * row + 2, (uint64_t)k);
        j = bl_max_int(j + 1, (int64_t)(head * (pow(range, at / (double)count) - 1)));
        fprintf(file, " %d:0.0%02d", (int)j, draw_value(shape, row, j, label));
    }
    fputc('\n', file);
}

bl_status bench_write_rows(bench_context *bench, bench_rows shape, const char **path, bl_error *err)
{
    char name[128];
    snprintf(name, sizeof name, "%d-%d-%d-%d.%s", (int)shape.rows, (int)shape.features,
             (int)shape.entries, (int)shape.classes, shape.entries ? "libsvm" : "csv");
    return bench_write(bench, name, shape.entries ? write_sparse_row : write_table_row, &shape,
                       shape.rows, path, err);
}

void bench_remove_files(bench_context *bench)
{
    if (bench->folder)
        bl_remove_tree(bench->folder, NULL);
    bench->folder = NULL;
}
