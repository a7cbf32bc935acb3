#include "experiment/check.h"

#include "math/random.h"

#include <float.h>
#include <stdio.h>

#define DIFFERENCE_TOLERANCE 1e-5
#define SPREAD 0.1 /* of the point around the start */

typedef enum { F, G, PHI, FX, GX, CROSS, PHI_X, FY, GY, HVP, OUTPUTS } output;

static const char *const output_names[] = {"f",  "g",  "F",  "fx", "gx", "cross", "hypergradient",
                                           "fy", "gy", "hvp"};

/* One problem on one device, with every oracle recorded in one program. */
typedef struct {
    bl_run *run;
    bl_point at;
    bl_num numbers[FX];
    bl_vec vectors[OUTPUTS];
    bl_program *program;
} probe;

/* Host arrays, in the user's layout. */
typedef struct {
    bl_pool pool;
    probe reference, chosen;
    int64_t lengths[2];
    double *point[2], *direction[2]; /* by space; v is the direction in y */
    double *centre[OUTPUTS];
    double *moved, *ahead, *behind;
} checker;

static bl_space space_of(output which)
{
    return which >= FY ? BL_SPACE_Y : BL_SPACE_X;
}

static int64_t length_of(const checker *c, output which)
{
    return which < FX ? 1 : c->lengths[space_of(which)];
}

/* Against an adversary only the norm of the hypergradient has a meaning. */
static bool has_output(const bl_problem *problem, output which)
{
    return (which != PHI && which != PHI_X) ||
           (problem->ops->exact && problem->certified_kind != BL_SOLVER_DETERMINISTIC);
}

static void record_oracles(probe *p)
{
    bl_problem *problem = p->run->problem;
    bl_plan *plan = problem->plan;
    p->at = (bl_point){bl_problem_start(problem, 1), bl_problem_vector(problem, BL_SPACE_Y, 1),
                       bl_problem_vector(problem, BL_SPACE_Y, 1)};
    for (output which = F; which < OUTPUTS; which++)
        if (which < FX)
            p->numbers[which] = bl_number(plan, 1, 0);
        else
            p->vectors[which] = bl_problem_vector(problem, space_of(which), 1);
    bl_begin(plan);
    for (int lower = 0; lower < 2; lower++)
        bl_gradient(problem, (bl_gradient_call){bl_const(!lower), bl_const(lower), p->at.x, p->at.y,
                                                p->vectors[FX + lower], p->vectors[FY + lower],
                                                p->numbers[F + lower]});
    bl_linearize(problem, p->at);
    bl_second(problem, p->at, p->vectors[HVP], p->vectors[CROSS]);
    if (has_output(problem, PHI))
        problem->ops->exact(problem, p->at.x, (bl_vec){0}, p->numbers[PHI], p->vectors[PHI_X]);
    p->program = bl_end(plan);
}

static bl_status open_probe(probe *p, bl_spec spec, const bl_run_context *context, bl_error *err)
{
    spec.entrywise = true;
    BL_TRY(bl_run_load(&spec, context, &p->run, err));
    BL_TRY(bl_run_open_problem(p->run, 0, err));
    record_oracles(p);
    return bl_plan_status(p->run->plan, err);
}

/* Runs the oracles at the point, moved by `shift` along the direction in one space. */
static bl_status evaluate(checker *c, probe *p, bl_space moving, double shift, bl_error *err)
{
    bl_problem *problem = p->run->problem;
    for (bl_space space = BL_SPACE_X; space <= BL_SPACE_Y; space++) {
        for (int64_t i = 0; i < c->lengths[space]; i++)
            c->moved[i] = c->point[space][i] + (space == moving) * shift * c->direction[space][i];
        bl_problem_write(problem, space, space == BL_SPACE_X ? p->at.x : p->at.y, c->moved);
    }
    bl_problem_write(problem, BL_SPACE_Y, p->at.v, c->direction[BL_SPACE_Y]);
    return bl_replay(problem->plan, p->program, 1, err);
}

static bl_status read_output(probe *p, output which, double *values, bl_error *err)
{
    if (which < FX)
        return bl_read_number(p->run->plan, p->numbers[which], values, err);
    return bl_problem_read(p->run->problem, space_of(which), p->vectors[which], values, err);
}

static double dot(const double *a, const double *b, int64_t length)
{
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

/* `floor` is the size below which a difference is only rounding. NaN gives infinity. */
static double relative_gap(const double *a, const double *b, int64_t length, double floor)
{
    double gap = 0;
    for (int64_t i = 0; i < length; i++)
        gap += (a[i] - b[i]) * (a[i] - b[i]);
    const double size = sqrt(fmax(dot(a, a, length), dot(b, b, length))) + floor;
    return gap == 0 ? 0 : isfinite(gap) ? sqrt(gap) / size : INFINITY;
}

typedef struct {
    output claimed, differenced;
    bl_space along;
    const char *against;
} relation;

/* No one shift suits every problem, so they shrink until one agrees. A wrong derivative agrees
 * with none. */
static bl_status difference_error(checker *c, relation r, double *error, bl_error *err)
{
    const int64_t length = length_of(c, r.differenced);
    const double slope = r.differenced < FX
                             ? dot(c->centre[r.claimed], c->direction[r.along], c->lengths[r.along])
                             : 0;
    const double *claim = r.differenced < FX ? &slope : c->centre[r.claimed];
    const double size = sqrt(dot(c->centre[r.differenced], c->centre[r.differenced], length));
    const double rounding = 100 * DBL_EPSILON * size / DIFFERENCE_TOLERANCE / 1e-3;
    *error = INFINITY;
    for (int digits = 3; digits <= 9 && *error > DIFFERENCE_TOLERANCE / 100; digits++) {
        const double shift = pow(10, -digits);
        BL_TRY(evaluate(c, &c->reference, r.along, shift, err));
        BL_TRY(read_output(&c->reference, r.differenced, c->ahead, err));
        BL_TRY(evaluate(c, &c->reference, r.along, -shift, err));
        BL_TRY(read_output(&c->reference, r.differenced, c->behind, err));
        for (int64_t i = 0; i < length; i++)
            c->ahead[i] = (c->ahead[i] - c->behind[i]) / (2 * shift);
        *error = fmin(*error, relative_gap(claim, c->ahead, length, rounding));
    }
    return BL_OK;
}

static bl_status check_derivatives(checker *c, bl_check *out, bl_error *err)
{
    static const relation relations[] = {
        {FX, F, BL_SPACE_X, "differences of f"},      {FY, F, BL_SPACE_Y, "differences of f"},
        {GX, G, BL_SPACE_X, "differences of g"},      {GY, G, BL_SPACE_Y, "differences of g"},
        {HVP, GY, BL_SPACE_Y, "differences of gy"},   {CROSS, GX, BL_SPACE_Y, "differences of gx"},
        {PHI_X, PHI, BL_SPACE_X, "differences of F"},
    };
    for (size_t i = 0; i < sizeof relations / sizeof *relations; i++) {
        if (!has_output(c->reference.run->problem, relations[i].claimed))
            continue;
        bl_finding *finding = &out->findings[out->count++];
        *finding = (bl_finding){output_names[relations[i].claimed], relations[i].against,
                                .allowed = DIFFERENCE_TOLERANCE};
        BL_TRY(difference_error(c, relations[i], &finding->error, err));
    }
    return BL_OK;
}

static bl_status check_device(checker *c, bl_check *out, bl_error *err)
{
    const bl_device *device = bl_plan_device(c->chosen.run->plan);
    const bool single = device->precision == BL_SINGLE;
    if (device->kind == BL_CPU && !single)
        return BL_OK;
    snprintf(out->device, sizeof out->device, "%s in %s precision", device->name,
             single ? "single" : "double");
    BL_TRY(evaluate(c, &c->chosen, BL_SPACE_X, 0, err));
    for (output which = F; which < OUTPUTS; which++) {
        if (!has_output(c->chosen.run->problem, which))
            continue;
        BL_TRY(read_output(&c->chosen, which, c->ahead, err));
        const double error = relative_gap(c->centre[which], c->ahead, length_of(c, which), 0);
        out->findings[out->count++] =
            (bl_finding){output_names[which], "cpu double", error, single ? 1e-3 : 1e-9};
    }
    return BL_OK;
}

static bl_status choose_point(checker *c, uint64_t seed, bl_error *err)
{
    bl_problem *problem = c->reference.run->problem;
    for (bl_space space = BL_SPACE_X; space <= BL_SPACE_Y; space++) {
        c->lengths[space] = bl_user_length(problem, space);
        c->point[space] = BL_NEW(&c->pool, double, c->lengths[space]);
        c->direction[space] = BL_NEW(&c->pool, double, c->lengths[space]);
    }
    const int64_t longest = bl_max_int(c->lengths[BL_SPACE_X], c->lengths[BL_SPACE_Y]);
    c->moved = BL_NEW(&c->pool, double, longest);
    c->ahead = BL_NEW(&c->pool, double, longest);
    c->behind = BL_NEW(&c->pool, double, longest);
    for (output which = F; which < OUTPUTS; which++)
        c->centre[which] = BL_NEW(&c->pool, double, length_of(c, which));
    if (c->pool.refused_bytes > 0)
        return bl_pool_fail(&c->pool, "the check", err);

    BL_TRY(bl_problem_read(problem, BL_SPACE_X, c->reference.at.x, c->point[BL_SPACE_X], err));
    const bl_stream stream = {seed, BL_PURPOSE('c', 'h', 'e', 'k')};
    for (bl_space space = BL_SPACE_X; space <= BL_SPACE_Y; space++)
        for (int64_t i = 0; i < c->lengths[space]; i++) {
            c->point[space][i] += SPREAD * (2 * bl_random_uniform(stream, space, (uint64_t)i) - 1);
            c->direction[space][i] = 2 * bl_random_uniform(stream, space + 2, (uint64_t)i) - 1;
        }
    return BL_OK;
}

static bl_status check_all(checker *c, const bl_spec *spec, const bl_run_context *context,
                           bl_check *out, bl_error *err)
{
    bl_spec reference = *spec;
    reference.run.device = BL_DEVICE_CPU;
    reference.run.precision = BL_DOUBLE;
    BL_TRY(open_probe(&c->chosen, *spec, context, err));
    BL_TRY(open_probe(&c->reference, reference, context, err));
    BL_TRY(choose_point(c, (uint64_t)spec->run.seed, err));
    BL_TRY(evaluate(c, &c->reference, BL_SPACE_X, 0, err));
    for (output which = F; which < OUTPUTS; which++)
        BL_TRY(read_output(&c->reference, which, c->centre[which], err));
    BL_TRY(check_derivatives(c, out, err));
    return check_device(c, out, err);
}

bl_status bl_check_problem(const bl_spec *spec, const bl_run_context *context, bl_check *out,
                           bl_error *err)
{
    *out = (bl_check){0};
    checker c = {0};
    const bl_status status = check_all(&c, spec, context, out, err);
    bl_run_free(c.reference.run);
    bl_run_free(c.chosen.run);
    bl_pool_clear(&c.pool);
    return status;
}

static bool same_problem(const bl_spec *a, const bl_spec *b)
{
    return bl_node_equal(bl_node_find(a->sections, "problem"),
                         bl_node_find(b->sections, "problem")) &&
           bl_node_equal(bl_node_find(a->sections, "network"),
                         bl_node_find(b->sections, "network"));
}

bl_status bl_check_config(bl_pool *pool, const bl_config *config, const bl_run_context *context,
                          void (*show)(const bl_spec *, const bl_check *), bl_error *err)
{
    const char *wrong = NULL;
    bl_spec spec, last = {0};
    for (int64_t entry = 0, index = 0; index < config->runs;
         index += config->entries[entry++].runs) {
        BL_TRY(bl_config_spec(pool, config, index, &spec, err));
        if (entry > 0 && same_problem(&spec, &last))
            continue;
        bl_check check;
        BL_TRY(bl_check_problem(&spec, context, &check, err));
        if (show)
            show(&spec, &check);
        for (const bl_finding *f = check.findings; f < check.findings + check.count; f++)
            if (!(f->error <= f->allowed) && bl_name_place(wrong, f->oracle) < 0)
                wrong = bl_names_with(pool, wrong, f->oracle);
        last = spec;
    }
    if (wrong)
        return bl_fail(err, BL_ERR_NUMERIC, "the check failed for %s",
                       bl_names_phrase(wrong, "and").text);
    return BL_OK;
}
