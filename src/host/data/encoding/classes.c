/* Labels: the task that they suggest, and their numbering. */
#include "data/encoding/parts.h"
#include "data/encoding/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { DIGITS = 10, FEW_CLASSES = 20, MANY_CLASSES = 1000 };

typedef struct {
    const char *text;
    double number; /* NAN for a word */
    int64_t order; /* in which the spellings were met */
} label;

typedef struct {
    label *items;
    int64_t count;
    bool numeric;
} label_list;

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const label *)a)->text, ((const label *)b)->text);
}

static int compare_numbers(const void *a, const void *b)
{
    const label *left = a, *right = b;
    if (left->number != right->number)
        return left->number < right->number ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

/* The encoding's classes, then the labels that the rows use. */
static bool list_labels(const bl_coding *coding, const bl_encoding *encoding, label_list *list)
{
    const bl_raw *raw = coding->raw;
    const int64_t known = bl_dictionary_size(&encoding->classes);
    const int64_t *uses = bl_count_texts(coding, raw->label);
    *list = (label_list){
        BL_NEW(coding->scratch, label, known + bl_dictionary_size(&raw->label->texts))};
    if (!uses || !list->items)
        return false;
    for (int64_t c = 0; c < known; c++)
        list->items[list->count++] =
            (label){bl_dictionary_text(&encoding->classes, c).first,
                    encoding->class_numbers ? encoding->class_numbers[c] : NAN, c};
    for (int64_t code = 0; code < bl_dictionary_size(&raw->label->texts); code++)
        if (uses[code])
            list->items[list->count++] = (label){bl_dictionary_text(&raw->label->texts, code).first,
                                                 raw->label_numbers[code], known + code};
    list->numeric = true;
    for (int64_t i = 0; i < list->count; i++)
        list->numeric &= !isnan(list->items[i].number);
    return true;
}

/* Sorts the list, and keeps one spelling of each class. */
static void merge_labels(label_list *list)
{
    qsort(list->items, (size_t)list->count, sizeof(label),
          list->numeric ? compare_numbers : compare_texts);
    int64_t kept = list->count > 0;
    for (int64_t i = 1; i < list->count; i++) {
        const label *last = &list->items[kept - 1], *next = &list->items[i];
        if (list->numeric ? last->number != next->number : compare_texts(last, next) != 0)
            list->items[kept++] = *next;
    }
    list->count = kept;
}

static bl_status store_classes(const bl_coding *coding, const label_list *list,
                               bl_encoding *encoding)
{
    bl_dictionary classes = {0};
    double *numbers = BL_NEW(coding->pool, double, list->count);
    for (int64_t c = 0; c < list->count; c++) {
        if (!numbers ||
            bl_dictionary_add(coding->pool, &classes, bl_span_of(list->items[c].text)) < 0)
            return bl_coding_no_memory(coding);
        numbers[c] = list->items[c].number;
    }
    if (bl_dictionary_size(&classes) != list->count)
        return bl_fail(coding->err, BL_ERR_DATA,
                       "%s writes its labels with another decimal mark than the training data",
                       coding->raw->path);
    encoding->classes = classes;
    encoding->class_numbers = list->numeric ? numbers : NULL;
    return BL_OK;
}

/* Words are classes, and so are a few whole numbers that recur, or many that count from 0 or 1. */
static bool looks_like_classes(const label_list *list, int64_t rows)
{
    if (!list->numeric || list->count <= 2)
        return true;
    for (int64_t i = 0; i < list->count; i++)
        if (list->items[i].number != floor(list->items[i].number))
            return false;
    const double first = list->items[0].number, last = list->items[list->count - 1].number;
    const bool counted = (first == 0 || first == 1) && last - first == (double)(list->count - 1);
    if (list->count <= FEW_CLASSES)
        return rows >= 2 * list->count || (counted && rows > list->count);
    return counted && list->count <= MANY_CLASSES && rows >= 10 * list->count;
}

/* The rows of a count or an age rise to one peak and fall away. Those of classes are level, or go
 * up and down, unless they were numbered by size, which only the name shows. A square root gives
 * each number of rows the same noise. */
static bool looks_like_counts(const bl_coding *coding, const label_list *list)
{
    const int64_t *uses = bl_count_texts(coding, coding->raw->label);
    const bl_span name = bl_span_of(coding->raw->label->name);
    const bool named =
        bl_span_is(name, "class") || bl_span_is(name, "label") || bl_span_is(name, "category");
    if (!coding->for_model || coding->raw->kind != BL_RAW_TABLE || !list->numeric || named ||
        list->count <= DIGITS || !uses)
        return false;
    double most = 0, least = INFINITY, climbed = 0, before = 0;
    for (int64_t i = 0; i < list->count; i++) {
        const double height = sqrt((double)uses[list->items[i].order]);
        most = fmax(most, height);
        least = fmin(least, height);
        climbed += fmax(height - before, 0);
        before = height;
    }
    return most > 3 * least && climbed < most + 0.5 * (double)list->count;
}

static bl_status check_targets(const bl_coding *coding)
{
    const bl_raw *raw = coding->raw;
    for (int64_t i = 0; i < coding->rows.count; i++) {
        const int64_t row = bl_subset_row(coding->rows, i);
        if (isnan(raw->label_numbers[raw->label->codes.items[row]]))
            return bl_raw_fail(raw, row, coding->err, "`%s` in `%s` is not a number to regress on",
                               bl_raw_cell(raw->label, row), raw->label->name);
    }
    return BL_OK;
}

/* `Setosa` in a few rows among many of `setosa` would make a class of its own. */
static bl_status refuse_misspellings(const bl_coding *coding)
{
    const bl_raw_column *column = coding->raw->label;
    const int64_t *uses = bl_count_texts(coding, column);
    const int32_t *usual = uses ? bl_usual_spellings(coding->scratch, &column->texts, uses) : NULL;
    if (!usual)
        return bl_coding_no_memory(coding);
    for (int64_t i = 0; i < coding->rows.count; i++) {
        const int64_t row = bl_subset_row(coding->rows, i);
        const int32_t code = column->codes.items[row];
        if (usual[code] != code)
            return bl_raw_fail(coding->raw, row, coding->err,
                               "the label `%s` is written `%s` in most rows; use one spelling",
                               bl_raw_cell(column, row),
                               bl_dictionary_text(&column->texts, usual[code]).first);
    }
    return BL_OK;
}

bl_status bl_fit_classes(const bl_coding *coding, bl_task task, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    label_list list;
    if (!list_labels(coding, encoding, &list))
        return bl_coding_no_memory(coding);
    /* Spares the sorting of a million targets. */
    if (task == BL_TASK_GUESS && list.numeric && list.count > BL_MOST_CLASSES)
        return BL_OK;
    if (task != BL_TASK_REGRESS || list.count <= FEW_CLASSES)
        merge_labels(&list);
    if (list.count < 2)
        return bl_raw_fail(
            raw, bl_subset_row(coding->rows, 0), coding->err,
            "a single class: the label column `%s` is `%s` here and in every other row",
            raw->label->name, list.items[0].text);
    if (task == BL_TASK_REGRESS ||
        (task == BL_TASK_GUESS &&
         (!looks_like_classes(&list, coding->rows.count) || looks_like_counts(coding, &list))))
        return check_targets(coding);
    if (list.count > BL_MOST_CLASSES ||
        (list.count > FEW_CLASSES && 2 * list.count > coding->rows.count))
        return bl_fail(coding->err, BL_ERR_DATA,
                       "%s: `%s` has %" PRId64 " different values in %" PRId64
                       " rows, too many to be classes; " BL_NAME_THE_LABEL,
                       raw->path, raw->label->name, list.count, coding->rows.count);
    if (!list.numeric)
        BL_TRY(refuse_misspellings(coding));
    return store_classes(coding, &list, encoding);
}

static int32_t find_class(const bl_encoding *encoding, bl_span text, double number)
{
    if (!encoding->class_numbers)
        return bl_dictionary_find(&encoding->classes, text);
    int64_t low = 0, high = bl_dictionary_size(&encoding->classes) - 1;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (encoding->class_numbers[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return encoding->class_numbers[low] == number ? (int32_t)low : -1;
}

/* The class of each label text, or -1. NULL if there is no memory. */
static int32_t *map_classes(const bl_coding *coding, const bl_encoding *encoding)
{
    const bl_dictionary *texts = &coding->raw->label->texts;
    int32_t *classes = BL_NEW(coding->scratch, int32_t, bl_dictionary_size(texts));
    for (int64_t code = 0; classes && code < bl_dictionary_size(texts); code++)
        classes[code] =
            find_class(encoding, bl_dictionary_text(texts, code), coding->raw->label_numbers[code]);
    return classes;
}

bl_status bl_widen_classes(const bl_coding *coding, bl_encoding *encoding)
{
    const bl_raw *raw = coding->raw;
    if (!bl_dictionary_size(&encoding->classes))
        return check_targets(coding);
    label_list list;
    const int32_t *classes = map_classes(coding, encoding);
    if (!classes || !list_labels(coding, encoding, &list))
        return bl_coding_no_memory(coding);
    int64_t known = 0;
    for (int64_t i = 0; i < coding->rows.count; i++)
        known += classes[raw->label->codes.items[bl_subset_row(coding->rows, i)]] >= 0;
    if (known == 0 || (encoding->class_numbers && !list.numeric))
        return bl_fail(coding->err, BL_ERR_DATA,
                       "%s: its labels are not written like the training data's, such as `%s`",
                       raw->path, list.items[0].text);
    merge_labels(&list);
    return store_classes(coding, &list, encoding);
}

bl_status bl_encode_labels(const bl_coding *coding, const bl_encoding *encoding, bl_dataset *out)
{
    const bl_raw *raw = coding->raw;
    out->classes = bl_dictionary_size(&encoding->classes);
    if (out->classes && !(out->class_names = bl_list_texts(coding->pool, &encoding->classes)))
        return bl_coding_no_memory(coding);
    if (!raw->label)
        return BL_OK;
    const int32_t *classes = !out->classes ? NULL
                             : encoding->class_numbers
                                 ? map_classes(coding, encoding)
                                 : bl_match_spellings(coding->scratch, &raw->label->texts,
                                                      raw->style, &encoding->classes);
    int32_t *labels = classes ? BL_NEW(coding->pool, int32_t, coding->rows.count) : NULL;
    double *targets = out->classes ? NULL : BL_NEW(coding->pool, double, coding->rows.count);
    if (!labels && !targets)
        return bl_coding_no_memory(coding);
    for (int64_t i = 0; i < coding->rows.count; i++) {
        const int32_t code = raw->label->codes.items[bl_subset_row(coding->rows, i)];
        if (labels)
            labels[i] = classes[code];
        else
            targets[i] = raw->label_numbers[code];
    }
    out->labels = labels;
    out->targets = targets;
    return BL_OK;
}
