/* AdaSDBO (arXiv:2510.24288), whose steps shrink with the directions seen so far, and AdaSDBO+. */
#include "solvers/decentralized/round.h"

typedef enum { TRACK_BEFORE, TRACK_AFTER, TRACK_OFF } tracking;

static bl_num bounded(bl_round *round, int block, bl_num step)
{
    const double bound = round->bound[block];
    return isfinite(bound) ? bl_min(round->plan, step, bl_const(bound)) : step;
}

static void record_adasdbo(bl_round *round)
{
    bl_plan *plan = round->plan;
    const bl_round_options *options = round->options;
    const bl_num *s = round->s;
    bl_num norm2[BL_BLOCKS], local[BL_BLOCKS], k[BL_BLOCKS], m[BL_BLOCKS];
    for (int b = 0; b < BL_BLOCKS; b++) {
        round->k[b] = bl_round_number(round, "k", b, options->m0 * options->m0);
        norm2[b] = bl_number(plan, round->b[b].rows, 0);
    }

    bl_round_directions(round, norm2);
    for (int b = 0; b < BL_BLOCKS; b++)
        k[b] = local[b] = bl_add(plan, round->k[b], norm2[b]);
    if (options->tracking != TRACK_OFF)
        bl_gossip_numbers(round->network, k, BL_BLOCKS);
    for (int b = 0; b < BL_BLOCKS; b++) {
        bl_assign(plan, round->k[b], k[b]);
        m[b] = bl_sqrt(plan, options->tracking == TRACK_BEFORE ? k[b] : local[b]);
    }
    const bl_num z = bl_max(plan, m[BL_V], m[BL_Y]);
    const bl_num a[] = {bl_divide(plan, s[BL_X], bl_multiply(plan, m[BL_X], z)),
                        bl_divide(plan, s[BL_Y], m[BL_Y]), bl_divide(plan, s[BL_V], z)};
    for (int b = 0; b < BL_BLOCKS; b++)
        bl_round_step(round, b, bounded(round, b, a[b]), round->d[b]);
    bl_round_project(round);
}

/* The step on x grows with y's distance too. Where x sets how stiff g is, it could thus outrun the
 * shrinking of y's step, so a step that the user has left out keeps to the problem's stride. */
static bl_num within_stride(bl_round *round, bl_num step, bl_num direction2)
{
    bl_plan *plan = round->plan;
    const double stride = round->problem->x_stride;
    if (stride == 0 || !isnan(bl_round_given_step(round->options, BL_X)))
        return step;
    return bl_min(plan, step, bl_divide(plan, bl_const(stride), bl_sqrt(plan, direction2)));
}

/* It accumulates tracked directions, which vanish at a solution where local ones do not, and takes
 * the distance travelled for the step size, as DoG does (arXiv:2302.12022). */
static void record_adasdbo_plus(bl_round *round)
{
    bl_plan *plan = round->plan;
    const bl_vec x0 = bl_problem_start(round->problem, 1);
    bl_tracker trackers[BL_BLOCKS];
    bl_num reach[BL_BLOCKS], newest[BL_BLOCKS], sent[2 * BL_BLOCKS], m[BL_BLOCKS];
    bl_num *k = sent, *r = sent + BL_BLOCKS;
    for (int b = 0; b < BL_BLOCKS; b++) {
        trackers[b] = bl_round_tracker(round, b);
        round->k[b] = bl_round_number(round, "k", b, 1e-12);
        reach[b] = bl_round_number(round, "r", b, 0);
    }

    bl_round_directions(round, NULL);
    for (int b = 0; b < BL_BLOCKS; b++) {
        const bl_vec at = round->b[b];
        bl_track_then_mix(round, trackers[b], round->d[b]);
        newest[b] = bl_dot(plan, trackers[b].t, trackers[b].t);
        r[b] = b == BL_X ? bl_distance2(plan, at, x0) : bl_dot(plan, at, at);
    }
    for (int b = 0; b < BL_BLOCKS; b++) {
        k[b] = bl_add(plan, round->k[b], newest[b]);
        const bl_num first_move = bl_scaled(1e-3, round->s[b]);
        r[b] = bl_max(plan, bl_max(plan, reach[b], first_move), bl_sqrt(plan, r[b]));
    }
    bl_gossip_numbers(round->network, sent, 2 * BL_BLOCKS);
    for (int b = 0; b < BL_BLOCKS; b++) {
        bl_assign(plan, round->k[b], k[b]);
        bl_assign(plan, reach[b], r[b]);
        m[b] = bl_sqrt(plan, k[b]);
    }
    const bl_num z = bl_max(plan, m[BL_V], m[BL_Y]);
    const bl_num on_x = bl_divide(plan, bl_max(plan, r[BL_X], r[BL_Y]), bl_max(plan, m[BL_X], z));
    const bl_num a[] = {within_stride(round, on_x, newest[BL_X]), bl_divide(plan, r[BL_Y], m[BL_Y]),
                        bl_divide(plan, r[BL_V], z)};
    for (int b = 0; b < BL_BLOCKS; b++)
        bl_round_step(round, b, bounded(round, b, a[b]), trackers[b].t);
    bl_round_project(round);
}

static void measure(bl_solver *solver, bl_metrics *metrics)
{
    static const char *const names[] = {"mean_mx", "mean_my", "mean_mv"};
    const bl_round *round = solver->self;
    for (int b = 0; b < BL_BLOCKS; b++)
        bl_publish(round->plan, metrics, names[b],
                   bl_network_mean(round->network, bl_sqrt(round->plan, round->k[b])));
}

static const bl_option accumulators[] = {
    {BL_ROUND_OPTION(m0, REAL, "10", "the accumulated norms start here"), .range = BL_ABOVE(0)},
    {BL_ROUND_OPTION(tracking, CHOICE, "before",
                     "gossip the accumulators before or after forming the steps, or not at all"),
     .choices = "before|after|off"},
    {0}};

static const bl_solver_type adasdbo = {
    "adasdbo", "decentralized, with steps that adapt to the directions seen",
    BL_ROUND_SOLVER(record_adasdbo, bl_round_unit_steps, accumulators), .decentralized = true,
    .measure = measure};
BL_REGISTER_SOLVER(adasdbo);

static const bl_solver_type adasdbo_plus = {
    "adasdbo+", "AdaSDBO on tracked directions, with steps that grow with the distance travelled",
    BL_ROUND_SOLVER(record_adasdbo_plus, bl_round_unit_steps, NULL), .decentralized = true,
    .measure = measure};
BL_REGISTER_SOLVER(adasdbo_plus);
