#include "experiment/report/table.h"

#include "core/number.h"
#include "experiment/report/escape.h"

#include <string.h>

enum { MOST_HEADLINES = 6 };

typedef struct column column;
typedef const char *cell_maker(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                               const column *of);

struct column {
    const char *heading;
    cell_maker *cell;
    bool numeric;
    const char *name; /* of the swept key or the number */
    size_t part;      /* of a bl_spread */
    bool exact;
};

typedef struct {
    const bl_groups *groups;
    bl_group_list rows;
    column *columns;
    int count;
} layout;

static const char *label_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                              const column *of)
{
    (void)pool, (void)groups, (void)of;
    return group->label;
}

static const char *swept_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                              const column *of)
{
    (void)groups;
    return bl_json_label(pool, json_object_get(group->runs[0]->swept, of->name), of->exact);
}

static const char *seeds_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                              const column *of)
{
    (void)groups, (void)of;
    return bl_label(pool, "%lld", (long long)group->count);
}

static const char *best_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                             const column *of)
{
    (void)pool, (void)groups, (void)of;
    return group->best ? "1" : "0";
}

/* "finished", or "2 finished, 1 diverged". */
static const char *status_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                               const column *of)
{
    (void)groups, (void)of;
    json_t *counts = json_object(), *count;
    for (int64_t i = 0; i < group->count; i++) {
        const char *status = group->runs[i]->status;
        json_object_set_new(counts, status,
                            json_integer(json_integer_value(json_object_get(counts, status)) + 1));
    }
    const char *phrase = "", *status;
    json_object_foreach (counts, status, count)
        phrase = bl_label_join(pool, phrase,
                               bl_label(pool, "%lld %s", json_integer_value(count), status));
    const bool alike = json_object_size(counts) == 1;
    json_decref(counts);
    return alike ? group->runs[0]->status : phrase;
}

static bl_number_text rounded(double value, const char *name)
{
    const bool count = bl_is_cost(name) || strcmp(name, "certified_calls") == 0;
    if (strcmp(name, "seconds") == 0)
        return bl_format_rounded(value, value < 999 ? 3 : 6);
    return bl_format_rounded(value, count && value < 1e7 ? 8 : 4);
}

static const char *number_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                               const column *of)
{
    const bl_spread spread = bl_group_spread(groups, group, of->name);
    const double value = *(const double *)((const char *)&spread + of->part);
    if (isnan(value) || (!of->exact && group->broken == group->count && !bl_is_cost(of->name)))
        return "";
    return bl_label(pool, "%s",
                    of->exact ? bl_format_number(value).text : rounded(value, of->name).text);
}

static const char *range_cell(bl_pool *pool, const bl_groups *groups, const bl_group *group,
                              const column *of)
{
    const bl_spread spread = bl_group_spread(groups, group, of->name);
    if (isnan(spread.median) || group->count - group->broken < 2)
        return "";
    return bl_label(pool, "%s to %s", rounded(spread.low, of->name).text,
                    rounded(spread.high, of->name).text);
}

static bool has_seeds(bl_group_list list)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i]->count > 1)
            return true;
    return false;
}

/* Adds a column, unless it is there already or would be empty. */
static bool add(layout *table, column added)
{
    for (int c = 0; c < table->count; c++)
        if (strcmp(table->columns[c].heading, added.heading) == 0)
            return false;
    for (int64_t i = 0; i < table->rows.count; i++)
        if (*added.cell(&table->groups->results->pool, table->groups, table->rows.items[i],
                        &added)) {
            table->columns[table->count++] = added;
            return true;
        }
    return false;
}

static bool add_number(layout *table, const char *name, const char *ending, size_t part, bool exact)
{
    const char *heading = bl_label(&table->groups->results->pool, "%s%s", name, ending);
    return add(table, (column){heading, number_cell, true, name, part, exact});
}

/* Starts with the columns that say which runs a row holds. */
static bl_status start(layout *table, bool exact, bl_error *err)
{
    bl_results *results = table->groups->results;
    const size_t most =
        json_object_size(results->swept_keys) + 3 * json_object_size(results->metric_names) + 32;
    table->columns = BL_NEW(&results->pool, column, (int64_t)most);
    if (!table->columns)
        return bl_pool_fail(&results->pool, "a table", err);
    add(table, (column){"solver", label_cell});
    for (bl_key_kind kind = BL_KEY_CONDITION; kind != BL_KEY_SEED; kind /= 2) {
        const char *key;
        const json_t *value;
        json_object_foreach (results->swept_keys, key, value) {
            const char *name = bl_key_name(results, key);
            const bool in_full =
                exact || bl_is_cost(name) || json_object_get(results->metric_names, name) != NULL;
            if (bl_key_kind_of(key) == kind)
                add(table, (column){bl_label(&results->pool, "%s", in_full ? key : name),
                                    swept_cell, json_is_number(value), key, .exact = exact});
        }
    }
    if (exact || has_seeds(table->rows))
        add(table, (column){"seeds", seeds_cell, true});
    add(table, (column){"status", status_cell});
    return BL_OK;
}

static bl_status fill(bl_pool *pool, const layout *table, bl_text_table *out, bl_error *err)
{
    *out =
        (bl_text_table){.rows = table->count ? table->rows.count + 1 : 0, .columns = table->count};
    out->cells = BL_NEW(pool, const char *, out->rows * out->columns);
    out->numeric = BL_NEW(pool, bool, out->columns);
    if (!out->cells || !out->numeric)
        return bl_pool_fail(pool, "a table", err);
    for (int c = 0; c < table->count; c++) {
        const column *of = &table->columns[c];
        out->numeric[c] = of->numeric;
        out->cells[c] = of->heading;
        for (int64_t i = 0; i < table->rows.count; i++)
            out->cells[(i + 1) * out->columns + c] =
                of->cell(pool, table->groups, table->rows.items[i], of);
    }
    return pool->refused_bytes > 0 ? bl_pool_fail(pool, "a table", err) : BL_OK;
}

/* Holds one row at a time. */
static bl_status stream(FILE *out, bl_row_writer *put, layout table, bl_error *err)
{
    const bl_group_list all = table.rows;
    bl_status status = BL_OK;
    for (int64_t i = 0; i < all.count && status == BL_OK; i++) {
        bl_pool scratch = {0};
        bl_text_table part;
        table.rows = (bl_group_list){all.items + i, 1};
        status = fill(&scratch, &table, &part, err);
        for (int64_t row = i > 0; row < part.rows && status == BL_OK; row++)
            put(out, &part, row);
        bl_pool_clear(&scratch);
    }
    return status;
}

static void put_csv_row(FILE *out, const bl_text_table *table, int64_t row)
{
    for (int c = 0; c < table->columns; c++) {
        bl_put_csv(out, table->cells[row * table->columns + c]);
        fputc(c + 1 < table->columns ? ',' : '\n', out);
    }
}

static void add_headlines(layout *table)
{
    static const char *const headlines[] = {"certified_calls",
                                            "held_out_loss",
                                            "single_penalty_loss",
                                            "held_out_accuracy",
                                            "held_out_rmse",
                                            "suspect_rows",
                                            "test_rmse",
                                            "upper_loss",
                                            "test_loss",
                                            "test_accuracy",
                                            "detection_auc",
                                            "solved_test_loss",
                                            "solved_test_accuracy",
                                            "x_error",
                                            "hypergrad_norm",
                                            "query_accuracy",
                                            "consensus_y"};
    const bl_groups *groups = table->groups;
    int added = add_number(table, groups->rank_by, "", 0, false);
    add(table,
        (column){added ? "range" : bl_label(&groups->results->pool, "%s range", groups->rank_by),
                 range_cell, true, groups->rank_by});
    for (size_t i = 0; i < sizeof headlines / sizeof *headlines && added < MOST_HEADLINES; i++)
        added += add_number(table, headlines[i], "", 0, false);
    if (added > 0)
        return;
    const char *name;
    const json_t *value;
    json_object_foreach (groups->results->metric_names, name, value)
        if (added < MOST_HEADLINES && !bl_is_cost(name))
            added += add_number(table, name, "", 0, false);
}

static bl_status lay_out_brief(layout *table, bl_error *err)
{
    BL_TRY(start(table, false, err));
    add_number(table, "steps", "", 0, false);
    add_number(table, "seconds", "", 0, false);
    if (table->groups->any_silent)
        add_number(table, "calls", "", 0, false);
    if (table->groups->decentralized)
        add_number(table, "floats", "", 0, false);
    add_headlines(table);
    return BL_OK;
}

bl_status bl_table_brief(const bl_groups *groups, bl_text_table *out, bl_error *err)
{
    layout table = {groups, groups->best};
    BL_TRY(lay_out_brief(&table, err));
    return fill(&groups->results->pool, &table, out, err);
}

bl_status bl_table_write_brief(FILE *out, bl_row_writer *put, const bl_groups *groups,
                               bl_error *err)
{
    layout table = {groups, groups->all};
    BL_TRY(lay_out_brief(&table, err));
    return stream(out, put, table, err);
}

bl_status bl_table_write_full(FILE *out, const bl_groups *groups, bl_error *err)
{
    layout table = {groups, groups->all};
    BL_TRY(start(&table, true, err));
    add(&table, (column){"best", best_cell, true});
    const bool seeds = has_seeds(groups->all);
    const char *name;
    const json_t *value;
    json_object_foreach (groups->results->metric_names, name, value)
        if (add_number(&table, name, "", offsetof(bl_spread, median), true) && seeds) {
            add_number(&table, name, "_min", offsetof(bl_spread, low), true);
            add_number(&table, name, "_max", offsetof(bl_spread, high), true);
        }
    return stream(out, put_csv_row, table, err);
}

void bl_table_csv(FILE *out, const bl_text_table *table)
{
    for (int64_t row = 0; row < table->rows; row++)
        put_csv_row(out, table, row);
}

void bl_table_latex(FILE *out, const bl_text_table *table)
{
    fputs("% Needs \\usepackage{booktabs}.\n\\begin{tabular}{", out);
    for (int c = 0; c < table->columns; c++)
        fputc(table->numeric[c] ? 'r' : 'l', out);
    fputs("}\n\\toprule\n", out);
    for (int64_t i = 0; i < table->rows * table->columns; i++) {
        bl_put_latex(out, table->cells[i]);
        fputs((i + 1) % table->columns ? " & " : " \\\\\n", out);
        if (i + 1 == table->columns)
            fputs("\\midrule\n", out);
    }
    fputs("\\bottomrule\n\\end{tabular}\n", out);
}
