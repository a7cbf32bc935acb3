/* The tables of a report, and their forms as CSV and LaTeX. */
#pragma once

#include "experiment/report/groups.h"
#include "experiment/report/report.h"

#include <stdio.h>

/* The headline numbers of the best groups, rounded for people. */
bl_status bl_table_brief(const bl_groups *groups, bl_text_table *out, bl_error *err);

/* Row 0 is the header. */
typedef void bl_row_writer(FILE *out, const bl_text_table *table, int64_t row);

/* The headline numbers of every group. */
bl_status bl_table_write_brief(FILE *out, bl_row_writer *put, const bl_groups *groups,
                               bl_error *err);

/* Every number of every group in full, as CSV, with a column that marks the best. */
bl_status bl_table_write_full(FILE *out, const bl_groups *groups, bl_error *err);

void bl_table_csv(FILE *out, const bl_text_table *table);
void bl_table_latex(FILE *out, const bl_text_table *table);
