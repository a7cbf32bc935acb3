/* One run, stepped and read by the caller. */
#include "api/internal.h"

#include "core/clock.h"

#include <stdlib.h>
#include <string.h>

/* Steps go in chunks of about this many seconds, so that an interrupt is seen. */
#define MOMENT 0.05

struct bl_session {
    bl_study *study;
    bl_study_use use;
    bl_run *run;
    bool watched; /* it is a look at a run of bl_study_run, whose row it has */
    bl_row row;
    bl_session_state state;
};

static bl_status open_run(bl_session *session, int64_t index, bl_error *err)
{
    bl_study_use *use = &session->use;
    BL_TRY(bl_use_begin(session->study, use, err));
    if (index < 0 || index >= use->config.runs)
        return bl_fail(err, BL_ERR_CONFIG,
                       "the config's runs are numbered from 0 to %lld, not %lld",
                       (long long)use->config.runs - 1, (long long)index);
    bl_spec spec;
    BL_TRY(bl_config_spec(&use->pool, &use->config, index, &spec, err));
    BL_TRY(bl_run_load(&spec, &use->context, &session->run, err));
    BL_TRY(bl_run_open(session->run, 0, err));
    session->run->stop = (bl_stop){bl_study_interrupted, session->study};
    return bl_run_warm_up(session->run, err);
}

bl_status bl_session_open(bl_study *study, int64_t index, bl_session **out, bl_error *err)
{
    *out = NULL;
    bl_session *session = calloc(1, sizeof *session);
    if (!session)
        return bl_fail(err, BL_ERR_MEMORY, "no memory for a session");
    session->study = study;
    const int threads = bl_swap_threads(study->settings.threads);
    const bl_status status = open_run(session, index, err);
    bl_swap_threads(threads);
    if (status == BL_OK)
        *out = session;
    else
        bl_session_close(session);
    return status;
}

void bl_session_close(bl_session *session)
{
    if (!session || session->watched)
        return;
    bl_run_free(session->run);
    bl_use_end(&session->use);
    free(session);
}

bool bl_show_session(void *study, bl_run *run, const bl_row *row)
{
    bl_session session = {.study = study, .run = run, .watched = true, .row = *row};
    const bl_study_settings *settings = &session.study->settings;
    return settings->watch(settings->context, &session);
}

bl_status bl_session_step(bl_session *session, int64_t steps, bl_error *err)
{
    bl_run *run = session->run;
    if (session->watched || steps < 0)
        return bl_fail(err, BL_ERR_CONFIG, "%s",
                       steps < 0 ? "steps cannot be negative"
                                 : "a watched run takes its own steps");
    for (int64_t chunk = 1;;) {
        if (atomic_exchange(&session->study->interrupted, false))
            return bl_fail(err, BL_ERR_INTERRUPTED, "interrupted at step %lld",
                           (long long)run->step);
        if (steps <= 0 || run->solver.converged)
            break;
        const double start = bl_now();
        BL_TRY(bl_run_advance(run, bl_min_int(chunk, steps), err));
        steps -= chunk;
        chunk *= bl_now() - start < MOMENT ? 2 : 1;
    }
    double largest;
    BL_TRY(bl_monitor_largest(run->monitor, &largest, err));
    if (!isfinite(largest))
        return bl_fail(err, BL_ERR_NUMERIC, "%s diverged: by step %lld its iterate was not finite",
                       run->spec.label, (long long)run->step);
    return BL_OK;
}

bl_status bl_session_measure(bl_session *session, bool solved, const bl_session_state **out,
                             bl_error *err)
{
    const bl_run *run = session->run;
    *out = NULL;
    if (!session->watched)
        BL_TRY(bl_run_measure(session->run, solved, &session->row, err));
    session->state = (bl_session_state){.id = run->spec.id,
                                        .label = run->spec.label,
                                        .step = run->step,
                                        .converged = run->solver.converged,
                                        .x_length = bl_user_length(run->problem, BL_SPACE_X),
                                        .y_length = bl_user_length(run->problem, BL_SPACE_Y),
                                        .y_columns = run->problem->user_y_shape[1],
                                        .metric_count = session->row.count,
                                        .metric_names = session->row.names,
                                        .metric_values = session->row.values};
    *out = &session->state;
    return BL_OK;
}

double bl_session_metric(const bl_session_state *state, const char *name)
{
    for (int i = 0; i < state->metric_count; i++)
        if (strcmp(state->metric_names[i], name) == 0)
            return state->metric_values[i];
    return NAN;
}

bl_status bl_session_point(bl_session *session, double *x, double *y, bl_error *err)
{
    if (x)
        BL_TRY(bl_run_point(session->run, BL_SPACE_X, x, err));
    return y ? bl_run_point(session->run, BL_SPACE_Y, y, err) : BL_OK;
}
