/* report.html: one page that needs no other file, and runs no script. */
#pragma once

#include "experiment/report/figure.h"
#include "experiment/report/report.h"

#include <stdio.h>

struct bl_report {
    bl_results results;
    bl_groups groups;
    bl_text_table table, slopes;
    bl_figure *figures;
};

bl_status bl_page_write(FILE *out, bl_report *report, bl_error *err);
