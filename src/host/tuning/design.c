#include "tuning/design.h"

#include "data/growth.h"

#include <math.h>
#include <string.h>

/* Sparse rows with so few features, or so many entries, are stored densely. */
enum { FEW_FEATURES = 64 };
#define DENSE_SHARE 0.25

/* Sparse features have one unit if the logs of their values have a mean and a deviation within
 * these. Then one that is OUTSIZE times the unit stands out, unless it fits rows of length 1. */
#define ORDINARY_LOG 7.0
#define ORDINARY_SPREAD 2.0
#define OUTSIZE 20.0

static const bl_dataset *source_of(const bl_design *design, int64_t *row)
{
    if (*row < design->sources[0]->rows)
        return design->sources[0];
    *row -= design->sources[0]->rows;
    return design->sources[1];
}

static void make_row(const bl_dataset *rows, int64_t row, double *values)
{
    const bl_design *design = (const bl_design *)rows;
    const bl_dataset *data = source_of(design, &row);
    memset(values, 0, (size_t)data->features * sizeof *values);
    BL_FOR_ENTRIES(data, row, values[j] = value);
    for (int64_t j = 0; j < data->features; j++)
        values[j] = (values[j] - design->center[j]) / design->scale[j];
    values[data->features] = 1;
}

/* Means go in `center`, and the share of the rows that store each feature in `stored`. Deviations
 * are summed about the means, since a large one would cancel. */
static void find_moments(bl_design *design, double *stored)
{
    const double rows = (double)design->rows.rows, share = 1 / rows;
    double *mean = design->center, *sum = design->deviation;
    for (int round = 0; round < 2; round++)
        for (int64_t i = 0; i < design->rows.rows; i++) {
            int64_t row = i;
            const bl_dataset *data = source_of(design, &row);
            if (round == 0)
                BL_FOR_ENTRIES(data, row, (mean[j] += value * share, stored[j]++));
            else
                BL_FOR_ENTRIES(data, row, sum[j] += (value - mean[j]) * (value - mean[j]));
        }
    for (int64_t j = 0; j < design->sources[0]->features; j++) {
        const double deviation = sqrt((sum[j] + (rows - stored[j]) * mean[j] * mean[j]) / rows);
        design->deviation[j] = deviation > 1e-10 * fabs(mean[j]) ? deviation : 0;
        stored[j] /= rows;
    }
}

/* The root mean square of a feature's stored values. */
static double magnitude(const bl_design *design, const double *stored, int64_t j)
{
    return stored[j] > 0 ? hypot(design->center[j], design->deviation[j]) / sqrt(stored[j]) : 0;
}

/* The usual magnitude of features that are alike, as word counts are; otherwise 0. */
static double common_unit(const bl_design *design, const double *stored)
{
    double count = 0, sum = 0, squares = 0;
    for (int64_t j = 0; j < design->sources[0]->features; j++) {
        const double size = log(magnitude(design, stored, j));
        if (isfinite(size)) {
            count++;
            sum += size;
            squares += size * size;
        }
    }
    const double mean = sum / count, variance = squares / count - mean * mean;
    return fabs(mean) < ORDINARY_LOG && variance < pow(ORDINARY_SPREAD, 2) ? exp(mean) : 0;
}

/* An age or a time stamp among words would swamp them. Only a feature that many rows store can be
 * centred. */
static void scale_sparse(bl_design *design, const double *stored)
{
    const double common = common_unit(design, stored), unit = common > 0 ? common : 1;
    for (int64_t j = 0; j < design->sources[0]->features; j++) {
        const double size = magnitude(design, stored, j), mean = design->center[j],
                     deviation = design->deviation[j];
        const bool odd = size > (common > 0 ? fmax(OUTSIZE * common, 1) : 0);
        const bool centred =
            stored[j] >= DENSE_SHARE && deviation > 0 && (odd || deviation < unit / OUTSIZE);
        design->center[j] = centred ? mean : 0;
        design->scale[j] = centred ? deviation / unit : odd ? size / unit : 1;
        design->sizes[j] = pow(hypot(deviation, mean - design->center[j]) / design->scale[j], 2);
        design->row_size += design->sizes[j];
    }
}

static void scale_dense(bl_design *design)
{
    const bool bytes = design->rows.storage == BL_BYTE_ROWS;
    for (int64_t j = 0; j < design->sources[0]->features; j++) {
        const double mean = design->center[j], deviation = design->deviation[j];
        design->center[j] = bytes ? 0 : mean;
        design->scale[j] = bytes ? 1 : deviation > 0 ? deviation : fabs(mean) + 1;
        design->sizes[j] = deviation * deviation + (bytes ? mean * mean : 0);
        design->row_size += bytes ? design->sizes[j] : deviation > 0;
    }
}

static bl_status scale_features(bl_pool *pool, bl_design *design, bl_error *err)
{
    const int64_t features = design->sources[0]->features;
    double *stored = BL_NEW(pool, double, features);
    if (!stored)
        return bl_pool_fail(pool, "the features' statistics", err);
    find_moments(design, stored);
    for (int64_t j = 0; j < features; j++)
        if (!isfinite(design->deviation[j]))
            return bl_fail(err, BL_ERR_DATA,
                           "a feature is too large to square: divide it by its unit");
    if (design->rows.storage == BL_SPARSE_ROWS)
        scale_sparse(design, stored);
    else
        scale_dense(design);
    bl_pool_drop(pool, stored);
    if (design->row_size == 0)
        design->row_size = 1;
    return BL_OK;
}

/* Lists the features that every row stores: the centred ones, then the intercept. */
static int64_t list_filled(const bl_design *design, int32_t *filled)
{
    int64_t count = 0;
    for (int32_t j = 0; j < design->sources[0]->features; j++)
        if (design->center[j] != 0)
            filled[count++] = j;
    filled[count] = (int32_t)design->sources[0]->features;
    return count + 1;
}

/* Returns the number of entries. */
static int64_t copy_sparse_row(const bl_design *design, int64_t row, const int32_t *filled,
                               int32_t *indices, double *values)
{
    const bl_dataset *data = source_of(design, &row);
    const int64_t end = data->offsets[row + 1];
    for (int64_t entry = data->offsets[row], count = 0;; count++) {
        const bool stored = entry < end && data->indices[entry] <= *filled;
        const int32_t j = indices[count] = stored ? data->indices[entry] : *filled;
        if (j == data->features) {
            values[count] = 1;
            return count + 1;
        }
        values[count] =
            ((stored ? data->values[entry++] : 0) - design->center[j]) / design->scale[j];
        filled += j == *filled;
    }
}

static bool copy_sparse(bl_pool *pool, bl_design *design)
{
    bl_dataset *rows = &design->rows;
    int32_t *filled = BL_NEW(pool, int32_t, rows->features);
    if (!filled)
        return false;
    const int64_t most = bl_entries(design->sources[0]) +
                         (design->sources[1] ? bl_entries(design->sources[1]) : 0) +
                         list_filled(design, filled) * rows->rows;
    int64_t *offsets = BL_NEW(pool, int64_t, rows->rows + 1);
    int32_t *indices = BL_NEW_LARGE(pool, int32_t, most);
    double *values = BL_NEW_LARGE(pool, double, most);
    if (!offsets || !indices || !values)
        return false;
    for (int64_t i = 0; i < rows->rows; i++)
        offsets[i + 1] = offsets[i] + copy_sparse_row(design, i, filled, indices + offsets[i],
                                                      values + offsets[i]);
    bl_pool_drop(pool, filled);
    const bl_dataset *source = design->sources[0];
    if (source->lender) {
        bl_pool_drop(source->lender, (void *)source->indices);
        bl_pool_drop(source->lender, (void *)source->values);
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

static bool copy_labels(bl_pool *pool, bl_design *design)
{
    const int64_t count = design->rows.rows;
    int32_t *labels = BL_NEW(pool, int32_t, count);
    double *targets = BL_NEW(pool, double, count), mean = 0, variance = 0;
    if (!labels || !targets)
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = i;
        const bl_dataset *data = source_of(design, &row);
        labels[i] = data->classes > 0 ? data->labels[row] : 0;
        targets[i] = data->classes > 0 ? 0 : data->targets[row];
        mean += targets[i] / (double)count;
    }
    for (int64_t i = 0; i < count; i++)
        variance += (targets[i] - mean) * (targets[i] - mean) / (double)count;
    design->target_center = mean;
    design->target_scale = variance > 0 ? sqrt(variance) : 1;
    for (int64_t i = 0; i < count; i++)
        targets[i] = (targets[i] - design->target_center) / design->target_scale;
    design->rows.labels = labels;
    design->rows.targets = targets;
    return true;
}

bl_status bl_design_make(bl_pool *pool, const bl_dataset *data, const bl_dataset *more,
                         bl_design *out, bl_error *err)
{
    const int64_t features = data->features;
    bl_storage storage = data->storage;
    if (storage == BL_SPARSE_ROWS &&
        (features <= FEW_FEATURES ||
         (double)bl_entries(data) >= DENSE_SHARE * (double)data->rows * (double)features))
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
                       .sizes = BL_NEW(pool, double, features),
                       .deviation = BL_NEW(pool, double, features),
                       .sources = {data, more}};
    if (!out->center || !out->scale || !out->sizes || !out->deviation || !copy_labels(pool, out))
        return bl_pool_fail(pool, "the features' statistics", err);
    if (!isfinite(out->target_scale))
        return bl_fail(err, BL_ERR_DATA,
                       "the labels are too large to square: divide them by their unit");
    BL_TRY(scale_features(pool, out, err));
    if (storage == BL_DENSE_ROWS)
        out->rows.make_row = make_row;
    else if (!(storage == BL_SPARSE_ROWS ? copy_sparse(pool, out) : copy_bytes(pool, out)))
        return bl_pool_fail(pool, "a copy of the rows", err);
    return BL_OK;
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
