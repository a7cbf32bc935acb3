#include "data/formats/cell.h"

#include <jansson.h>
#include <locale.h>
#include <math.h>
#include <time.h>

enum { LONGEST_NUMBER = 64, LONGEST_MARK = 7, SHORTEST_DATE = 6, SHORTEST_DOTTED_DATE = 8 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Takes one of the NULL-ended `marks` off the front of `span`. */
static bool take_mark(bl_span *span, const char *const *marks)
{
    for (; *marks; marks++) {
        const int64_t size = (int64_t)strlen(*marks);
        if (bl_span_size(*span) >= size && memcmp(span->first, *marks, (size_t)size) == 0) {
            span->first += size;
            return true;
        }
    }
    return false;
}

static void skip_currency(bl_span *span, bl_cell_style style)
{
    static const char *const usual[] = {"$", "€", "£", "¥", " ", "\u00A0", "\u202F", NULL};
    static const char *const more[] = {"₹", "₩", "₽", "₺", "R$", "US$", NULL};
    while (span->first < span->last && !is_digit(*span->first) &&
           (take_mark(span, usual) || (style.lenient && take_mark(span, more))))
        continue;
}

/* Copies a run of digits, and returns how many there were. */
static int64_t take_digits(bl_span *span, char **out)
{
    const char *first = span->first;
    while (span->first < span->last && is_digit(*span->first))
        *(*out)++ = *span->first++;
    return span->first - first;
}

/* Copies the groups of three digits that follow the first one. */
static void take_thousands(bl_span *span, bool decimal_comma, char **out)
{
    const char *const marks[] = {
        decimal_comma ? "." : ",", "'", "’", " ", "\u00A0", "\u202F", NULL};
    for (bl_span rest = *span; take_mark(&rest, marks); *span = rest) {
        char *end = *out;
        if (take_digits(&rest, &end) != 3)
            return;
        *out = end;
    }
}

/* Rewrites the cell as a plain number, and reads that. */
static bool read_decorated(bl_span cell, bl_cell_style style, double *value)
{
    static const char *const minus[] = {"-", "−", NULL}, *const plus[] = {"+", NULL};
    static const char *const percent[] = {"%", NULL}, *const exponent[] = {"e", "E", NULL};
    char plain[LONGEST_NUMBER], *end = plain;
    bool negative = bl_span_size(cell) > 2 && *cell.first == '(' && cell.last[-1] == ')';
    if (negative)
        cell = (bl_span){cell.first + 1, cell.last - 1};
    skip_currency(&cell, style);
    negative |= !take_mark(&cell, plus) && take_mark(&cell, minus);
    skip_currency(&cell, style);
    const int64_t leading = take_digits(&cell, &end);
    if (leading >= 1 && leading <= 3 && plain[0] != '0')
        take_thousands(&cell, style.decimal_comma, &end);
    if (cell.first < cell.last && *cell.first == (style.decimal_comma ? ',' : '.')) {
        cell.first++;
        *end++ = '.';
        take_digits(&cell, &end);
    }
    if (take_mark(&cell, exponent)) {
        *end++ = 'e';
        if (!take_mark(&cell, plus) && take_mark(&cell, minus))
            *end++ = '-';
        take_digits(&cell, &end);
    }
    skip_currency(&cell, style);
    negative = negative || take_mark(&cell, minus);
    const double unit = take_mark(&cell, percent) ? 100 : 1;
    if (cell.first < cell.last || !bl_span_number((bl_span){plain, end}, value))
        return false;
    *value /= negative ? -unit : unit;
    return true;
}

static bool read_plain_with_comma(bl_span cell, double *value)
{
    char plain[LONGEST_NUMBER], *end = plain;
    for (const char *at = cell.first; at < cell.last; at++) {
        if (*at == '.')
            return false;
        *end++ = (char)(*at == ',' ? '.' : *at);
    }
    return bl_span_number((bl_span){plain, end}, value);
}

bool bl_cell_written_number(bl_span cell, bl_cell_style style, double *value)
{
    if (bl_span_size(cell) == 0 || bl_span_size(cell) >= LONGEST_NUMBER)
        return false;
    if (style.decimal_comma && read_plain_with_comma(cell, value))
        return true;
    /* Only a currency may come before a number, and it has no small letters. */
    const bool word = (*cell.first >= 'a' && *cell.first <= 'z') ||
                      (bl_span_size(cell) > 1 && cell.first[1] >= 'a' && cell.first[1] <= 'z' &&
                       !is_digit(*cell.first));
    return !word && read_decorated(cell, style, value);
}

static bool read_date(const char *text, const char *format, locale_t plain, double *days)
{
    struct tm time = {0};
    const char *rest = strptime_l(text, format, &time, plain);
    if (!rest || time.tm_year < 1000 - 1900)
        return false;
    if (*rest) {
        rest = *rest == ' ' || *rest == 'T' ? strptime_l(rest + 1, "%H:%M", &time, plain) : NULL;
        if (!rest)
            return false;
        if (*rest == ':')
            strptime_l(rest, ":%S", &time, plain);
        if (strstr(rest, "AM") || strstr(rest, "PM"))
            time.tm_hour = time.tm_hour % 12 + (strstr(rest, "PM") ? 12 : 0);
    }
    *days = (double)timegm(&time) / (24 * 60 * 60);
    return true;
}

bool bl_cell_date(bl_span cell, bl_cell_style style, bl_date_order order, double *days)
{
    static const char *const formats[][10] = {
        [BL_ORDER_UNKNOWN] = {"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y",
                              "%b %d, %Y", "%b %d %Y", "%d.%m.%y", "%d-%b-%y"},
        [BL_DAY_FIRST] = {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"},
        [BL_MONTH_FIRST] = {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"}};
    const int64_t size = bl_span_size(cell);
    int marks = 0;
    for (int64_t i = 0; size >= SHORTEST_DATE && size < LONGEST_NUMBER && i < size; i++)
        marks += cell.first[i] == ' ' || cell.first[i] == '-' || cell.first[i] == '/' ||
                 (cell.first[i] == '.' && size >= SHORTEST_DOTTED_DATE);
    if (marks < 2)
        return false;
    char text[LONGEST_NUMBER] = "";
    memcpy(text, cell.first, (size_t)size);
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const char *const *format = formats[order];
    while (*format &&
           !((style.lenient || !strchr(*format, 'y')) && read_date(text, *format, plain, days)))
        format++;
    freelocale(plain);
    return *format != NULL;
}

bl_span bl_cell_unit(bl_span cell, bl_cell_style style, double *value)
{
    static const char *const codes[] = {"USD", "EUR", "GBP", "CHF", "JPY",
                                        "CNY", "INR", "CAD", "AUD", NULL};
    bl_span number = cell;
    if (take_mark(&number, codes))
        return bl_cell_number(bl_span_trim(number), style, value) && isfinite(*value)
                   ? (bl_span){cell.first, number.first}
                   : bl_span_of("");
    number.last = number.first;
    while (number.last < cell.last && strchr("0123456789+-.,", *number.last))
        number.last++;
    if (!bl_cell_number(number, style, value) || !isfinite(*value))
        return bl_span_of("");
    bl_span unit = bl_span_trim((bl_span){number.last, cell.last});
    int colons = 0;
    for (int64_t part; colons < 2 && bl_span_size(unit) >= 3 && *unit.first == ':' &&
                       bl_span_count((bl_span){unit.first + 1, unit.first + 3}, &part);
         colons++, unit.first += 3)
        *value = 60 * *value + copysign((double)part, *value);
    return colons == 0 ? unit
                       : bl_span_of(bl_span_size(unit) ? ""
                                    : colons == 1      ? "h:mm"
                                                       : "h:mm:ss");
}

static bool is_among(bl_span cell, const char *const *words)
{
    while (*words && !bl_span_is(cell, *words))
        words++;
    return *words != NULL;
}

bool bl_cell_is_missing(bl_span cell, bl_cell_style style)
{
    static const char *const usual[] = {"",     "na",  "n/a", "nan", "?", "null", "none", "#n/a",
                                        "<na>", "\\n", "-",   ".",   "–", "—",    NULL};
    static const char *const more[] = {"--",      "n.a.",  "nat",   "missing", "unknown", "#div/0!",
                                       "#value!", "#num!", "#ref!", "#name?",  NULL};
    return bl_span_size(cell) <= LONGEST_MARK &&
           (is_among(cell, usual) || (style.lenient && is_among(cell, more)));
}

bool bl_cell_is_utf8(bl_span cell)
{
    if (bl_span_is_ascii(cell))
        return true;
    /* Jansson is the judge, because these texts end up in its files. */
    json_t *text = json_stringn(cell.first, (size_t)bl_span_size(cell));
    const bool valid = text != NULL;
    json_decref(text);
    return valid;
}
