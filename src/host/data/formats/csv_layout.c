/* Finds a table's delimiter, title, header and decimal mark. */
#include "data/encoding.h"
#include "data/formats/cell.h"
#include "data/formats/csv.h"

enum { SAMPLE_RECORDS = 500, SAMPLE_BYTES = 1 << 17, FEWEST_RECORDS = 12 };

static const bl_cell_style with_point = {0}, with_comma = {.decimal_comma = true};

/* Reads the first records of a table, quietly: a fault ends the sample, and the real reading
 * reports it. */
typedef struct {
    bl_csv csv;
    const char *first;
    int64_t taken;
} sample;

static sample start_sample(bl_pool *pool, bl_text text, char delimiter)
{
    return (sample){{.pool = pool, .text = text, .delimiter = delimiter}, text.rest.first, 0};
}

static bool next_record(sample *s)
{
    const bool enough =
        s->taken >= SAMPLE_RECORDS ||
        (s->taken >= FEWEST_RECORDS && s->csv.text.rest.first - s->first > SAMPLE_BYTES);
    if (enough || bl_csv_next(&s->csv, NULL) != BL_OK || !s->csv.filled)
        return false;
    s->taken++;
    return true;
}

static bool is_number(bl_span cell)
{
    double value;
    return bl_cell_number(cell, with_point, &value) || bl_cell_number(cell, with_comma, &value);
}

static bool is_word(bl_span cell)
{
    return !is_number(cell) && !bl_cell_is_missing(cell, with_point);
}

typedef struct {
    int64_t records; /* that have the commonest number of cells above 1 */
    int64_t width;   /* that number, less a closing delimiter */
    int64_t uncut;   /* records of one cell */
    bool has_number;
} shape;

static shape measure(bl_pool *pool, bl_text text, char delimiter)
{
    int64_t widths[SAMPLE_RECORDS];
    shape best = {.width = 1};
    for (sample s = start_sample(pool, text, delimiter); next_record(&s);) {
        const int64_t width = widths[s.taken - 1] = s.csv.cells.count;
        int64_t records = 0;
        for (int64_t i = 0; i < s.taken; i++)
            records += widths[i] == width;
        if (width > 1 && records >= best.records) {
            best.width = s.csv.filled < width ? width - 1 : width;
            best.records = records;
        }
        best.uncut += width == 1;
        for (int64_t c = 0; c < width && !best.has_number; c++)
            best.has_number = is_number(s.csv.cells.items[c]);
    }
    return best;
}

/* The delimiter that cuts most records alike. Commas and blanks also occur within cells, so a comma
 * loses ties, and blanks are the last resort. */
static void choose_delimiter(bl_pool *pool, bl_csv_layout *layout)
{
    shape best = {.width = 1};
    layout->delimiter = ',';
    for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) {
        const shape cut = measure(pool, layout->start, *delimiter);
        const bool plausible =
            2 * cut.records > cut.uncut && (*delimiter != ' ' || (!best.records && cut.has_number));
        if (plausible && cut.records > best.records) {
            best = cut;
            layout->delimiter = *delimiter;
        }
    }
    layout->width = best.width;
}

/* A spreadsheet pads a title to the table's width, so that it looks like a row with few cells. Only
 * a header below it tells them apart. */
static bool is_title(const bl_csv *csv, int64_t width, bool above_header)
{
    const bl_span first = csv->cells.items[0];
    int64_t written = 0, numbers = 0;
    for (int64_t c = 0; c < csv->filled; c++) {
        written += bl_span_size(csv->cells.items[c]) > 0;
        numbers += is_number(csv->cells.items[c]);
    }
    if (width == 1 || is_number(first) || 2 * numbers > written)
        return false;
    const bool comment = bl_span_size(first) && *first.first == '#' && csv->filled != width;
    return comment || written == 1 ||
           (above_header && (csv->cells.count < width || 2 * written <= width));
}

static void skip_title(bl_pool *pool, bool above_header, bl_csv_layout *layout)
{
    for (sample s = start_sample(pool, layout->start, layout->delimiter); next_record(&s);)
        if (!is_title(&s.csv, layout->width, above_header)) {
            layout->start = s.csv.before;
            return;
        }
}

/* What lies below the first record, in one column. */
typedef struct {
    int64_t numbers, words;
    int64_t repeats; /* cells equal to the first record's */
    int64_t changes; /* words other than the second record's */
} column_sample;

static bool is_named(bl_span cell, const bl_read_options *options)
{
    if (options->label && bl_span_equal(cell, bl_span_of(options->label)))
        return true;
    const bl_encoding *like = options->like;
    for (int64_t c = 0; like && like->has_header && c < like->column_count && c < 100; c++)
        if (bl_span_equal(cell, bl_span_of(like->columns[c].name)))
            return true;
    return false;
}

/* pandas writes 0, 1, 2, ... over unnamed columns, perhaps after an empty cell for its index. */
static bool counts_columns(const bl_span *cells, int64_t count)
{
    const int64_t skipped = !bl_span_size(cells[0]);
    int64_t c = skipped, number;
    while (c < count && bl_span_count(cells[c], &number) && number == c - skipped)
        c++;
    return c - skipped >= 3 && (c == count || (c == count - 1 && is_word(cells[c])));
}

static bool is_header(const bl_csv *first, const column_sample *below,
                      const bl_read_options *options)
{
    const bl_span *cells = first->cells.items;
    int64_t numbers = 0, repeats = 0, known = 0;
    for (int64_t c = 0; c < first->filled; c++) {
        const bool named = is_named(cells[c], options);
        if (is_word(cells[c]) && named)
            return true;
        known += named;
        numbers += is_number(cells[c]);
        repeats += below[c].repeats > 0;
    }
    if (options->like && known == first->filled && !repeats)
        return true;
    int64_t headings = 0; /* words above numbers, which in a row like those below are faults */
    for (int64_t c = 0; c < first->filled; c++)
        headings += is_word(cells[c]) && below[c].numbers > below[c].words;
    if ((headings && !(numbers && repeats)) || counts_columns(cells, first->filled))
        return true;
    if (!numbers)
        return !repeats && (!options->like || options->like->has_header);
    /* Years or wavelengths, and then the name of a label column whose words recur. */
    const column_sample *last = &below[first->filled - 1];
    return !options->like && is_word(cells[first->filled - 1]) && !last->repeats &&
           last->words >= 20 && 10 * (last->words - last->changes) >= last->words;
}

typedef struct {
    int64_t points, commas;             /* numbers that can be read in one way only */
    int64_t either_point, either_comma; /* such as 1.234 and 1,234 */
    bl_text doubtful;                   /* where the first of the last kind stands */
} mark_votes;

static void vote(const bl_csv *csv, bl_span cell, mark_votes *votes)
{
    double by_point, by_comma;
    const bool point = bl_cell_number(cell, with_point, &by_point);
    const bool comma = bl_cell_number(cell, with_comma, &by_comma);
    votes->points += point && !comma;
    votes->commas += comma && !point;
    if (point && comma && by_point * by_point > by_comma * by_comma && !votes->either_comma++)
        votes->doubtful = csv->place;
    votes->either_point += point && comma && by_point * by_point < by_comma * by_comma;
}

static bl_status choose_mark(const mark_votes *votes, bl_csv_layout *layout, bl_error *err)
{
    if (votes->points || votes->commas)
        layout->decimal_comma = votes->commas > votes->points;
    else if (layout->delimiter == ';')
        layout->decimal_comma = votes->either_comma >= votes->either_point;
    else if (votes->either_comma && layout->delimiter != ',')
        return bl_text_fail(&votes->doubtful, err,
                            "a comma in a number here may mark decimals or thousands; save the "
                            "file with decimal points and no thousands separators");
    return BL_OK;
}

static bl_status study_rows(bl_pool *pool, const bl_read_options *options, bl_csv_layout *layout,
                            bl_error *err)
{
    bl_csv first = {.pool = pool, .text = layout->start, .delimiter = layout->delimiter};
    BL_TRY(bl_csv_next(&first, err));
    if (!first.filled)
        return bl_fail(err, BL_ERR_DATA, "%s is empty", layout->start.path);
    sample second = start_sample(pool, first.text, layout->delimiter);
    next_record(&second);
    column_sample *below = BL_NEW(pool, column_sample, first.cells.count);
    if (!below)
        return bl_pool_fail(pool, layout->start.path, err);
    mark_votes votes = {0};
    layout->width = first.filled;
    for (sample s = start_sample(pool, first.text, layout->delimiter); next_record(&s);)
        for (int64_t c = 0; c < s.csv.filled && c < first.cells.count; c++) {
            const bl_span cell = s.csv.cells.items[c];
            const bool word = is_word(cell);
            below[c].numbers += is_number(cell);
            below[c].words += word;
            below[c].repeats += word && bl_span_equal(cell, first.cells.items[c]);
            below[c].changes +=
                word && c < second.csv.filled && !bl_span_equal(cell, second.csv.cells.items[c]);
            vote(&s.csv, cell, &votes);
            if (c >= layout->width)
                layout->width = c + 1;
        }
    layout->has_header = is_header(&first, below, options);
    for (int64_t c = 0; c < first.filled && !layout->has_header; c++)
        vote(&first, first.cells.items[c], &votes);
    return choose_mark(&votes, layout, err);
}

bl_status bl_csv_find_layout(bl_text text, const bl_read_options *options, bl_csv_layout *out,
                             bl_error *err)
{
    bl_pool scratch = {0};
    *out = (bl_csv_layout){.start = text};
    choose_delimiter(&scratch, out);
    const bl_csv_layout untitled = *out;
    skip_title(&scratch, true, out);
    bl_status status = study_rows(&scratch, options, out, err);
    if (status == BL_OK && !out->has_header && out->start.line > 0) {
        *out = untitled;
        skip_title(&scratch, false, out);
        status = study_rows(&scratch, options, out, err);
    }
    bl_pool_clear(&scratch);
    return status;
}
