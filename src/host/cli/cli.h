/* What a command is given. A new command is one file that registers itself. */
#pragma once

#include "core/registry.h"
#include "experiment/config.h"
#include "experiment/folder.h"
#include "experiment/report/report.h"
#include "mpi/module.h"

typedef struct {
    const char *name;  /* without the dashes; NULL ends a table */
    const char *value; /* what it takes, as in "FILE"; NULL: nothing */
    const char *help;
} cli_flag;

typedef struct {
    const char *name, *value;
} cli_given_flag;

typedef struct {
    const struct cli_command *command;
    char **operands;
    int operand_count;
    cli_given_flag *flags; /* in the order given, repeats included */
    int flag_count;

    bool quiet;
    int threads;    /* 0: all cores */
    bl_notes notes; /* to standard error, unless quiet */
    bl_pool pool;   /* lasts as long as the command */
    bl_plugins plugins;

    /* Set by cli_join_ranks, under a launcher of several processes. */
    bl_ranks *ranks;
    const bl_mpi_module *mpi;
    bool stranded; /* the other ranks do not know of this one's failure */
} cli_call;

typedef struct cli_command {
    const char *name, *operands, *help;
    int order;       /* in the help */
    int least, most; /* operands */
    /* Which it takes of "set|resume|out|device|precision|threads|quiet|overwrite". */
    const char *common;
    const cli_flag *flags; /* its own; may be NULL */
    /* The failure is printed, and gives the exit status. */
    bl_status (*run)(cli_call *, bl_error *);
} cli_command;

#define CLI_REGISTER(entry) BL_REGISTER(cli_commands, cli_command, entry)

/* arguments.c */

/* Fills in `call`, whose command is set, from the words after the command's name. */
bl_status cli_parse(cli_call *call, int count, char **words, bl_error *err);
void cli_print_help(const cli_command *command);

/* Set before `main` by a program that holds an interpreter. */
extern bl_script_loader *cli_script_loader;

/* The last value of a flag: "" for one that takes none, and NULL if it was not given. */
const char *cli_value(const cli_call *call, const char *name);

/* Applies --set, --device and --precision to a config document, which may be NULL. */
bl_status cli_apply_settings(cli_call *call, bl_node **root, bl_error *err);

/* The config that the first operand names, with those flags applied. */
bl_status cli_read_config(cli_call *call, bl_config *config, bl_error *err);

/* Claims --out, or else results/STEM, as --overwrite and --resume allow. */
bl_status cli_claim_folder(const cli_call *call, const char *stem, bl_folder *folder,
                           bl_error *err);

/* A file's name without its folders and endings. */
const char *cli_stem(cli_call *call, const char *path);

/* ranks.c */

/* Starts MPI if a launcher has started several processes, and silences all but rank 0. */
bl_status cli_join_ranks(cli_call *call, bl_error *err);

/* terminal.c */

/* A line on standard error, above the progress bar. Any thread may call it. */
void cli_say(const char *format, ...) BL_PRINTF(1, 2);

/* Shows how far the work is: `done` is from 0 to 1, or NAN. Ask first whether it is time to. */
bool cli_progress_due(void);
void cli_progress(double done, const char *format, ...) BL_PRINTF(2, 3);
void cli_progress_end(void);

void cli_print_table(const bl_text_table *table);

/* From now on SIGINT and SIGTERM only set a flag, unless one comes again a second later. */
void cli_catch_signals(void);
bool cli_interrupted(void);

/* tuning.c */

/* If the first operand is a config that `tune` or `clean` left, makes the call one of that command.
 */
bl_status cli_adopt_data_config(cli_call *call, bl_error *err);

/* closing.c */

/* Prints the tables of the results in `paths`, and writes their report into `folder`. */
bl_status cli_report(cli_call *call, const char *const *paths, int count, const bl_node *settings,
                     const char *folder, bl_error *err);
