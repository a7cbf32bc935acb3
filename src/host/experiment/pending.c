/* Weak stand-ins that let the command link until the report's definitions exist. */
#include "experiment/report/report.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define W __attribute__((weak))
static const bl_text_table none;
W const bl_option_set bl_plot_options = {8};
W bl_status bl_plots_check(const bl_node *p, bl_error *e)
{
    return BL_OK;
}
W bl_status bl_report_open(const char *const *p, int c, const bl_node *s, const bl_notes *n,
                           bl_report **o, bl_error *e)
{
    *o = NULL;
    return BL_OK;
}
W void bl_report_free(bl_report *r)
{
}
W const bl_text_table *bl_report_results(const bl_report *r)
{
    return &none;
}
W const bl_text_table *bl_report_slopes(const bl_report *r)
{
    return &none;
}
W bl_status bl_report_write(bl_report *r, const char *f, bl_error *e)
{
    return BL_OK;
}
