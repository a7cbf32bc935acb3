#include "tuning/design.h"

#include <math.h>
#include <string.h>

/* Sparse rows with so few features, or so many entries, are stored densely. */
enum { FEW_FEATURES = 64 };
#define DENSE_SHARE 0.25

static const bl_dataset *source_of(const bl_design *design, int64_t *row)
{
    if (*row < design->sources[0]->rows)
        return design->sources[0];
    *row -= design->sources[0]->rows;
    return design->sources[1];
}

/* Runs the statement for each stored entry of a row, with its feature `j` and its `value`. */
#define FOR_ENTRIES(data, row, statement)                                                       \
    do {                                                                                        \
        const bool sparse_ = (data)->storage == BL_SPARSE_ROWS;                                 \
        const int64_t first_ = sparse_ ? (data)->offsets[row] : (row) * (data)->features;       \
        const int64_t last_ = sparse_ ? (data)->offsets[(row) + 1] : first_ + (data)->features; \
        for (int64_t entry_ = first_; entry_ < last_; entry_++) {                               \
            const int64_t j = sparse_ ? (data)->indices[entry_] : entry_ - first_;              \
            const double value = (data)->storage == BL_BYTE_ROWS                                \
                                     ? (data)->bytes[entry_] * (1.0 / 255)                      \
                                     : (data)->values[entry_];                                  \
            statement;                                                                          \
        }                                                                                       \
    } while (0)

static void make_row(const bl_dataset *rows, int64_t row, double *values)
{
    const bl_design *design = (const bl_design *)rows;
    const bl_dataset *data = source_of(design, &row);
    memset(values, 0, (size_t)data->features * sizeof *values);
    FOR_ENTRIES(data, row, values[j] = value);
    for (int64_t j = 0; j < data->features; j++)
        values[j] = (values[j] - design->center[j]) / design->scale[j];
    values[data->features] = 1;
}

/* Means go in `center`. Deviations are summed about them, since a large mean would cancel. */
static bool find_moments(bl_pool *pool, bl_design *design)
{
    const int64_t features = design->sources[0]->features;
    const double rows = (double)design->rows.rows;
    double *mean = design->center, *sum = design->squares, *stored = BL_NEW(pool, double, features);
    for (int round = 0; stored && round < 2; round++)
        for (int64_t i = 0; i < design->rows.rows; i++) {
            int64_t row = i;
            const bl_dataset *data = source_of(design, &row);
            if (round == 0)
                FOR_ENTRIES(data, row, (mean[j] += value / rows, stored[j]++));
            else
                FOR_ENTRIES(data, row, sum[j] += (value - mean[j]) * (value - mean[j]));
        }
    for (int64_t j = 0; stored && j < features; j++) {
        const double deviation = sqrt((sum[j] + (rows - stored[j]) * mean[j] * mean[j]) / rows);
        design->deviation[j] = deviation > 1e-10 * fabs(mean[j]) ? deviation : 0;
    }
    bl_pool_drop(pool, stored);
    return stored != NULL;
}

static void choose_scales(bl_design *design, bool standardises)
{
    for (int64_t j = 0; j < design->sources[0]->features; j++) {
        const double mean = design->center[j], deviation = design->deviation[j];
        design->center[j] = standardises ? mean : 0;
        design->scale[j] = !standardises ? 1 : deviation > 0 ? deviation : fabs(mean) + 1;
        design->squares[j] = deviation * deviation + (standardises ? 0 : mean * mean);
    }
}

static int64_t entries_in(const bl_dataset *data)
{
    return data ? data->offsets[data->rows] : 0;
}

static bool copy_sparse(bl_pool *pool, bl_design *design)
{
    bl_dataset *rows = &design->rows;
    const int64_t entries =
        entries_in(design->sources[0]) + entries_in(design->sources[1]) + rows->rows;
    int64_t *offsets = BL_NEW(pool, int64_t, rows->rows + 1);
    int32_t *indices = BL_NEW(pool, int32_t, entries);
    double *values = BL_NEW(pool, double, entries);
    if (!offsets || !indices || !values)
        return false;
    for (int64_t i = 0, count = 0; i < rows->rows; offsets[++i] = count) {
        int64_t row = i;
        const bl_dataset *data = source_of(design, &row);
        FOR_ENTRIES(data, row, (indices[count] = (int32_t)j, values[count++] = value));
        indices[count] = (int32_t)data->features;
        values[count++] = 1;
    }
    rows->offsets = offsets;
    rows->indices = indices;
    rows->values = values;
    return true;
}

static bool copy_bytes(bl_pool *pool, bl_design *design)
{
    const int64_t width = design->rows.features;
    uint8_t *bytes = BL_NEW(pool, uint8_t, design->rows.rows * width);
    for (int64_t i = 0; bytes && i < design->rows.rows; i++) {
        int64_t row = i;
        const bl_dataset *data = source_of(design, &row);
        memcpy(bytes + i * width, data->bytes + row * data->features, (size_t)data->features);
        bytes[i * width + data->features] = 255;
    }
    design->rows.bytes = bytes;
    return bytes != NULL;
}

/* Rows without a label get one, which only matters to those who score them. */
static bool copy_labels(bl_pool *pool, bl_design *design, bool standardises)
{
    const int64_t count = design->rows.rows;
    int32_t *labels = BL_NEW(pool, int32_t, count);
    double *targets = BL_NEW(pool, double, count), mean = 0, variance = 0;
    if (!labels || !targets)
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = i;
        const bl_dataset *data = source_of(design, &row);
        labels[i] = data->labels && data->labels[row] > 0 ? data->labels[row] : 0;
        targets[i] = data->targets && !isnan(data->targets[row]) ? data->targets[row] : 0;
        mean += targets[i] / (double)count;
    }
    for (int64_t i = 0; i < count; i++)
        variance += (targets[i] - mean) * (targets[i] - mean) / (double)count;
    design->target_center = standardises ? mean : 0;
    design->target_scale = standardises && variance > 0 ? sqrt(variance) : 1;
    for (int64_t i = 0; i < count; i++)
        targets[i] = (targets[i] - design->target_center) / design->target_scale;
    design->rows.labels = labels;
    design->rows.targets = targets;
    return true;
}

bl_status bl_design_make(bl_pool *pool, const bl_dataset *data, const bl_dataset *more,
                         bool as_given, bl_design *out, bl_error *err)
{
    const int64_t features = data->features;
    bl_storage storage = data->storage;
    if (storage == BL_SPARSE_ROWS &&
        (features <= FEW_FEATURES ||
         (double)entries_in(data) >= DENSE_SHARE * (double)data->rows * (double)features))
        storage = BL_DENSE_ROWS;
    *out = (bl_design){.rows = {.rows = data->rows + (more ? more->rows : 0),
                                .features = features + 1,
                                .storage = storage,
                                .classes = data->classes},
                       .loss = data->classes > 2   ? BL_LOSS_SOFTMAX
                               : data->classes > 0 ? BL_LOSS_LOGISTIC
                                                   : BL_LOSS_SQUARED,
                       .outputs = data->classes > 2 ? data->classes : 1,
                       .center = BL_NEW(pool, double, features),
                       .scale = BL_NEW(pool, double, features),
                       .squares = BL_NEW(pool, double, features),
                       .deviation = BL_NEW(pool, double, features),
                       .sources = {data, more}};
    if (!out->center || !out->scale || !out->squares || !out->deviation ||
        (!as_given && !find_moments(pool, out)) || !copy_labels(pool, out, !as_given))
        return bl_pool_fail(pool, "the features' statistics", err);
    choose_scales(out, !as_given && storage == BL_DENSE_ROWS);
    if (storage == BL_DENSE_ROWS)
        out->rows.make_row = make_row;
    else if (!(storage == BL_SPARSE_ROWS ? copy_sparse(pool, out) : copy_bytes(pool, out)))
        return bl_pool_fail(pool, "a copy of the rows", err);
    return BL_OK;
}

double bl_design_row_size(const bl_design *design)
{
    double size = 0;
    for (int64_t j = 0; j + 1 < design->rows.features; j++)
        size += design->squares[j] / (design->scale[j] * design->scale[j]);
    return size > 0 ? size : 1;
}

void bl_design_unscale(const bl_design *design, double *weights)
{
    const int64_t features = design->rows.features - 1, outputs = design->outputs;
    double *intercept = weights + features * outputs;
    for (int64_t c = 0; c < outputs; c++)
        intercept[c] = intercept[c] * design->target_scale + design->target_center;
    for (int64_t j = 0; j < features; j++)
        for (int64_t c = 0; c < outputs; c++) {
            weights[j * outputs + c] *= design->target_scale / design->scale[j];
            intercept[c] -= weights[j * outputs + c] * design->center[j];
        }
}
