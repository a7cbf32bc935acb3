/* bilevel data */
#include "cli/cli.h"

#include "data/named.h"

static bl_status list_sets(cli_call *call, bl_error *err)
{
    int64_t count;
    const bl_named_set *sets = bl_named_sets(&count);
    const char **cells = BL_NEW(&call->pool, const char *, 3 * (count + 1));
    if (!cells)
        return bl_pool_fail(&call->pool, "the list", err);
    const char **cell = cells;
    *cell++ = "name", *cell++ = "found in", *cell++ = "what it is";
    for (const bl_named_set *set = sets; set < sets + count; set++) {
        const char *folder = bl_named_locate(&call->pool, set);
        *cell++ = set->name, *cell++ = folder ? folder : "(not fetched)", *cell++ = set->help;
    }
    cli_print_table(&(bl_text_table){count + 1, 3, cells});
    return BL_OK;
}

static bl_status data(cli_call *call, bl_error *err)
{
    if (call->operand_count == 0)
        return list_sets(call, err);
    const bl_named_set *set = bl_named_find(call->operands[0]);
    if (!set)
        return bl_refuse_name(NULL, err, "data set", call->operands[0], BL_DATA_NAMES);
    const char *folder;
    BL_TRY(bl_named_fetch(&call->pool, set, &call->notes, &folder, err));
    printf("%s is in %s\n", set->name, folder);
    return BL_OK;
}

static const cli_command data_command = {
    .name = "data",
    .operands = "[NAME]",
    .help = "list the known data sets, or fetch one",
    .order = 7,
    .most = 1,
    .common = "quiet",
    .run = data,
};

CLI_REGISTER(data_command);
