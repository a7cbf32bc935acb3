/* Passes over dense rows. Each tile of rows goes forward and backward while it is in cache. */
#include "math/dense.h"
#include "cpu/dense_narrow.h"
#include "cpu/dense_products.h"

/* Results of more bytes than this would leave the cache before they are read. */
#define STREAMED_BYTES ((int64_t)48 << 20)

typedef struct {
    const bl_dense_pass_args *args;
    real *partials, *threads;
    bool streams;
} dense_job;

/* One task's work in progress. */
typedef struct {
    const bl_dense_pass_args *args;
    int64_t agent;
    real *sums, *values, *logits;
    int64_t filled[BL_LANES]; /* by channel: the sums of later features are 0, and not stored */
    lookahead ahead;
} workspace;

static workspace workspace_of(const dense_job *job, int64_t agent, int thread)
{
    const bl_linear_pass *pass = &job->args->pass;
    real *sums = job->threads + thread * bl_dense_thread_reals(job->args);
    real *values = sums + bl_dense_sum_reals(pass);
    return (workspace){.args = job->args,
                       .agent = agent,
                       .sums = sums,
                       .values = values,
                       .logits = values + bl_dense_tile_reals(job->args),
                       .ahead.cached = (const char *)values};
}

static int64_t row_bytes(const bl_dense_pass_args *args)
{
    return args->pass.layout.features * (int64_t)(args->rows.bytes ? 1 : sizeof(real));
}

/* Replaces the tile's rows by their squares, made in `room`. */
static void square_rows(row_tile *tile, real *room)
{
    const real unit = tile->bytes ? (real)BL_BYTE_UNIT : 1;
    for (int64_t r = 0; r < tile->count; r++, room += tile->extent) {
        for (int64_t j = 0; j < tile->extent; j += BL_WIDE) {
            const wide value = load_entries(tile->bytes, tile->row[r], j) * unit;
            wide_store(room + j, value * value);
        }
        tile->row[r] = room;
    }
    tile->bytes = false;
}

static void load_tile(const bl_dense_pass_args *args, bl_places places, row_tile *tile)
{
    const int64_t size = row_bytes(args);
    int64_t widest = 0;
    for (int64_t first = 0; first < places.count; first += SPAN) {
        int64_t extent = 0;
        for (int64_t r = first; r < first + SPAN; r++) {
            const int64_t row =
                bl_stored_row(&args->pass.rows, places.first + bl_min_int(r, places.count - 1));
            tile->row[r] = (const char *)args->rows.values + row * size;
            extent = bl_max_int(extent, args->rows.extent[row]);
        }
        tile->extents[first / SPAN] = extent;
        widest = bl_max_int(widest, extent);
    }
    tile->count = places.count;
    tile->extent = widest;
    tile->bytes = args->rows.bytes;
}

/* Unless they are sampled, the next tile's rows follow these. */
static void expect_next_tile(workspace *work, bl_places places, const row_tile *tile)
{
    const bl_selection *rows = &work->args->pass.rows;
    __builtin_prefetch((const real *)rows->target + places.first + 2 * places.count);
    __builtin_prefetch((const real *)rows->weight + places.first + 2 * places.count);
    const int64_t size = row_bytes(work->args);
    work->ahead.ranges[0].next = (const char *)tile->row[tile->count - 1] + size;
    work->ahead.ranges[0].left = rows->row ? 0 : tile->count * size;
}

static void expect_next_agent(workspace *work)
{
    const bl_linear_pass *pass = &work->args->pass;
    const bl_vec inputs[AHEAD_RANGES - 1] = {pass->channel[0].in, pass->channel[1].in, pass->ridge};
    for (int i = 0; i < AHEAD_RANGES - 1; i++) {
        work->ahead.ranges[i + 1].next = (const char *)bl_row(inputs[i], work->agent + 1);
        work->ahead.ranges[i + 1].left = inputs[i].stride * (int64_t)sizeof(real);
    }
}

static void go_forward(workspace *work, bl_part part, const row_tile *tile)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t classes = pass->layout.classes;
    const int64_t end = bl_goes_forward(pass, 1, part) ? 2 * classes : classes;
    for (int64_t first = bl_goes_forward(pass, 0, part) ? 0 : classes; first < end;
         first += COLUMNS) {
        const int64_t columns = bl_min_int(COLUMNS, end - first);
        const real *weights[COLUMNS];
        for (int64_t c = 0; c < columns; c++) {
            const int channel = first + c >= classes;
            weights[c] = bl_row(pass->channel[channel].in, work->agent) +
                         (first + c - channel * classes) * pass->layout.features;
        }
        multiply_forward(tile, weights, columns, work->logits + first * TILE_ROWS, &work->ahead);
    }
}

/* Stores the channel's sums up to `extent`. */
static void fill_sums(workspace *work, int channel, int64_t extent)
{
    const bl_weight_layout *layout = &work->args->pass.layout;
    const int64_t filled = work->filled[channel];
    for (int64_t c = 0; filled < extent && c < layout->classes; c++)
        memset(work->sums + (channel * layout->classes + c) * layout->features + filled, 0,
               (size_t)(extent - filled) * sizeof(real));
    work->filled[channel] = bl_max_int(filled, extent);
}

static void go_backward(workspace *work, bl_part part, const row_tile *tile)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t classes = pass->layout.classes, features = pass->layout.features;
    const int low = !bl_goes_backward(pass, 0, part), high = bl_goes_backward(pass, 1, part);
    const bool fresh = work->filled[low] == 0 && work->filled[high] == 0;
    for (int channel = low; channel <= high; channel++)
        if (fresh)
            work->filled[channel] = tile->extent;
        else
            fill_sums(work, channel, tile->extent);
    for (int64_t first = low * classes; first < (high + 1) * classes; first += COLUMNS)
        multiply_backward(tile, work->logits + first * TILE_ROWS,
                          bl_min_int(COLUMNS, (high + 1) * classes - first),
                          (column_sums){work->sums + first * features, features, fresh},
                          &work->ahead);
}

static void pass_rows(workspace *work, bl_part part, bl_places all)
{
    const bl_linear_pass *pass = &work->args->pass;
    for (int64_t done = 0; done < all.count; done += TILE_ROWS) {
        const bl_places places = {all.first + done, bl_min_int(TILE_ROWS, all.count - done)};
        row_tile tile;
        load_tile(work->args, places, &tile);
        expect_next_tile(work, places, &tile);
        if (pass->kind == BL_PASS_DIAGONAL)
            square_rows(&tile, work->values);
        go_forward(work, part, &tile);
        for (int64_t r = 0; r < places.count; r += BL_WIDE)
            bl_dense_residuals(pass, part, work->agent,
                               (bl_places){places.first + r, places.count - r}, work->logits + r,
                               TILE_ROWS);
        go_backward(work, part, &tile);
    }
}

static void pass_strip(const workspace *work, bl_part part, bl_places places)
{
    const bl_linear_pass *pass = &work->args->pass;
    const bl_dense_rows *stored = &work->args->rows;
    const int64_t classes = pass->layout.classes;
    const strip rows = {(const real *)stored->turned + places.first, stored->turned_pitch,
                        stored->turned_features};
    for (int channel = 0; channel < pass->channels; channel++)
        for (int64_t c = 0; c < classes && bl_goes_forward(pass, channel, part); c++)
            strip_forward(
                &rows, bl_row(pass->channel[channel].in, work->agent) + c * pass->layout.features,
                work->logits + (channel * classes + c) * STRIP);
    expect_next_strip(&rows);
    for (int64_t r = 0; r < places.count; r += BL_WIDE)
        bl_dense_residuals(pass, part, work->agent, (bl_places){places.first + r, places.count - r},
                           work->logits + r, STRIP);
    for (int channel = 0; channel < pass->channels; channel++)
        for (int64_t c = 0; c < classes && bl_goes_backward(pass, channel, part); c++) {
            real *residuals = work->logits + (channel * classes + c) * STRIP;
            real *sums = work->values + (channel * classes + c) * rows.features * BL_WIDE;
            if (places.count < STRIP)
                memset(residuals + places.count, 0, (size_t)(STRIP - places.count) * sizeof(real));
            if (pass->kind == BL_PASS_DIAGONAL)
                strip_backward(&rows, residuals, true, sums);
            else
                strip_backward(&rows, residuals, false, sums);
        }
}

static void pass_narrow_rows(workspace *work, bl_part part, bl_places all)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t classes = pass->layout.classes, used = work->args->rows.turned_features;
    memset(work->values, 0, (size_t)(bl_dense_columns(pass) * used) * sizeof(wide));
    for (int64_t done = 0; done < all.count; done += STRIP)
        pass_strip(work, part, (bl_places){all.first + done, bl_min_int(STRIP, all.count - done)});
    for (int channel = 0; channel < pass->channels; channel++) {
        if (!bl_goes_backward(pass, channel, part))
            continue;
        fill_sums(work, channel, pass->layout.features);
        for (int64_t c = channel * classes; c < (channel + 1) * classes; c++)
            for (int64_t j = 0; j < used; j++)
                work->sums[c * pass->layout.features + j] +=
                    bl_sum_of_lanes(wide_load(work->values + (c * used + j) * BL_WIDE));
    }
}

typedef double wide_total __attribute__((vector_size(BL_WIDE_BYTES)));

/* Adds the squares of the entries, in double. */
BL_INLINE wide_total add_squares(wide_total total, wide value)
{
#if BL_REAL_BITS == 64
    return total + value * value;
#else
    union {
        double __attribute__((vector_size(2 * BL_WIDE_BYTES))) whole;
        wide_total half[2];
    } exact = {__builtin_convertvector(value, __typeof__(exact.whole))};
    return total + (exact.half[0] * exact.half[0] + exact.half[1] * exact.half[1]);
#endif
}

BL_INLINE void store_total(bl_num out, int64_t agent, wide_total total)
{
    if (!out.data)
        return;
    for (size_t width = sizeof total / sizeof(double) / 2; width > 0; width /= 2)
        for (size_t lane = 0; lane < width; lane++)
            total[lane] += total[lane + width];
    out.data[agent] = total[0];
}

BL_INLINE void store_result(real *to, wide value, bool streams)
{
    if (streams)
        wide_stream(to, value);
    else
        wide_store(to, value);
}

/* The last value stored is that of `out`. */
#define STORE_RESULT(to, value) (result = (value), store_result(to, result, streams))

/* Ends the backward pass for one class, and adds the squares of the results to `norm2`. */
BL_INLINE wide_total finish_class(bl_pass_kind kind, const workspace *work, int channel, int64_t c,
                                  bool streams, wide_total norm2)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t features = pass->layout.features, filled = work->filled[channel];
    const bl_finish finish = bl_finish_of(pass, channel, work->agent);
    const real *sums = work->sums + (channel * pass->layout.classes + c) * features;
    const real *ridge = bl_row(pass->ridge, work->agent);
    for (int64_t j = 0; j < features; j += BL_WIDE) {
        wide result;
        const wide sum = j < filled ? wide_load(sums + j) : wide_of(0);
        BL_FINISH_WEIGHTS(wide, wide_load, STORE_RESULT, kind, finish, c * features + j, sum,
                          wide_load(ridge + j));
        norm2 = add_squares(norm2, result);
    }
    return norm2;
}

/* Adds one class's y v to `cross`. */
static void add_cross(const workspace *work, int64_t c, real *cross)
{
    const bl_linear_pass *pass = &work->args->pass;
    const int64_t features = pass->layout.features;
    const real *y = bl_row(pass->channel[0].in, work->agent) + c * features;
    const real *v = bl_row(pass->channel[1].in, work->agent) + c * features;
    for (int64_t j = 0; j < features; j += BL_WIDE)
        wide_store(cross + j, wide_load(y + j) * wide_load(v + j) +
                                  (c > 0 ? wide_load(cross + j) : wide_of(0)));
}

static void finish_dx(const workspace *work, const real *cross, bool streams)
{
    const bl_linear_pass *pass = &work->args->pass;
    const real *ridge = bl_row(pass->ridge, work->agent);
    real *dx = bl_row(pass->dx, work->agent);
    wide_total norm2 = {0};
    for (int64_t j = 0, features = pass->layout.features; j < features; j += BL_WIDE) {
        const wide result = -wide_load(ridge + j) * wide_load(cross + j);
        store_result(dx + j, result, streams);
        norm2 = add_squares(norm2, result);
    }
    store_total(pass->dx_norm2, work->agent, norm2);
}

static void finish_agent(const workspace *work, bool streams)
{
    const bl_linear_pass *pass = &work->args->pass;
    wide_total norm2[BL_LANES] = {0};
    for (int64_t c = 0; c < pass->layout.classes; c++) {
        for (int channel = 0; channel < pass->channels; channel++) {
            if (!pass->channel[channel].out.data)
                continue;
            norm2[channel] =
                pass->kind == BL_PASS_DESCEND || pass->kind == BL_PASS_DIAGONAL
                    ? finish_class(pass->kind, work, channel, c, false, norm2[channel])
                    : finish_class(BL_PASS_GRADIENT, work, channel, c, streams, norm2[channel]);
        }
        if (pass->dx.data)
            add_cross(work, c, work->values);
    }
    for (int channel = 0; channel < pass->channels; channel++)
        store_total(pass->channel[channel].norm2, work->agent, norm2[channel]);
    if (pass->dx.data)
        finish_dx(work, work->values, streams);
}

static void slice_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const dense_job *job = context;
    const bl_dense_pass_args *args = job->args;
    const bl_linear_pass *pass = &args->pass;
    for (int64_t task = first; task < last; task++) {
        workspace work = workspace_of(job, args->slices > 1 ? task / args->slices : task, thread);
        if (job->partials)
            work.sums = job->partials + task * bl_dense_sum_reals(pass);
        else if (args->slices == 1)
            expect_next_agent(&work);
        const int64_t slice = task - work.agent * args->slices;
        for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++)
            if (bl_dense_reads(pass, part))
                (args->rows.turned ? pass_narrow_rows : pass_rows)(
                    &work, part, bl_dense_slice(args, part, work.agent, slice));
        for (int channel = 0; job->partials && channel < pass->channels; channel++)
            fill_sums(&work, channel, pass->layout.features);
        if (!job->partials && pass->kind != BL_PASS_SCORE)
            finish_agent(&work, job->streams);
    }
    if (job->streams)
        wide_stream_end();
}

static void finish_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const dense_job *job = context;
    const bl_linear_pass *pass = &job->args->pass;
    for (int64_t agent = first; agent < last; agent++) {
        workspace work = workspace_of(job, agent, thread);
        work.sums = job->partials + agent * job->args->slices * bl_dense_sum_reals(pass);
        work.filled[0] = work.filled[1] = pass->layout.features;
        finish_agent(&work, false);
    }
}

BL_KERNEL(dense_pass)
{
    const bl_linear_pass *pass = &args->pass;
    const bl_selection *rows = &pass->rows;
    const int64_t partials = bl_dense_partial_reals(args), sums = bl_dense_sum_reals(pass);
    const dense_job job = {args, partials > 0 ? device->scratch : NULL,
                           (real *)device->scratch + partials,
                           rows->agents * sums * (int64_t)sizeof(real) > STREAMED_BYTES};
    const int64_t tasks = rows->agents * args->slices;
    const int64_t places = rows->last[0] - rows->first[0] + rows->last[1] - rows->first[1];
    bl_cpu_run(device, slice_tasks, &job, tasks,
               (double)sums * (1 + (double)places / (double)tasks / 4));
    if (job.partials) {
        bl_dense_add_slices(device, args);
        bl_cpu_run(device, finish_tasks, &job, rows->agents, (double)sums);
    }
}
