/* A pass of the linear model over sparse rows. */
#include "cpu/parallel.h"
#include "cpu/sparse_sweep.h"
#include "math/linear.h"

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

/* Gathers the logits of the channels that go forward, for `count` rows. */
static void gather_rows(const pass_job *job, gathering rows, int64_t agent, int64_t count,
                        sweep now, const panels to[BL_LANES])
{
    const bl_linear_pass *pass = &job->args->pass;
    for (int c = 0; c < pass->channels; c++)
        if (bl_goes_forward(pass, c, job->part)) {
            clear_sums(to[c], now, count);
            rows.from[rows.channels] =
                panels_in(bl_row(pass->channel[c].in, agent), pass->layout.features, now);
            rows.to[rows.channels++] = to[c];
        }
    gather(&rows, now);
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

static void forward_tile(const pass_job *job, bl_row_tile tile, int thread)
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
        const gathering rows = {&(bl_sparse_blocks){.runs = job->args->rows}, pass->rows.row,
                                tile.place, tile.place + tile.count};
        gather_rows(job, rows, tile.agent, tile.count, now, to);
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

static int64_t row_blocks_in(const bl_sparse_pass_args *args, bl_part part)
{
    return args->sides > 0 && bl_reads_part(&args->pass, part) ? args->row_blocks[part][0].count
                                                               : 0;
}

/* Where one task has a row's whole logits, it goes on to the residuals while they are in cache. */
static bool blocks_finish_rows(const bl_sparse_pass_args *args)
{
    return args->sides * sweeps_in(args->pass.layout.width) == 1;
}

/* A task is one block of rows, for one side and sweep. */
static void row_block_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    pass_job job = *(const pass_job *)context;
    const bl_sparse_pass_args *args = job.args;
    const int64_t lower = row_blocks_in(args, BL_LOWER_ROWS);
    const int64_t blocks = lower + row_blocks_in(args, BL_UPPER_ROWS);
    for (int64_t task = first; blocks > 0 && task < last; task++) {
        const int64_t number = task % blocks, side = task / blocks % args->sides;
        const sweep now = sweep_of(args->pass.layout.width, task / blocks / args->sides);
        job.part = number < lower ? BL_LOWER_ROWS : BL_UPPER_ROWS;
        const bl_sparse_blocks *matrix = &args->row_blocks[job.part][side];
        const bl_sparse_block block = matrix->blocks[number - job.part * lower];
        panels to[BL_LANES];
        for (int c = 0; c < args->pass.channels; c++)
            to[c] =
                lines_on(panels_in(side_logits(&job, side, c), job.places, now), now, block.first);
        gather_rows(&job, (gathering){matrix, NULL, block.first_run, block.last_run}, 0,
                    block.last - block.first, now, to);
        for (int64_t place = block.first; blocks_finish_rows(args) && place < block.last;
             place += BL_WIDE)
            forward_tile(&job,
                         (bl_row_tile){job.part, 0, place, bl_min_int(BL_WIDE, block.last - place),
                                       .pitch = BL_WIDE},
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

static panels own_sums(const pass_job *job, int thread, int channel, int64_t lines)
{
    real *sums = own_scratch(job, thread, channel);
    return (panels){sums, sums + lines * PANEL};
}

static void gather_columns(const pass_job *job, bl_part part, int64_t number, sweep now,
                           const panels sums[BL_LANES])
{
    const bl_linear_pass *pass = &job->args->pass;
    const bl_sparse_blocks *matrix = &job->args->column_blocks[part];
    const bl_sparse_block block = matrix->blocks[number];
    gathering columns = {matrix, NULL, block.first_run, block.last_run};
    for (int c = 0; c < pass->channels; c++)
        if (bl_goes_backward(pass, c, part)) {
            columns.from[columns.channels] = panels_in(residuals_of(job, c), job->places, now);
            columns.to[columns.channels++] = sums[c];
        }
    gather(&columns, now);
}

/* Under DIAGONAL a row has one residual for all classes, so one sum serves a whole run. */
static void square_columns(const pass_job *job, int64_t number, sweep now, panels sums)
{
    const bl_sparse_blocks *matrix = &job->args->column_blocks[BL_LOWER_ROWS];
    const bl_sparse_block block = matrix->blocks[number];
    const int64_t *offsets = matrix->runs.offsets;
    const real *residuals = residuals_of(job, 0), *value = matrix->runs.value;
    const int64_t pitch = bl_min_int(PANEL, job->args->pass.layout.width);
    for (int64_t run = block.first_run; run < block.last_run; run++) {
        real sum = 0;
        for (int64_t entry = offsets[run]; entry < offsets[run + 1]; entry++)
            sum += value[entry] * value[entry] *
                   residuals[index_at(matrix, entry, matrix->short_index) * pitch];
        const panels own = lines_on(sums, now, matrix->line[run]);
        for (int i = 0; i < now.whole; i += BL_WIDE)
            wide_store(own.whole + i, wide_load(own.whole + i) + sum);
        for (int i = 0; i < now.narrow; i++)
            own.narrow[i] += sum;
    }
}

/* A task is one block of columns, for one sweep. */
static void column_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const pass_job *job = context;
    const bl_linear_pass *pass = &job->args->pass;
    const bl_sparse_blocks *matrix = &job->args->column_blocks[BL_LOWER_ROWS];
    for (int64_t task = first; task < last; task++) {
        const sweep now = sweep_of(pass->layout.width, task / matrix->count);
        const int64_t number = task % matrix->count, start = matrix->blocks[number].first;
        const int64_t count = matrix->blocks[number].last - start;
        const panels sums[] = {own_sums(job, thread, 0, count), own_sums(job, thread, 1, count)};
        for (int c = 0; c < pass->channels; c++)
            clear_sums(sums[c], now, count);
        if (pass->kind == BL_PASS_DIAGONAL) {
            square_columns(job, number, now, sums[0]);
        } else {
            gather_columns(job, BL_LOWER_ROWS, number, now, sums);
            gather_columns(job, BL_UPPER_ROWS, number, now, sums);
        }
        for (int c = 0; c < pass->channels; c++)
            finish_features(pass, c, 0, now, sums[c], start, count);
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
    const int64_t blocks = row_blocks_in(args, BL_LOWER_ROWS) + row_blocks_in(args, BL_UPPER_ROWS);
    const int64_t block_tasks = sweeps * args->sides * blocks;
    bl_cpu_run(device, row_block_tasks, &job, block_tasks,
               (double)job.places * row_work / (double)bl_max_int(block_tasks, 1));
    for (job.part = BL_LOWER_ROWS; job.part <= BL_UPPER_ROWS; job.part++)
        if (bl_reads_part(pass, job.part) && !blocks_finish_rows(args))
            bl_cpu_run(device, forward_tasks, &job,
                       rows->agents * bl_div_up(rows->longest[job.part], BL_WIDE),
                       BL_WIDE * row_work);
    if (!pass->channel[0].out.data)
        return;

    const bool by_columns = args->by_columns;
    const int64_t ranges =
        rows->agents * pass->channels * bl_div_up(pass->layout.features, args->range);
    const int64_t tasks = sweeps * (by_columns ? args->column_blocks[0].count : ranges);
    const double work =
        (double)job.places * row_work + (double)(rows->agents * pass->layout.features * width);
    bl_cpu_run(device, by_columns ? column_tasks : range_tasks, &job, tasks, work / (double)tasks);
}
