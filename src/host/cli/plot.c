/* bilevel plot */
#include "cli/cli.h"

#include "core/names.h"

/* Nothing is run again, so only what shapes the report can be set. */
static bl_status check_settings(const bl_node *settings, bl_error *err)
{
    static const char *const allowed = "title|notes|plots|run.rank_by";
    for (int64_t i = 0; settings && i < settings->count; i++) {
        const bl_node *entry = settings->items[i];
        const bool ranking = entry == bl_node_find(settings, "run") && entry->count == 1 &&
                             bl_node_find(entry, "rank_by");
        if (!ranking && bl_name_place(allowed, entry->key) < 0)
            return bl_refuse_name(entry, err, "setting of a report", entry->key, allowed);
    }
    return BL_OK;
}

static bl_status plot(cli_call *call, bl_error *err)
{
    bl_node *settings = NULL;
    BL_TRY(cli_apply_settings(call, &settings, err));
    BL_TRY(check_settings(settings, err));

    const char *const *paths = (const char *const *)call->operands;
    const bool in_place = call->operand_count == 1 && !cli_value(call, "out") &&
                          bl_path_exists(bl_path_in(paths[0], "summary.json").text);
    const bl_folder_request own = {.path = paths[0], .mode = BL_FOLDER_OVERWRITE};
    bl_folder folder;
    BL_TRY(in_place ? bl_folder_claim(&folder, own, err)
                    : cli_claim_folder(call, "plot", &folder, err));
    const bl_status status =
        cli_report(call, paths, call->operand_count, settings, folder.path.text, err);
    bl_folder_release(&folder);
    return status;
}

static const cli_flag flags[] = {
    {"set", "KEY=VALUE", "change title, notes, plots or run.rank_by; repeatable"},
    {"out", "DIR", "where to write (default: in place for one DIR, else under results/)"},
    {0},
};

static const cli_command plot_command = {
    .name = "plot",
    .operands = "DIR...",
    .help = "redraw a report, or overlay experiments and other programs' traces",
    .order = 6,
    .least = 1,
    .most = INT_MAX,
    .common = "overwrite|quiet",
    .flags = flags,
    .run = plot,
};

CLI_REGISTER(plot_command);
