/* Dense rows, as reals or as the bytes that images come in. Features are sorted by how often they
 * are not 0, so that a row's zeros gather at its end, where the passes skip them. */
#include "problems/linear/storage.h"

#include <stdlib.h>
#include <string.h>

enum { SURVEYED_ROWS = 2048, STAGED_BYTES = 4 << 20 };

/* A table is narrow up to so many features, and weights. Strips need lists of so many rows. */
enum { NARROW_FEATURES = 64, NARROW_WEIGHTS = 256, LEAST_STRIP_ROWS = 192 };

typedef struct {
    int32_t feature, used;
} feature_use;

static int most_used_first(const void *left, const void *right)
{
    const feature_use *a = left, *b = right;
    return a->used != b->used ? b->used - a->used : a->feature - b->feature;
}

/* Looks at rows of the whole set, so that every process finds the same order. Rows that are made on
 * demand keep theirs. */
static void survey(bl_subset set, feature_use *uses)
{
    const bl_dataset *data = set.source;
    const int64_t count = data->make_row ? 0 : bl_min_int(set.count, SURVEYED_ROWS);
    for (int64_t i = 0; i < count; i++) {
        const int64_t start = bl_subset_row(set, i * set.count / count) * data->features;
        for (int64_t j = 0; j < data->features; j++)
            uses[j].used += data->storage == BL_BYTE_ROWS ? data->bytes[start + j] != 0
                                                          : data->values[start + j] != 0;
    }
}

static bl_status arrange(bl_linear_rows *rows, bl_error *err)
{
    bl_pool *pool = &rows->problem->pool;
    int32_t *stored_feature = BL_NEW(pool, int32_t, rows->features);
    feature_use *uses = BL_NEW(pool, feature_use, rows->features);
    if (!stored_feature || !uses)
        return bl_pool_fail(pool, "the order of the features", err);
    for (int32_t j = 0; j < rows->features; j++)
        uses[j].feature = j;
    survey(rows->spec->sets[BL_TRAIN], uses);
    qsort(uses, (size_t)rows->features, sizeof *uses, most_used_first);
    for (int32_t place = 0; place < rows->features; place++)
        stored_feature[uses[place].feature] = place;
    bl_pool_drop(pool, uses);

    rows->stored_feature = stored_feature;
    rows->layout = (bl_weight_layout){bl_round_up(rows->features, BL_DENSE_PAD), rows->classes,
                                      rows->classes, 1};
    rows->entries = (double)rows->ends[BL_VAL] * (double)rows->layout.features;
    return BL_OK;
}

/* Writes one stored row, with entries of `size` bytes, and gives its extent. `room` holds a
 * row that is made on demand. */
static int32_t pack_row(const bl_linear_rows *rows, int64_t row, size_t size, double *room,
                        char *to)
{
    int64_t source_row;
    const bl_dataset *data = bl_row_source(rows, row, &source_row);
    const int32_t *place = rows->stored_feature;
    const int64_t features = rows->features;
    if (size == 1) {
        const uint8_t *bytes = data->bytes + source_row * features;
        for (int64_t j = 0; j < features; j++)
            ((uint8_t *)to)[place[j]] = bytes[j];
    } else {
        if (data->make_row)
            data->make_row(data, source_row, room);
        const double *values = data->make_row ? room : data->values + source_row * features;
        for (int64_t j = 0; j < features; j++)
            if (size == sizeof(float))
                ((float *)to)[place[j]] = (float)values[j];
            else
                ((double *)to)[place[j]] = values[j];
    }
    size_t used = (size_t)features * size;
    while (used > 0 && to[used - 1] == 0)
        used--;
    return (int32_t)bl_round_up(bl_div_up((int64_t)used, (int64_t)size), BL_DENSE_PAD);
}

/* On the CPU, where the rows that were just stored can be read. */
static void store_strips(const bl_linear_rows *rows, bl_dense_rows *stored)
{
    bl_plan *plan = rows->problem->plan;
    const int64_t count = rows->ends[BL_TEST], size = (int64_t)bl_real_size(plan);
    const int64_t features = rows->features, strip = BL_DENSE_STRIP_ROWS;
    char *strips = bl_device_array(plan, bl_round_up(count, strip) * features, (size_t)size);
    for (int64_t row = 0; strips && row < count; row++) {
        const int64_t start = row / strip * strip * features + row % strip;
        for (int64_t j = 0; j < features; j++)
            if (size == sizeof(float))
                ((float *)strips)[start + j * strip] =
                    ((const float *)stored->values)[row * features + j];
            else
                ((double *)strips)[start + j * strip] =
                    ((const double *)stored->values)[row * features + j];
    }
    stored->strips = strips;
}

static bool is_narrow(const bl_linear_rows *rows)
{
    return rows->features <= NARROW_FEATURES && rows->features * rows->classes <= NARROW_WEIGHTS;
}

static bl_status upload(bl_linear_rows *rows, bl_error *err)
{
    bl_plan *plan = rows->problem->plan;
    bl_pool *pool = &rows->problem->pool;
    const bool bytes = rows->spec->sets[BL_TRAIN].source->storage == BL_BYTE_ROWS;
    const size_t size = bytes ? 1 : bl_real_size(plan);
    const bool narrow = bl_plan_device(plan)->kind == BL_CPU && !bytes && is_narrow(rows);
    const int64_t entries = narrow ? rows->features : rows->layout.features;
    const int64_t count = rows->ends[BL_TEST], pitch = entries * (int64_t)size;
    const int64_t batch = bl_min_int(count, bl_div_up(STAGED_BYTES, pitch));

    /* The last row of a narrow table is read to the end of a register. */
    char *values = bl_device_array(plan, count * entries + BL_DENSE_PAD, size);
    int32_t *extent = bl_device_array(plan, count, sizeof *extent);
    bl_dense_rows *stored = BL_NEW(pool, bl_dense_rows, 1);
    char *staged = BL_NEW(pool, char, batch *pitch);
    int32_t *staged_extent = BL_NEW(pool, int32_t, batch);
    const int64_t room_pitch = bytes ? 0 : rows->features;
    double *room = BL_NEW(pool, double, batch *room_pitch);
    if (!stored || !staged || !staged_extent || !room)
        return bl_pool_fail(pool, "a batch of rows", err);
    *stored = (bl_dense_rows){values, bytes, extent, entries, narrow};
    rows->self = stored;

    for (int64_t first = 0; values && extent && first < count; first += batch) {
        const int64_t taken = bl_min_int(batch, count - first);
#pragma omp parallel for num_threads(bl_max_int(bl_plan_device(plan)->threads, 1)) if (count > \
                                                                                       batch)
        for (int64_t i = 0; i < taken; i++)
            staged_extent[i] =
                pack_row(rows, first + i, size, room + i * room_pitch, staged + i * pitch);
        bl_upload(plan, values + first * pitch, staged, (size_t)(taken * pitch));
        bl_upload(plan, extent + first, staged_extent, (size_t)taken * sizeof *extent);
    }
    bl_pool_drop(pool, staged);
    bl_pool_drop(pool, staged_extent);
    bl_pool_drop(pool, room);
    if (values && narrow &&
        rows->ends[BL_VAL] >= LEAST_STRIP_ROWS * rows->problem->context.agents.count)
        store_strips(rows, stored);
    return BL_OK;
}

/* Enough slices to keep any number of threads busy, as long as a slice's own work outweighs that of
 * adding up its sums. The count must not depend on the threads, since the bits depend on it. */
static int64_t slice_count(const bl_linear_pass *pass, bl_device_kind device, bool by_strips)
{
    int64_t longest = 0;
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++)
        if (bl_reads_part(pass, part))
            longest = bl_max_int(longest, pass->rows.longest[part]);
    const int64_t columns = bl_dense_columns(pass);
    /* On narrow rows a block of the GPU is a single warp. */
    const int64_t tasks = device == BL_CPU ? 64 : pass->layout.features > 128 ? 1024 : 8192;
    const int64_t least_rows = device == BL_CPU ? bl_max_int(by_strips ? 2048 : 256, 4 * columns)
                                                : bl_max_int(64, 2 * columns);
    return bl_max_int(1, bl_min_int(tasks / pass->rows.agents, longest / least_rows));
}

/* Whether the pass is plain products of large matrices. */
static bool suits_library(const bl_linear_pass *pass, const bl_dense_rows *stored)
{
    return pass->rows.agents == 1 && !pass->rows.row && !stored->bytes &&
           pass->kind != BL_PASS_DIAGONAL && pass->layout.classes >= 16 &&
           pass->layout.features >= 256;
}

static void record(bl_linear_rows *rows, const bl_linear_pass *pass)
{
    bl_plan *plan = rows->problem->plan;
    const bl_device *device = bl_plan_device(plan);
    bl_dense_pass_args args = {*pass, *(const bl_dense_rows *)rows->self};
    const int64_t places = pass->rows.last[BL_UPPER_ROWS] - pass->rows.first[BL_LOWER_ROWS];
    if (pass->rows.row || places < LEAST_STRIP_ROWS * pass->rows.agents)
        args.rows.strips = NULL;
    args.by_library = device->kind == BL_CUDA && suits_library(pass, &args.rows);
    args.slices = args.by_library ? 2 : slice_count(pass, device->kind, args.rows.strips);
    const int64_t working = device->kind == BL_CPU
                                ? device->threads * bl_dense_thread_reals(&args)
                                : bl_dense_columns(pass) * bl_dense_logit_pitch(&args);
    bl_need_scratch(plan,
                    (double)(bl_dense_partial_reals(&args) + working) * (double)bl_real_size(plan));
    BL_RECORD_ARGS(plan, dense_pass, &args);
}

const bl_linear_storage bl_dense_storage = {arrange, upload, record, .fuses_norms = true};
