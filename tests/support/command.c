#include "support/command.h"

#include "core/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 64 };

static const char *log_name(int number, int descriptor)
{
    return bl_pool_printf(test_pool(), "command-%d.%d", number, descriptor);
}

static bl_path program_path(void)
{
    char own[PATH_MAX];
    cr_assert(realpath("/proc/self/exe", own));
    *strrchr(own, '/') = '\0';
    return bl_path_in(own, "bilevel");
}

command start_program(const char *line, long file_limit)
{
    static int started;
    bl_path program = program_path();
    cr_assert(bl_path_exists(program.text), "%s has not been built", program.text);
    char *words[MOST_WORDS + 1] = {0};
    char *rest = bl_pool_printf(test_pool(), "%s", line);
    for (int i = 0; i < MOST_WORDS && (words[i] = strtok_r(rest, " ", &rest)); i++)
        if (strcmp(words[i], "@") == 0)
            words[i] = program.text;
    cr_assert(words[0]);
    started++;
    const char *folder = test_folder(), *logs[] = {log_name(started, 1), log_name(started, 2)};
    const pid_t pid = fork();
    cr_assert_geq(pid, 0);
    if (pid > 0)
        return (command){pid, started};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (file_limit > 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit});
    if (chdir(folder) == 0 && dup2(creat(logs[0], 0666), 1) == 1 &&
        dup2(creat(logs[1], 0666), 2) == 2)
        execvp(words[0], words);
    _exit(127);
}

command start_bilevel(const char *arguments, long file_limit)
{
    return start_program(bl_pool_printf(test_pool(), "@ %s", arguments), file_limit);
}

static const char *logged(int number, int descriptor)
{
    const char *name = log_name(number, descriptor);
    return test_exists(name) ? file_text(name, NULL) : "";
}

command_result wait_for(command started)
{
    int status;
    struct rusage usage;
    cr_assert_eq(wait4(started.pid, &status, 0, &usage), started.pid);
    return (command_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            logged(started.number, 1), logged(started.number, 2), usage.ru_maxrss};
}

command_result bilevel(const char *format, ...)
{
    char arguments[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(arguments, sizeof arguments, format, args);
    va_end(args);
    return wait_for(start_bilevel(arguments, 0));
}

bool test_exists(const char *name)
{
    return bl_path_exists(bl_path_in(test_folder(), name).text);
}

void await_file(const char *name)
{
    for (int turn = 0; turn < 12000 && !test_exists(name); turn++)
        usleep(5000);
    cr_assert(test_exists(name), "%s never appeared", name);
}

char *file_text(const char *name, size_t *size)
{
    FILE *file = fopen(bl_path_in(test_folder(), name).text, "rb");
    struct stat facts;
    cr_assert(file && fstat(fileno(file), &facts) == 0, "cannot read %s", name);
    char *text = BL_NEW(test_pool(), char, facts.st_size + 1);
    const size_t got = fread(text, 1, (size_t)facts.st_size, file);
    fclose(file);
    if (size)
        *size = got;
    return text;
}

const char *timeless_trace(const char *run_folder)
{
    char *text = file_text(bl_path_in(run_folder, "trace.csv").text, NULL), *kept = text;
    cr_assert_eq(strncmp(text, "step,seconds,", 13), 0);
    int column = 0;
    for (const char *c = text; *c; c++) {
        column = *c == '\n' ? 0 : column + (*c == ',');
        if (column != 1)
            *kept++ = *c;
    }
    *kept = '\0';
    return text;
}

json_t *summary_runs(const char *folder)
{
    json_t *summary = json_loads(file_text(bl_path_in(folder, "summary.json").text, NULL), 0, NULL);
    cr_assert_eq(json_integer_value(json_object_get(summary, "format")), 1);
    json_t *runs = json_incref(json_object_get(summary, "runs"));
    json_decref(summary);
    return runs;
}

const char *text_of(const json_t *runs, size_t run, const char *key)
{
    const char *text = json_string_value(json_object_get(json_array_get(runs, run), key));
    cr_assert(text, "run %zu has no %s", run, key);
    return text;
}
