/* LIBSVM and svmlight: a line is `label [qid:N] index:value ... [# comment]`. */
#include "core/number.h"
#include "data/formats/cell.h"
#include "data/formats/formats.h"
#include "data/formats/sparse.h"

#include <math.h>

enum { DETECTED_LINES = 100 };

static bool has(bl_span span, char c)
{
    return memchr(span.first, c, (size_t)bl_span_size(span)) != NULL;
}

/* Takes the label and the query off a line. The label is empty if the line starts with a pair. */
static bl_span take_label(bl_span *line)
{
    bl_span rest = *line, word, label = {line->first, line->first};
    if (bl_span_word(&rest, &word) && !has(word, ':')) {
        label = word;
        *line = rest;
    }
    rest = bl_span_trim(*line);
    if (bl_span_size(rest) > 4 && memcmp(rest.first, "qid:", 4) == 0)
        bl_span_word(line, &word);
    *line = bl_span_trim(*line);
    return label;
}

/* Takes `index:value` and the blanks after it off a line, which is left alone on failure. */
static bool take_pair(bl_span *line, int64_t *index, double *value)
{
    const char *at = line->first;
    for (*index = 0; at < line->last && *at >= '0' && *at <= '9'; at++)
        *index = *index > BL_LAST_INDEX ? *index : 10 * *index + (*at - '0');
    if (at == line->first || at == line->last || *at++ != ':')
        return false;
    const char *end = bl_scan_number(at, line->last, value);
    if (end == at || (end < line->last && !bl_is_blank(*end)))
        return false;
    while (end < line->last && bl_is_blank(*end))
        end++;
    line->first = end;
    return true;
}

static bool is_date(bl_span word)
{
    double days;
    for (bl_date_order order = BL_ORDER_UNKNOWN; order <= BL_MONTH_FIRST; order++)
        if (bl_cell_date(word, (bl_cell_style){0}, order, &days))
            return true;
    return false;
}

/* One line that starts with a sound pair is enough, so that a fault elsewhere is reported as
 * LIBSVM's. A table with a time of day in its second column has other cells without a colon. */
bool bl_libsvm_detect(bl_text text)
{
    bl_span line, word;
    for (int i = 0; i < DETECTED_LINES && bl_text_record(&text, "#", &line); i++) {
        int64_t index;
        double value;
        const bl_span label = take_label(&line);
        if (has(label, ';') || (has(label, ',') && (has(label, '-') || has(label, '/'))) ||
            is_date(label) || !take_pair(&line, &index, &value))
            continue;
        bool pairs = true;
        while (pairs && bl_span_word(&line, &word))
            pairs = has(word, ':');
        if (pairs)
            return true;
    }
    return false;
}

static bl_status read_pairs(const bl_reading *reading, const bl_text *text, bl_span line,
                            bl_sparse_builder *rows)
{
    bl_raw *raw = reading->raw;
    while (line.first < line.last) {
        bl_span start = line, word;
        int64_t index;
        double value;
        const bool paired = take_pair(&line, &index, &value);
        if (!paired || index > BL_LAST_INDEX || !isfinite(value)) {
            bl_span_word(&start, &word);
            if (paired && index > BL_LAST_INDEX)
                return bl_text_fail(text, reading->err,
                                    "the index of `%.*s` is past the limit of %d", BL_SHOW(word),
                                    BL_LAST_INDEX);
            return bl_text_fail(text, reading->err, "`%.*s` is not %s", BL_SHOW(word),
                                paired ? "a finite number" : "of the form index:number");
        }
        raw->has_index_zero |= index == 0;
        if (index >= raw->matrix.features)
            raw->matrix.features = index + 1;
        if (!bl_sparse_add(reading->pool, rows, (int32_t)index, value))
            return bl_reading_no_memory(reading);
    }
    int32_t repeated;
    if (!bl_sparse_end_row(reading->pool, rows, &repeated))
        return bl_reading_no_memory(reading);
    return repeated < 0 ? BL_OK
                        : bl_text_fail(text, reading->err, "index %d is repeated", repeated);
}

bl_status bl_libsvm_read(const bl_reading *reading, bl_text text)
{
    bl_raw *raw = reading->raw;
    raw->format = "LIBSVM";
    raw->kind = BL_RAW_SPARSE;
    raw->numbered = true;
    if (!reading->raw->labels_apart && !bl_add_column(reading, "label", BL_ROLE_LABEL))
        return bl_reading_no_memory(reading);
    bl_sparse_builder rows = {0};
    for (bl_span line; bl_text_record(&text, "#", &line);) {
        if (!BL_PUSH(reading->pool, raw->lines, text.line))
            return bl_reading_no_memory(reading);
        const bl_span label = take_label(&line);
        if (has(label, ','))
            return bl_text_fail(&text, reading->err, "`%.*s` is several labels; a row takes one",
                                BL_SHOW(label));
        double number;
        if (line.first == line.last && bl_span_size(label) && !bl_span_number(label, &number) &&
            raw->label && bl_dictionary_find(&raw->label->texts, label) < 0)
            return bl_text_fail(&text, reading->err, "`%.*s` is no row of a label and index:number",
                                BL_SHOW(label));
        if (raw->label)
            BL_TRY(bl_add_cell(reading, raw->label, label));
        BL_TRY(read_pairs(reading, &text, line, &rows));
    }
    return bl_sparse_finish(reading->pool, &rows, &raw->matrix) ? BL_OK
                                                                : bl_reading_no_memory(reading);
}
