#include "harness/session.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = 256 };

/* Whether the name starts with the prefix, in which * stands for any text. */
static bool starts_with(const char *name, const char *prefix)
{
    char pattern[NAME_SIZE];
    snprintf(pattern, sizeof pattern, "%s*", prefix);
    return fnmatch(pattern, name, 0) == 0;
}

bool bench_case_wanted(const bench_session *session)
{
    for (int i = 0; i < session->prefix_count; i++) {
        const size_t fixed = strcspn(session->prefixes[i], "*");
        if (strncmp(session->case_name, session->prefixes[i], strnlen(session->case_name, fixed)) ==
            0)
            return true;
    }
    return session->prefix_count == 0;
}

static void name_row(const bench_session *session, const char *label, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s/%s", session->case_name, label);
}

bool bench_wants(const bench_context *bench, const char *label)
{
    char name[NAME_SIZE];
    name_row(bench->session, label, name);
    for (int i = 0; i < bench->session->prefix_count; i++)
        if (starts_with(name, bench->session->prefixes[i]))
            return true;
    return bench->session->prefix_count == 0;
}

void bench_print_header(void)
{
    printf("%-56s %12s %12s %8s  %s\n", "case", "time", "floor", "x floor", "bound by");
}

static void print_time(double seconds)
{
    static const char *const units[] = {"s ", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit < 3; unit++)
        seconds *= 1000;
    printf(" %9.2f %s", seconds, units[unit]);
}

bl_status bench_add_row(bench_context *bench, const char *label, double seconds, bench_work work,
                        bl_error *err)
{
    bench_floor least;
    BL_TRY(bench_floor_of(&bench->session->rates, work, &least, err));

    char name[NAME_SIZE];
    name_row(bench->session, label, name);
    printf("%-56s", name);
    print_time(seconds);
    if (least.bound) {
        print_time(least.seconds);
        printf(" %8.2f  %s", seconds / least.seconds, least.bound);
    }
    printf("\n");
    fflush(stdout);
    json_t *row = json_pack("{s:s, s:f, s:o?, s:s?}", "name", name, "seconds", seconds, "floor",
                            least.bound ? json_real(least.seconds) : NULL, "bound", least.bound);
    if (json_array_append_new(bench->session->rows, row) != 0)
        return bl_fail(err, BL_ERR_MEMORY, "cannot keep the time of %s", name);
    return BL_OK;
}

bl_status bench_call(bench_context *bench, const char *label, bench_repeat *repeat, void *context,
                     bench_work work, bl_error *err)
{
    if (!bench_wants(bench, label))
        return BL_OK;
    double seconds;
    BL_TRY(bench_median(repeat, context, &seconds, err));
    return bench_add_row(bench, label, seconds, work, err);
}

bl_status bench_program(bench_context *bench, const char *label, bl_program *program,
                        bench_work work, bl_error *err)
{
    return bench_call(bench, label, bench_replay, &(bench_recording){bench->plan, program}, work,
                      err);
}
