/* bilevel-bench: times kernels and whole steps, each beside its measured floor. */
#include "harness/files.h"
#include "harness/session.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

BL_REGISTRY(bench_cases, bench_case);

static const char usage[] =
    "usage: bilevel-bench [OPTION]... [PREFIX]...\n"
    "Times the rows whose names start with a PREFIX, or all of them. A PREFIX may hold *.\n\n"
    "  --device cpu|cuda           default: cpu\n"
    "  --precision single|double   default: single\n"
    "  --threads N                 default: all cores\n"
    "  --json FILE                 also write the table there\n"
    "  --config FILE               time a step of this config, which has one run, instead\n"
    "  --limits                    print the device's measured limits instead\n"
    "  --list                      print the names of the cases instead\n";

typedef struct {
    bl_device_choice device;
    const char *json, *config;
    bool limits, list, help;
} arguments;

/* Whether the option's value is the second word. It is not `valid` if it is neither. */
static bool is_second(const char *first, const char *second, bool *valid)
{
    *valid = strcmp(optarg, first) == 0 || strcmp(optarg, second) == 0;
    return strcmp(optarg, second) == 0;
}

static bool read_arguments(int argc, char **argv, arguments *args)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"precision", required_argument, NULL, 'p'},
        {"threads", required_argument, NULL, 't'},
        {"json", required_argument, NULL, 'j'},
        {"config", required_argument, NULL, 'c'},
        {"limits", no_argument, NULL, 'm'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool valid = true;
    for (int option; valid && (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *end;
        switch (option) {
        case 'd':
            args->device.kind = is_second("cpu", "cuda", &valid) ? BL_CUDA : BL_CPU;
            break;
        case 'p':
            args->device.precision = is_second("single", "double", &valid) ? BL_DOUBLE : BL_SINGLE;
            break;
        case 't':
            args->device.threads = (int)bl_min_int(bl_max_int(strtol(optarg, &end, 10), 0), 4096);
            valid = args->device.threads > 0 && !*end;
            break;
        case 'j':
            args->json = optarg;
            break;
        case 'c':
            args->config = optarg;
            break;
        default:
            args->limits |= option == 'm';
            args->list |= option == 'l';
            args->help |= option == 'h';
            valid = option != '?';
        }
    }
    return valid;
}

static bl_status print_limits(bench_rates *rates, bl_error *err)
{
    printf("%12s %12s %12s %14s\n", "footprint MB", "read GB/s", "copy GB/s", "gathers per ns");
    double rate;
    for (int exponent = 20; exponent <= BENCH_LARGEST; exponent += 2) {
        printf("%12d", 1 << (exponent - 20));
        for (bench_limit limit = BENCH_READ; limit <= BENCH_GATHER; limit++) {
            BL_TRY(bench_rate(rates, limit, ldexp(1, exponent), &rate, err));
            printf(" %*.2f", limit == BENCH_GATHER ? 14 : 12, rate / 1e9);
        }
        printf("\n");
    }
    BL_TRY(bench_rate(rates, BENCH_FLOPS, 1, &rate, err));
    printf("%.0f Gflop/s\n", rate / 1e9);
    return BL_OK;
}

/* The case that follows `last` by name; NULL at the end. */
static const bench_case *next_case(const char *last)
{
    const bench_case *next = NULL;
    for (const bench_case *const *entry = bench_cases_begin; entry < bench_cases_end; entry++)
        if (strcmp((*entry)->name, last) > 0 && (!next || strcmp((*entry)->name, next->name) < 0))
            next = *entry;
    return next;
}

/* A case that fails does not stop the others. */
static int run_cases(bench_context *bench, bool list)
{
    int failures = 0;
    for (const bench_case *entry = next_case(""); entry; entry = next_case(entry->name)) {
        bench->session->case_name = entry->name;
        if (!bench_case_wanted(bench->session))
            continue;
        if (list) {
            puts(entry->name);
            continue;
        }
        bl_error err = {0};
        if (bl_plan_new(bench->device, &bench->plan, &err) != BL_OK ||
            entry->run(bench, &err) != BL_OK) {
            fprintf(stderr, "%s failed: %s\n", entry->name, err.message);
            failures++;
        }
        bl_plan_free(bench->plan);
        bench_remove_files(bench);
        bl_pool_clear(&bench->pool);
    }
    return failures;
}

static bl_status run_all(bench_context *bench, const arguments *args, bl_error *err)
{
    BL_TRY(bl_plan_new(bench->device, &bench->plan, err));
    const bl_device device = *bl_plan_device(bench->plan);
    const char *precision = device.precision == BL_DOUBLE ? "double" : "single";
    bench->real_size = (double)bl_real_size(bench->plan);
    bl_plan_free(bench->plan);
    printf("%s, %s precision", device.name, precision);
    printf(device.kind == BL_CPU ? ", threads: %d\n" : "\n", device.threads);
    if (args->limits)
        return print_limits(&bench->session->rates, err);

    bench_print_header();
    if (args->config)
        BL_TRY(bench_config_file(bench, args->config, err));
    const int failures = args->config ? 0 : run_cases(bench, false);
    json_t *table =
        json_pack("{s:i, s:s, s:s, s:i, s:O}", "format", 1, "device", device.name, "precision",
                  precision, "threads", device.threads, "rows", bench->session->rows);
    const bool lost = args->json && json_dump_file(table, args->json, JSON_INDENT(2)) != 0;
    json_decref(table);
    if (lost)
        return bl_fail(err, BL_ERR_IO, "cannot write %s", args->json);
    if (failures > 0)
        return bl_fail(err, BL_ERR_IO, "cases that failed: %d", failures);
    if (json_array_size(bench->session->rows) == 0)
        return bl_fail(err, BL_ERR_CONFIG, "no case has such a name; --list gives the names");
    return BL_OK;
}

int main(int argc, char **argv)
{
    arguments args = {0};
    const bool valid = read_arguments(argc, argv, &args);
    if (!valid || args.help) {
        fputs(usage, valid ? stdout : stderr);
        return valid ? 0 : 2;
    }
    bench_session session = {.prefixes = argv + optind,
                             .prefix_count = argc - optind,
                             .rates.device = args.device,
                             .rows = json_array()};
    bench_context bench = {
        .device = args.device, .data = bl_data_cache_new(NULL), .session = &session};
    bl_error err = {0};
    bl_status status = BL_OK;
    if (args.list)
        run_cases(&bench, true);
    else
        status = run_all(&bench, &args, &err);
    if (status != BL_OK)
        fprintf(stderr, "bilevel-bench: %s\n", err.message);
    bl_data_cache_free(bench.data);
    json_decref(session.rows);
    return status == BL_OK ? 0 : status == BL_ERR_CONFIG ? 2 : 1;
}
