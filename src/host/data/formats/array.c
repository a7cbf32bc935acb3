/* Binary arrays: NumPy's .npy, and IDX. The first axis counts the rows. */
#include "data/formats/formats.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *format;
    const uint8_t *items;
    char type; /* 'f', 'i' or 'u' */
    int size;  /* of an item */
    bool big_endian, column_major;
    int rank;
    int64_t rows, width;
} array;

static const char npy_magic[] = "\x93NUMPY";

static bool is_npy(bl_bytes bytes)
{
    return strncmp(bytes.data, npy_magic, sizeof npy_magic - 1) == 0;
}

bool bl_array_detect(bl_bytes bytes)
{
    return is_npy(bytes) || (bytes.size >= 3 && !bytes.data[0] && !bytes.data[1] && bytes.data[2]);
}

static inline uint64_t read_bits(const uint8_t *at, int size, bool big_endian)
{
    uint64_t bits = 0;
    if (size == 8)
        memcpy(&bits, at, 8);
    else if (size == 4)
        memcpy(&bits, at, 4);
    else
        bits = at[0] | (size == 2 ? (uint64_t)at[1] << 8 : 0);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

static inline double item_at(const array *a, int64_t row, int64_t column)
{
    const int64_t place = a->column_major ? column * a->rows + row : row * a->width + column;
    const uint64_t bits = read_bits(a->items + place * a->size, a->size, a->big_endian);
    const int spare = 64 - 8 * a->size;
    if (a->type != 'f')
        return a->type == 'u' ? (double)bits : (double)((int64_t)(bits << spare) >> spare);
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    return a->size == 8 ? wide.value : narrow.value;
}

static bool add_axis(array *a, int64_t length)
{
    if (a->rank++ == 0) {
        a->rows = length;
        a->width = 1;
        return true;
    }
    return !__builtin_mul_overflow(a->width, length, &a->width) && a->width <= BL_LAST_INDEX;
}

/* These two return what is wrong with the header, or NULL. */

static const char *parse_idx(bl_bytes bytes, array *a)
{
    static const char types[] = "ui?iiff";
    static const int sizes[] = {1, 1, 0, 2, 4, 4, 8};
    const uint8_t *data = (const uint8_t *)bytes.data;
    const int code = data[2] - 8, rank = data[3];
    *a = (array){.format = "IDX", .big_endian = true};
    if (code < 0 || code > 6 || !sizes[code])
        return "its type of number is unknown";
    if (bytes.size < 4 + 4 * rank)
        return "it ends within its header";
    a->type = types[code];
    a->size = sizes[code];
    a->items = data + 4;
    for (int axis = 0; axis < rank; axis++, a->items += 4)
        if (!add_axis(a, (int64_t)read_bits(a->items, 4, true)))
            return "its rows are too long";
    return NULL;
}

/* What follows `key`, its colon and any blanks in a Python dictionary; empty if it is absent. */
static bl_span npy_value(bl_span header, const char *key)
{
    const char *at = memmem(header.first, (size_t)bl_span_size(header), key, strlen(key));
    at = at ? memchr(at, ':', (size_t)(header.last - at)) : NULL;
    return bl_span_trim((bl_span){at ? at + 1 : header.last, header.last});
}

static bool parse_npy_shape(bl_span shape, array *a)
{
    const char *close = memchr(shape.first, ')', (size_t)bl_span_size(shape));
    if (!close || *shape.first != '(')
        return false;
    for (const char *at = shape.first + 1; at < close;) {
        const char *comma = memchr(at, ',', (size_t)(close - at)), *end = comma ? comma : close;
        int64_t length;
        if (!bl_span_count(bl_span_trim((bl_span){at, end}), &length) || !add_axis(a, length))
            return false;
        at = end + 1;
    }
    return true;
}

static const char *parse_npy(bl_bytes bytes, array *a)
{
    *a = (array){.format = "NumPy"};
    if (bytes.size < 12)
        return "it ends within its header";
    const int field = bytes.data[6] == 1 ? 2 : 4;
    const int64_t end = 8 + field + (int64_t)read_bits((uint8_t *)bytes.data + 8, field, false);
    if (bytes.size < end)
        return "it ends within its header";
    a->items = (uint8_t *)bytes.data + end;
    const bl_span header = {bytes.data + 8 + field, bytes.data + end};
    const bl_span type = npy_value(header, "descr"), order = npy_value(header, "fortran_order");
    if (bl_span_size(type) >= 5 && type.first[0] == type.first[4]) {
        a->big_endian = type.first[1] == '>';
        a->type = (char)(type.first[2] == 'b' ? 'u' : type.first[2]);
        a->size = type.first[3] - '0';
    }
    const bool whole = (a->type == 'i' || a->type == 'u') && (a->size == 1 || a->size == 2);
    if (!whole && !(a->type && strchr("fiu", a->type) && (a->size == 4 || a->size == 8)))
        return "its dtype is not float32, float64, an integer or bool";
    if (!bl_span_size(order) || !parse_npy_shape(npy_value(header, "shape"), a))
        return "its header gives no usable shape";
    a->column_major = *order.first == 'T';
    return a->column_major && a->rank > 2 ? "it has over two axes in Fortran order" : NULL;
}

static bl_status parse_array(const char *path, bl_bytes bytes, array *a, bl_error *err)
{
    const char *fault = is_npy(bytes) ? parse_npy(bytes, a) : parse_idx(bytes, a);
    if (!fault && (a->rows == 0 || a->width == 0))
        fault = "it is empty";
    if (fault)
        return bl_fail(err, BL_ERR_DATA, "cannot read %s as %s: %s", path, a->format, fault);
    const int64_t held = bytes.data + bytes.size - (const char *)a->items;
    const double announced = (double)a->rows * (double)a->width * a->size;
    if ((double)held != announced)
        return bl_fail(
            err, BL_ERR_DATA,
            "%s is %s: its %s header announces %.0f bytes of data, and %" PRId64 " follow", path,
            (double)held < announced ? "cut off" : "too long", a->format, announced, held);
    return BL_OK;
}

int64_t bl_array_width(bl_bytes bytes)
{
    array a;
    return bl_array_detect(bytes) && parse_array("", bytes, &a, NULL) == BL_OK ? a.width : 0;
}

static bl_status read_table(const bl_reading *reading, const array *a)
{
    bl_raw *raw = reading->raw;
    BL_TRY(bl_choose_columns(reading, NULL, a->width));
    bl_place_columns(raw);
    const int64_t width = raw->matrix.features;
    double *values = BL_NEW_LARGE(reading->pool, double, a->rows *width);
    int64_t *sources = BL_NEW(reading->pool, int64_t, width), fault = INT64_MAX;
    if (!values || !sources)
        return bl_reading_no_memory(reading);
    raw->matrix.values = values;
    for (int64_t c = 0; c < a->width; c++) {
        if (raw->columns[c].role == BL_ROLE_NUMBER)
            sources[raw->columns[c].place] = c;
        for (int64_t i = 0; raw->columns[c].has_text && i < a->rows; i++)
            BL_TRY(bl_add_number_cell(reading, &raw->columns[c], item_at(a, i, c)));
    }
#pragma omp parallel for reduction(min : fault) if (a->rows * width > BL_MANY_CELLS)
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t j = 0; j < width; j++) {
            values[i * width + j] = item_at(a, i, sources[j]);
            if (isinf(values[i * width + j]) && i * width + j < fault)
                fault = i * width + j;
        }
    if (width > 0 && fault < INT64_MAX)
        return bl_raw_fail(raw, fault / width, reading->err, "%s is not a finite number",
                           raw->columns[sources[fault % width]].name);
    return BL_OK;
}

bl_status bl_array_read(const bl_reading *reading, bl_bytes bytes)
{
    bl_raw *raw = reading->raw;
    array a;
    BL_TRY(parse_array(raw->path, bytes, &a, reading->err));
    raw->format = a.format;
    raw->matrix.rows = a.rows;
    if (a.type != 'u' || a.size != 1 || a.rank < (is_npy(bytes) ? 3 : 2))
        return read_table(reading, &a);
    raw->kind = BL_RAW_IMAGES;
    raw->matrix.storage = BL_BYTE_ROWS;
    raw->matrix.features = a.width;
    raw->matrix.bytes = a.items;
    return BL_OK;
}

bl_status bl_array_read_labels(const bl_reading *reading, const char *path, bl_bytes bytes)
{
    array a;
    BL_TRY(parse_array(path, bytes, &a, reading->err));
    if (a.width != 1)
        return bl_fail(reading->err, BL_ERR_DATA,
                       "%s holds no labels: it has %" PRId64 " numbers a row", path, a.width);
    for (int64_t i = 0; i < a.rows; i++)
        BL_TRY(bl_add_number_cell(reading, reading->raw->label, item_at(&a, i, 0)));
    return BL_OK;
}
