/* Whole commands, from the start of the process to its end. */
#include "core/module.h"
#include "core/names.h"
#include "harness/files.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 24 };

typedef struct {
    const char *label;
    /* DATA, CONFIG and OUT are the input's rows, config and results folder. */
    const char *words[8];
    const char *after; /* the command whose results it reads */
    bool computes;
} command;

static const command commands[] = {
    {"run", {"run", "CONFIG", "--out", "OUT", "--overwrite", "--quiet"}, .computes = true},
    {"resume", {"run", "CONFIG", "--out", "OUT", "--resume", "--quiet"}, "run", true},
    {"check", {"check", "CONFIG", "--quiet"}, .computes = true},
    {"plot", {"plot", "OUT", "--quiet"}, "run"},
    {"tune", {"tune", "DATA", "--out", "OUT", "--overwrite", "--quiet"}, .computes = true},
    {"predict", {"predict", "OUT", "DATA"}, "tune"},
    {"clean", {"clean", "DATA", "--out", "OUT", "--overwrite", "--quiet"}, .computes = true},
};

typedef struct {
    const char *label;
    bench_rows rows;    /* which the config regularizes */
    const char *config; /* in place of rows: steps so cheap that all else shows */
} input;

#define TINY "problem: quadratic\nsolver: adasdbo\n"

static const input inputs[] = {
    {"small", {700, 21, 0, 3}},
    {"large-table", {100000, 27, 0, 5}},
    {"large-sparse", {30000, 50000, 40, 7}},
    {"tiny", .config = TINY "network: {agents: 8}\nrun: {steps: 100}"},
    {"long-trace", .config = TINY "network: {agents: 8}\nrun: {steps: 100000, record_every: 1}"},
    {"checkpoints", .config = TINY "network: {agents: 100000}\n"
                                   "run: {steps: 10, checkpoint_every: 0}"},
    {"sweep", .config = TINY "network: {agents: 8}\nrun: {steps: 100}\nsweep:\n"
                             "  run.seed: {from: 1, to: 20}\n"
                             "  solver.step_size: {from: 0.01, to: 10, count: 100}"},
};

typedef struct {
    const char *words[MOST_WORDS];
    int count;
} command_line;

static bl_status spawn(void *context, int64_t times, bl_error *err)
{
    const command_line *line = context;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int status = 0;
    for (pid_t process; status == 0 && times-- > 0;)
        if (posix_spawn(&process, line->words[0], &actions, NULL, (char *const *)line->words,
                        environ) != 0 ||
            waitpid(process, &status, 0) < 0)
            status = -1;
    posix_spawn_file_actions_destroy(&actions);
    return status ? bl_fail(err, BL_ERR_IO, "bilevel %s failed", line->words[1]) : BL_OK;
}

typedef struct {
    const char *program, *data, *config, *out;
} paths;

static command_line line_of(bench_context *bench, const command *job, const paths *at)
{
    command_line line = {{at->program}, 1};
    for (const char *const *word = job->words; *word; word++)
        line.words[line.count++] = strcmp(*word, "DATA") == 0     ? at->data
                                   : strcmp(*word, "CONFIG") == 0 ? at->config
                                   : strcmp(*word, "OUT") == 0    ? at->out
                                                                  : *word;
    const bl_device_choice device = bench->device;
    const char *flags[] = {"--device",    device.kind == BL_CUDA ? "cuda" : "cpu",
                           "--precision", device.precision == BL_DOUBLE ? "double" : "single",
                           "--threads",   bl_pool_printf(&bench->pool, "%d", device.threads)};
    for (int i = 0; job->computes && i < (device.threads ? 6 : 4); i++)
        line.words[line.count++] = flags[i];
    return line;
}

static void write_text(FILE *file, uint64_t line, const void *text)
{
    (void)line;
    fputs(text, file);
}

static bl_status time_command(bench_context *bench, const char *program, const command *job,
                              const input *on, bl_error *err)
{
    const char *label = bl_pool_printf(&bench->pool, "%s/%s", job->label, on->label);
    const bool needs_rows = bl_name_place("tune|predict|clean", job->label) >= 0;
    if (!bench_wants(bench, label) || (needs_rows && on->config))
        return BL_OK;
    paths at = {program};
    const char *config = on->config;
    if (!config) {
        BL_TRY(bench_write_rows(bench, on->rows, &at.data, err));
        config = bl_pool_printf(&bench->pool,
                                "{problem: {name: regularize, data: '%s'}, run: {steps: 20},\n"
                                " solver: {name: f2ba+, inner_steps: 10}}\n",
                                at.data);
    }
    BL_TRY(bench_write(bench, bl_pool_printf(&bench->pool, "%s.yaml", on->label), write_text,
                       config, 1, &at.config, err));
    BL_TRY(bench_path(bench, on->label, &at.out, err));
    for (const command *first = commands; job->after && first < job; first++)
        if (strcmp(first->label, job->after) == 0) {
            command_line line = line_of(bench, first, &at);
            BL_TRY(spawn(&line, 1, err));
        }
    command_line line = line_of(bench, job, &at);
    return bench_call(bench, label, spawn, &line, (bench_work){0}, err);
}

BENCH_CASE(commands, "command")
{
    bl_path program;
    if (!bl_find_module("bilevel", &program))
        return bl_fail(err, BL_ERR_IO, "bilevel is not beside this program");
    BL_TRY(bench_call(bench, "version", spawn, &(command_line){{program.text, "--version"}},
                      (bench_work){0}, err));
    BL_TRY(bench_call(bench, "list", spawn, &(command_line){{program.text, "list"}},
                      (bench_work){0}, err));
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        for (size_t c = 0; c < sizeof commands / sizeof *commands; c++)
            BL_TRY(time_command(bench, program.text, &commands[c], &inputs[i], err));
    return BL_OK;
}
