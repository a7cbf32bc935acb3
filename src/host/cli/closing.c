#include "cli/cli.h"

bl_status cli_report(cli_call *call, const char *const *paths, int count, const bl_node *settings,
                     const char *folder, bl_error *err)
{
    bl_report *report;
    BL_TRY(bl_report_open(paths, count, settings, &call->notes, &report, err));
    cli_print_table(bl_report_results(report));
    if (bl_report_slopes(report)->rows > 0)
        putchar('\n');
    cli_print_table(bl_report_slopes(report));
    fflush(stdout);
    const bl_status status = bl_report_write(report, folder, err);
    bl_report_free(report);
    if (status == BL_OK)
        bl_note(&call->notes, "Report: %s", bl_path_in(folder, "report.html").text);
    return status;
}
