#include "experiment/opening.h"

#include "core/number.h"
#include "experiment/checkpoint.h"

static const char *const metrics[BL_OPENING_VALUES] = {"upper_loss", "lower_loss", "norm_x",
                                                       "norm_y"};

static const bl_node *name_of(const bl_spec *spec, const char *section)
{
    return bl_node_find(bl_node_find(spec->sections, section), "name");
}

static bl_opening opening_of(const bl_run *run, const bl_row *row)
{
    bl_opening opening = {true, run->step, bl_plugin_digest(name_of(&run->spec, "solver"))};
    for (int i = 0; i < BL_OPENING_VALUES; i++) {
        const double *value = bl_row_find(row, metrics[i]);
        opening.values[i] = value ? *value : NAN;
    }
    return opening;
}

bl_status bl_opening_note(bl_opening *opening, bl_course *course, bl_error *err)
{
    bl_run *run = course->run;
    if (run->step > BL_OPENING_STEPS || !(bl_plugin_problem(name_of(&run->spec, "problem")) ||
                                          bl_plugin_solver(name_of(&run->spec, "solver"))))
        return BL_OK;
    bl_row row = course->row;
    if (!course->recorded)
        BL_TRY(bl_run_measure(run, false, &row, err));
    *opening = opening_of(run, &row);
    course->chunk = 1;
    return BL_OK;
}

static bl_node *with_number(bl_pool *pool, const bl_node *map, const char *key, double value)
{
    const char *text = bl_pool_printf(pool, "%s", bl_format_number(value).text);
    return bl_node_with(pool, map, key, bl_node_scalar(pool, NULL, text));
}

bl_node *bl_opening_node(bl_pool *pool, const bl_opening *opening)
{
    if (!opening->known)
        return NULL;
    bl_node *map = with_number(pool, NULL, "step", (double)opening->step);
    map = with_number(pool, map, "digest", opening->digest.code);
    map = with_number(pool, map, "digest_method", opening->digest.method);
    for (int i = 0; i < BL_OPENING_VALUES; i++)
        map = with_number(pool, map, metrics[i], opening->values[i]);
    return map;
}

bl_opening bl_opening_read(const bl_node *node)
{
    double step = 0, digest = 0, method = 0;
    bl_opening opening = {.known = bl_node_number(bl_node_find(node, "step"), &step) &&
                                   bl_node_number(bl_node_find(node, "digest"), &digest)};
    for (int i = 0; i < BL_OPENING_VALUES; i++)
        opening.known &= bl_node_number(bl_node_find(node, metrics[i]), &opening.values[i]);
    opening.step = (int64_t)step;
    bl_node_number(bl_node_find(node, "digest_method"), &method);
    opening.digest = (bl_code_digest){(uint32_t)digest, (uint32_t)method};
    return opening;
}

/* Taking the steps again */

typedef struct {
    const bl_spec *spec;
    const bl_run_context *context;
    int64_t steps;
    bl_run *run;
} rehearsal;

static bl_status open_anew(rehearsal *r, bl_error *err)
{
    bl_run_free(r->run);
    BL_TRY(bl_run_load(r->spec, r->context, &r->run, err));
    return bl_run_open(r->run, 0, err);
}

static bl_status stop_and_resume(rehearsal *r, const char *scratch, bl_error *err)
{
    bl_checkpoint_place place = {0};
    BL_TRY(bl_make_folder(scratch, err));
    BL_TRY(bl_checkpoint_write(r->run, &place, scratch, BL_CARE_NONE, err));
    BL_TRY(open_anew(r, err));
    BL_TRY(bl_checkpoint_read(r->run, scratch, &place, err));
    return bl_remove_tree(scratch, err);
}

/* With a `scratch` folder, it goes through a checkpoint halfway. */
static bl_status rehearse(rehearsal *r, const char *scratch, bl_opening *out, bl_error *err)
{
    BL_TRY(open_anew(r, err));
    BL_TRY(bl_run_warm_up(r->run, err));
    BL_TRY(bl_run_advance(r->run, r->steps / 2, err));
    if (scratch)
        BL_TRY(stop_and_resume(r, scratch, err));
    BL_TRY(bl_run_advance(r->run, r->steps - r->run->step, err));
    bl_row row;
    BL_TRY(bl_run_measure(r->run, false, &row, err));
    *out = opening_of(r->run, &row);
    return BL_OK;
}

/* The first value that differs by more than another machine's rounding could explain, or -1. */
static int difference(const bl_opening *a, const bl_opening *b, const bl_spec *spec)
{
    const double tolerance = spec->run.precision == BL_DOUBLE ? 1e-6 : 1e-4;
    double largest = 0;
    for (int i = 0; i < BL_OPENING_VALUES; i++)
        largest = fmax(largest, fabs(a->values[i]));
    for (int i = 0; i < BL_OPENING_VALUES; i++) {
        const double x = a->values[i], y = b->values[i];
        if (isfinite(x) != isfinite(y) || fabs(x - y) > tolerance * fmax(fabs(x), 1e-3 * largest))
            return i;
    }
    return -1;
}

static bl_status compare(rehearsal *r, const bl_opening *stored, const char *scratch, bl_error *err)
{
    bl_opening now, again, resumed;
    BL_TRY(rehearse(r, NULL, &now, err));
    resumed = now;
    const int changed = difference(stored, &now, r->spec);
    if (changed < 0 && scratch && bl_plugin_solver(name_of(r->spec, "solver")))
        BL_TRY(rehearse(r, scratch, &resumed, err));
    if (changed < 0 && difference(&now, &resumed, r->spec) < 0)
        return BL_OK;

    BL_TRY(rehearse(r, NULL, &again, err));
    if (difference(&now, &again, r->spec) >= 0) {
        bl_note(r->context->notes,
                "%s gives other numbers each time, so a change to its code or data cannot be seen",
                r->spec->id);
        return BL_OK;
    }
    if (changed < 0)
        return bl_fail(err, BL_ERR_DATA,
                       "%s has state that it does not `keep`, so it would go on differently",
                       r->spec->solver->name);
    return bl_fail(err, BL_ERR_DATA,
                   "your code or its data has changed: %s at step %lld was %s, and is now %s",
                   metrics[changed], (long long)stored->step,
                   bl_format_rounded(stored->values[changed], 8).text,
                   bl_format_rounded(now.values[changed], 8).text);
}

bl_status bl_opening_check(const bl_opening *stored, const bl_spec *spec,
                           const bl_run_context *context, const char *scratch, bl_error *err)
{
    if (!stored->known)
        return BL_OK;
    const bl_code_digest digest = bl_plugin_digest(name_of(spec, "solver"));
    if (stored->digest.method == digest.method && stored->digest.code != digest.code)
        return bl_fail(err, BL_ERR_DATA, "the code of %s has changed", spec->solver->name);
    rehearsal r = {spec, context, stored->step};
    const bl_status status = compare(&r, stored, scratch, err);
    bl_run_free(r.run);
    return status;
}
