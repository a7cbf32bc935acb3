/* Sparse rows: features sorted by frequency, equal ones merged, and the transpose kept beside the
 * matrix so that both passes gather. */
#include "problems/linear/storage.h"

#include <stdlib.h>
#include <string.h>

/* Fewer weights than this cost little to pass between cores. */
#define SHARED_WEIGHTS 32768

typedef struct {
    int64_t count;
    int64_t *offsets;
    int32_t *index;
    double *value;
} host_lines;

/* Lines are built in two rounds: offsets[line + 2] counts, then offsets[line + 1] fills. */
static bool start_lines(bl_pool *pool, host_lines *lines, int64_t count)
{
    *lines = (host_lines){.count = count, .offsets = BL_NEW(pool, int64_t, count + 2)};
    return lines->offsets != NULL;
}

static bool make_room(bl_pool *pool, host_lines *lines)
{
    for (int64_t line = 0; line < lines->count; line++)
        lines->offsets[line + 2] += lines->offsets[line + 1];
    lines->index = BL_NEW(pool, int32_t, lines->offsets[lines->count + 1]);
    lines->value = BL_NEW(pool, double, lines->offsets[lines->count + 1]);
    return lines->index && lines->value;
}

static void put(host_lines *lines, int round, int64_t line, int64_t index, double value)
{
    if (round == 0) {
        lines->offsets[line + 2]++;
        return;
    }
    const int64_t entry = lines->offsets[line + 1]++;
    lines->index[entry] = (int32_t)index;
    lines->value[entry] = value;
}

static void drop_lines(bl_pool *pool, host_lines *lines)
{
    bl_pool_drop(pool, lines->offsets);
    bl_pool_drop(pool, lines->index);
    bl_pool_drop(pool, lines->value);
}

/* Choosing the layout. It depends on all training and validation rows, whoever holds them. */

typedef struct {
    int64_t length, train_length, first_row;
    uint64_t hash;
    int64_t feature;
} column_key;

/* Long columns first; short ones in the order of the rows, which is how they will be read. */
static int compare_keys(const void *left, const void *right)
{
    const column_key *a = left, *b = right;
    if (a->length != b->length)
        return a->length > b->length ? -1 : 1;
    if (a->train_length != b->train_length)
        return a->train_length > b->train_length ? -1 : 1;
    if (a->first_row != b->first_row)
        return a->first_row < b->first_row ? -1 : 1;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return a->feature < b->feature ? -1 : 1;
}

static bool user_columns(bl_pool *pool, const bl_linear_rows *rows, host_lines *columns)
{
    if (!start_lines(pool, columns, rows->features))
        return false;
    for (int round = 0; round < 2; round++) {
        int64_t number = 0;
        for (int set = 0; set < 3; set++) {
            const bl_subset subset = set <= BL_VAL ? rows->spec->sets[set] : rows->spec->others;
            const bl_dataset *data = subset.source;
            for (int64_t i = 0; i < subset.count; i++, number++) {
                const int64_t *ends = data->offsets + bl_subset_row(subset, i);
                for (int64_t entry = ends[0]; entry < ends[1]; entry++)
                    put(columns, round, data->indices[entry], number, data->values[entry]);
            }
        }
        if (round == 0 && !make_room(pool, columns))
            return false;
    }
    return true;
}

static column_key key_of(const host_lines *columns, int64_t feature, int64_t train_rows)
{
    const int64_t first = columns->offsets[feature], last = columns->offsets[feature + 1];
    column_key key = {last - first, 0, last > first ? columns->index[first] : 0, 0, feature};
    for (int64_t entry = first; entry < last; entry++) {
        uint64_t bits;
        memcpy(&bits, &columns->value[entry], sizeof bits);
        key.hash = ((key.hash ^ key.hash >> 29) + bits + (uint64_t)columns->index[entry]) *
                   0x9e3779b97f4a7c15U;
        key.train_length += columns->index[entry] < train_rows;
    }
    return key;
}

static bool are_equal(const host_lines *columns, const column_key *a, const column_key *b)
{
    if (a->length != b->length || a->hash != b->hash)
        return false;
    const int64_t *offsets = columns->offsets;
    for (int64_t i = offsets[a->feature], j = offsets[b->feature]; i < offsets[a->feature + 1];
         i++, j++)
        if (columns->index[i] != columns->index[j] || columns->value[i] != columns->value[j])
            return false;
    return true;
}

static int64_t padded_classes(int64_t classes)
{
    const int64_t rest = classes % BL_SPARSE_PANEL;
    int64_t last_panel = rest > 0;
    while (last_panel < rest)
        last_panel *= 2;
    return classes - rest + last_panel;
}

static bl_status arrange(bl_linear_rows *rows, bl_error *err)
{
    bl_pool *pool = &rows->problem->pool;
    host_lines columns;
    column_key *keys = BL_NEW(pool, column_key, rows->features);
    int32_t *stored_feature = BL_NEW(pool, int32_t, rows->features);
    int32_t *copies = BL_NEW(pool, int32_t, rows->features + BL_SPARSE_PANEL);
    rows->self = BL_NEW(pool, bl_sparse_pass_args, 1);
    if (!keys || !stored_feature || !copies || !rows->self || !user_columns(pool, rows, &columns))
        return bl_pool_fail(pool, "the columns of the data", err);
    for (int64_t j = 0; j < rows->features; j++)
        keys[j] = key_of(&columns, j, rows->spec->sets[BL_TRAIN].count);
    qsort(keys, (size_t)rows->features, sizeof *keys, compare_keys);

    const bool merges = !rows->problem->context.entrywise;
    int64_t stored = 0;
    for (int64_t k = 0; k < rows->features; k++) {
        if (k == 0 || !merges || !are_equal(&columns, &keys[k - 1], &keys[k])) {
            stored++;
            rows->entries += (double)keys[k].length;
        }
        stored_feature[keys[k].feature] = (int32_t)(stored - 1);
        copies[stored - 1]++;
    }
    rows->layout = (bl_weight_layout){.features = bl_round_up(stored, BL_SPARSE_PANEL),
                                      .classes = rows->classes,
                                      .width = padded_classes(rows->classes),
                                      .panel = BL_SPARSE_PANEL};
    for (int64_t j = stored; j < rows->layout.features; j++)
        copies[j] = 1;
    rows->stored_feature = stored_feature;
    rows->copies = copies;
    drop_lines(pool, &columns);
    bl_pool_drop(pool, keys);
    return BL_OK;
}

/* Building the stored matrix. */

/* The stored columns over one set's stored rows. Entries that fall on one place add up. */
static bool stored_columns(bl_pool *pool, const bl_linear_rows *rows, bl_set set,
                           host_lines *columns)
{
    int64_t *seen_in = BL_NEW(pool, int64_t, rows->layout.features);
    if (!seen_in || !start_lines(pool, columns, rows->layout.features))
        return false;
    for (int round = 0; round < 2; round++) {
        for (int64_t row = set == BL_TRAIN ? 0 : rows->ends[set - 1]; row < rows->ends[set];
             row++) {
            int64_t source_row;
            const bl_dataset *data = bl_row_source(rows, row, &source_row);
            const int64_t visit = round == 0 ? row + 1 : -row - 1;
            for (int64_t entry = data->offsets[source_row]; entry < data->offsets[source_row + 1];
                 entry++) {
                const int32_t j = rows->stored_feature[data->indices[entry]];
                if (seen_in[j] != visit)
                    put(columns, round, j, row, 0);
                seen_in[j] = visit;
                if (round == 1)
                    columns->value[columns->offsets[j + 1] - 1] +=
                        data->values[entry] / sqrt(rows->copies[j]);
            }
        }
        if (round == 0 && !make_room(pool, columns))
            return false;
    }
    bl_pool_drop(pool, seen_in);
    return true;
}

/* Uploads the lines, whose indices are below `limit`, and drops them. Short indices save the CPU's
 * gathers a quarter of their stream; lines that are also `searched` keep the long ones. */
static bl_sparse_lines move_to_device(bl_problem *problem, host_lines *lines, int64_t limit,
                                      bool searched)
{
    bl_plan *plan = problem->plan;
    const int64_t entries = lines->offsets[lines->count];
    const bool shortens = bl_plan_device(plan)->kind == BL_CPU && limit <= UINT16_MAX + 1;
    bl_sparse_lines moved = {
        .offsets = bl_device_copy(plan, lines->offsets, lines->count + 1, sizeof(int64_t)),
        .value = bl_device_reals(plan, lines->value, entries)};
    if (searched || !shortens)
        moved.index = bl_device_copy(plan, lines->index, entries, sizeof(int32_t));
    if (shortens) {
        uint16_t *shortened = (uint16_t *)lines->value; /* which is no longer needed */
        for (int64_t entry = 0; entry < entries; entry++)
            shortened[entry] = (uint16_t)lines->index[entry];
        moved.short_index = bl_device_copy(plan, shortened, entries, sizeof(uint16_t));
    }
    drop_lines(&problem->pool, lines);
    return moved;
}

static int64_t column_length(const host_lines columns[2], int64_t j)
{
    return columns[0].offsets[j + 1] - columns[0].offsets[j] + columns[1].offsets[j + 1] -
           columns[1].offsets[j];
}

static void count_long_columns(const host_lines columns[2], bl_sparse_pass_args *args)
{
    for (int64_t j = 0; j < columns[0].count; j++) {
        if (column_length(columns, j) > BL_LONG_LINE)
            args->long_columns = j + 1;
        if (column_length(columns, j) > BL_SHORT_LINE)
            args->longer_than_short = j + 1;
    }
}

static int sides_for(bl_weight_layout layout, double row_entries)
{
    if (layout.features * layout.width < SHARED_WEIGHTS || row_entries < 16)
        return 0;
    return layout.width < 2 * BL_SPARSE_PANEL ? 2 : 1;
}

/* Cuts the columns into tiles, and deals each to the side that has less work so far. Tiles are
 * large, so that the residuals of a part stay in cache while one is summed. */
static bool deal_tiles(const bl_linear_rows *rows, const host_lines columns[2], int8_t *side_of,
                       bl_sparse_pass_args *args)
{
    enum { TILES = 24, FINISH_WORK = 12, LEAST_WORK = 8192 };
    bl_pool *pool = &rows->problem->pool;
    const int64_t count = columns[0].count;
    const int64_t tile_work =
        bl_max_int(((int64_t)rows->entries + FINISH_WORK * count) / TILES, LEAST_WORK);
    const int64_t most = count / BL_SPARSE_RANGE + TILES + 2;
    bl_column_tile *tiles = BL_NEW(pool, bl_column_tile, 2 * most);
    if (!tiles)
        return false;
    int64_t dealt[2] = {0}, load[2] = {0};
    for (int64_t first = 0, last = 0; first < count; first = last) {
        const int8_t side = (int8_t)(args->sides == 2 && load[1] < load[0]);
        const int64_t full = load[side] + tile_work;
        for (; last < count && last - first < BL_SPARSE_RANGE && load[side] < full; last++) {
            load[side] += column_length(columns, last) + FINISH_WORK;
            side_of[last] = side;
        }
        tiles[side * most + dealt[side]++] = (bl_column_tile){first, last};
    }
    const int64_t each = bl_max_int(dealt[0], dealt[1]);
    memmove(tiles + each, tiles + most, (size_t)each * sizeof *tiles);
    args->tile_count = args->sides == 2 ? 2 * each : each;
    args->tiles = bl_device_copy(rows->problem->plan, tiles, args->tile_count, sizeof *tiles);
    bl_pool_drop(pool, tiles);
    return true;
}

/* Uploads the rows of the first `sets` sets: whole, or their entries on one side. */
static bool upload_rows(const bl_linear_rows *rows, const host_lines *columns, int sets,
                        const int8_t *side_of, int side, bl_sparse_lines *out)
{
    bl_pool *pool = &rows->problem->pool;
    host_lines lines;
    if (!start_lines(pool, &lines, rows->ends[sets - 1]))
        return false;
    for (int round = 0; round < 2; round++) {
        for (const host_lines *set = columns; set < columns + sets; set++)
            for (int64_t j = 0; j < set->count; j++) {
                const int64_t last = !side_of || side_of[j] == side ? set->offsets[j + 1] : 0;
                for (int64_t entry = set->offsets[j]; entry < last; entry++)
                    put(&lines, round, set->index[entry], j, set->value[entry]);
            }
        if (round == 0 && !make_room(pool, &lines))
            return false;
    }
    *out = move_to_device(rows->problem, &lines, rows->layout.features, !side_of);
    return true;
}

static bool upload_test_rows(const bl_linear_rows *rows, const host_lines columns[BL_SETS],
                             bl_sparse_pass_args *args)
{
    bl_pool *pool = &rows->problem->pool;
    const int64_t features = rows->layout.features, first = rows->ends[BL_VAL];
    const int64_t entries = columns[BL_TEST].offsets[features];
    if (bl_plan_device(rows->problem->plan)->kind == BL_CPU || entries == 0 || entries > INT32_MAX)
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

static bool upload_matrices(const bl_linear_rows *rows, bl_sparse_pass_args *args)
{
    bl_pool *pool = &rows->problem->pool;
    bl_plan *plan = rows->problem->plan;
    host_lines columns[BL_SETS];
    for (bl_set set = BL_TRAIN; set < BL_SETS; set++)
        if (!stored_columns(pool, rows, set, &columns[set]))
            return false;
    count_long_columns(columns, args);
    args->row_entries =
        rows->entries / (double)(rows->spec->sets[BL_TRAIN].count + rows->spec->sets[BL_VAL].count);
    args->sides =
        bl_plan_device(plan)->kind == BL_CPU ? sides_for(rows->layout, args->row_entries) : 0;

    int8_t *side_of = BL_NEW(pool, int8_t, rows->layout.features);
    if (!side_of || !upload_test_rows(rows, columns, args) ||
        !deal_tiles(rows, columns, side_of, args) ||
        !upload_rows(rows, columns, BL_SETS, NULL, 0, &args->rows))
        return false;
    args->side_rows[0] = args->rows;
    for (int side = 0; args->sides == 2 && side < 2; side++)
        if (!upload_rows(rows, columns, BL_TEST, side_of, side, &args->side_rows[side]))
            return false;
    for (bl_set set = BL_TRAIN; set <= BL_VAL; set++)
        args->columns[set] = move_to_device(rows->problem, &columns[set], rows->ends[set], false);
    drop_lines(pool, &columns[BL_TEST]);
    bl_pool_drop(pool, side_of);
    return true;
}

static bl_status upload(bl_linear_rows *rows, bl_error *err)
{
    return upload_matrices(rows, rows->self)
               ? BL_OK
               : bl_pool_fail(&rows->problem->pool, "the stored rows", err);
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
    const int64_t ranges = bl_max_int(bl_div_up(pass->layout.features * bl_sweep_width(pass), sums),
                                      bl_div_up(threads, rows->agents * sweeps * pass->channels));
    return bl_round_up(bl_div_up(pass->layout.features, ranges), BL_SPARSE_PANEL);
}

static void record(bl_linear_rows *rows, const bl_linear_pass *pass)
{
    bl_plan *plan = rows->problem->plan;
    bl_sparse_pass_args args = *(const bl_sparse_pass_args *)rows->self;
    args.pass = *pass;
    const bool tests = pass->rows.first[BL_LOWER_ROWS] > 0;
    args.by_columns = pass->rows.agents == 1 && !pass->rows.row && !tests;
    if (!tests)
        args.test_row = NULL;
    if (!args.by_columns)
        args.sides = 0;
    args.range = args.by_columns ? 1 : range_for(pass, bl_plan_device(plan)->threads);
    const int64_t reals = bl_sparse_scratch_reals(&args, bl_plan_device(plan)->threads);
    bl_need_scratch(plan, (double)reals * (double)bl_real_size(plan));
    BL_RECORD_ARGS(plan, sparse_pass, &args);
}

const bl_linear_storage bl_sparse_storage = {
    .arrange = arrange, .upload = upload, .record = record};
