#include "core/number.h"
#include "core/output.h"
#include "experiment/report/escape.h"
#include "experiment/report/gnuplot.h"
#include "experiment/report/page.h"
#include "experiment/report/table.h"

#include <stdlib.h>

static bl_status tabulate_slopes(bl_report *report, bl_error *err)
{
    static const char *const headings[] = {"figure", "line", "slope", "predicted"};
    enum { COLUMNS = sizeof headings / sizeof *headings };
    bl_pool *pool = &report->results.pool;
    int64_t lines = 0;
    for (const bl_figure *f = report->figures; f; f = f->next)
        lines += f->plot->slopes ? f->count : 0;
    if (lines == 0)
        return BL_OK;
    const char **cell = BL_NEW(pool, const char *, (lines + 1) * COLUMNS);
    bool *numeric = BL_NEW(pool, bool, COLUMNS);
    if (!cell || !numeric)
        return bl_pool_fail(pool, "a table", err);
    report->slopes = (bl_text_table){lines + 1, COLUMNS, cell, numeric};
    numeric[2] = numeric[3] = true;
    for (int c = 0; c < COLUMNS; c++)
        *cell++ = headings[c];
    for (const bl_figure *f = report->figures; f; f = f->next)
        for (const bl_series *s = f->series; f->plot->slopes && s < f->series + f->count; s++) {
            *cell++ = bl_label_join(pool, f->title,
                                    bl_label(pool, "%s against %s", f->y.label, f->x.label));
            *cell++ = s->name;
            *cell++ =
                isnan(s->slope) ? "" : bl_label(pool, "%s", bl_format_rounded(s->slope, 3).text);
            *cell++ = s->predicted;
        }
    return BL_OK;
}

/* Labels come out empty when there is no memory for them. */
static bl_status check_labels(const bl_pool *pool, bl_error *err)
{
    return pool->refused_bytes > 0 ? bl_pool_fail(pool, "the report", err) : BL_OK;
}

static bl_status fill(bl_report *report, const char *const *paths, int count, bl_error *err)
{
    const bl_groups *groups = &report->groups;
    BL_TRY(bl_results_read(&report->results, paths, count, err));
    BL_TRY(bl_groups_make(&report->results, &report->groups, err));
    BL_TRY(bl_table_brief(groups, &report->table, err));
    BL_TRY(bl_figures_make(groups, &report->figures, err));
    BL_TRY(tabulate_slopes(report, err));
    return check_labels(&report->results.pool, err);
}

bl_status bl_report_open(const char *const *paths, int count, const bl_node *settings,
                         const bl_notes *notes, bl_report **out, bl_error *err)
{
    *out = NULL;
    bl_report *report = calloc(1, sizeof *report);
    if (!report)
        return bl_fail(err, BL_ERR_MEMORY, "no memory for the report");
    report->results = (bl_results){.notes = notes, .settings = settings};
    const bl_status status = fill(report, paths, count, err);
    if (status == BL_OK)
        *out = report;
    else
        bl_report_free(report);
    return status;
}

void bl_report_free(bl_report *report)
{
    if (report)
        bl_results_close(&report->results);
    free(report);
}

const bl_text_table *bl_report_results(const bl_report *report)
{
    return &report->table;
}

const bl_text_table *bl_report_slopes(const bl_report *report)
{
    return &report->slopes;
}

static bl_status write_table(const bl_text_table *table, void (*put)(FILE *, const bl_text_table *),
                             const char *folder, const char *name, bl_error *err)
{
    if (table->rows == 0)
        return BL_OK;
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, name, err));
    put(output.file, table);
    return bl_output_commit(&output, err);
}

static bl_status conclude(bl_output *output, bl_status written, bl_error *err)
{
    if (written == BL_OK)
        return bl_output_commit(output, err);
    bl_output_abandon(output);
    return written;
}

bl_status bl_report_write(bl_report *report, const char *folder, bl_error *err)
{
    bl_pool *pool = &report->results.pool;
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, "table.csv", err));
    BL_TRY(conclude(&output, bl_table_write_full(output.file, &report->groups, err), err));
    BL_TRY(write_table(&report->table, bl_table_latex, folder, "table.tex", err));
    BL_TRY(write_table(&report->slopes, bl_table_csv, folder, "slopes.csv", err));
    BL_TRY(write_table(&report->slopes, bl_table_latex, folder, "slopes.tex", err));
    BL_TRY(bl_gnuplot_draw(pool, report->figures, bl_path_in(folder, "figures").text,
                           report->results.notes, err));
    BL_TRY(bl_output_open(&output, folder, "report.html", err));
    return conclude(&output, bl_page_write(output.file, report, err), err);
}
