/* Flags and operands, and what the common flags mean. */
#include "cli/cli.h"

#include "experiment/run.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 32, FIRST_CODE = 256 };

bl_script_loader *cli_script_loader;

static const cli_flag common_flags[] = {
    {"set", "KEY=VALUE",
     "change the config, as in run.steps=100 or solver.penalty=1e3; repeatable"},
    {"resume", NULL, "go on from the checkpoints in the results folder"},
    {"out", "DIR", "the results folder (default: a new one under results/)"},
    {"overwrite", NULL, "replace the results that are in the folder"},
    {"device", "NAME", "auto, cpu or cuda"},
    {"precision", "NAME", "single or double"},
    {"threads", "N", "how many cores to use (default: all)"},
    {"quiet", NULL, "show no progress or remarks"},
    {"help", NULL, "show this"},
    {0},
};

static int flags_of(const cli_command *command, const cli_flag *flags[MOST_FLAGS])
{
    int count = 0;
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++)
        flags[count++] = flag;
    for (const cli_flag *flag = common_flags; flag->name; flag++)
        if (bl_name_place(command->common, flag->name) >= 0 || strcmp(flag->name, "help") == 0)
            flags[count++] = flag;
    return count;
}

void cli_print_help(const cli_command *command)
{
    printf("bilevel %s %s [FLAGS]\n  %s\n\n", command->name, command->operands, command->help);
    const cli_flag *flags[MOST_FLAGS];
    for (int i = 0, count = flags_of(command, flags); i < count; i++)
        printf("  --%s %-*s %s\n", flags[i]->name, 18 - (int)strlen(flags[i]->name),
               flags[i]->value ? flags[i]->value : "", flags[i]->help);
}

const char *cli_value(const cli_call *call, const char *name)
{
    for (int i = call->flag_count - 1; i >= 0; i--)
        if (strcmp(call->flags[i].name, name) == 0)
            return call->flags[i].value;
    return NULL;
}

static void say_note(void *context, const char *line)
{
    (void)context;
    cli_say("%s", line);
}

static bl_status read_common(cli_call *call, bl_error *err)
{
    const cli_command *command = call->command;
    if (call->operand_count < command->least || call->operand_count > command->most)
        return bl_fail(err, BL_ERR_CONFIG, "usage: bilevel %s %s; see `bilevel %s --help`",
                       command->name, command->operands, command->name);
    call->quiet = cli_value(call, "quiet");
    call->notes.write = call->quiet ? NULL : say_note;
    const char *threads = cli_value(call, "threads");
    char *end = NULL;
    const long count = threads ? strtol(threads, &end, 10) : 0;
    if (threads && (*end || count < 1 || count > BL_MOST_THREADS))
        return bl_fail(err, BL_ERR_CONFIG,
                       "--threads must be a whole number from 1 to %d, not '%s'", BL_MOST_THREADS,
                       threads);
    call->threads = (int)count;
    return BL_OK;
}

bl_status cli_parse(cli_call *call, int count, char **words, bl_error *err)
{
    const cli_flag *flags[MOST_FLAGS];
    struct option options[MOST_FLAGS + 1] = {0};
    const char *names = NULL;
    for (int i = 0, known = flags_of(call->command, flags); i < known; i++) {
        options[i] = (struct option){flags[i]->name, flags[i]->value != NULL, NULL, FIRST_CODE + i};
        names =
            bl_names_with(&call->pool, names, bl_pool_printf(&call->pool, "--%s", flags[i]->name));
    }
    call->plugins.load_script = cli_script_loader;
    call->flags = BL_NEW(&call->pool, cli_given_flag, count);
    call->operands = BL_NEW(&call->pool, char *, count);
    BL_TRY(bl_node_built(&call->pool, err));

    /* The command's name stands where getopt expects the program's. */
    for (int code; (code = getopt_long(count + 1, words - 1, "-:h", options, NULL)) != -1;) {
        const char *word = words[optind > 1 ? optind - 2 : 0];
        if (code == 'h') {
            call->flags[0] = (cli_given_flag){"help", ""};
            call->flag_count = 1;
            return BL_OK;
        }
        if (code == '?')
            return bl_refuse_name(NULL, err, "flag", word, names);
        if (code == ':' || (code >= FIRST_CODE && optarg && !*optarg))
            return bl_fail(err, BL_ERR_CONFIG, "--%s needs a value",
                           options[(code == ':' ? optopt : code) - FIRST_CODE].name);
        if (code >= FIRST_CODE)
            call->flags[call->flag_count++] =
                (cli_given_flag){options[code - FIRST_CODE].name, optarg ? optarg : ""};
        else
            call->operands[call->operand_count++] = optarg;
    }
    for (int i = optind - 1; i < count; i++)
        call->operands[call->operand_count++] = words[i];
    return cli_value(call, "help") ? BL_OK : read_common(call, err);
}

bl_status cli_apply_settings(cli_call *call, bl_node **root, bl_error *err)
{
    for (int i = 0; i < call->flag_count; i++) {
        const cli_given_flag flag = call->flags[i];
        const int place = bl_name_place("set|device|precision", flag.name);
        if (place < 0)
            continue;
        const char *origin = bl_pool_printf(&call->pool, "--%s", flag.name);
        const char *assignment =
            place == 0 ? flag.value
                       : bl_pool_printf(&call->pool, "run.%s=%s", flag.name, flag.value);
        BL_TRY(bl_node_built(&call->pool, err));
        BL_TRY(bl_plugins_bind(&call->plugins, *root, err));
        BL_TRY(bl_config_set(&call->pool, root, assignment, origin, err));
    }
    return BL_OK;
}

bl_status cli_read_config(cli_call *call, bl_config *config, bl_error *err)
{
    bl_node *root;
    BL_TRY(bl_config_load(&call->pool, call->operands[0], &root, err));
    BL_TRY(cli_apply_settings(call, &root, err));
    BL_TRY(bl_plugins_bind(&call->plugins, root, err));
    return bl_config_read(&call->pool, root, config, err);
}

bl_status cli_claim_folder(const cli_call *call, const char *stem, bl_folder *folder, bl_error *err)
{
    const bool resume = cli_value(call, "resume"), overwrite = cli_value(call, "overwrite");
    if (resume && overwrite)
        return bl_fail(err, BL_ERR_CONFIG, "--resume and --overwrite cannot go together");
    const bl_folder_mode mode = resume      ? BL_FOLDER_RESUME
                                : overwrite ? BL_FOLDER_OVERWRITE
                                            : BL_FOLDER_NEW;
    return bl_folder_claim(folder, (bl_folder_request){cli_value(call, "out"), stem, mode}, err);
}

const char *cli_stem(cli_call *call, const char *path)
{
    const char *name = basename(path);
    const char *stem = bl_pool_printf(&call->pool, "%.*s", (int)strcspn(name, "."), name);
    return stem && *stem ? stem : call->command->name;
}
