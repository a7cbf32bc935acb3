/* The oracles of the linear model on dense rows. */
#include "harness/problem.h"

typedef struct {
    const char *label;
    const char *problem; /* a config's section, with as many validation as training rows */
    int64_t agents, rows;
    bool images;
} dense_job;

#define MNIST(rows) "{name: softmax-hpo, train_rows: " #rows ", val_rows: " #rows "}"
#define GAUSSIAN(rows, p) "{name: synthetic-logistic, rows: " #rows ", p: " #p "}"

/* All three directions for many agents, and the gradient of g for one. The flops count the zeros
 * that the pass skips, so images can come in under their floor. */
static bl_status time_oracle(bench_context *bench, bl_problem *problem, const void *own_job,
                             bl_error *err)
{
    const dense_job *job = own_job;
    bl_plan *plan = problem->plan;
    bl_point points[2];
    for (int i = 0; i < 2; i++)
        points[i] = (bl_point){bl_problem_vector(problem, BL_SPACE_X, job->agents),
                               bl_problem_vector(problem, BL_SPACE_Y, job->agents),
                               bl_problem_vector(problem, BL_SPACE_Y, job->agents)};
    const bl_point at = points[0], d = points[1];
    bl_begin(plan);
    bl_clear(plan, at.x); /* Pages that were never written are all one page of zeros. */
    bl_clear(plan, at.y);
    bl_clear(plan, at.v);
    BL_TRY(bl_replay(plan, bl_end(plan), 1, err));

    const double p = (double)problem->user_x_length,
                 q = (double)bl_user_length(problem, BL_SPACE_Y);
    const double rows = (double)job->rows, data = rows * p * (job->images ? 1 : bench->real_size);
    const double state = (double)job->agents * (p + 2 * q) * bench->real_size;
    bench_work work = {.read = data, .flops = 4 * rows * q};
    bl_begin(plan);
    if (job->agents == 1) {
        bl_gradient(problem,
                    (bl_gradient_call){.g = bl_const(1), .x = at.x, .y = at.y, .out_y = d.y});
    } else {
        const bl_num norms[] = {bl_number(plan, job->agents, 0), bl_number(plan, job->agents, 0),
                                bl_number(plan, job->agents, 0)};
        bl_directions(problem, at, d, norms);
        work = (bench_work){.read = 2 * data + state, .written = state, .flops = 12 * rows * q};
    }
    return bench_program(bench, job->label, bl_end(plan), work, err);
}

BENCH_CASE(dense, "dense")
{
    static const dense_job jobs[] = {
        {"directions/gaussian/8-agents", GAUSSIAN(20000, 50), 8, 20000},
        {"directions/gaussian/100000-agents", GAUSSIAN(1000000, 50), 100000, 1000000},
        {"gradient/gaussian/500x30", GAUSSIAN(500, 30), 1, 500},
        {"gradient/gaussian/500000x4", GAUSSIAN(500000, 4), 1, 500000},
        {"gradient/gaussian/2000x4000", GAUSSIAN(2000, 4000), 1, 2000},
        {"gradient/mnist/20000", MNIST(20000), 1, 20000, true},
        {"directions/mnist/8-agents", MNIST(28672), 8, 28672, true},
        {"directions/mnist/512-agents", MNIST(28672), 512, 28672, true},
        {"directions/mnist/4096-agents", MNIST(28672), 4096, 28672, true},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (bench_wants(bench, jobs[i].label))
            BL_TRY(
                bench_problem(bench, jobs[i].problem, jobs[i].agents, time_oracle, &jobs[i], err));
    return BL_OK;
}
