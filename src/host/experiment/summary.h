/* summary.json, and the result.json of each run that it is put together from. */
#pragma once

#include "core/output.h"
#include "experiment/course.h"

#include <jansson.h>

/* A whole number where it is one, and null where it is not finite. */
json_t *bl_json_number(double value);
/* Leaves out a text that is NULL or empty. */
void bl_json_set_text(json_t *object, const char *key, const char *text);

/* A .npy file of `length` doubles, in so many columns; a vector if that is 0. */
void bl_npy_put(FILE *file, const double *values, int64_t length, int64_t columns);

/* The entry of a run that has ended. The caller owns it. NULL if there is no memory. */
json_t *bl_result_of_run(const bl_course *course);
/* The entry of one that could not start. */
json_t *bl_result_of_refusal(const bl_spec *spec, const char *reason);

/* Whether the entry is of a run that has nothing left to do within the budgets of `spec`. */
bool bl_result_is_final(const json_t *result, const bl_spec *spec);
bl_ending bl_result_ending(const json_t *result);

bl_status bl_result_write(const json_t *result, const char *run_folder, bl_care care,
                          bl_error *err);
/* NULL if there is none. */
json_t *bl_result_read(const char *run_folder);

/* The mean point, as x.npy and y.npy. */
bl_status bl_point_write(bl_run *run, const char *run_folder, bl_care care, bl_error *err);

/* A slice of a sweep: the runs whose index leaves `index` - 1 when divided by `count`. */
typedef struct {
    int64_t index, count; /* all zero: every run */
} bl_shard;

/* summary.json is written entry by entry, so that it needs no memory for their number. */
typedef struct {
    bl_output output;
    int64_t runs;
} bl_summary;

bl_status bl_summary_begin(bl_summary *summary, const char *folder, bl_shard shard, bl_error *err);
void bl_summary_add(bl_summary *summary, const json_t *result);
bl_status bl_summary_end(bl_summary *summary, bl_error *err);

/* Whether the folder has a summary.json that this program wrote. */
bool bl_summary_is_ours(const char *folder);
