/* Tells the user how a file was understood. */
#include "data/encoding/parts.h"

#include <inttypes.h>
#include <stdio.h>

enum { LISTED = 10 };

/* The first few of some names, joined by commas. */
typedef struct {
    char text[LISTED * 80];
    int64_t count;
} list;

static void list_add(list *names, const char *name, const char *remark)
{
    const size_t used = strlen(names->text);
    char *end = names->text + used;
    if (names->count < LISTED)
        snprintf(end, sizeof names->text - used, "%s%s%s%s%s", used ? ", " : "", name,
                 remark ? " (" : "", remark ? remark : "", remark ? ")" : "");
    else if (names->count == LISTED)
        snprintf(end, sizeof names->text - used, ", ...");
    names->count++;
}

static void note_list(const bl_notes *notes, const char *heading, const list *names)
{
    if (names->count)
        bl_note(notes, "  %s (%" PRId64 "): %s", heading, names->count, names->text);
}

static void describe_columns(const bl_encoding *encoding, const bl_notes *notes)
{
    list categories = {0}, prose = {0}, ids = {0}, gaps = {0}, unused = {0}, leaks = {0};
    for (int64_t c = 0; c < encoding->column_count; c++) {
        const bl_column *column = &encoding->columns[c];
        if (column->role == BL_ROLE_CATEGORY)
            list_add(&categories, column->name, NULL);
        if (column->role == BL_ROLE_WORDS)
            list_add(&prose, column->name, NULL);
        if (column->role == BL_ROLE_CATEGORY && column->recurring_id)
            list_add(&ids, column->name, NULL);
        if (column->role == BL_ROLE_NUMBER && column->marks_missing)
            list_add(&gaps, column->name, NULL);
        if (column->role == BL_ROLE_UNUSED)
            list_add(&unused, column->name, column->why_unused);
        if (column->gives_label_away)
            list_add(&leaks, column->name, NULL);
    }
    note_list(notes, "text columns, a feature for each category", &categories);
    note_list(notes, "free text, a feature for each word", &prose);
    note_list(notes, "columns with missing numbers, filled with the mean and marked", &gaps);
    note_list(notes, "columns dropped", &unused);
    if (ids.count)
        bl_note(notes,
                "warning: the identifiers in %s recur; if new rows will have others, name the "
                "column with --group, or the held-out scores will flatter",
                ids.text);
    if (leaks.count)
        bl_note(notes,
                "warning: %s give%s the label away; drop any column that will not be known when "
                "predicting",
                leaks.text, leaks.count == 1 ? "s" : "");
}

/* Among large classes, a label that occurs once is often a slip of the pen. */
static void point_out_lone_labels(const bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                                  const bl_notes *notes)
{
    const int64_t classes = bl_dictionary_size(&encoding->classes);
    if (!classes || encoding->class_numbers || rows.count < 10 * classes)
        return;
    bl_pool scratch = {0};
    const int64_t *uses =
        bl_count_texts(&(bl_coding){.scratch = &scratch, .raw = raw, .rows = rows}, raw->label);
    list lone = {0};
    for (int64_t code = 0; uses && code < bl_dictionary_size(&raw->label->texts); code++)
        if (uses[code] == 1)
            list_add(&lone, bl_dictionary_text(&raw->label->texts, code).first, NULL);
    if (lone.count)
        bl_note(notes, "warning: classes with one row, perhaps misspelt: %s", lone.text);
    bl_pool_clear(&scratch);
}

static bool has_label_name(const char *name)
{
    static const char *const names[] = {"label",    "labels",    "class",    "target", "outcome",
                                        "response", "diagnosis", "survived", "churn"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (bl_span_is(bl_span_of(name), names[i]))
            return true;
    return false;
}

/* A column that is named like a label, or the only text, ahead of numbers. NULL if there is none.
 */
static const bl_column *likelier_label(const bl_encoding *encoding)
{
    const bl_column *first = NULL;
    int64_t texts = 0;
    for (const bl_column *column = encoding->columns;
         column < encoding->columns + encoding->column_count; column++) {
        if (bl_column_features(column) == 0 || column->recurring_id)
            continue;
        if (has_label_name(column->name))
            return column;
        first = first ? first : column;
        texts += column->role == BL_ROLE_CATEGORY;
    }
    return texts == 1 && first->role == BL_ROLE_CATEGORY && !bl_dictionary_size(&encoding->classes)
               ? first
               : NULL;
}

static void question_default_label(const bl_encoding *encoding, const bl_raw *raw,
                                   const bl_notes *notes)
{
    const bl_column *rival = raw->label_by_default && !has_label_name(raw->label->name)
                                 ? likelier_label(encoding)
                                 : NULL;
    if (rival)
        bl_note(notes,
                "warning: `%s` is the label only because it comes last; if `%s` is "
                "meant, " BL_NAME_THE_LABEL,
                raw->label->name, rival->name);
}

void bl_encoding_describe(const bl_encoding *encoding, const bl_raw *raw, bl_subset rows,
                          const bl_notes *notes)
{
    const char *detail = "";
    if (raw->numbered)
        detail = encoding->index_base ? ", indices from 1" : ", indices from 0";
    else if (raw->style.decimal_comma)
        detail = ", decimal commas";
    bl_note(notes, "%s: %" PRId64 " rows, %" PRId64 " feature%s (%s%s)", raw->path, rows.count,
            encoding->features, encoding->features == 1 ? "" : "s", raw->format, detail);
    if (encoding->indices)
        bl_note(notes, "  indices that no row uses, left out: %" PRId64,
                encoding->width - encoding->features);
    if (raw->label_index)
        bl_note(notes, "  label column: %" PRId64, raw->label_index);
    else if (raw->kind == BL_RAW_TABLE && !raw->labels_apart)
        bl_note(notes, "  label column: %s", raw->label->name);
    list classes = {0};
    for (int64_t c = 0; c < bl_dictionary_size(&encoding->classes); c++)
        list_add(&classes, bl_dictionary_text(&encoding->classes, c).first, NULL);
    note_list(notes, "classes", &classes);
    if (!classes.count)
        bl_note(notes, "  the labels are numbers to regress on");
    describe_columns(encoding, notes);
    point_out_lone_labels(encoding, raw, rows, notes);
    question_default_label(encoding, raw, notes);
}
