#include "support/probe.h"

#include "math/random.h"
#include "problems/oracles.h"

#include <string.h>

static bl_point point_of(bl_problem *problem)
{
    return (bl_point){bl_problem_vector(problem, BL_SPACE_X, 1),
                      bl_problem_vector(problem, BL_SPACE_Y, 1),
                      bl_problem_vector(problem, BL_SPACE_Y, 1)};
}

probe probe_of(bl_problem *problem)
{
    const int64_t dx = bl_user_length(problem, BL_SPACE_X),
                  dy = bl_user_length(problem, BL_SPACE_Y);
    return (probe){problem,
                   dx,
                   dy,
                   point_of(problem),
                   point_of(problem),
                   bl_number(problem->plan, 1, 0),
                   zeros(dx),
                   zeros(dy)};
}

void probe_move(probe *p, const double *x, const double *y, const double *v)
{
    if (x)
        bl_problem_write(p->problem, BL_SPACE_X, p->at.x, x);
    if (y)
        bl_problem_write(p->problem, BL_SPACE_Y, p->at.y, y);
    if (v)
        bl_problem_write(p->problem, BL_SPACE_Y, p->at.v, v);
}

static probe_answer collect(probe *p)
{
    run_recorded(p->problem->plan);
    MUST(bl_problem_read(p->problem, BL_SPACE_X, p->out.x, p->host_x, &err));
    MUST(bl_problem_read(p->problem, BL_SPACE_Y, p->out.y, p->host_y, &err));
    return (probe_answer){number_value(p->problem->plan, p->value), p->host_x, p->host_y};
}

probe_answer probe_gradient(probe *p, double f, double g)
{
    bl_begin(p->problem->plan);
    bl_gradient(p->problem, (bl_gradient_call){bl_const(f), bl_const(g), p->at.x, p->at.y, p->out.x,
                                               p->out.y, p->value});
    return collect(p);
}

probe_answer probe_second(probe *p)
{
    bl_begin(p->problem->plan);
    bl_linearize(p->problem, p->at);
    bl_second(p->problem, p->at, p->out.y, p->out.x);
    return collect(p);
}

probe_answer probe_exact(probe *p)
{
    bl_begin(p->problem->plan);
    p->problem->ops->exact(p->problem, p->at.x, p->out.y, p->value, p->out.x);
    return collect(p);
}

double *zeros(int64_t count)
{
    double *values = BL_NEW(test_pool(), double, count);
    cr_assert(values);
    return values;
}

double *copy_of(const double *values, int64_t count)
{
    return memcpy(zeros(count), values, (size_t)count * sizeof *values);
}

double *random_entries(int64_t count, double scale, uint64_t draw)
{
    double *values = zeros(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = scale * (2 * bl_random_uniform((bl_stream){7}, draw, (uint64_t)i) - 1);
    return values;
}

double dot_of(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

double norm_of(const double *a, int64_t count)
{
    return sqrt(dot_of(a, a, count));
}

void expect_same(const char *what, const double *got, const double *want, int64_t count,
                 double tolerance)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(want[i]));
    int64_t i = 0;
    while (i < count - 1 && fabs(got[i] - want[i]) <= tolerance * largest)
        i++;
    cr_expect(fabs(got[i] - want[i]) <= tolerance * largest, "%s, entry %lld: %.17g, not %.17g",
              what, (long long)i, got[i], want[i]);
}
