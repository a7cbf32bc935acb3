#include "experiment/trace.h"

#include "core/number.h"

#include <string.h>
#include <zlib.h>

static void advance_mark(bl_trace_mark *mark, const char *bytes, size_t size)
{
    mark->checksum = (int64_t)crc32_z((uLong)mark->checksum, (const Bytef *)bytes, size);
    mark->bytes += (int64_t)size;
}

bl_status bl_trace_file_open(bl_trace_file *trace, const char *folder, bl_trace_mark mark,
                             bl_error *err)
{
    trace->mark = (bl_trace_mark){0};
    BL_TRY(bl_output_reopen(&trace->output, folder, "trace.csv", mark.bytes, err));
    FILE *file = trace->output.file;
    char block[1 << 14];
    rewind(file);
    if (!fgets(trace->header, sizeof trace->header, file))
        trace->header[0] = '\0';
    rewind(file);
    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        advance_mark(&trace->mark, block, got);
    if (trace->mark.checksum == mark.checksum)
        return BL_OK;
    bl_output_abandon(&trace->output);
    return bl_fail(err, BL_ERR_DATA, "%s has changed since its checkpoint was written",
                   trace->output.path.text);
}

static void put(bl_trace_file *trace, const char *text, size_t size)
{
    fwrite(text, 1, size, trace->output.file);
    advance_mark(&trace->mark, text, size);
}

static void put_header(bl_trace_file *trace, const bl_row *row)
{
    for (int i = 0; i < row->count; i++) {
        const size_t used = strlen(trace->header);
        snprintf(trace->header + used, sizeof trace->header - used, "%.48s%c", row->names[i],
                 i + 1 < row->count ? ',' : '\n');
    }
    put(trace, trace->header, strlen(trace->header));
}

/* The search starts at the column's own place, where the value all but always is. */
static double value_of(const bl_row *row, const char *name, size_t length, int place)
{
    for (int tried = 0; tried < row->count; tried++) {
        const int i = (place + tried) % row->count;
        if (strncmp(row->names[i], name, length) == 0 && !row->names[i][length])
            return row->values[i];
    }
    return NAN;
}

bl_status bl_trace_file_append(bl_trace_file *trace, const bl_row *row, bl_error *err)
{
    if (trace->mark.bytes == 0)
        put_header(trace, row);
    char line[BL_ROW_VALUES * sizeof(bl_number_text)], *end = line;
    const char *column = trace->header;
    for (int place = 0; *column && place < BL_ROW_VALUES; place++) {
        const size_t length = strcspn(column, ",\n");
        end = stpcpy(end, bl_format_number(value_of(row, column, length, place)).text);
        *end++ = column[length] == ',' ? ',' : '\n';
        column += length + (column[length] != '\0');
    }
    put(trace, line, (size_t)(end - line));
    return ferror(trace->output.file) ? bl_output_sync(&trace->output, err) : BL_OK;
}

bl_status bl_trace_file_commit(bl_trace_file *trace, bl_error *err)
{
    /* A commit that fails removes the file, and with it the rows that the checkpoint needs. */
    BL_TRY(bl_output_sync(&trace->output, err));
    return bl_output_commit(&trace->output, err);
}

void bl_trace_file_close(bl_trace_file *trace)
{
    if (trace->output.file)
        fclose(trace->output.file);
    trace->output.file = NULL;
}
