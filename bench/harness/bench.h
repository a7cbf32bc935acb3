/* What a benchmark case is written against. Each file in cases/ is built in.
 *
 *     BENCH_CASE(copy, "vector/copy")           sees `bench` and `err`
 *     {
 *         bl_plan *plan = bench->plan;
 *         const bl_vec in = bl_vector(plan, 1, 1 << 20), out = bl_vector_like(plan, in);
 *         const double bytes = (1 << 20) * bench->real_size;
 *         bl_begin(plan);
 *         bl_copy(plan, out, in);
 *         return bench_program(bench, "1e6", bl_end(plan),
 *                              (bench_work){.read = bytes, .written = bytes}, err);
 *     }
 */
#pragma once

#include "core/registry.h"
#include "data/corpus.h"
#include "plan/algebra.h"

typedef struct {
    bl_device_choice device;
    double real_size;
    bl_data_cache *data;
    bl_plan *plan;      /* new for each case */
    bl_pool pool;       /* cleared after each case */
    const char *folder; /* see files.h */
    struct bench_session *session;
} bench_context;

/* The least that one repetition must do. Its floor is the longest of the times that the device
 * needs for the memory traffic, the gathers and the flops. All zero: no floor is shown. */
typedef struct {
    double read, written; /* bytes */
    double gathers;       /* of a 64-byte line each */
    double flops;
    /* The bytes that the traffic or the gathers range over, which decide what cache serves them.
     * 0: read + written. */
    double footprint;
    double gathered; /* the same for the gathers alone; 0: the footprint */
} bench_work;

typedef struct {
    const char *name;
    bl_status (*run)(bench_context *, bl_error *);
} bench_case;

#define BENCH_CASE(id, name)                                        \
    static bl_status run_##id(bench_context *bench, bl_error *err); \
    static const bench_case case_##id = {name, run_##id};           \
    BL_REGISTER(bench_cases, bench_case, case_##id);                \
    static bl_status run_##id(bench_context *bench, bl_error *err)

/* Whether the command line asks for the row "case name/label". For skipping a costly set-up. */
bool bench_wants(const bench_context *bench, const char *label);

/* Does the work `times` times, and returns when it is done. */
typedef bl_status bench_repeat(void *context, int64_t times, bl_error *err);

/* Each of these times one row of the table, if it is wanted. */

bl_status bench_call(bench_context *bench, const char *label, bench_repeat *repeat, void *context,
                     bench_work work, bl_error *err);
/* A replay of a program recorded on bench->plan. */
bl_status bench_program(bench_context *bench, const char *label, bl_program *program,
                        bench_work work, bl_error *err);
/* An outer step or round of a config with one run, given as YAML. */
bl_status bench_steps(bench_context *bench, const char *label, const char *config, bench_work work,
                      bl_error *err);

/* What the oracles of a problem cost, beyond reading and writing its vectors. */
typedef struct {
    bench_work sample, call; /* for each row read; and for each agent's call */
    double data_bytes;
} bench_unit_work;

/* The mean of a config's first steps, which need not be alike. The floor comes from the calls,
 * samples and floats that the run has counted. A pairing that is refused gives no row. */
bl_status bench_counted_steps(bench_context *bench, const char *label, const char *config,
                              bench_unit_work unit, bl_error *err);
