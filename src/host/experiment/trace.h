/* A run's trace.csv, which grows under another name until the run ends. */
#pragma once

#include "core/output.h"
#include "experiment/monitor.h"

/* The rows so far, as a checkpoint remembers them. */
typedef struct {
    int64_t bytes, checksum;
} bl_trace_mark;

typedef struct {
    bl_output output;
    bl_trace_mark mark;
    char header[4096]; /* a resumed trace keeps its columns, whatever a later release measures */
} bl_trace_file;

/* Starts after `mark`, which is all zero for a new trace. */
bl_status bl_trace_file_open(bl_trace_file *trace, const char *folder, bl_trace_mark mark,
                             bl_error *err);
bl_status bl_trace_file_append(bl_trace_file *trace, const bl_row *row, bl_error *err);
bl_status bl_trace_file_commit(bl_trace_file *trace, bl_error *err);
/* Closes a trace that was not committed, and leaves it for a resume. */
void bl_trace_file_close(bl_trace_file *trace);
