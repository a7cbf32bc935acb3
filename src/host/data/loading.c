#include "data/loading.h"

#include <inttypes.h>

enum { PERIODS = 50 };

typedef struct {
    const bl_corpus_request *request;
    bl_names drop;
    const bl_notes *notes;
    bl_pool scratch;
    bl_raw raw[BL_PARTS];
    bl_subset rows[BL_PARTS];
} loading;

static bl_status read_training(loading *l, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_named_set *set = bl_named_find(request->data);
    const bl_read_options options = {.label = request->label,
                                     .labels = request->labels,
                                     .drop = l->drop,
                                     .group = request->group,
                                     .lenient = request->purpose != BL_FOR_PROBLEM};
    if (!set)
        return bl_raw_read(&l->scratch, request->data, &options, &l->raw[BL_DATA_PART], err);
    if (options.label || options.labels || options.drop.count || options.group)
        return bl_fail(err, BL_ERR_CONFIG, "%s has its own labels, and no columns to name",
                       set->name);
    bl_raw parts[2];
    BL_TRY(bl_named_read(&l->scratch, set, l->notes, parts, err));
    l->raw[BL_DATA_PART] = parts[0];
    l->raw[BL_TEST_PART] = parts[1];
    return BL_OK;
}

/* A column of dates that rise or fall from row to row, with a change for each period. */
static const bl_raw_column *find_time(const bl_raw *raw, const bl_encoding *encoding)
{
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_raw_column *column = &raw->columns[c];
        if (!column->has_dates || column->role != BL_ROLE_NUMBER)
            continue;
        const double *days = raw->matrix.values + column->place;
        int64_t rises = 0, falls = 0;
        for (int64_t i = 1, stride = raw->matrix.features; i < raw->matrix.rows; i++) {
            rises += days[i * stride] > days[(i - 1) * stride];
            falls += days[i * stride] < days[(i - 1) * stride];
        }
        if ((rises == 0 || falls == 0) && rises + falls >= PERIODS)
            return column;
    }
    return NULL;
}

/* Neighbours in time are alike, so a row that is held out among them would flatter. */
static bl_status find_groups(const loading *l, bl_loaded *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_subset rows = l->rows[BL_DATA_PART];
    const bl_raw_column *column =
        request->group                     ? bl_raw_find(&l->raw[BL_DATA_PART], request->group)
        : request->purpose == BL_FOR_MODEL ? find_time(&l->raw[BL_DATA_PART], &out->encoding)
                                           : NULL;
    if (!column)
        return BL_OK;
    int32_t *groups = BL_NEW(&out->pool, int32_t, rows.count);
    if (!groups)
        return bl_pool_fail(&out->pool, request->data, err);
    for (int64_t i = 0; i < rows.count; i++)
        groups[i] = request->group ? column->codes.items[bl_subset_row(rows, i)]
                                   : (int32_t)(i * PERIODS / rows.count);
    out->corpus.groups = groups;
    if (!request->group)
        bl_note(l->notes,
                "  the rows are in order of %s, so whole periods are held out; to score the "
                "future, give later rows as --test",
                column->name);
    return BL_OK;
}

static bl_status trace_rows(const loading *l, bl_loaded *out, bl_error *err)
{
    const bl_subset rows = l->rows[BL_DATA_PART];
    int64_t *file_rows = BL_NEW(&out->pool, int64_t, rows.count);
    if (!file_rows)
        return bl_pool_fail(&out->pool, l->request->data, err);
    out->corpus.file_rows = memcpy(file_rows, rows.rows, (size_t)rows.count * sizeof *file_rows);
    return BL_OK;
}

static bl_status name_files(const loading *l, bl_loaded *out, bl_error *err)
{
    const bl_raw_column *column = bl_raw_find(&l->raw[BL_DATA_PART], "file");
    const bl_subset rows = l->rows[BL_DATA_PART];
    const char **files = BL_NEW(&out->pool, const char *, rows.count);
    for (int64_t i = 0; files && i < rows.count; i++)
        files[i] = bl_pool_printf(&out->pool, "%s", bl_raw_cell(column, bl_subset_row(rows, i)));
    out->corpus.files = files;
    return out->pool.refused_bytes > 0 ? bl_pool_fail(&out->pool, l->request->data, err) : BL_OK;
}

/* Each file is judged by itself, so that test rows beyond the training range still count. */
static bl_status leave_out_wild_targets(loading *l, const bl_encoding *encoding, int part,
                                        bl_error *err)
{
    const bl_raw *raw = &l->raw[part];
    if (l->request->purpose != BL_FOR_MODEL || bl_dictionary_size(&encoding->classes) > 0)
        return BL_OK;
    double *targets = BL_NEW(&l->scratch, double, l->rows[part].count);
    if (!targets)
        return bl_pool_fail(&l->scratch, raw->path, err);
    for (int64_t i = 0; i < l->rows[part].count; i++)
        targets[i] = raw->label_numbers[raw->label->codes.items[l->rows[part].rows[i]]];
    const bl_limits limits = bl_target_limits(targets, l->rows[part], true);
    int64_t *rows = (int64_t *)l->rows[part].rows, kept = 0;
    bl_error first = {0};
    for (int64_t i = 0; i < l->rows[part].count; i++)
        if (!bl_is_wild(&limits, targets[i]))
            rows[kept++] = rows[i];
        else if (kept == i)
            bl_raw_error(raw, rows[i], &first, "the label %s is far from the others",
                         bl_raw_cell(raw->label, rows[i]));
    const int64_t wild = l->rows[part].count - kept;
    if (wild)
        bl_note(l->notes, "warning: %s, and its row is left out (%" PRId64 " such row%s)",
                first.message, wild, wild == 1 ? "" : "s");
    l->rows[part].count = kept;
    return BL_OK;
}

static bl_status fit_encoding(loading *l, bl_loaded *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const bl_raw *raw = &l->raw[BL_DATA_PART];
    bl_subset *rows = &l->rows[BL_DATA_PART];
    BL_TRY(bl_raw_labelled_rows(&l->scratch, raw, l->notes, rows, err));
    BL_TRY(bl_encoding_fit(&out->pool, raw, *rows, request->task,
                           request->purpose != BL_FOR_PROBLEM, &out->encoding, err));
    const int64_t labelled = rows->count;
    BL_TRY(leave_out_wild_targets(l, &out->encoding, BL_DATA_PART, err));
    if (rows->count == labelled)
        return BL_OK;
    return bl_encoding_fit(&out->pool, raw, *rows, BL_TASK_REGRESS, true, &out->encoding, err);
}

static bl_status read_others(loading *l, bl_loaded *out, bl_error *err)
{
    const bl_corpus_request *request = l->request;
    const char *paths[BL_PARTS] = {[BL_VAL_PART] = request->val, [BL_TEST_PART] = request->test};
    const char *labels[BL_PARTS] = {
        [BL_VAL_PART] = request->val_labels, [BL_TEST_PART] = request->test_labels};
    for (int p = BL_VAL_PART; p < BL_PARTS; p++) {
        const bl_read_options options = {.labels = labels[p],
                                         .lenient = request->purpose != BL_FOR_PROBLEM,
                                         .like = &out->encoding};
        if (paths[p])
            BL_TRY(bl_raw_read(&l->scratch, paths[p], &options, &l->raw[p], err));
        if (!l->raw[p].path)
            continue;
        BL_TRY(bl_raw_labelled_rows(&l->scratch, &l->raw[p], l->notes, &l->rows[p], err));
        BL_TRY(leave_out_wild_targets(l, &out->encoding, p, err));
        if (p == BL_VAL_PART || request->purpose == BL_FOR_PROBLEM)
            BL_TRY(bl_encoding_widen(&out->pool, &out->encoding, &l->raw[p], l->rows[p], err));
    }
    return BL_OK;
}

static bl_status load(loading *l, bl_loaded *out, bl_error *err)
{
    const bool for_model = l->request->purpose != BL_FOR_PROBLEM;
    bl_encoding *encoding = &out->encoding;
    BL_TRY(read_training(l, err));
    BL_TRY(fit_encoding(l, out, err));
    BL_TRY(read_others(l, out, err));
    if (for_model)
        BL_TRY(bl_encoding_narrow(&out->pool, encoding, &l->raw[BL_DATA_PART], err));
    bl_encoding_describe(encoding, &l->raw[BL_DATA_PART], l->rows[BL_DATA_PART], l->notes);
    BL_TRY(find_groups(l, out, err));
    for (int p = BL_DATA_PART; p < BL_PARTS; p++) {
        if (l->rows[p].count)
            BL_TRY(bl_encode(&out->pool, encoding, &l->raw[p], l->rows[p], l->notes, &out->parts[p],
                             err));
        bl_pool_drop(&l->scratch, (void *)l->raw[p].matrix.values);
        if (for_model && p == BL_DATA_PART)
            BL_TRY(
                bl_encoding_limit(&out->pool, encoding, &l->raw[p], &out->parts[p], l->notes, err));
    }
    out->parts[BL_DATA_PART].lender = for_model ? &out->pool : NULL;
    out->corpus.data = &out->parts[BL_DATA_PART];
    out->corpus.val = l->rows[BL_VAL_PART].count ? &out->parts[BL_VAL_PART] : NULL;
    out->corpus.test = l->rows[BL_TEST_PART].count ? &out->parts[BL_TEST_PART] : NULL;
    out->corpus.encoding = encoding;
    if (encoding->kind == BL_RAW_DOCUMENTS)
        BL_TRY(name_files(l, out, err));
    return trace_rows(l, out, err);
}

bl_status bl_load_files(const bl_corpus_request *request, bl_names drop, const bl_notes *notes,
                        bl_loaded *out, bl_error *err)
{
    loading l = {request, drop, notes};
    const bl_status status = load(&l, out, err);
    bl_pool_clear(&l.scratch);
    return status;
}
