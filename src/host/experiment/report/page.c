#include "experiment/report/page.h"

#include "experiment/report/escape.h"
#include "experiment/report/table.h"

#include <string.h>

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;\n"
    "       max-width: 78rem; margin: 2rem auto; padding: 0 1rem }\n"
    "h1 { font-size: 1.7rem } h2 { font-size: 1.2rem; margin-top: 2rem } h3 { font-size: 1rem }\n"
    "p, li { max-width: 48rem } summary { cursor: pointer; margin-top: .8rem }\n"
    ".wide, pre { overflow-x: auto } pre { background: #f5f5f5; padding: 1rem; font-size: 13px }\n"
    "table { border-collapse: collapse; border-block: 2px solid; font-size: 14px;\n"
    "        font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .25rem .6rem; text-align: left; white-space: pre }\n"
    "th { border-bottom: 1px solid } .number { text-align: right }\n"
    "tr:nth-child(odd) td { background: #f7f7f7 }\n"
    ".figures { display: grid; gap: 1.5rem;\n"
    "           grid-template-columns: repeat(auto-fill, minmax(min(23rem, 100%), 1fr)) }\n"
    "figure { margin: 0; break-inside: avoid } img { width: 100% }\n"
    "figcaption, .aside { font-size: 13px; color: #555 }\n"
    "</style>\n";

static void put_element(FILE *out, const char *tag, const char *attributes, const char *text)
{
    fprintf(out, "<%s%s>", tag, attributes);
    bl_put_html(out, text);
    fprintf(out, "</%s>\n", tag);
}

static void put_row(FILE *out, const bl_text_table *table, int64_t row)
{
    fputs("<tr>", out);
    for (int c = 0; c < table->columns; c++)
        put_element(out, row ? "td" : "th", table->numeric[c] ? " class=\"number\"" : "",
                    table->cells[row * table->columns + c]);
}

static void put_table(FILE *out, const bl_text_table *table)
{
    fputs("<div class=\"wide\"><table>\n", out);
    for (int64_t row = 0; row < table->rows; row++)
        put_row(out, table, row);
    fputs("</table></div>\n", out);
}

static void put_heading(FILE *out, const bl_results *results)
{
    const bl_node *title = bl_results_setting(results, NULL, "title");
    const char *text = title && title->kind == BL_NODE_SCALAR ? title->text : NULL;
    if (!text)
        text = results->source_count == 1 ? results->sources[0].name : "Comparison";
    put_element(out, "title", "", text);
    put_element(out, "h1", "", text);
    const bl_node *notes = bl_results_setting(results, NULL, "notes");
    if (notes && notes->kind == BL_NODE_SCALAR)
        put_element(out, "p", "", notes->text);
    for (int64_t i = 0; notes && notes->kind == BL_NODE_LIST && i < notes->count; i++)
        if (notes->items[i]->kind == BL_NODE_SCALAR)
            put_element(out, "p", "", notes->items[i]->text);
}

static bl_status put_results(FILE *out, bl_report *report, bl_error *err)
{
    const bool ranked = report->groups.all.count > report->groups.best.count;
    fputs("<h2>Results</h2>\n", out);
    put_table(out, &report->table);
    fputs("<p class=\"aside\">", out);
    if (report->groups.all.count < report->results.count)
        fputs("Medians over the seeds that did not diverge. ", out);
    if (ranked) {
        fputs("Each solver's best setting by ", out);
        bl_put_html(out, report->groups.rank_by);
        fputs(". ", out);
    }
    fputs("Also as <a href=\"table.tex\">LaTeX</a>, and in full as <a href=\"table.csv\">CSV</a>."
          "</p>\n",
          out);
    if (ranked) {
        fputs("<details><summary>Every setting</summary>\n<div class=\"wide\"><table>\n", out);
        BL_TRY(bl_table_write_brief(out, put_row, &report->groups, err));
        fputs("</table></div></details>\n", out);
    }
    if (report->slopes.rows > 0) {
        fputs("<h2>Slopes on logarithmic axes</h2>\n", out);
        put_table(out, &report->slopes);
    }
    return BL_OK;
}

static void put_cells(FILE *out, bl_pool *pool, const char *tag, const json_t *cells,
                      const json_t *like)
{
    fputs("<tr>", out);
    for (size_t c = 0; c < json_array_size(cells); c++)
        put_element(out, tag, json_is_number(json_array_get(like, c)) ? " class=\"number\"" : "",
                    bl_json_label(pool, json_array_get(cells, c), false));
}

/* The tables that a run's record brings along. */
static void put_own_tables(FILE *out, bl_pool *pool, const json_t *tables)
{
    for (size_t t = 0; t < json_array_size(tables); t++) {
        const json_t *table = json_array_get(tables, t), *rows = json_object_get(table, "rows");
        put_element(out, "h2", "", bl_json_label(pool, json_object_get(table, "title"), true));
        fputs("<div class=\"wide\"><table>\n", out);
        put_cells(out, pool, "th", json_object_get(table, "columns"), json_array_get(rows, 0));
        for (size_t r = 0; r < json_array_size(rows); r++)
            put_cells(out, pool, "td", json_array_get(rows, r), json_array_get(rows, r));
        fputs("</table></div>\n", out);
    }
}

/* As an image, an SVG keeps its ids to itself and can run nothing. */
static void put_figure(FILE *out, const bl_figure *figure)
{
    fputs("<figure>", out);
    if (figure->svg) {
        fputs("<img alt=\"", out);
        bl_put_html(out, figure->y.label);
        fputs(" against ", out);
        bl_put_html(out, figure->x.label);
        fputs("\" src=\"data:image/svg+xml,", out);
        for (const unsigned char *c = (const unsigned char *)figure->svg; *c; c++)
            fprintf(out, *c < ' ' || *c > '~' || strchr("%#\"&<>", *c) ? "%%%02X" : "%c", *c);
        fputs("\">\n<figcaption>", out);
        bl_put_html(out, figure->caption);
        fprintf(out, "<a href=\"figures/%s.pdf\">PDF</a> <a href=\"figures/%s.svg\">SVG</a>",
                figure->name, figure->name);
    } else {
        fprintf(out, "<figcaption>gnuplot is missing, or could not draw %s.", figure->name);
    }
    fprintf(out, " <a href=\"figures/%s.dat\">data</a></figcaption></figure>\n", figure->name);
}

static void put_remarks(FILE *out, bl_report *report)
{
    static const char *const keys[] = {"reason", "remark"};
    bl_pool scratch = {0};
    bool any = false;
    for (int64_t r = 0; r < report->results.count; r++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            const bl_result *run = &report->results.runs[r];
            const char *text = json_string_value(json_object_get(run->facts, keys[k]));
            if (!text || !*text)
                continue;
            if (!any)
                fputs("<details><summary>Remarks on runs</summary><ul>\n", out);
            any = true;
            put_element(
                out, "li", "",
                bl_label(&scratch, "%s (%s), %s: %s", run->label, run->id, run->status, text));
            bl_pool_clear(&scratch);
        }
    if (any)
        fputs("</ul></details>\n", out);
}

static void put_fact(FILE *out, bl_pool *pool, const char *name, const json_t *value)
{
    if (!value)
        return;
    fputs("<tr>", out);
    put_element(out, "td", "", name);
    put_element(out, "td", "", bl_json_label(pool, value, false));
}

static void put_source(FILE *out, bl_results *results, int index)
{
    static const char *const of_run[] = {"device", "device_name", "precision"};
    const bl_source *source = &results->sources[index];
    if (results->source_count > 1)
        put_element(out, "h3", "", source->name);
    if (!source->summary) {
        fputs("<p>A trace alone, with no record of its settings or machine.</p>\n", out);
        return;
    }
    fputs("<div class=\"wide\"><table>\n", out);
    put_fact(out, &results->pool, "bilevel", json_object_get(source->summary, "version"));
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(source->summary, "machine"), name, value)
        put_fact(out, &results->pool, name, value);
    int64_t first = 0;
    while (first < results->count && results->runs[first].source != index)
        first++;
    for (size_t k = 0; k < sizeof of_run / sizeof *of_run && first < results->count; k++)
        put_fact(out, &results->pool, of_run[k],
                 json_object_get(results->runs[first].facts, of_run[k]));
    fputs("</table></div>\n", out);
    if (source->config_text) {
        fputs("<details><summary>config.yaml</summary>\n", out);
        put_element(out, "pre", "", source->config_text);
        fputs("</details>\n", out);
    }
}

bl_status bl_page_write(FILE *out, bl_report *report, bl_error *err)
{
    bl_results *results = &report->results;
    fputs(head, out);
    put_heading(out, results);
    for (int s = 0; s < results->source_count; s++)
        if (results->sources[s].gap)
            put_element(out, "p", "", results->sources[s].gap);
    BL_TRY(put_results(out, report, err));
    put_remarks(out, report);
    for (int64_t r = 0; r < results->count; r++)
        put_own_tables(out, &results->pool, json_object_get(results->runs[r].facts, "tables"));
    if (report->figures) {
        fputs("<h2>Figures</h2>\n<div class=\"figures\">\n", out);
        for (const bl_figure *figure = report->figures; figure; figure = figure->next)
            put_figure(out, figure);
        fputs("</div>\n", out);
    }
    fputs("<h2>Machine and settings</h2>\n", out);
    for (int s = 0; s < results->source_count; s++)
        put_source(out, results, s);
    fputs("</html>\n", out);
    return BL_OK;
}
