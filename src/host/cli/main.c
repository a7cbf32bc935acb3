#include "cli/cli.h"

#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <string.h>

BL_REGISTRY(cli_commands, cli_command);

enum { EXIT_FAILED = 1, EXIT_REFUSED = 2, EXIT_INTERRUPTED = 130, LAST_ORDER = 20 };

static void print_overview(FILE *file)
{
    fputs("An experiment engine for bilevel optimization.\n\nUsage:\n", file);
    for (int order = 0; order <= LAST_ORDER; order++)
        for (const cli_command *const *c = cli_commands_begin; c < cli_commands_end; c++)
            if ((*c)->order == order)
                fprintf(file, "  bilevel %s %-*s %s\n", (*c)->name, 18 - (int)strlen((*c)->name),
                        (*c)->operands, (*c)->help);
    fputs("  bilevel COMMAND --help      a command's flags\n  bilevel --version\n\n"
          "`bilevel list configs` names the shipped experiments.\n",
          file);
}

static bl_status find_command(cli_call *call, const char *name, bl_error *err)
{
    const char *names = NULL;
    for (const cli_command *const *c = cli_commands_begin; c < cli_commands_end; c++) {
        if (strcmp((*c)->name, name) == 0) {
            call->command = *c;
            return BL_OK;
        }
        names = bl_names_with(&call->pool, names, (*c)->name);
    }
    return bl_refuse_name(NULL, err, "command", name, names);
}

static bl_status dispatch(cli_call *call, int count, char **words, bl_error *err)
{
    if (count == 0) {
        print_overview(stderr);
        return bl_fail(err, BL_ERR_CONFIG, "no command was given");
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("bilevel " BL_VERSION);
        return BL_OK;
    }
    if (bl_name_place("--help|-h|help", words[0]) >= 0) {
        print_overview(stdout);
        return BL_OK;
    }
    BL_TRY(find_command(call, words[0], err));
    BL_TRY(cli_parse(call, count - 1, words + 1, err));
    if (cli_value(call, "help")) {
        cli_print_help(call->command);
        return BL_OK;
    }
    if (call->threads > 0)
        omp_set_num_threads(call->threads);
    return call->command->run(call, err);
}

static int exit_status(bl_status status)
{
    switch (status) {
    case BL_OK:
        return 0;
    case BL_ERR_CONFIG:
    case BL_ERR_DATA:
    case BL_ERR_MEMORY:
        return EXIT_REFUSED;
    case BL_ERR_INTERRUPTED:
        return EXIT_INTERRUPTED;
    default:
        return EXIT_FAILED;
    }
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is then a failed write */
    cli_call call = {0};
    bl_error err = {0};
    bl_status status = dispatch(&call, argc - 1, argv + 1, &err);
    cli_progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == BL_OK)
        status = bl_fail(&err, BL_ERR_IO, "cannot write to standard output: %s", strerror(errno));
    if (call.stranded) {
        cli_say("bilevel: rank %d: %s", call.ranks->rank, err.message);
        call.mpi->abort(exit_status(status));
    }
    status = bl_ranks_agree(call.ranks, status, &err);
    if (status != BL_OK && bl_leads(call.ranks))
        cli_say("bilevel: %s", err.message);
    if (call.ranks)
        call.mpi->leave();
    bl_pool_clear(&call.pool);
    return exit_status(status);
}
