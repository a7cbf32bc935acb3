/* A pass of the linear model over sparse rows. Classes are taken a sweep at a time: one panel, and
 * with the last whole panel also the narrow one behind it. */
#include "cpu/parallel.h"
#include "math/linear.h"

enum { PANEL = BL_SPARSE_PANEL };

typedef struct {
    int64_t first; /* class */
    int whole;     /* PANEL or 0 */
    int narrow;    /* the width of the narrow panel, or 0 */
} sweep;

static int64_t sweeps_in(int64_t width)
{
    return bl_max_int(width / PANEL, 1);
}

static sweep sweep_of(int64_t width, int64_t number)
{
    return (sweep){number * PANEL, width >= PANEL ? PANEL : 0,
                   number + 1 == sweeps_in(width) ? (int)(width % PANEL) : 0};
}

/* One channel's panels in a sweep. */
typedef struct {
    real *whole, *narrow;
} panels;

static panels panels_in(real *matrix, int64_t lines, sweep now)
{
    return (panels){matrix + now.first * lines, matrix + (now.first + now.whole) * lines};
}

static panels lines_on(panels start, sweep now, int64_t lines)
{
    return (panels){start.whole + lines * now.whole, start.narrow + lines * now.narrow};
}

/* Sums of gathered lines: to[channel] gets a line of sums for each line of the matrix in turn. */
typedef struct {
    bl_sparse_lines matrix;
    const int32_t *picked; /* the lines; NULL: their places */
    int64_t first, last;
    bool adds; /* to the sums that are there */
    int channels;
    panels from[BL_LANES], to[BL_LANES];
} gathering;

/* The reverse: each row adds its residuals, times its entries, to the sums of their features. */
typedef struct {
    bl_sparse_lines matrix;
    const int32_t *picked;
    int64_t first, last;
    int64_t start, end; /* the features that have sums */
    bool squared;
    panels residuals, sums;
} scattering;

enum { WIDES = PANEL / BL_WIDE };

BL_INLINE int64_t index_at(bl_sparse_lines matrix, int64_t entry, bool is_short)
{
    return is_short ? matrix.short_index[entry] : matrix.index[entry];
}

#define NAME(name) name##_0
#define NARROW 0
#include "cpu/sparse_gather.h"
#define NAME(name) name##_1
#define NARROW 1
#include "cpu/sparse_gather.h"
#define NAME(name) name##_2
#define NARROW 2
#include "cpu/sparse_gather.h"
#define NAME(name) name##_4
#define NARROW 4
#include "cpu/sparse_gather.h"
#define NAME(name) name##_8
#define NARROW 8
#include "cpu/sparse_gather.h"

static void gather(const gathering *job, sweep now)
{
    static void (*const by_width[])(const gathering *, bool) = {
        [0] = gather_0, [1] = gather_1, [2] = gather_2, [4] = gather_4, [8] = gather_8};
    if (job->channels > 0)
        by_width[now.narrow](job, now.whole > 0);
}

static void scatter(const scattering *job, sweep now)
{
    static void (*const by_width[])(const scattering *, bool) = {
        [0] = scatter_0, [1] = scatter_1, [2] = scatter_2, [4] = scatter_4, [8] = scatter_8};
    by_width[now.narrow](job, now.whole > 0);
}

typedef struct {
    const bl_sparse_pass_args *args;
    int64_t places;
    real *by_place; /* each side's logits, by channel in panels; the first become residuals */
    real *own;      /* the threads' scratch */
    bl_part part;   /* of the forward pass under way */
} pass_job;

static real *residuals_of(const pass_job *job, int channel)
{
    return job->by_place + channel * job->places * job->args->pass.layout.width;
}

static real *side_logits(const pass_job *job, int64_t side, int channel)
{
    return residuals_of(job, channel) + side * bl_residual_reals(&job->args->pass);
}

static real *own_scratch(const pass_job *job, int thread, int channel)
{
    const int64_t reals = bl_sparse_thread_reals(job->args);
    return job->own + thread * reals + channel * (reals / BL_LANES);
}

/* to[column][row] = from[row][column]. With constant sizes the compiler makes it shuffles. */
BL_INLINE void transpose(real *restrict to, const real *restrict from, int rows, int columns)
{
    for (int row = 0; row < rows; row++)
#pragma GCC unroll 16
        for (int column = 0; column < columns; column++)
            to[column * rows + row] = from[row * columns + column];
}

BL_INLINE void transpose_back(real *restrict to, const real *restrict from, int rows, int columns)
{
    for (int row = 0; row < rows; row++)
#pragma GCC unroll 16
        for (int column = 0; column < columns; column++)
            to[row * columns + column] = from[column * rows + row];
}

#define BY_WIDTH(function, to, from, width)                \
    ((width) == PANEL ? function(to, from, BL_WIDE, PANEL) \
     : (width) == 8   ? function(to, from, BL_WIDE, 8)     \
     : (width) == 4   ? function(to, from, BL_WIDE, 4)     \
     : (width) == 2   ? function(to, from, BL_WIDE, 2)     \
                      : function(to, from, BL_WIDE, 1))

/* Gathers the logits of the channels that go forward, for the places in [first, last). */
static void gather_rows(const pass_job *job, bl_sparse_lines matrix, int64_t agent, int64_t first,
                        int64_t last, sweep now, const panels to[BL_LANES])
{
    const bl_linear_pass *pass = &job->args->pass;
    gathering rows = {matrix, pass->rows.row, first, last};
    for (int c = 0; c < pass->channels; c++)
        if (bl_goes_forward(pass, c, job->part)) {
            rows.from[rows.channels] =
                panels_in(bl_row(pass->channel[c].in, agent), pass->layout.features, now);
            rows.to[rows.channels++] = to[c];
        }
    gather(&rows, now);
}

enum { SIDE_ROWS = 64 };

static void side_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    (void)thread;
    pass_job job = *(const pass_job *)context;
    const bl_linear_pass *pass = &job.args->pass;
    const bl_selection *rows = &pass->rows;
    const int64_t lower = bl_div_up(rows->longest[BL_LOWER_ROWS], SIDE_ROWS);
    const int64_t blocks = lower + bl_div_up(rows->longest[BL_UPPER_ROWS], SIDE_ROWS);
    for (int64_t task = first; task < last; task++) {
        const int64_t block = task % blocks, side = task / blocks % job.args->sides;
        const sweep now = sweep_of(pass->layout.width, task / blocks / job.args->sides);
        job.part = block < lower ? BL_LOWER_ROWS : BL_UPPER_ROWS;
        const int64_t place = rows->first[job.part] + (block - job.part * lower) * SIDE_ROWS;
        panels to[BL_LANES];
        for (int c = 0; c < pass->channels; c++)
            to[c] = lines_on(panels_in(side_logits(&job, side, c), job.places, now), now, place);
        gather_rows(&job, job.args->side_rows[side], 0, place,
                    bl_min_int(place + SIDE_ROWS, rows->last[job.part]), now, to);
    }
}

/* From the tile's logits row by row, which are in `lines` unless the sides hold them. */
static void load_logits(const pass_job *job, int channel, const bl_row_tile *tile, real *lines)
{
    const int64_t width = job->args->pass.layout.width;
    for (int64_t first = 0; first < width; first += PANEL) {
        const int64_t columns = bl_min_int(PANEL, width - first);
        const int64_t start = first * job->places + tile->place * columns;
        real *restrict rows = lines + first * BL_WIDE;
        for (int side = 0; side < job->args->sides; side++) {
            const real *share = side_logits(job, side, channel) + start;
            for (int64_t i = 0; i < tile->count * columns; i++)
                rows[i] = side == 0 ? share[i] : rows[i] + share[i];
        }
        BY_WIDTH(transpose, tile->logits[channel] + first * BL_WIDE, rows, columns);
    }
}

static void store_residuals(const pass_job *job, int channel, const bl_row_tile *tile, real *lines)
{
    const bl_weight_layout layout = job->args->pass.layout;
    real *by_class = tile->logits[channel];
    for (int64_t c = layout.classes; c < layout.width; c++)
        wide_store(by_class + c * BL_WIDE, wide_of(0));
    for (int64_t first = 0; first < layout.width; first += PANEL) {
        const int64_t columns = bl_min_int(PANEL, layout.width - first);
        real *rows = residuals_of(job, channel) + first * job->places + tile->place * columns;
        BY_WIDTH(transpose_back, tile->count == BL_WIDE ? rows : lines, by_class + first * BL_WIDE,
                 columns);
        if (tile->count < BL_WIDE)
            memcpy(rows, lines, (size_t)(tile->count * columns) * sizeof(real));
    }
}

BL_INLINE void forward_tile(const pass_job *job, bl_row_tile tile, int thread)
{
    const bl_linear_pass *pass = &job->args->pass;
    const int64_t width = pass->layout.width;
    real *lines[BL_LANES];
    for (int c = 0; c < BL_LANES; c++) {
        lines[c] = own_scratch(job, thread, c);
        tile.logits[c] = lines[c] + width * BL_WIDE;
    }
    for (int64_t number = 0; job->args->sides == 0 && number < sweeps_in(width); number++) {
        const sweep now = sweep_of(width, number);
        const panels to[] = {panels_in(lines[0], BL_WIDE, now), panels_in(lines[1], BL_WIDE, now)};
        gather_rows(job, job->args->rows, tile.agent, tile.place, tile.place + tile.count, now, to);
    }
    for (int c = 0; c < BL_LANES; c++)
        if (bl_goes_forward(pass, c, tile.part))
            load_logits(job, c, &tile, lines[c]);
    bl_residuals(pass, &tile);
    for (int c = 0; c < BL_LANES; c++)
        if (bl_goes_backward(pass, c, tile.part))
            store_residuals(job, c, &tile, lines[c]);
}

static void forward_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const pass_job *job = context;
    const bl_selection *rows = &job->args->pass.rows;
    const int64_t tiles = bl_div_up(rows->longest[job->part], BL_WIDE);
    for (int64_t task = first; task < last; task++) {
        const int64_t agent = task / tiles, *ends = rows->offsets[job->part] + agent;
        const int64_t place = ends[0] + task % tiles * BL_WIDE;
        if (place < ends[1])
            forward_tile(job,
                         (bl_row_tile){job->part, agent, place,
                                       bl_min_int(BL_WIDE, ends[1] - place), .pitch = BL_WIDE},
                         thread);
    }
}

/* Ends the pass for `count` features of one panel, whose sums lie as the weights do. */
BL_INLINE void finish_panel(bl_pass_kind kind, bl_finish finish, int64_t start, const real *sums,
                            const real *ridge, int64_t count, int width)
{
    if (width >= BL_WIDE) {
        for (int64_t j = 0; j < count; j++)
            for (int64_t i = j * width; i < (j + 1) * width; i += BL_WIDE)
                BL_FINISH_WEIGHTS(wide, wide_load, wide_store, kind, finish, start + i,
                                  wide_load(sums + i), ridge[j]);
        return;
    }
    const int features = BL_WIDE / width;
    wide_mask feature_of;
    for (int lane = 0; lane < BL_WIDE; lane++)
        feature_of[lane] = lane / width;
    for (int64_t j = 0; j < count; j += features) {
        const int64_t some = bl_min_int(features, count - j), i = j * width;
        const wide spread = wide_pick(wide_load_part(ridge + j, some), feature_of);
#define LOAD(from) wide_load_part(from, some *width)
#define STORE(to, value) wide_store_part(to, value, some *width)
        BL_FINISH_WEIGHTS(wide, LOAD, STORE, kind, finish, start + i, LOAD(sums + i), spread);
    }
}

static void finish_features(const bl_linear_pass *pass, int channel, int64_t agent, sweep now,
                            panels sums, int64_t first, int64_t count)
{
    const bl_finish finish = bl_finish_of(pass, channel, agent);
    const real *ridge = bl_row(pass->ridge, agent) + first;
    const int64_t features = pass->layout.features;
    if (now.whole)
        finish_panel(pass->kind, finish, now.first * features + first * PANEL, sums.whole, ridge,
                     count, PANEL);
    if (now.narrow)
        finish_panel(pass->kind, finish, (now.first + now.whole) * features + first * now.narrow,
                     sums.narrow, ridge, count, now.narrow);
}

static void clear_sums(panels sums, sweep now, int64_t count)
{
    memset(sums.whole, 0, (size_t)(count * now.whole) * sizeof(real));
    memset(sums.narrow, 0, (size_t)(count * now.narrow) * sizeof(real));
}

static panels own_sums(const pass_job *job, int thread, int channel, int64_t lines)
{
    real *sums = own_scratch(job, thread, channel);
    return (panels){sums, sums + lines * PANEL};
}

static void gather_columns(const pass_job *job, bl_part part, bl_column_tile tile, sweep now,
                           const panels sums[BL_LANES])
{
    const bl_linear_pass *pass = &job->args->pass;
    gathering columns = {job->args->columns[part], NULL, tile.first, tile.last,
                         part == BL_UPPER_ROWS};
    for (int c = 0; c < pass->channels; c++)
        if (bl_goes_backward(pass, c, part)) {
            columns.from[columns.channels] = panels_in(residuals_of(job, c), job->places, now);
            columns.to[columns.channels++] = sums[c];
        } else if (part == BL_LOWER_ROWS) {
            clear_sums(sums[c], now, tile.last - tile.first);
        }
    gather(&columns, now);
}

/* Under DIAGONAL a row has one residual for all classes, so one sum serves a whole column. */
static void square_columns(const pass_job *job, bl_column_tile tile, sweep now, panels sums)
{
    const bl_sparse_lines matrix = job->args->columns[BL_LOWER_ROWS];
    const bl_weight_layout layout = job->args->pass.layout;
    const real *residuals = residuals_of(job, 0), *value = matrix.value;
    const int64_t pitch = bl_min_int(PANEL, layout.width);
    for (int64_t j = tile.first; j < tile.last; j++) {
        real sum = 0;
        for (int64_t entry = matrix.offsets[j]; entry < matrix.offsets[j + 1]; entry++)
            sum += value[entry] * value[entry] *
                   residuals[index_at(matrix, entry, matrix.short_index) * pitch];
        const panels own = lines_on(sums, now, j - tile.first);
        for (int i = 0; i < now.whole; i += BL_WIDE)
            wide_store(own.whole + i, wide_of(sum));
        for (int i = 0; i < now.narrow; i++)
            own.narrow[i] = sum;
    }
}

static void column_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const pass_job *job = context;
    const bl_sparse_pass_args *args = job->args;
    const bl_linear_pass *pass = &args->pass;
    for (int64_t task = first; task < last; task++) {
        const sweep now = sweep_of(pass->layout.width, task / args->tile_count);
        const bl_column_tile tile = args->tiles[task % args->tile_count];
        const int64_t count = tile.last - tile.first;
        const panels sums[] = {own_sums(job, thread, 0, count), own_sums(job, thread, 1, count)};
        if (pass->kind == BL_PASS_DIAGONAL) {
            square_columns(job, tile, now, sums[0]);
        } else {
            gather_columns(job, BL_LOWER_ROWS, tile, now, sums);
            gather_columns(job, BL_UPPER_ROWS, tile, now, sums);
        }
        for (int c = 0; c < pass->channels; c++)
            finish_features(pass, c, 0, now, sums[c], tile.first, count);
    }
}

/* A task is one range of features, for one agent, sweep and channel. */
static void range_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const pass_job *job = context;
    const bl_linear_pass *pass = &job->args->pass;
    const int64_t range = job->args->range, ranges = bl_div_up(pass->layout.features, range);
    const int64_t sweeps = sweeps_in(pass->layout.width);
    for (int64_t task = first; task < last; task++) {
        const int channel = (int)(task % pass->channels);
        const int64_t piece = task / pass->channels, agent = piece / ranges / sweeps;
        const int64_t start = piece % ranges * range;
        const int64_t count = bl_min_int(range, pass->layout.features - start);
        const sweep now = sweep_of(pass->layout.width, piece / ranges % sweeps);
        const panels sums = panels_in(own_scratch(job, thread, 0), count, (sweep){0, now.whole});
        clear_sums(sums, now, count);
        for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++) {
            const int64_t *ends = pass->rows.offsets[part] + agent;
            if (bl_goes_backward(pass, channel, part))
                scatter(&(scattering){job->args->rows, pass->rows.row, ends[0], ends[1], start,
                                      start + count, pass->kind == BL_PASS_DIAGONAL,
                                      panels_in(residuals_of(job, channel), job->places, now),
                                      sums},
                        now);
        }
        finish_features(pass, channel, agent, now, sums, start, count);
    }
}

BL_KERNEL(sparse_pass)
{
    const bl_linear_pass *pass = &args->pass;
    const bl_selection *rows = &pass->rows;
    const int64_t width = pass->layout.width, sweeps = sweeps_in(width);
    real *scratch = device->scratch;
    pass_job job = {args, bl_residual_places(pass), scratch,
                    scratch + bl_sparse_scratch_reals(args, 0)};
    const double row_work = (args->row_entries + 8) * (double)(width + 8) / 4 * pass->channels;
    const int64_t blocks =
        bl_div_up(rows->longest[0], SIDE_ROWS) + bl_div_up(rows->longest[1], SIDE_ROWS);
    bl_cpu_run(device, side_tasks, &job, sweeps * args->sides * blocks,
               SIDE_ROWS * row_work / (double)sweeps);
    for (job.part = BL_LOWER_ROWS; job.part <= BL_UPPER_ROWS; job.part++)
        if (bl_reads_part(pass, job.part))
            bl_cpu_run(device, forward_tasks, &job,
                       rows->agents * bl_div_up(rows->longest[job.part], BL_WIDE),
                       BL_WIDE * row_work);
    if (!pass->channel[0].out.data)
        return;

    const bool by_columns = args->by_columns;
    const int64_t ranges =
        rows->agents * pass->channels * bl_div_up(pass->layout.features, args->range);
    const int64_t tasks = sweeps * (by_columns ? args->tile_count : ranges);
    const double work =
        (double)job.places * row_work + (double)(rows->agents * pass->layout.features * width);
    bl_cpu_run(device, by_columns ? column_tasks : range_tasks, &job, tasks, work / (double)tasks);
}
