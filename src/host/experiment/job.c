#include "experiment/job.h"

#include "core/clock.h"

#define BRIEF 1.0 /* seconds */

bl_status bl_job_init(bl_job *job, const bl_config *config, int64_t index, const char *results,
                      bl_error *err)
{
    BL_TRY(bl_config_spec(&job->pool, config, index, &job->spec, err));
    job->folder = bl_path_in(bl_path_in(results, "runs").text, job->spec.id);
    return BL_OK;
}

static bl_status find_earlier_work(bl_job *job, bl_error *err)
{
    job->resuming = bl_path_exists(bl_path_in(job->folder.text, "checkpoint").text);
    if (!job->resuming)
        return BL_OK;
    BL_TRY(bl_checkpoint_read(job->run, job->folder.text, &job->place, err));
    json_t *earlier = bl_result_read(job->folder.text);
    /* A checkpoint that is further on belongs to an extension that was cut short. */
    job->earlier = bl_result_is_final(earlier, &job->spec) &&
                   job->place.step == json_integer_value(json_object_get(earlier, "steps"));
    if (job->earlier)
        job->result = earlier;
    else
        json_decref(earlier);
    return BL_OK;
}

bl_status bl_job_load(bl_job *job, const bl_run_context *context, bool resume, bl_error *err)
{
    bl_ranks *ranks = context->ranks;
    BL_TRY(bl_run_load(&job->spec, context, &job->run, err));
    const bl_status status = resume && bl_leads(ranks) ? find_earlier_work(job, err) : BL_OK;
    bl_ranks_share(ranks, &job->resuming, sizeof job->resuming);
    bl_ranks_share(ranks, &job->earlier, sizeof job->earlier);
    bl_ranks_share(ranks, &job->place, sizeof job->place);
    return bl_ranks_agree(ranks, status, err);
}

bl_status bl_job_check_plugins(const bl_job *job, const bl_run_context *context, bl_error *err)
{
    const bl_path scratch = bl_path_in(job->folder.text, "rehearsal");
    const bl_status status =
        bl_opening_check(&job->place.opening, &job->spec, context,
                         job->earlier || context->ranks ? NULL : scratch.text, err);
    if (status == BL_ERR_DATA)
        bl_error_set(err, status, "cannot resume %s: %s. Remove that folder to run it again",
                     job->folder.text, err->message);
    return status;
}

bl_status bl_job_open(bl_job *job, int threads, bl_error *err)
{
    BL_TRY(bl_run_open(job->run, threads, err));
    if (!job->resuming)
        return BL_OK;
    BL_TRY(bl_checkpoint_read(job->run, job->folder.text, &job->place, err));
    if (job->place.step > bl_course_start(job->run).steps)
        return bl_fail(err, BL_ERR_CONFIG,
                       "cannot resume %s: it has taken %lld steps, which is more than run.steps",
                       job->folder.text, (long long)job->place.step);
    return BL_OK;
}

/* The checkpoint of a step leaves out that step's row, which a resumed run measures anew. So a
 * last row that is off the schedule drops out when the run is extended. */
static bl_status save(bl_job *job, bl_error *err)
{
    job->trace.output.care = job->care;
    if (job->care == BL_CARE_NONE)
        return BL_OK;
    if (bl_leads(job->run->ranks))
        BL_TRY(bl_output_sync(&job->trace.output, err));
    return bl_checkpoint_write(job->run, &job->place, job->folder.text, job->care, err);
}

static bl_status take_steps(bl_job *job, bl_course *course, const bl_observer *observer,
                            bl_error *err)
{
    const bool leads = bl_leads(job->run->ranks);
    double saved = bl_now();
    bool has_checkpoint = job->resuming;
    for (;;) {
        double of_any_rank[] = {observer->interrupted(observer->context), bl_now() - saved};
        bl_ranks_largest(job->run->ranks, of_any_rank, 2);
        const double interrupted = of_any_rank[0], unsaved_seconds = of_any_rank[1];
        BL_TRY(bl_course_inspect(course, interrupted > 0, err));
        BL_TRY(bl_opening_note(&job->place.opening, course, err));
        if (!course->taken_back)
            job->place.trace = job->trace.mark;
        const bool ended = course->ending != BL_RUNNING;
        if (!course->broken && (ended || unsaved_seconds >= job->spec.run.checkpoint_every)) {
            if (job->may_defer && job->care == BL_CARE_WAIT && ended && !has_checkpoint &&
                job->run->setup_seconds + unsaved_seconds < BRIEF)
                job->care = BL_CARE_DEFER;
            BL_TRY(save(job, err));
            has_checkpoint = true;
            saved = bl_now();
        }
        if (course->recorded && leads)
            BL_TRY(bl_trace_file_append(&job->trace, &course->row, err));
        observer->progress(observer->context, course);
        if (ended)
            return leads ? bl_trace_file_commit(&job->trace, err) : BL_OK;
        BL_TRY(bl_course_advance(course, err));
    }
}

bl_status bl_job_run(bl_job *job, const bl_observer *observer, bl_error *err)
{
    const char *folder = job->folder.text;
    bl_ranks *ranks = job->run->ranks;
    if (bl_leads(ranks)) {
        BL_TRY(bl_make_folder(folder, err));
        BL_TRY(bl_trace_file_open(&job->trace, folder, job->place.trace, err));
    }
    if (!ranks)
        job->run->stop = (bl_stop){observer->interrupted, observer->context};
    bl_course course = bl_course_start(job->run);
    observer->progress(observer->context, &course);
    if (!job->resuming)
        BL_TRY(bl_course_warm_up(&course, err));
    BL_TRY(take_steps(job, &course, observer, err));
    BL_TRY(bl_course_finish(&course, err));
    if (!bl_leads(ranks)) {
        BL_TRY(bl_run_point(job->run, BL_SPACE_X, NULL, err));
        return bl_run_point(job->run, BL_SPACE_Y, NULL, err);
    }
    BL_TRY(bl_point_write(job->run, folder, job->care, err));
    job->result = bl_result_of_run(&course);
    if (ranks)
        json_object_set_new(job->result, "ranks", json_integer(ranks->count));
    return bl_result_write(job->result, folder, job->care, err);
}

bl_status bl_job_settle(const bl_job *job, bl_error *err)
{
    static const char *const names[] = {"trace.csv", "x.npy", "y.npy", "checkpoint", "result.json"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        BL_TRY(bl_output_settle(job->folder.text, names[i], err));
    return BL_OK;
}

bl_status bl_job_refuse(bl_job *job, const char *reason, bl_error *err)
{
    json_decref(job->result);
    job->result = bl_result_of_refusal(&job->spec, reason);
    if (job->resuming)
        return BL_OK;
    BL_TRY(bl_make_folder(job->folder.text, err));
    return bl_result_write(job->result, job->folder.text, BL_CARE_WAIT, err);
}

void bl_job_close(bl_job *job)
{
    bl_trace_file_close(&job->trace);
    json_decref(job->result);
    bl_run_free(job->run);
    bl_pool_clear(&job->pool);
}
