#include "tuning/fit.h"

#include "experiment/run.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { NARROW = 128 }; /* features */

int bl_fit_threads(const bl_fit_settings *settings)
{
    return settings->threads > 0 ? settings->threads : omp_get_max_threads();
}

double bl_fit_work(const bl_design *design)
{
    const bl_dataset *rows = &design->rows;
    const double entries = rows->storage == BL_SPARSE_ROWS
                               ? (double)rows->offsets[rows->rows]
                               : (double)rows->rows * (double)rows->features / 4;
    return (entries + 8 * (double)(rows->rows + rows->features)) * (double)(design->outputs + 2);
}

bl_fit_care bl_fit_care_for(const bl_design *design)
{
    if (design->loss == BL_LOSS_SQUARED && design->rows.features <= NARROW)
        return (bl_fit_care){1e-9, 1e-9, 1e-10, 1e-3, .exact = true};
    if (design->loss == BL_LOSS_SQUARED)
        return (bl_fit_care){3e-3, 1e-3, 1e-5, 1e-3};
    if (bl_fit_work(design) > 1e7)
        return (bl_fit_care){3e-2, 1e-2, 1e-2, 1e-2};
    return (bl_fit_care){3e-3, 1e-3, 1e-4, 1e-3};
}

bl_status bl_fit_somewhere(const bl_fit_settings *settings, const bl_design *design,
                           bl_fit_job *job, void *context, bl_fit_place *place, bl_error *err)
{
    bl_placement placement;
    BL_TRY(bl_pick_device(settings->device, bl_fit_work(design), 0, &placement, err));
    const bl_precision precision = bl_fit_care_for(design).exact ? BL_DOUBLE : settings->precision;
    bl_error failure = {0};
    do
        failure.status = job(
            context, (bl_device_choice){placement.kind, precision, settings->threads}, &failure);
    while (failure.status != BL_OK && bl_retreat_to_cpu(&placement, &failure));
    if (*placement.remark)
        bl_note(settings->notes, "%s", placement.remark);
    snprintf(place->remark, sizeof place->remark, "%s", placement.remark);
    return failure.status == BL_OK ? BL_OK : bl_fail(err, failure.status, "%s", failure.message);
}

bl_status bl_fit_watch(const bl_fit_settings *settings, const char *stage, bl_error *err)
{
    if (settings->watch && !settings->watch(settings->context, stage))
        return bl_fail(err, BL_ERR_INTERRUPTED, "interrupted");
    return BL_OK;
}

static bl_status load(bl_problem *problem, const void *spec, bl_error *err)
{
    return bl_linear_load(problem, spec, err);
}

/* f at y* is f - v . gy at y, to second order, so that loose solves still compare well. */
static void record_correction(bl_fit *fit)
{
    bl_plan *plan = fit->plan;
    const bl_vec gy = bl_vector_like(plan, fit->at.y);
    bl_begin(plan);
    bl_gradient(fit->problem,
                (bl_gradient_call){.g = bl_const(1), .x = fit->at.x, .y = fit->at.y, .out_y = gy});
    bl_assign(plan, fit->value, bl_subtract(plan, fit->value, bl_dot(plan, fit->at.v, gy)));
    fit->correct = bl_end(plan);
}

bl_status bl_fit_open(bl_fit *fit, const bl_linear_spec *spec, bl_fit_use use,
                      bl_device_choice device, bl_error *err)
{
    static const bl_problem_type type = {.name = "the model", .load = load, .open = bl_linear_open};
    const bl_problem_context context = {.agents = {1, 0, 1}};
    BL_TRY(bl_problem_load(&type, spec, &context, &fit->problem, err));
    BL_TRY(bl_plan_new(device, &fit->plan, err));
    bl_problem *problem = fit->problem;
    BL_TRY(bl_problem_open(problem, fit->plan, err));
    fit->at.x = bl_problem_vector(problem, BL_SPACE_X, 1);
    fit->at.y = bl_problem_vector(problem, BL_SPACE_Y, 1);
    fit->value = bl_number(fit->plan, 1, 0);
    if (use == BL_FIT_STEERS) {
        fit->at.v = bl_vector_like(fit->plan, fit->at.y);
        fit->hypergradient = bl_vector_like(fit->plan, fit->at.x);
        record_correction(fit);
    }
    fit->approaches = spec->control == BL_CONTROL_PENALTIES && spec->loss != BL_LOSS_SQUARED;
    fit->weighs_rows = spec->control == BL_CONTROL_ROW_WEIGHTS;
    fit->solve = bl_lower_solve_new(problem, &fit->pool, fit->at, fit->value, fit->hypergradient);
    return bl_plan_status(fit->plan, err);
}

void bl_fit_close(bl_fit *fit)
{
    bl_problem_free(fit->problem);
    bl_plan_free(fit->plan);
    bl_pool_clear(&fit->pool);
    *fit = (bl_fit){0};
}

/* From afar, Newton's steps on a weakly penalised model are cut to a tenth, again and again. They
 * are not when the penalties come down to x by stages, or the rows' weights come up to it. */
static bl_status approach(bl_fit *fit, const double *x, bl_error *err)
{
    enum { STAGES = 4 };
    const double rise = 1.5, tolerance = 0.15;
    const int64_t length = bl_user_length(fit->problem, BL_SPACE_X);
    double *raised = BL_NEW(&fit->pool, double, length);
    if (!raised)
        return bl_pool_fail(&fit->pool, "the penalties", err);
    for (int stage = STAGES; stage > 0; stage--) {
        for (int64_t j = 0; j < length; j++)
            raised[j] = fit->weighs_rows ? -log(exp(rise * stage) * (1 + exp(-x[j])) - 1)
                                         : x[j] + rise * stage;
        bl_problem_write(fit->problem, BL_SPACE_X, fit->at.x, raised);
        BL_TRY(bl_lower_solve_point(fit->solve, tolerance, err));
    }
    bl_pool_drop(&fit->pool, raised);
    return BL_OK;
}

bl_status bl_fit_solve(bl_fit *fit, const double *x, double tolerance, double *loss,
                       double *hypergradient, bl_error *err)
{
    if (fit->approaches)
        BL_TRY(approach(fit, x, err));
    fit->approaches = false;
    bl_problem_write(fit->problem, BL_SPACE_X, fit->at.x, x);
    if (!hypergradient)
        return bl_lower_solve_point(fit->solve, tolerance, err);
    BL_TRY(bl_lower_solve_run(fit->solve, tolerance, err));
    BL_TRY(bl_replay(fit->plan, fit->correct, 1, err));
    BL_TRY(bl_read_number(fit->plan, fit->value, loss, err));
    return bl_problem_read(fit->problem, BL_SPACE_X, fit->hypergradient, hypergradient, err);
}

double bl_fit_calls(const bl_fit *fit)
{
    return fit->plan ? bl_plan_cost(fit->plan)->gradient_calls + bl_plan_cost(fit->plan)->hvp_calls
                     : 0;
}

bl_fit_place bl_fit_place_of(const bl_fit *fit, bl_device_choice choice)
{
    const bl_device *device = bl_plan_device(fit->plan);
    bl_fit_place place = {choice.kind, choice.precision};
    memcpy(place.name, device->name, sizeof place.name);
    return place;
}
