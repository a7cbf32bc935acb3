/* An encoding within a model file. Later releases must go on reading what this one writes. */
#include "data/encoding.h"

#include <float.h>
#include <jansson.h>

/* Format 2 added limits, units, words and damped counts. */
enum { FORMAT = 2 };

static const char *const kinds[] = {[BL_RAW_SPARSE] = "sparse",
                                    [BL_RAW_IMAGES] = "images",
                                    [BL_RAW_TABLE] = "table",
                                    [BL_RAW_DOCUMENTS] = "documents",
                                    NULL};
static const char *const roles[] = {
    [BL_ROLE_NUMBER] = "number", [BL_ROLE_CATEGORY] = "category", [BL_ROLE_WORDS] = "words",
    [BL_ROLE_LABEL] = "label",   [BL_ROLE_UNUSED] = "unused",     NULL};

/* Takes over both. NULL if either is. */
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *write_texts(const bl_dictionary *texts)
{
    json_t *array = json_array();
    for (int64_t code = 0; code < bl_dictionary_size(texts); code++)
        array = append(array, json_string(bl_dictionary_text(texts, code).first));
    return array;
}

/* JSON has no infinity. */
static json_t *write_limits(bl_limits limits)
{
    return json_pack("[f f f]", fmax(limits.low, -DBL_MAX), fmin(limits.high, DBL_MAX),
                     isfinite(limits.usual) ? limits.usual : 0);
}

static json_t *write_column(const bl_column *column)
{
    const char *role = roles[column->role];
    if (column->role == BL_ROLE_NUMBER)
        return json_pack("{ss ss sf sf sb si so ss*}", "name", column->name, "role", role, "center",
                         column->center, "scale", column->scale, "marks_missing",
                         column->marks_missing, "date_order", column->date_order, "limits",
                         write_limits(column->limits), "unit", column->unit);
    if (column->role == BL_ROLE_CATEGORY || column->role == BL_ROLE_WORDS)
        return json_pack("{ss ss so}", "name", column->name, "role", role, "categories",
                         write_texts(&column->categories));
    return json_pack("{ss ss}", "name", column->name, "role", role);
}

json_t *bl_encoding_to_json(const bl_encoding *encoding)
{
    json_t *columns = json_array(), *numbers = json_array(), *indices = json_array(),
           *limits = json_array();
    for (int64_t c = 0; c < encoding->column_count; c++)
        columns = append(columns, write_column(&encoding->columns[c]));
    for (int64_t c = 0; encoding->class_numbers && c < bl_dictionary_size(&encoding->classes); c++)
        numbers = append(numbers, json_real(encoding->class_numbers[c]));
    for (int64_t j = 0; encoding->indices && j < encoding->features; j++)
        indices = append(indices, json_integer(encoding->indices[j]));
    for (int64_t j = 0; encoding->limits && j < encoding->features; j++)
        if (isfinite(encoding->limits[j].low) || isfinite(encoding->limits[j].high))
            limits = append(limits,
                            json_pack("[I o]", (json_int_t)j, write_limits(encoding->limits[j])));
    return json_pack("{si ss sI si sI sb so so so so so sI so sb}", "format", FORMAT, "kind",
                     kinds[encoding->kind], "features", (json_int_t)encoding->features,
                     "index_base", encoding->index_base, "label_index",
                     (json_int_t)encoding->label_index, "has_header", encoding->has_header,
                     "classes", write_texts(&encoding->classes), "class_numbers", numbers,
                     "columns", columns, "vocabulary", write_texts(&encoding->vocabulary),
                     "indices", indices, "width", (json_int_t)bl_encoding_width(encoding), "limits",
                     limits, "damps_counts", encoding->damps_counts);
}

/* The readers return false for anything that the writers above cannot have made. */

static int place_of(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

static bool read_texts(bl_pool *pool, const json_t *array, bl_dictionary *texts)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text || bl_dictionary_add(pool, texts, bl_span_of(text)) != (int64_t)i)
            return false;
    }
    return json_is_array(array);
}

static bool read_limits(json_t *json, bl_limits *limits)
{
    *limits = BL_NO_LIMITS;
    return !json || json_unpack(json, "[F F F]", &limits->low, &limits->high, &limits->usual) == 0;
}

static bool read_column(bl_pool *pool, json_t *json, bl_column *column)
{
    const char *name, *role, *unit = NULL;
    int marks_missing = 0, order = BL_ORDER_UNKNOWN;
    if (json_unpack(json, "{ss ss s?F s?F s?b s?i s?s}", "name", &name, "role", &role, "center",
                    &column->center, "scale", &column->scale, "marks_missing", &marks_missing,
                    "date_order", &order, "unit", &unit) ||
        !read_limits(json_object_get(json, "limits"), &column->limits) ||
        (unit && !(column->unit = bl_pool_printf(pool, "%s", unit))) || order < BL_ORDER_UNKNOWN ||
        order > BL_MONTH_FIRST || place_of(role, roles) < 0 ||
        !(column->name = bl_pool_printf(pool, "%s", name)))
        return false;
    column->role = (bl_role)place_of(role, roles);
    column->marks_missing = marks_missing;
    column->date_order = (bl_date_order)order;
    if (column->role == BL_ROLE_CATEGORY || column->role == BL_ROLE_WORDS)
        return read_texts(pool, json_object_get(json, "categories"), &column->categories);
    return column->role != BL_ROLE_NUMBER || column->scale > 0;
}

static bool read_columns(bl_pool *pool, const json_t *array, bl_encoding *out)
{
    out->column_count = (int64_t)json_array_size(array);
    out->columns = BL_NEW(pool, bl_column, out->column_count);
    int64_t features = 0;
    for (int64_t c = 0; c < out->column_count; c++) {
        if (!out->columns || !read_column(pool, json_array_get(array, (size_t)c), &out->columns[c]))
            return false;
        features += bl_column_features(&out->columns[c]);
    }
    return features == (out->kind == BL_RAW_TABLE ? out->features : 0);
}

static bool read_class_numbers(bl_pool *pool, const json_t *array, bl_encoding *out)
{
    const int64_t count = (int64_t)json_array_size(array);
    if (count == 0)
        return true;
    double *numbers = out->class_numbers = BL_NEW(pool, double, count);
    for (int64_t c = 0; c < count; c++)
        if (!numbers || json_unpack(json_array_get(array, (size_t)c), "F", &numbers[c]) ||
            (c > 0 && numbers[c] <= numbers[c - 1]))
            return false;
    return count == bl_dictionary_size(&out->classes);
}

static bool read_indices(bl_pool *pool, const json_t *json, bl_encoding *out)
{
    const json_t *array = json_object_get(json, "indices");
    const int64_t count = (int64_t)json_array_size(array);
    if (count == 0)
        return true;
    out->width = json_integer_value(json_object_get(json, "width"));
    int32_t *indices = out->indices = BL_NEW(pool, int32_t, count);
    for (int64_t j = 0; j < count; j++) {
        const json_int_t index = json_integer_value(json_array_get(array, (size_t)j));
        if (!indices || index <= (j > 0 ? indices[j - 1] : -1) || index >= out->width)
            return false;
        indices[j] = (int32_t)index;
    }
    return out->kind == BL_RAW_SPARSE && count == out->features && out->width <= INT32_MAX;
}

static bool read_feature_limits(bl_pool *pool, const json_t *array, bl_encoding *out)
{
    if (json_array_size(array) == 0)
        return true;
    out->limits = out->kind == BL_RAW_SPARSE ? BL_NEW(pool, bl_limits, out->features) : NULL;
    for (int64_t j = 0; out->limits && j < out->features; j++)
        out->limits[j] = BL_NO_LIMITS;
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_int_t j;
        json_t *limits;
        if (!out->limits || json_unpack(json_array_get(array, i), "[I o]", &j, &limits) || j < 0 ||
            j >= out->features || !read_limits(limits, &out->limits[j]))
            return false;
    }
    return true;
}

static bool read_encoding(bl_pool *pool, json_t *json, bl_encoding *out)
{
    const char *kind;
    json_int_t features, label_index;
    int base, has_header;
    if (json_unpack(json, "{ss sI si sI sb}", "kind", &kind, "features", &features, "index_base",
                    &base, "label_index", &label_index, "has_header", &has_header) ||
        place_of(kind, kinds) < 0 || features < 1 || features > INT32_MAX || base < 0 || base > 1 ||
        label_index < 0)
        return false;
    *out = (bl_encoding){.kind = (bl_raw_kind)place_of(kind, kinds),
                         .features = features,
                         .index_base = base,
                         .label_index = label_index,
                         .has_header = has_header,
                         .damps_counts = json_is_true(json_object_get(json, "damps_counts"))};
    return read_indices(pool, json, out) && label_index <= bl_encoding_width(out) + 1 &&
           read_texts(pool, json_object_get(json, "classes"), &out->classes) &&
           read_class_numbers(pool, json_object_get(json, "class_numbers"), out) &&
           read_feature_limits(pool, json_object_get(json, "limits"), out) &&
           read_columns(pool, json_object_get(json, "columns"), out) &&
           read_texts(pool, json_object_get(json, "vocabulary"), &out->vocabulary) &&
           bl_dictionary_size(&out->vocabulary) == (out->kind == BL_RAW_DOCUMENTS ? features : 0);
}

bl_status bl_encoding_from_json(bl_pool *pool, json_t *json, const char *origin, bl_encoding *out,
                                bl_error *err)
{
    const json_int_t format = json_integer_value(json_object_get(json, "format"));
    if (format > FORMAT)
        return bl_fail(err, BL_ERR_DATA, "%s was written by a later release of bilevel", origin);
    if (format >= 1 && read_encoding(pool, json, out)) {
        out->exact_categories = format == 1;
        return BL_OK;
    }
    if (pool->refused_bytes)
        return bl_pool_fail(pool, origin, err);
    return bl_fail(err, BL_ERR_DATA, "%s is damaged: its description of the features is not sound",
                   origin);
}
