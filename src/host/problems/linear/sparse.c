/* Sparse rows on a device: the matrix and its transpose, so that both passes gather. */
#include "problems/linear/lines.h"
#include "problems/linear/storage.h"

#include <string.h>

typedef struct {
    bl_sparse_pass_args args;
    bl_sparse_blocks test_blocks[2]; /* by side */
} sparse_rows;

static int64_t first_row(const bl_linear_rows *rows, bl_set set)
{
    return set == BL_TRAIN ? 0 : rows->ends[set - 1];
}

/* The stored columns over one set's stored rows. Entries that fall on one place add up. */
static bool stored_columns(bl_pool *pool, const bl_linear_rows *rows, bl_set set, bl_lines *columns)
{
    int64_t *seen_in = BL_NEW(pool, int64_t, rows->layout.features);
    if (!seen_in || !bl_lines_start(pool, columns, rows->layout.features))
        return false;
    for (int round = 0; round < 2; round++) {
        for (int64_t row = first_row(rows, set); row < rows->ends[set]; row++) {
            int64_t source_row;
            const bl_dataset *data = bl_row_source(rows, row, &source_row);
            const int64_t visit = round == 0 ? row + 1 : -row - 1;
            for (int64_t entry = data->offsets[source_row]; entry < data->offsets[source_row + 1];
                 entry++) {
                const int32_t j = rows->stored_feature[data->indices[entry]];
                if (seen_in[j] != visit)
                    bl_lines_put(columns, round, j, row, 0);
                seen_in[j] = visit;
                if (round == 1)
                    columns->value[columns->offsets[j + 1] - 1] +=
                        data->values[entry] / sqrt(rows->copies[j]);
            }
        }
        if (round == 0 && !bl_lines_make_room(pool, columns))
            return false;
    }
    bl_pool_drop(pool, seen_in);
    return true;
}

static bool all_columns(const bl_linear_rows *rows, bl_lines columns[BL_SETS])
{
    for (bl_set set = BL_TRAIN; set < BL_SETS; set++)
        if (!stored_columns(&rows->problem->pool, rows, set, &columns[set]))
            return false;
    return true;
}

/* The stored rows, with the entries that `sets` sets of columns have in the blocks. */
static bool transpose(const bl_linear_rows *rows, const bl_lines *columns, int sets,
                      const bl_sparse_block *blocks, int64_t count, bl_lines *out)
{
    bl_pool *pool = &rows->problem->pool;
    if (!bl_lines_start(pool, out, rows->ends[BL_TEST]))
        return false;
    for (int round = 0; round < 2; round++) {
        for (const bl_lines *set = columns; set < columns + sets; set++)
            for (const bl_sparse_block *block = blocks; block < blocks + count; block++)
                for (int64_t j = block->first; j < block->last; j++)
                    for (int64_t entry = set->offsets[j]; entry < set->offsets[j + 1]; entry++)
                        bl_lines_put(out, round, set->index[entry], j, set->value[entry]);
        if (round == 0 && !bl_lines_make_room(pool, out))
            return false;
    }
    return true;
}

static bool upload_whole_rows(const bl_linear_rows *rows, const bl_lines columns[BL_SETS],
                              bl_sparse_lines *out)
{
    bl_lines lines;
    if (!transpose(rows, columns, BL_SETS, &(bl_sparse_block){0, rows->layout.features}, 1, &lines))
        return false;
    *out = bl_lines_move(&rows->problem->pool, rows->problem->plan, &lines);
    return true;
}

static int64_t column_length(const bl_lines columns[2], int64_t j)
{
    return columns[0].offsets[j + 1] - columns[0].offsets[j] + columns[1].offsets[j + 1] -
           columns[1].offsets[j];
}

/* For a GPU. */

static void count_long_columns(const bl_lines columns[2], bl_sparse_pass_args *args)
{
    for (int64_t j = 0; j < columns[0].count; j++) {
        if (column_length(columns, j) > BL_LONG_LINE)
            args->long_columns = j + 1;
        if (column_length(columns, j) > BL_SHORT_LINE)
            args->longer_than_short = j + 1;
    }
}

static bool number_test_entries(const bl_linear_rows *rows, const bl_lines columns[BL_SETS],
                                bl_sparse_pass_args *args)
{
    bl_pool *pool = &rows->problem->pool;
    const int64_t features = rows->layout.features, first = rows->ends[BL_VAL];
    const int64_t entries = columns[BL_TEST].offsets[features];
    if (entries == 0 || entries > INT32_MAX)
        return true;
    int32_t *lengths = BL_NEW(pool, int32_t, rows->ends[BL_TEST] - first),
            *row_of = BL_NEW(pool, int32_t, entries);
    if (!lengths || !row_of)
        return false;
    for (int64_t entry = 0; entry < entries; entry++)
        lengths[columns[BL_TEST].index[entry] - first]++;
    for (int64_t row = 0, entry = 0; entry < entries; row++)
        for (int32_t i = 0; i < lengths[row]; i++)
            row_of[entry++] = (int32_t)row;
    args->test_row = bl_device_copy(rows->problem->plan, row_of, entries, sizeof *row_of);
    args->first_test_entry =
        columns[BL_TRAIN].offsets[features] + columns[BL_VAL].offsets[features];
    args->test_entries = entries;
    bl_pool_drop(pool, lengths);
    bl_pool_drop(pool, row_of);
    return true;
}

static bool upload_for_gpu(const bl_linear_rows *rows, bl_lines columns[BL_SETS],
                           bl_sparse_pass_args *args)
{
    bl_pool *pool = &rows->problem->pool;
    count_long_columns(columns, args);
    if (!number_test_entries(rows, columns, args) || !upload_whole_rows(rows, columns, &args->rows))
        return false;
    for (bl_set set = BL_TRAIN; set <= BL_VAL; set++)
        args->columns[set] = bl_lines_move(pool, rows->problem->plan, &columns[set]);
    return true;
}

/* For the CPU. */

enum {
    SHARED_WEIGHTS = 32768, /* fewer than this cost little to pass between cores */
    FIRST_CACHE = 40 << 10,
    BLOCKS = 24,       /* that a matrix is cut into, if their sizes allow */
    LEAST_WORK = 8192, /* of a block, in entries */
    LINE_WORK = 12     /* of finishing a line, likewise */
};

/* Two or more sweeps divide the weights by themselves. */
static int sides_for(bl_weight_layout layout)
{
    const bool few_weights = layout.features * layout.width < SHARED_WEIGHTS;
    return few_weights || layout.width >= 2 * BL_SPARSE_PANEL ? 1 : 2;
}

/* Cuts the columns into blocks, and deals each to the side that has less work so far. Blocks are
 * large, so that the residuals of a part stay in cache while one is summed. Gives each side as
 * many, some of which may be empty. */
static bl_sparse_block *deal_columns(const bl_linear_rows *rows, const bl_lines columns[2],
                                     int sides, int64_t *each)
{
    const int64_t count = columns[0].count, most = count / BL_SPARSE_RANGE + BLOCKS + 2;
    const int64_t block_work =
        bl_max_int(((int64_t)rows->entries + LINE_WORK * count) / BLOCKS, LEAST_WORK);
    bl_sparse_block *blocks = BL_NEW(&rows->problem->pool, bl_sparse_block, 2 * most);
    if (!blocks)
        return NULL;
    int64_t dealt[2] = {0}, load[2] = {0};
    for (int64_t first = 0, last = 0; first < count; first = last) {
        const int side = sides == 2 && load[1] < load[0];
        const int64_t full = load[side] + block_work;
        for (; last < count && last - first < BL_SPARSE_RANGE && load[side] < full; last++)
            load[side] += column_length(columns, last) + LINE_WORK;
        blocks[side * most + dealt[side]++] = (bl_sparse_block){first, last};
    }
    *each = bl_max_int(dealt[0], dealt[1]);
    memmove(blocks + *each, blocks + most, (size_t)*each * sizeof *blocks);
    return blocks;
}

static int64_t stretch_for(const bl_linear_rows *rows)
{
    const int64_t reals = BL_LANES * bl_sweep_width(rows->layout);
    return FIRST_CACHE / (reals * (int64_t)bl_real_size(rows->problem->plan));
}

/* One set's rows, with their entries in one side's blocks of columns. */
static bool upload_row_blocks(const bl_linear_rows *rows, const bl_lines *columns, bl_set set,
                              bl_cut side, bl_sparse_blocks *out)
{
    bl_pool *pool = &rows->problem->pool;
    const sparse_rows *own = rows->self;
    const int64_t first = first_row(rows, set), last = rows->ends[set];
    const int64_t wanted = bl_max_int((last - first) / BLOCKS,
                                      (int64_t)(LEAST_WORK / (own->args.row_entries + LINE_WORK)));
    const int64_t height = bl_min_int(bl_round_up(wanted + 1, 16), BL_SPARSE_RANGE);
    const int64_t count = bl_div_up(last - first, height);
    bl_sparse_block *blocks = BL_NEW(pool, bl_sparse_block, count);
    bl_lines lines;
    if (!blocks || !transpose(rows, columns, 1, side.blocks, side.count, &lines))
        return false;
    for (int64_t b = 0; b < count; b++)
        blocks[b] =
            (bl_sparse_block){first + b * height, bl_min_int(first + (b + 1) * height, last)};
    const bl_cut cut = {blocks, count, 0, rows->layout.features,
                        stretch_for(rows) * own->args.sides};
    return bl_lines_move_cut(pool, rows->problem->plan, &lines, cut, out);
}

static bool upload_for_cpu(const bl_linear_rows *rows, bl_lines columns[BL_SETS], sparse_rows *own)
{
    bl_sparse_pass_args *args = &own->args;
    args->sides = sides_for(rows->layout);
    int64_t each;
    const bl_sparse_block *dealt = deal_columns(rows, columns, args->sides, &each);
    if (!dealt)
        return false;
    for (bl_set set = BL_TRAIN; set < BL_SETS; set++) {
        bl_sparse_blocks *by_side = set == BL_TEST ? own->test_blocks : args->row_blocks[set];
        for (int side = 0; side < args->sides; side++)
            if (!upload_row_blocks(rows, &columns[set], set, (bl_cut){dealt + side * each, each},
                                   &by_side[side]))
                return false;
        const bl_cut cut = {dealt, args->sides * each, first_row(rows, set), rows->ends[set],
                            stretch_for(rows)};
        if (set != BL_TEST && !bl_lines_move_cut(&rows->problem->pool, rows->problem->plan,
                                                 &columns[set], cut, &args->column_blocks[set]))
            return false;
    }
    return true;
}

static bl_status upload(bl_linear_rows *rows, bl_error *err)
{
    bl_pool *pool = &rows->problem->pool;
    const bl_subset *sets = rows->spec->sets;
    sparse_rows *own = rows->self = BL_NEW(pool, sparse_rows, 1);
    bl_lines columns[BL_SETS];
    if (!own || !all_columns(rows, columns))
        return bl_pool_fail(pool, "the stored rows", err);
    own->args.row_entries = rows->entries / (double)(sets[BL_TRAIN].count + sets[BL_VAL].count);
    if (bl_plan_device(rows->problem->plan)->kind == BL_CPU
            ? !upload_for_cpu(rows, columns, own)
            : !upload_for_gpu(rows, columns, &own->args))
        return bl_pool_fail(pool, "the stored rows", err);
    bl_lines_drop(pool, &columns[BL_TEST]);
    return BL_OK;
}

/* The CPU needs these only for agents and batches, so it gets them on first use. */
static void add_whole_rows(const bl_linear_rows *rows, bl_sparse_lines *out)
{
    bl_lines columns[BL_SETS];
    if (!all_columns(rows, columns) || !upload_whole_rows(rows, columns, out)) {
        bl_plan_fail(rows->problem->plan, BL_ERR_MEMORY, "no memory for the stored rows");
        return;
    }
    for (bl_set set = BL_TRAIN; set < BL_SETS; set++)
        bl_lines_drop(&rows->problem->pool, &columns[set]);
}

/* Each row is searched for each range, so many rows want wide ranges, and few want sums that stay
 * in cache. A weight's terms are added in the same order whatever the range. */
static int64_t range_for(const bl_linear_pass *pass, int threads)
{
    enum { SUMS_PER_ROW = 256, FEWEST_SUMS = 4096, MOST_SUMS = 1 << 21 };
    const bl_selection *rows = &pass->rows;
    const int64_t sums =
        bl_min_int(bl_max_int(SUMS_PER_ROW * rows->longest[BL_LOWER_ROWS], FEWEST_SUMS), MOST_SUMS);
    const int64_t sweeps = bl_max_int(pass->layout.width / BL_SPARSE_PANEL, 1);
    const int64_t ranges =
        bl_max_int(bl_div_up(pass->layout.features * bl_sweep_width(pass->layout), sums),
                   bl_div_up(threads, rows->agents * sweeps * pass->channels));
    return bl_round_up(bl_div_up(pass->layout.features, ranges), BL_SPARSE_PANEL);
}

static void record(bl_linear_rows *rows, const bl_linear_pass *pass)
{
    bl_plan *plan = rows->problem->plan;
    sparse_rows *own = rows->self;
    const bool whole_sets = pass->rows.agents == 1 && !pass->rows.row;
    if (!whole_sets && !own->args.rows.offsets)
        add_whole_rows(rows, &own->args.rows);

    bl_sparse_pass_args args = own->args;
    args.pass = *pass;
    const bool tests = pass->rows.first[BL_LOWER_ROWS] > 0;
    args.by_columns = whole_sets && !tests;
    if (tests)
        memcpy(args.row_blocks[BL_UPPER_ROWS], own->test_blocks, sizeof own->test_blocks);
    else
        args.test_row = NULL;
    if (!whole_sets)
        args.sides = 0;
    args.range = whole_sets ? 1 : range_for(pass, bl_plan_device(plan)->threads);
    const int64_t reals = bl_sparse_scratch_reals(&args, bl_plan_device(plan)->threads);
    bl_need_scratch(plan, (double)reals * (double)bl_real_size(plan));
    BL_RECORD_ARGS(plan, sparse_pass, &args);
}

const bl_linear_storage bl_sparse_storage = {
    .arrange = bl_sparse_arrange, .upload = upload, .record = record};
