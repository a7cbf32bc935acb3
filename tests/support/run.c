#include "support/run.h"

#include "core/output.h"
#include "experiment/config.h"

#include <stdlib.h>
#include <string.h>

/* Criterion gives each test a process of its own. */
static struct {
    bl_pool pool;
    bl_run_context context;
    bl_run **runs;
    int64_t run_count;
} held;

__attribute__((destructor)) static void release_all(void)
{
    for (int64_t i = 0; i < held.run_count; i++)
        bl_run_free(held.runs[i]);
    if (held.context.data)
        bl_data_cache_free(held.context.data);
    bl_pool_clear(&held.pool);
}

bl_pool *test_pool(void)
{
    return &held.pool;
}

#define FORMATTED(text, format)                            \
    do {                                                   \
        va_list args;                                      \
        va_start(args, format);                            \
        char *made_ = NULL;                                \
        cr_assert_geq(vasprintf(&made_, format, args), 0); \
        va_end(args);                                      \
        (text) = bl_pool_printf(&held.pool, "%s", made_);  \
        free(made_);                                       \
    } while (0)

static bl_status load(const char *text, bool problem_only, bl_run **out, bl_error *err)
{

    bl_pool *pool = &held.pool;
    bl_node *root;
    bl_config config;
    bl_spec spec;
    BL_TRY(bl_node_parse(pool, text, strlen(text), "test", getenv("BILEVEL_DATA"), &root, err));
    if (problem_only) {
        int64_t count;
        root = bl_node_with(pool, root, "solver",
                            bl_node_scalar(pool, NULL, bl_solver_types(&count)[0]->name));
    }
    BL_TRY(bl_config_read(pool, root, &config, err));
    BL_TRY(bl_config_spec(pool, &config, 0, &spec, err));
    if (spec.run.device == BL_DEVICE_AUTO)
        spec.run.device = test_device() == BL_CUDA ? BL_DEVICE_CUDA : BL_DEVICE_CPU;
    spec.entrywise |= problem_only;
    if (!held.context.data)
        held.context.data = bl_data_cache_new(NULL);
    BL_TRY(bl_run_load(&spec, &held.context, out, err));
    held.runs = bl_pool_resize(pool, held.runs, held.run_count + 1, sizeof(bl_run *));
    held.runs[held.run_count++] = *out;
    return BL_OK;
}

static bl_status start(const char *text, int threads, bl_run **out, bl_error *err)
{
    BL_TRY(load(text, false, out, err));
    BL_TRY(bl_run_open(*out, threads, err));
    return bl_run_warm_up(*out, err);
}

bl_run *test_run_on(int threads, const char *format, ...)
{
    const char *text;
    FORMATTED(text, format);
    bl_run *run = NULL;
    MUST(start(text, threads, &run, &err));
    return run;
}

bl_run *test_run(const char *format, ...)
{
    const char *text;
    FORMATTED(text, format);
    return test_run_on(0, "%s", text);
}

void test_close(bl_run *run)
{
    for (int64_t i = 0; i < held.run_count; i++)
        if (held.runs[i] == run)
            held.runs[i] = NULL;
    bl_run_free(run);
}

bl_problem *test_problem(const char *format, ...)
{
    const char *text;
    FORMATTED(text, format);
    bl_run *run = NULL;
    MUST(load(text, true, &run, &err));
    MUST(bl_run_open_problem(run, 0, &err));
    MUST(bl_plan_status(run->plan, &err));
    return run->problem;
}

void expect_refusal(const char *words, const char *format, ...)
{
    const char *text;
    FORMATTED(text, format);
    bl_run *run;
    bl_error err = {0};
    cr_expect_neq(start(text, 0, &run, &err), BL_OK, "not refused: %s", text);
    cr_expect(strstr(err.message, words), "'%s' is not in: %s", words, err.message);
}

void test_advance(bl_run *run, int64_t steps)
{
    MUST(bl_run_advance(run, steps, &err));
}

bool test_converge(bl_run *run, int64_t most)
{
    for (int64_t taken = 0;; taken++) {
        double norm;
        if (run->problem->ops->exact)
            MUST(bl_monitor_exact_norm(run->monitor, &norm, &err));
        else
            norm = test_metric(run, "hypergrad_norm");
        if (norm <= run->tolerance || !isfinite(norm) || taken == most)
            return norm <= run->tolerance;
        test_advance(run, 1);
    }
}

static const double *find_metric(bl_run *run, const char *name, bl_row *row)
{
    const bool solved = strncmp(name, "solved_", 7) == 0 || strcmp(name, "hypergrad_norm") == 0;
    MUST(bl_run_measure(run, solved, row, &err));
    return bl_row_find(row, name);
}

double test_metric(bl_run *run, const char *name)
{
    bl_row row;
    const double *value = find_metric(run, name, &row);
    cr_assert(value, "the run has no metric %s", name);
    return *value;
}

bool test_has_metric(bl_run *run, const char *name)
{
    bl_row row;
    return find_metric(run, name, &row) != NULL;
}

static double *new_values(int64_t length, int64_t *count)
{
    if (count)
        *count = length;
    return BL_NEW(&held.pool, double, length);
}

double *test_point(bl_run *run, bl_space space, int64_t *count)
{
    double *values = new_values(bl_user_length(run->problem, space), count);
    MUST(bl_run_point(run, space, values, &err));
    return values;
}

double *test_state(bl_run *run, const char *name, int64_t *count)
{
    int64_t left;
    const bl_state *state = bl_plan_state(run->plan, &left);
    for (; left > 0 && strcmp(state->name, name) != 0; left--)
        state++;
    cr_assert_gt(left, 0, "the run keeps nothing named %s", name);
    double *values = new_values(
        state->vec.rows * state->vec.length + state->num.rows + state->host_count, count);
    if (state->kind == BL_STATE_VECTOR)
        MUST(bl_read_vector(run->plan, state->vec, values, &err));
    else if (state->kind == BL_STATE_NUMBER)
        MUST(bl_read_number(run->plan, state->num, values, &err));
    else
        memcpy(values, state->host, (size_t)state->host_count * sizeof *values);
    return values;
}

const char *test_data(const char *name)
{
    const char *folder = getenv("BILEVEL_DATA");
    const char *path = bl_pool_printf(&held.pool, "%s/%s", folder ? folder : ".", name);
    if (!folder || !bl_path_exists(path)) {
        fprintf(stderr, "skipped: %s is not in $BILEVEL_DATA\n", name);
        cr_skip_test("%s is not in $BILEVEL_DATA", name);
    }
    return path;
}

const char *test_golden_path(const char *name)
{
    return bl_pool_printf(&held.pool, "%sgolden/%s", bl_path_exists("golden") ? "" : "tests/",
                          name);
}

const bl_node *test_golden(const char *name)
{
    bl_node *root = NULL;
    MUST(bl_node_load(&held.pool, test_golden_path(name), &root, &err));
    return root;
}

const bl_node *node_at(const bl_node *map, const char *key)
{
    const bl_node *node = bl_node_find(map, key);
    cr_assert(node, "there is no entry %s", key);
    return node;
}

double number_at(const bl_node *map, const char *key)
{
    double value = NAN;
    cr_assert(bl_node_number(node_at(map, key), &value), "%s is no number", key);
    return value;
}

const char *node_text(const bl_node *node)
{
    return bl_node_line(&held.pool, node);
}
