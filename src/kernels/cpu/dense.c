/* Passes over dense rows, as tasks for the threads. A narrow table goes by strips where the lists
 * are long and not sampled, and else by runs. Any other goes by tiles. */
#include "cpu/dense_finish.h"
#include "cpu/dense_runs.h"
#include "cpu/dense_strips.h"
#include "cpu/dense_tiles.h"

/* Results of more bytes than this would leave the cache before they are read. */
#define STREAMED_BYTES ((int64_t)48 << 20)

typedef struct {
    const bl_dense_pass_args *args;
    real *partials, *threads;
    bool streams;
} dense_job;

static workspace workspace_of(const dense_job *job, int thread)
{
    const bl_dense_pass_args *args = job->args;
    real *sums = job->threads + thread * bl_dense_thread_reals(args);
    real *room = sums + bl_dense_group(args) * bl_dense_sum_reals(&args->pass);
    return (workspace){.args = args,
                       .agents = 1,
                       .sums = sums,
                       .room = room,
                       .logits = room + bl_dense_room_reals(args)};
}

static void expect_next_agents(workspace *work)
{
    const bl_linear_pass *pass = &work->args->pass;
    const bl_vec inputs[] = {pass->channel[0].in, pass->channel[1].in, pass->ridge};
    for (int i = 0; i < WANTED_RANGES - WANTED_STATE; i++)
        work->ahead[WANTED_STATE + i] =
            want(bl_row(inputs[i], work->agent + work->agents),
                 work->agents * inputs[i].stride * (int64_t)sizeof(real));
}

static void pass_task(workspace *work, int64_t slice)
{
    const bl_dense_pass_args *args = work->args;
    const bl_linear_pass *pass = &args->pass;
    const bool narrow = args->rows.narrow;
    work->filled[0] = work->filled[1] = narrow ? pass->layout.features : 0;
    if (narrow)
        memset(work->sums, 0, (size_t)(work->agents * bl_dense_sum_reals(pass)) * sizeof(real));
    for (bl_part part = BL_LOWER_ROWS; part <= BL_UPPER_ROWS; part++) {
        if (!bl_reads_part(pass, part))
            continue;
        bl_places places = bl_dense_slice(args, part, work->agent, slice);
        if (work->agents > 1)
            places.count = pass->rows.offsets[part][work->agent + work->agents] - places.first;
        if (args->rows.strips)
            pass_strips(work, part, places);
        else if (narrow)
            pass_runs(work, part, places);
        else
            pass_tiles(work, part, places);
    }
}

/* Each leaves partial sums. */
static void slice_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const dense_job *job = context;
    const bl_linear_pass *pass = &job->args->pass;
    workspace work = workspace_of(job, thread);
    for (int64_t task = first; task < last; task++) {
        work.agent = task / job->args->slices;
        if (job->partials)
            work.sums = job->partials + task * bl_dense_sum_reals(pass);
        pass_task(&work, task % job->args->slices);
        for (int channel = 0; job->partials && channel < pass->channels; channel++)
            fill_sums(&work, channel, pass->layout.features);
    }
}

static void finish_group(workspace *work, bool streams)
{
    workspace each = *work;
    for (; each.agent < work->agent + work->agents; each.agent++) {
        for (int range = WANTED_STATE; range < WANTED_RANGES; range++)
            fetch_ahead(&work->ahead[range], HELD_WIDES);
        finish_agent(&each, streams);
        each.sums += bl_dense_sum_reals(&work->args->pass);
    }
}

static void agent_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const dense_job *job = context;
    const int64_t group = bl_dense_group(job->args);
    workspace work = workspace_of(job, thread);
    for (work.agent = first; work.agent < last; work.agent += group) {
        work.agents = bl_min_int(group, last - work.agent);
        expect_next_agents(&work);
        pass_task(&work, 0);
        if (job->args->pass.kind != BL_PASS_SCORE)
            finish_group(&work, job->streams);
    }
    if (job->streams)
        wide_stream_end();
}

static void finish_tasks(const void *context, int64_t first, int64_t last, int thread)
{
    const dense_job *job = context;
    const bl_linear_pass *pass = &job->args->pass;
    workspace work = workspace_of(job, thread);
    work.filled[0] = work.filled[1] = pass->layout.features;
    for (work.agent = first; work.agent < last; work.agent++) {
        work.sums = job->partials + work.agent * job->args->slices * bl_dense_sum_reals(pass);
        finish_agent(&work, false);
    }
}

BL_KERNEL(dense_pass)
{
    const bl_linear_pass *pass = &args->pass;
    const bl_selection *rows = &pass->rows;
    const int64_t partials = bl_dense_partial_reals(args), sums = bl_dense_sum_reals(pass);
    const dense_job job = {args, partials > 0 ? device->scratch : NULL,
                           (real *)device->scratch + partials,
                           rows->agents * sums * (int64_t)sizeof(real) > STREAMED_BYTES};
    const int64_t tasks = rows->agents * args->slices;
    const int64_t places = rows->last[0] - rows->first[0] + rows->last[1] - rows->first[1];
    bl_cpu_run(device, args->slices > 1 ? slice_tasks : agent_tasks, &job, tasks,
               (double)sums * (1 + (double)places / (double)tasks / 4));
    if (job.partials) {
        bl_dense_add_slices(device, args);
        bl_cpu_run(device, finish_tasks, &job, rows->agents, (double)sums);
    }
}
